package meta

import (
	"encoding/binary"
	"testing"

	"corewalk/internal/mem"
)

func streamOf(excluded uint32, data ...byte) Stream {
	return Stream{Cursor: mem.NewCursor(data, binary.LittleEndian), excluded: excluded}
}

// The first values are from the table for UNSIGNED5 in the Pack200 specification.
func TestCompressedIntegers(t *testing.T) {
	for _, c := range []struct {
		stream Stream
		want   uint32
	}{
		{streamOf(0, 191), 191},
		{streamOf(0, 192, 0), 192},
		{streamOf(0, 255, 191), 12479},
		{streamOf(0, 192, 192, 0), 12480},
		{streamOf(0, 255, 252, 252, 252, 252), 0xffffffff},
		{streamOf(1, 1), 0},
		{streamOf(1, 191), 190},
		{streamOf(1, 192, 1), 191},
	} {
		if got := c.stream.Uint(); got != c.want || c.stream.Left() != 0 {
			t.Errorf("got %d with %d bytes left, want %d", got, c.stream.Left(), c.want)
		}
	}
}

func TestLineTable(t *testing.T) {
	// Line 100 at 0, line 102 at 5, and then a jump back to line 99 at 45.
	method := Method{lines: decodeLines(streamOf(0, 0xff, 0, 200, 0, 5<<3|2, 0xff, 80, 5, 0))}
	for bci, want := range map[int]int{0: 100, 4: 100, 5: 102, 44: 102, 45: 99, 1000: 99} {
		if got := method.Line(bci); got != want {
			t.Errorf("the line at %d is %d, want %d", bci, got, want)
		}
	}
	if lines := decodeLines(streamOf(0, 5<<3|2)); lines != nil {
		t.Errorf("a table with no end gave %v", lines)
	}
}
