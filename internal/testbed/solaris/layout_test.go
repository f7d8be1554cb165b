package solaris

import "testing"

// The sizes are those by which GNU binutils recognises the note.
func TestThreadStatusHasTheKnownSize(t *testing.T) {
	for bits, want := range map[int]int{32: 896, 64: 1392} {
		if got := len(New(bits).Start(0).status()); got != want {
			t.Errorf("%d bits: %d bytes, want %d", bits, got, want)
		}
	}
}
