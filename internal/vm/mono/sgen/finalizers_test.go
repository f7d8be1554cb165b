package sgen

import "testing"

// Counters of 42, 1 and 6 after a pointer look like a queue of one object in all else.
func TestQueueCapacities(t *testing.T) {
	for slots, want := range map[uint64]bool{0: false, 42: false, 1024: true, 1025: false, 1536: true, 2048: false, 2304: true, 26244: true, 1<<64 - 1: false} {
		if got := isQueueCapacity(slots); got != want {
			t.Errorf("%d slots: got %v", slots, got)
		}
	}
}
