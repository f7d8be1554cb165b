package symbols

import (
	"bytes"
	"debug/macho"
	endian "encoding/binary"
	"errors"
	"fmt"
	"iter"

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

	uuid     string
	text     mem.Addr
	cutOff   bool
	sections []machOSection

	symbolTable, names, exportTrie []byte
}

type machOSection struct {
	name string
	mem.Range
	offset, flags uint32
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
	table := clip(f.data, offset, size)
	f.cutOff = f.cutOff || uint64(len(table)) < size
	return table
}

func (f *machOFile) readSegment(c *mem.Cursor) {
	const nameSize = 16
	name, addr := untilZero(c.Bytes(nameSize)), mem.Addr(c.Word(f.word))
	if name == "__TEXT" {
		f.text = addr
	}
	_, offset, size := c.Word(f.word), c.Word(f.word), c.Word(f.word)
	f.cutOff = f.cutOff || offset+size > uint64(len(f.data))
	c.Bytes(8) // protections
	count, _ := c.U32(), c.U32()
	if uint64(len(f.sections))+uint64(count) > mostSections {
		c.Fail(fmt.Errorf("it has more than %d sections", mostSections))
		return
	}
	for range count {
		s := machOSection{name: untilZero(c.Bytes(nameSize))}
		c.Bytes(nameSize) // the segment's name
		s.Range, s.offset = mem.Span(mem.Addr(c.Word(f.word)), mem.Offset(c.Word(f.word))), c.U32()
		c.Bytes(12) // alignment, relocations
		s.flags = c.U32()
		c.Bytes(4 + int(f.word)) // reserved
		f.sections = append(f.sections, s)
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
	const hasInstructions = 0x80000400
	for i := range f.sections {
		if s := &f.sections[i]; s.flags&hasInstructions != 0 && s.Contains(addr) {
			return true
		}
	}
	return false
}

// named takes an ELF name. Mach-O cuts names at 16 bytes, and Go's linker marks packed sections with a z.
func (f *machOFile) named(name string) *machOSection {
	for _, spelled := range []string{"__" + name[1:], "__z" + name[1:]} {
		for i := range f.sections {
			if s := &f.sections[i]; s.name == spelled[:min(len(spelled), 16)] && s.Size() > 0 && s.offset != 0 {
				return s
			}
		}
	}
	return nil
}

func (f *machOFile) contents(name string) []byte {
	s := f.named(name)
	if s == nil {
		return nil
	}
	return sectionContents(f.data, uint64(s.offset), uint64(s.Size()))
}
