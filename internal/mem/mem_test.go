package mem

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"
)

func testMemory(order binary.ByteOrder, wordSize Offset) *Memory {
	return &Memory{Order: order, WordSize: wordSize, Source: Image{
		0x1000: {0xff, 0xfe, 3, 4},
		0x1004: {5, 6, 7, 8, 'h', 'i', 0, 'x'},
		0x9000: {9},
	}}
}

func TestWordsFollowTheTarget(t *testing.T) {
	if got, _ := testMemory(binary.LittleEndian, 8).Ptr(0x1000); got != 0x080706050403feff {
		t.Errorf("64-bit little-endian word across two pieces = %v", got)
	}
	big := testMemory(binary.BigEndian, 4).Reader()
	if word, short := big.Ptr(0x1000), big.Int(0x1000, 2); word != 0xfffe0304 || short != -2 {
		t.Errorf("32-bit big-endian word = %v, short = %d", word, short)
	}
}

func TestReaderKeepsTheFirstFault(t *testing.T) {
	r := testMemory(binary.LittleEndian, 8).Reader()
	r.U64(0x1008)
	r.U8(0x5000)
	fault, ok := errors.AsType[*Fault](r.Err())
	if !ok || fault.Addr != 0x100c || r.U8(0x1000) != 0 {
		t.Errorf("error = %v, want a fault at 0x100c and no further values", r.Err())
	}
}

func TestCString(t *testing.T) {
	r := testMemory(binary.LittleEndian, 8).Reader()
	if whole, cut := r.CString(0x1008, 100), r.CString(0x1008, 1); whole != "hi" || cut != "h" || r.Err() != nil {
		t.Errorf("got %q and %q, error %v", whole, cut, r.Err())
	}
	if r.CString(0x100b, 100); r.Err() == nil {
		t.Error("text that runs into a hole was accepted")
	}
}

func TestPiecesSkipHoles(t *testing.T) {
	var starts []Addr
	for start := range testMemory(binary.LittleEndian, 8).Pieces(Range{0, ^Addr(0)}) {
		starts = append(starts, start)
	}
	if want := []Addr{0x1000, 0x1004, 0x9000}; !slices.Equal(starts, want) {
		t.Errorf("pieces start at %v, want %v", starts, want)
	}
}

func TestCursor(t *testing.T) {
	// The numbers are the examples of DWARF 5, section 7.6.
	c := NewCursor([]byte{0xb9, 0x64, 0xff, 0x7e, 'a', 0, 1}, binary.LittleEndian)
	if u, s, text := c.ULEB(), c.SLEB(), c.CString(); u != 12857 || s != -129 || text != "a" || c.Err() != nil {
		t.Errorf("got %d, %d, %q, error %v", u, s, text, c.Err())
	}
	if c.U16() != 0 || !errors.Is(c.Err(), io.ErrUnexpectedEOF) || c.Left() != 0 {
		t.Errorf("reading past the end gave error %v with %d bytes left", c.Err(), c.Left())
	}
}
