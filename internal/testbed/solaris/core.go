// Package solaris builds cores of imaginary Solaris processes on SPARC, since no real one is to be had.
//
// It shares nothing with the code that reads them. Each structure is written field by field, in the order
// of illumos's header, so that its offsets come out of the layout rules and are not copied from the reader.
package solaris

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
)

// Addr is an address, or any other word.
type Addr = uint64

// Core is a process under construction.
type Core struct {
	// Word is 4 or 8, and Bias is what the stack and frame pointers lack of their addresses.
	Word, Bias Addr
	Threads    []*Thread
	// Heap is general memory.
	Heap *Area
	// WithSymbols adds each object's symbol table to the core, as coreadm's "symtab" content does.
	WithSymbols bool

	areas   []*Area
	objects []*Object
	next    Addr
}

// PID is the process's id.
const PID = 4711

// New returns an empty process of 32 or 64 bits.
func New(bits int) *Core {
	c := &Core{Word: 4, next: 0xfe000000}
	if bits == 64 {
		c.Word, c.Bias, c.next = 8, 2047, 0xffffffff7e000000
	}
	c.Heap = c.Map(1<<18, elf.PF_R|elf.PF_W)
	return c
}

// Area is a mapping.
type Area struct {
	Start Addr
	data  []byte
	flags elf.ProgFlag
	used  Addr
}

// Map adds a mapping, with a gap after it.
func (c *Core) Map(size Addr, flags elf.ProgFlag) *Area {
	area := c.mapAt(c.next, size, flags)
	c.next += size + 1<<16
	return area
}

func (c *Core) mapAt(start, size Addr, flags elf.ProgFlag) *Area {
	c.areas = append(c.areas, &Area{Start: start, data: make([]byte, size), flags: flags})
	return c.areas[len(c.areas)-1]
}

// End returns the address after the area.
func (a *Area) End() Addr { return a.Start + Addr(len(a.data)) }

// Add puts bytes at the next free address that is a multiple of 8, and returns that.
func (a *Area) Add(data []byte) Addr {
	at := alignUp(a.used, 8)
	a.used = at + Addr(len(data))
	copy(a.data[at:a.used], data)
	return a.Start + at
}

// Text adds a C string.
func (a *Area) Text(text string) Addr { return a.Add([]byte(text + "\x00")) }

// Put overwrites memory.
func (c *Core) Put(addr Addr, data []byte) {
	area := c.areas[slices.IndexFunc(c.areas, func(a *Area) bool { return a.Start <= addr && addr < a.End() })]
	copy(area.data[addr-area.Start:][:len(data)], data)
}

func alignUp(value, unit Addr) Addr { return (value + unit - 1) / unit * unit }

// Long is a C long or pointer in a Struct. Go's own integer types stand for those of their size.
type Long Addr

// Struct lays out fields as a C compiler does, each at a multiple of its size. Slices are not aligned.
func (c *Core) Struct(fields ...any) (data []byte) {
	for _, field := range fields {
		if long, ok := field.(Long); ok && c.Word == 4 {
			field = uint32(long)
		}
		if reflect.TypeOf(field).Kind() != reflect.Slice {
			data = append(data, make([]byte, -len(data)&(binary.Size(field)-1))...)
		}
		data, _ = binary.Append(data, binary.BigEndian, field)
	}
	return data
}

// Words lays out an array of longs.
func (c *Core) Words(words ...Addr) (data []byte) {
	for _, word := range words {
		data = append(data, c.Struct(Long(word))...)
	}
	return data
}

func (c *Core) note(kind uint32, data []byte) []byte {
	return c.Struct(uint32(5), uint32(len(data)), kind, []byte("CORE\x00\x00\x00\x00"), data, make([]byte, -len(data)&3))
}

// notes returns the segment in the old format, and that in the current one.
func (c *Core) notes() (old, current []byte) {
	const prstatus, prpsinfo, platform, auxv, gwindows, pstatus, psinfo, lwpstatus, lwpsinfo = 1, 3, 5, 6, 7, 10, 13, 16, 17
	const atPhdr, atPagesz, atEntry, atExecname = 3, 6, 9, 2014
	program := c.objects[0]
	var vector []byte
	for _, pair := range [][2]Addr{{atExecname, c.Heap.Text(program.path)}, {atPhdr, program.Start + c.headerSize()}, {atPagesz, 8192}, {atEntry, program.entry}, {}} {
		vector = append(vector, c.Struct(int32(pair[0]), Long(pair[1]))...)
	}
	old = slices.Concat(c.note(prpsinfo, make([]byte, 260)), c.note(platform, []byte("sun4v\x00")), c.note(auxv, vector))
	times := c.Words(0, 0, 0, 0, 0, 0)
	arguments := append([]byte(program.path+" --secret"), make([]byte, 80)...)[:80]
	info := c.Struct(int32(0), int32(len(c.Threads)), int32(PID), make([]byte, 7*4), // flag, lwps, pid; ppid to egid
		Long(0), Long(0), Long(0), Long(0), Long(0), uint16(0), uint16(0), Long(0), times[c.Word:], make([]byte, 16), arguments)
	current = slices.Concat(c.note(psinfo, info), c.note(pstatus, c.Struct(int32(0), int32(len(c.Threads)), int32(PID))), c.note(auxv, vector))
	for _, t := range c.Threads {
		old = append(old, c.note(prstatus, slices.Repeat([]byte{0x55}, int(112+99*c.Word)))...)
		current = slices.Concat(current, c.note(lwpsinfo, c.Struct(int32(0), t.ID)), c.note(lwpstatus, t.status()))
		if len(t.unspilled) > 0 {
			current = append(current, c.note(gwindows, c.windowList(t.unspilled))...)
		}
	}
	return old, append(current, c.note(lwpsinfo, c.Struct(int32(0), int32(99)))...) // a zombie has nothing more
}

// Write writes the core into the test's folder, and returns its path.
func (c *Core) Write(t testing.TB) string {
	t.Helper()
	c.link()
	old, current := c.notes()
	segments := 2 + len(c.areas)
	body := make([]byte, c.headerSize()+Addr(segments)*Addr(len(c.segment(0, 0, 0, 0, 0))))
	place := func(data []byte) Addr {
		body = append(body, make([]byte, -len(body)&7)...)
		body = append(body, data...)
		return Addr(len(body) - len(data))
	}
	table := slices.Concat(c.segment(elf.PT_NOTE, elf.PF_R, place(old), 0, Addr(len(old))),
		c.segment(elf.PT_NOTE, elf.PF_R, place(current), 0, Addr(len(current))))
	for _, area := range c.areas {
		table = append(table, c.segment(elf.PT_LOAD, area.flags, place(area.data), area.Start, Addr(len(area.data)))...)
	}
	var sections [][]byte
	if c.WithSymbols {
		const names, symtab, strtab = "\x00.symtab\x00.strtab\x00", 1, 9
		section := func(name uint32, kind elf.SectionType, addr Addr, data []byte, link int) {
			sections = append(sections, c.Struct(name, kind, Long(0), Long(addr), Long(place(data)), Long(len(data)), uint32(link), uint32(0), Long(1), Long(0)))
		}
		section(0, elf.SHT_NULL, 0, nil, 0)
		section(strtab, elf.SHT_STRTAB, 0, []byte(names), 0)
		for _, object := range c.objects {
			entries, text := object.symbolTable(object.symbols)
			section(symtab, elf.SHT_SYMTAB, object.Start, entries, len(sections)+1)
			section(strtab, elf.SHT_STRTAB, object.Start, text, 0)
		}
	}
	header := c.header(elf.ET_CORE, 0, segments, place(slices.Concat(sections...)), len(sections))
	copy(body, slices.Concat(header, table))
	path := filepath.Join(t.TempDir(), "core")
	if err := os.WriteFile(path, body, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
