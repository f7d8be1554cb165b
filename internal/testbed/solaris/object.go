package solaris

import (
	"debug/elf"
	"encoding/binary"
	"slices"
)

// Instructions, as the SPARC V9 manual encodes them.
const (
	Save    = 0x9de3bf00 // save %sp, -256, %sp
	Call    = 0x9fc04000 // call %g1
	Nop     = 0x01000000
	Store   = 0xc0222010 // st %g0, [%o0 + 16]
	Trap    = 0x91d02008 // ta 8
	Ret     = 0x81c7e008
	Retl    = 0x81c3e008
	Restore = 0x81e80000
)

// Code lays out instructions.
func Code(instructions ...uint32) []byte {
	code, _ := binary.Append(nil, binary.BigEndian, instructions)
	return code
}

// Object is an executable or library, all in one mapping.
type Object struct {
	*Area
	core             *Core
	path             string
	entry, bias      Addr
	symbols, exports []symbol
}

type symbol struct {
	name       string
	kind       elf.SymType
	addr, size Addr
}

// Load adds an object. The first is the program, which has a fixed address.
func (c *Core) Load(path string) *Object {
	const size, headers = 1 << 17, 512
	o := &Object{core: c, path: path}
	if len(c.objects) == 0 {
		o.Area = c.mapAt(0x10000<<(4*(c.Word-4)), size, elf.PF_R|elf.PF_W|elf.PF_X)
	} else {
		o.Area = c.Map(size, elf.PF_R|elf.PF_W|elf.PF_X)
		o.bias = o.Start
	}
	o.used, c.objects = headers, append(c.objects, o)
	return o
}

// Function adds a function with a window and one call, and returns the address of that call.
func (o *Object) Function(name string) Addr { return o.add(name, Save, Call, Nop, Ret, Restore) + 4 }

// Leaf adds a function with no window, and returns the address of its one working instruction.
func (o *Object) Leaf(name string, work uint32) Addr { return o.add(name, Nop, work, Retl, Nop) + 4 }

func (o *Object) add(name string, instructions ...uint32) Addr {
	addr := o.Add(Code(instructions...))
	o.symbols = append(o.symbols, symbol{name, elf.STT_FUNC, addr, Addr(4 * len(instructions))})
	if name == "_start" {
		o.entry = addr
	}
	return addr
}

// Export adds a variable that the dynamic linker knows.
func (o *Object) Export(name string, value []byte) {
	o.exports = append(o.exports, symbol{name, elf.STT_OBJECT, o.Add(value), Addr(len(value))})
}

func (o *Object) symbolTable(symbols []symbol) (entries, names []byte) {
	c := o.core
	entries, names = make([]byte, 8+2*c.Word), []byte{0}
	for _, s := range symbols {
		name, info, value := uint32(len(names)), elf.ST_INFO(elf.STB_GLOBAL, s.kind), Long(s.addr-o.bias)
		names = append(names, s.name+"\x00"...)
		if c.Word == 4 {
			entries = append(entries, c.Struct(name, value, Long(s.size), info, uint8(0), uint16(1))...)
		} else {
			entries = append(entries, c.Struct(name, info, uint8(0), uint16(1), value, Long(s.size))...)
		}
	}
	return entries, names
}

// link writes each object's headers and dynamic section, and the run-time linker's list of them.
func (c *Core) link() {
	debug := c.Heap.Add(c.Struct(int32(2), Long(0)))
	previous, nextSlot := Addr(0), debug+c.Word
	for _, o := range c.objects {
		entries, names := o.symbolTable(o.exports)
		count := uint32(len(o.exports) + 1)
		hash := c.Struct(uint32(1), count, count-1, uint32(0)) // one bucket, in which each symbol leads to the one before
		for previous := range count - 1 {
			hash = append(hash, c.Struct(previous)...)
		}
		tags := c.Words(Addr(elf.DT_HASH), o.Add(hash)-o.bias, Addr(elf.DT_SYMTAB), o.Add(entries)-o.bias,
			Addr(elf.DT_STRTAB), o.Add(names)-o.bias, Addr(elf.DT_STRSZ), Addr(len(names)), Addr(elf.DT_DEBUG), debug, 0, 0)
		dynamic, kind := o.Add(tags), elf.ET_DYN
		if o.bias == 0 {
			kind = elf.ET_EXEC
		}
		c.Put(o.Start, slices.Concat(c.header(kind, o.entry, 2, 0, 0),
			c.segment(elf.PT_LOAD, o.flags, 0, o.Start-o.bias, Addr(len(o.data))),
			c.segment(elf.PT_DYNAMIC, elf.PF_R, dynamic-o.Start, dynamic-o.bias, Addr(len(tags)))))
		// Unlike glibc's, an entry begins with where the object is mapped, even for the program.
		entry := c.Heap.Add(c.Words(o.Start, c.Heap.Text(o.path), dynamic, 0, previous, 0))
		c.Put(nextSlot, c.Words(entry))
		previous, nextSlot = entry, entry+3*c.Word
	}
}

func (c *Core) headerSize() Addr { return 40 + 3*c.Word }

func (c *Core) header(kind elf.Type, entry Addr, segments int, sectionsAt Addr, sections int) []byte {
	machine := elf.EM_SPARC
	if c.Word == 8 {
		machine = elf.EM_SPARCV9
	}
	if sections == 0 {
		sectionsAt = 0
	}
	return c.Struct([]byte(elf.ELFMAG), uint8(c.Word/4), elf.ELFDATA2MSB, elf.EV_CURRENT, make([]byte, 9),
		kind, machine, uint32(elf.EV_CURRENT), Long(entry), Long(c.headerSize()), Long(sectionsAt), uint32(0), uint16(c.headerSize()),
		uint16(8+6*c.Word), uint16(segments), uint16(16+6*c.Word), uint16(sections), uint16(min(sections, 1)))
}

func (c *Core) segment(kind elf.ProgType, flags elf.ProgFlag, offset, addr, size Addr) []byte {
	memorySize := size
	if kind == elf.PT_NOTE {
		memorySize = 0
	}
	if c.Word == 4 {
		return c.Words(Addr(kind), offset, addr, 0, size, memorySize, Addr(flags), 4)
	}
	return append(c.Struct(uint32(kind), flags), c.Words(offset, addr, 0, size, memorySize, 4)...)
}
