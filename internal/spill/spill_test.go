package spill

import (
	"os"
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

func TestReleaseZeroesOnlyWholePages(t *testing.T) {
	eachPlace(t, func(t *testing.T, space *Space) {
		page := uintptr(os.Getpagesize())
		for _, length := range []int{10, 5000, 100_000} {
			array := Make[uint64](space, length)
			for i := range array {
				array[i] = 1
			}
			part := array[3 : length-3]
			Release(space, part)
			Release(space, array[:0])
			start := addressOf(bytesOf(part))
			for i, value := range array {
				itsPage := addressOf(bytesOf(array[i:])) / page * page
				if released := start <= itsPage && itsPage+page <= start+uintptr(8*len(part)); released != (value == 0) {
					t.Fatalf("element %d of %d is %d", i, length, value)
				}
			}
		}
	})
}
