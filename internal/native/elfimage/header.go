// Package elfimage reads ELF executables and libraries, as files and as they lie in a target's memory.
package elfimage

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"corewalk/internal/mem"
)

// Errors of ParseHeader and Header.Segments.
var (
	ErrNotELF = errors.New("not an ELF file")
	ErrShort  = errors.New("the file ends inside its ELF headers")
)

// manySegments is PN_XNUM: the true count is in the first section header.
const manySegments = 0xffff

// Header is an ELF file header.
type Header struct {
	Class   elf.Class
	Order   binary.ByteOrder
	OSABI   elf.OSABI
	Type    elf.Type
	Machine elf.Machine
	Entry   mem.Addr

	segmentsAt, sectionsAt     uint64
	segmentCount, sectionCount int
	namesIndex                 elf.SectionIndex
}

// Segment is a program header.
type Segment struct {
	Type             elf.ProgType
	Flags            elf.ProgFlag
	Offset, FileSize uint64
	// Range is where the segment is linked to lie, before any bias.
	mem.Range
	Align uint64
}

// ParseHeader reads the header at the start of data.
func ParseHeader(data []byte) (Header, error) {
	if !bytes.HasPrefix(data, []byte(elf.ELFMAG)) {
		return Header{}, ErrNotELF
	}
	if len(data) < elf.EI_NIDENT {
		return Header{}, ErrShort
	}
	h := Header{Class: elf.Class(data[elf.EI_CLASS]), OSABI: elf.OSABI(data[elf.EI_OSABI])}
	switch elf.Data(data[elf.EI_DATA]) {
	case elf.ELFDATA2LSB:
		h.Order = binary.LittleEndian
	case elf.ELFDATA2MSB:
		h.Order = binary.BigEndian
	}
	if h.Order == nil || h.Class != elf.ELFCLASS32 && h.Class != elf.ELFCLASS64 {
		return Header{}, errors.New("the ELF header names no known word size and byte order")
	}
	c, word := mem.NewCursor(data[elf.EI_NIDENT:], h.Order), h.WordSize()
	h.Type, h.Machine = elf.Type(c.U16()), elf.Machine(c.U16())
	c.U32() // e_version
	h.Entry, h.segmentsAt, h.sectionsAt = mem.Addr(c.Word(word)), c.Word(word), c.Word(word)
	c.Bytes(6) // e_flags, e_ehsize
	entrySize := int(c.U16())
	h.segmentCount = int(c.U16())
	c.U16() // e_shentsize
	h.sectionCount, h.namesIndex = int(c.U16()), elf.SectionIndex(c.U16())
	if c.Err() != nil {
		return Header{}, ErrShort
	}
	if h.segmentCount > 0 && entrySize != h.segmentSize() {
		return Header{}, fmt.Errorf("the ELF header gives program headers a size of %d", entrySize)
	}
	return h, nil
}

// WordSize returns the size of an address.
func (h *Header) WordSize() mem.Offset { return 4 * mem.Offset(h.Class) }

func (h *Header) size() int { return 40 + 3*int(h.WordSize()) }

func (h *Header) segmentSize() int { return 8 + 6*int(h.WordSize()) }

// Segments reads the program headers from file, which begins with this header.
func (h *Header) Segments(file []byte) ([]Segment, error) {
	count := uint64(h.segmentCount)
	if count == manySegments {
		count = h.extendedCount(file)
	}
	table, ok := slice(file, h.segmentsAt, count*uint64(h.segmentSize()))
	if !ok {
		return nil, ErrShort
	}
	return h.parseSegments(table), nil
}

// extendedCount finds the number of program headers when 16 bits can't hold it.
func (h *Header) extendedCount(file []byte) uint64 {
	// The kernel writes the section header last, so a truncated core has lost it. But it also puts
	// the first segment, its notes, right after the program headers.
	if info, ok := slice(file, h.sectionsAt+uint64(12+4*h.WordSize()), 4); ok && h.sectionsAt != 0 {
		return uint64(h.Order.Uint32(info))
	}
	if first, ok := slice(file, h.segmentsAt, uint64(h.segmentSize())); ok {
		return (h.parseSegments(first)[0].Offset - h.segmentsAt) / uint64(h.segmentSize())
	}
	return manySegments
}

// parseSegments reads a table of program headers.
func (h *Header) parseSegments(table []byte) []Segment {
	segments := make([]Segment, len(table)/h.segmentSize())
	c, word := mem.NewCursor(table, h.Order), h.WordSize()
	for i := range segments {
		s := &segments[i]
		s.Type = elf.ProgType(c.U32())
		if word == 8 {
			s.Flags = elf.ProgFlag(c.U32())
		}
		s.Offset, s.Start = c.Word(word), mem.Addr(c.Word(word))
		c.Word(word) // p_paddr
		s.FileSize = c.Word(word)
		s.End = s.Start + mem.Addr(c.Word(word))
		if word == 4 {
			s.Flags = elf.ProgFlag(c.U32())
		}
		s.Align = c.Word(word)
	}
	return segments
}

// Note is an entry of a note segment or section.
type Note struct {
	Owner string
	Type  elf.NType
	Data  []byte
}

// Notes yields the notes in data, and ends with an error if the last is incomplete.
func (h *Header) Notes(data []byte, align uint64) iter.Seq2[Note, error] {
	unit := 4
	if align == 8 {
		unit = 8
	}
	return func(yield func(Note, error) bool) {
		c := mem.NewCursor(data, h.Order)
		padded := func(size uint32) []byte {
			field := c.Bytes(int(size))
			c.Bytes(min(-c.Pos()&(unit-1), c.Left()))
			return field
		}
		for c.Left() > 0 {
			ownerSize, dataSize, kind := c.U32(), c.U32(), c.U32()
			owner := bytes.TrimRight(padded(ownerSize), "\x00")
			if !yield(Note{string(owner), elf.NType(kind), padded(dataSize)}, c.Err()) {
				return
			}
		}
	}
}

func (h *Header) buildID(notes []byte, align uint64) []byte {
	const gnuBuildID, longest = 3, 64
	for note, err := range h.Notes(notes, align) {
		if err == nil && note.Owner == "GNU" && note.Type == gnuBuildID && len(note.Data) >= 2 && len(note.Data) <= longest {
			return note.Data
		}
	}
	return nil
}

// slice returns size bytes at offset, if data holds them all.
func slice(data []byte, offset, size uint64) ([]byte, bool) {
	if offset > uint64(len(data)) || size > uint64(len(data))-offset {
		return nil, false
	}
	return data[offset : offset+size : offset+size], true
}
