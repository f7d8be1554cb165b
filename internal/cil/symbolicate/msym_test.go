package symbolicate

import (
	"testing"

	"corewalk/internal/cil"
)

// A statement that the compiler removed keeps its point, with a native offset of -1.
func TestDeadCodeGetsNoFrames(t *testing.T) {
	points := []byte{10, 20, 8, 21, 8, 62} // IL 5 at 10, IL 9 at -1, IL 13 at 30
	m, err := parseAOTMap(append([]byte{1, 7, 0, 0, byte(len(points))}, points...))
	if err != nil {
		t.Fatal(err)
	}
	for native, want := range map[int]int{3: 0, 12: 5, 30: 13} {
		if got, err := m.ilOffset(cil.Token(7), noIndex, native); got != want || err != nil {
			t.Errorf("at %d: got %d, %v; want %d", native, got, err, want)
		}
	}
}
