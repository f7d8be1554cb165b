package spill

import (
	"testing"
)

// eachPlace runs a test with arrays in memory, and with a limit that leaves them only files.
func eachPlace(t *testing.T, test func(t *testing.T, space *Space)) {
	for name, limit := range map[string]int64{"memory": 0, "files": 1} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("TMPDIR", t.TempDir())
			space := New(limit)
			defer space.Close()
			test(t, space)
		})
	}
}

func TestArraysAreZeroAndKeepWhatIsWritten(t *testing.T) {
	eachPlace(t, func(t *testing.T, space *Space) {
		for _, length := range []int{0, 1, 16383, 16384, 100_001, 1_100_000} {
			array := Make[uint32](space, length)
			if len(array) != length || cap(array) != length {
				t.Fatalf("asked for %d, got %d of %d", length, len(array), cap(array))
			}
			for i := range array {
				array[i] += uint32(i)
			}
			for i, value := range array {
				if value != uint32(i) {
					t.Fatalf("element %d of %d is %d", i, length, value)
				}
			}
			Free(space, array)
		}
	})
}
