package symbols

import (
	"bytes"
	"debug/macho"
	endian "encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"corewalk/internal/mem"
)

// The load commands that debug/macho has no names for, from <mach-o/loader.h>.
const (
	commandUUID         macho.LoadCmd = 0x1b
	commandDyldInfo     macho.LoadCmd = 0x22
	commandDyldInfoOnly macho.LoadCmd = 0x80000022
	commandExportsTrie  macho.LoadCmd = 0x80000033
)

// mostSections is the format's limit: a symbol has one byte for the number of its section.
const mostSections = 255

// machOFile is one CPU's Mach-O file, with its tables left where they lie. macho.NewFile copies
// them, and each name, as often as they are referred to: a small file can make it take gigabytes.
type machOFile struct {
	macho.FileHeader
	data  []byte
	order endian.ByteOrder
	word  mem.Offset

	uuid   string
	text   mem.Addr
	cutOff bool
	// sections has those with contents, code the addresses of those with instructions, and sectionCount counts all.
	sections     sections
	code         []mem.Range
	sectionCount uint64

	symbolTable, names, exportTrie []byte
}

type machOSymbol struct {
	name uint32
	kind uint8
	addr mem.Addr
}

func parseMachO(data []byte) (*machOFile, error) {
	f := &machOFile{data: data, order: endian.LittleEndian}
	if bytes.HasPrefix(data, []byte{0xfe}) {
		f.order = endian.BigEndian
	}
	size, err := endian.Decode(data, f.order, &f.FileHeader)
	if err != nil || f.Magic|1 != macho.Magic64 {
		return nil, errors.New("it has no header")
	}
	f.word = 4 << (f.Magic & 1)
	c := mem.NewCursor(data, f.order)
	c.MoveTo(int(mem.Addr(size).AlignUp(f.word)))
	for left := f.Ncmd; left > 0 && c.Err() == nil; left-- {
		command, size := macho.LoadCmd(c.U32()), int(c.U32())
		body := mem.NewCursor(c.Bytes(size-8), f.order)
		f.readCommand(command, body)
		c.Fail(body.Err())
	}
	return f, c.Err()
}

func (f *machOFile) readCommand(command macho.LoadCmd, c *mem.Cursor) {
	switch command {
	case macho.LoadCmdSegment, macho.LoadCmdSegment64:
		f.readSegment(c)
	case macho.LoadCmdSymtab:
		f.symbolTable = f.table(c, 8+int(f.word))
		f.names = f.table(c, 1)
	case commandUUID:
		if id := c.Bytes(16); id != nil {
			f.uuid = fmt.Sprintf("%X-%X-%X-%X-%X", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
		}
	case commandDyldInfo, commandDyldInfoOnly:
		c.Bytes(4 * 8) // where four kinds of binding lie
		fallthrough
	case commandExportsTrie:
		f.exportTrie = f.table(c, 1)
	}
}

// table reads an offset in the file and a number of entries, and returns those entries.
func (f *machOFile) table(c *mem.Cursor, entrySize int) []byte {
	offset, size := uint64(c.U32()), uint64(c.U32())*uint64(entrySize)
	table := mem.Clip(f.data, offset, size)
	f.cutOff = f.cutOff || uint64(len(table)) < size
	return table
}

func (f *machOFile) readSegment(c *mem.Cursor) {
	const nameSize, hasInstructions = 16, 0x80000400
	name, addr := nameAt(c.Bytes(nameSize), 0), mem.Addr(c.Word(f.word))
	if name == "__TEXT" {
		f.text = addr
	}
	_, offset, size := c.Word(f.word), c.Word(f.word), c.Word(f.word)
	f.cutOff = f.cutOff || offset+size > uint64(len(f.data))
	c.Bytes(8) // protections
	count, _ := c.U32(), c.U32()
	if f.sectionCount += uint64(count); f.sectionCount > mostSections {
		c.Fail(fmt.Errorf("it has more than %d sections", mostSections))
		return
	}
	for range count {
		name, _ := nameAt(c.Bytes(nameSize), 0), c.Bytes(nameSize) // and the segment's name
		place, offset := mem.Span(mem.Addr(c.Word(f.word)), mem.Offset(c.Word(f.word))), c.U32()
		c.Bytes(12) // alignment, relocations
		if c.U32()&hasInstructions != 0 {
			f.code = append(f.code, place)
		}
		c.Bytes(4 + int(f.word)) // reserved
		if bare, ok := strings.CutPrefix(name, "__"); ok && place.Size() > 0 && offset != 0 {
			f.sections = append(f.sections, section{"." + bare, uint64(offset), uint64(place.Size()), len(name) == nameSize})
		}
	}
}

func (f *machOFile) symbols() iter.Seq[machOSymbol] {
	return func(yield func(machOSymbol) bool) {
		for c := mem.NewCursor(f.symbolTable, f.order); c.Left() > 0; {
			name, kind, _, addr := c.U32(), c.U8(), c.Bytes(3), c.Word(f.word)
			if c.Err() != nil || !yield(machOSymbol{name, kind, mem.Addr(addr)}) {
				return
			}
		}
	}
}

func (f *machOFile) inCode(addr mem.Addr) bool {
	return slices.ContainsFunc(f.code, func(code mem.Range) bool { return code.Contains(addr) })
}
