// Package pclntab reads the table of functions that Go 1.18 and later put into every program and library,
// from the memory of a 64-bit target. Unlike symbols and DWARF, it can't be stripped.
package pclntab

import (
	"encoding/binary"
	"errors"
	"sort"

	"corewalk/internal/mem"
)

const word = 8

// The fields of the runtime's moduledata, which begins with a pointer to the table's header.
const (
	moduleNames     = 1 * word
	moduleValues    = 10 * word
	moduleFunctions = 13 * word
	moduleIndex     = 16 * word
	moduleText      = 22 * word
)

// The magic numbers of the header.
const (
	magicGo118 = 0xfffffff0
	magicGo120 = 0xfffffff1
)

// The offset of the flags in a function's record.
const (
	flagsGo118 = 37
	flagsGo120 = 41
)

const maxName = 4096

// Table is the table of one module.
type Table struct {
	memory                                        *mem.Memory
	module, text, names, values, functions, index mem.Addr
	count                                         int
	flagsAt                                       mem.Offset
}

// Find searches a module's variables for its table. It returns nil if the module has no Go code.
func Find(memory *mem.Memory, variables []mem.Range) *Table {
	// The moduledata is initialized, so it lies before the zeroed variables, which can be huge.
	const mostSearched, largestHeader = 32 << 20, 128
	for _, part := range variables {
		part.End = min(part.End, part.Start+mostSearched)
		var header mem.Addr
		for slot, names := range memory.Search().Words(part) {
			// The names follow the header. That spares reading through nearly every other pointer.
			if size := names - header; size > 8*word && size <= largestHeader && open(memory.Search(), slot-moduleNames) != nil {
				return open(memory.Metadata(), slot-moduleNames)
			}
			header = names
		}
	}
	return nil
}

func open(memory *mem.Memory, module mem.Addr) *Table {
	const maxFunctions, headerCount = 1 << 24, word
	r := memory.Reader()
	field := func(offset mem.Offset) mem.Addr { return r.Ptr(module.Add(offset)) }
	count := field(moduleIndex+word) - 1 // the last entry marks the end
	if count > maxFunctions || field(moduleNames+word) != field(moduleNames+2*word) {
		return nil
	}
	t := &Table{
		memory: memory, module: module, text: field(moduleText), names: field(moduleNames), values: field(moduleValues),
		functions: field(moduleFunctions), index: field(moduleIndex), count: int(count),
	}
	switch r.U32(field(0)) {
	case magicGo118:
		t.flagsAt = flagsGo118
	case magicGo120:
		t.flagsAt = flagsGo120
	default:
		return nil
	}
	if r.Ptr(field(0).Add(headerCount)) != count || r.Err() != nil {
		return nil
	}
	return t
}

// Function is a function in Go or in Go's assembler.
type Function struct {
	Name  string
	Entry mem.Addr
	// SwitchesStack says that it sets the stack pointer, so that FrameSize need not lead to its caller.
	SwitchesStack bool

	table              *Table
	record, frameSizes mem.Addr
}

// FunctionAt returns the function that holds pc, or nil. The table may be nil.
func (t *Table) FunctionAt(pc mem.Addr) *Function {
	const entrySize, recordName, recordFrameSizes, writesSP = 8, 4, 16, 2
	if t == nil {
		return nil
	}
	r := t.memory.Reader()
	entry := func(i int) mem.Addr { return t.index.Add(mem.Offset(i) * entrySize) }
	start := func(i int) mem.Addr { return t.text + mem.Addr(r.U32(entry(i))) }
	i := sort.Search(t.count+1, func(i int) bool { return start(i) > pc }) - 1
	if i < 0 || i == t.count {
		return nil
	}
	record := t.functions + mem.Addr(r.U32(entry(i)+4))
	frameSizes := r.U32(record.Add(recordFrameSizes))
	f := &Function{
		Name: r.CString(t.names+mem.Addr(r.U32(record.Add(recordName))), maxName), Entry: start(i),
		SwitchesStack: r.U8(record.Add(t.flagsAt))&writesSP != 0, table: t, record: record, frameSizes: t.values + mem.Addr(frameSizes),
	}
	if r.Err() != nil || frameSizes == 0 { // C code that Go's linker placed has none
		return nil
	}
	return f
}

// byteReader implements io.ByteReader.
type byteReader struct {
	*mem.Reader
	at mem.Addr
}

func (r *byteReader) ReadByte() (byte, error) {
	r.at++
	return r.U8(r.at - 1), r.Err()
}

// FrameSize returns how far the function has lowered the stack pointer at pc, on x86-64.
func (f *Function) FrameSize(pc mem.Addr) (mem.Offset, error) {
	return f.valueAt(f.frameSizes, pc)
}

// valueAt looks pc up in one of the function's tables, each of which is a run of changes and of the lengths for which they hold.
func (f *Function) valueAt(table, pc mem.Addr) (mem.Offset, error) {
	const maxSteps = 1 << 16
	stream := &byteReader{f.table.memory.Reader(), table}
	value, end := mem.Offset(-1), f.Entry
	for step := range maxSteps {
		change, err := binary.ReadVarint(stream)
		if err != nil {
			return 0, err
		}
		if change == 0 && step > 0 {
			break
		}
		length, err := binary.ReadUvarint(stream)
		if value, end = value+mem.Offset(change), end+mem.Addr(length); pc < end || err != nil {
			return value, err
		}
	}
	return 0, errors.New("it is not covered by Go's table")
}
