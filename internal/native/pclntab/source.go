package pclntab

import (
	"encoding/binary"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/native/lines"
)

// More fields of the moduledata. Go 1.20 has two more before the last two.
const (
	moduleUnits = 4 * word
	moduleFiles = 7 * word
	moduleTypes = 35 * word
	moduleData  = 38 * word
)

// Fields of a function's record. The offsets of its other tables follow it.
const (
	recordFiles  = 20
	recordLines  = 24
	recordTables = 28
	recordUnit   = 32
)

func (t *Table) field(r *mem.Reader, offset mem.Offset) mem.Addr {
	if offset >= moduleTypes && t.flagsAt == flagsGo120 {
		offset += 2 * word
	}
	return r.Ptr(t.module.Add(offset))
}

// CallsAt returns the calls that are executing at pc: the innermost first, and all but the last inlined.
// It returns nil if any of their tables can't be read.
func (f *Function) CallsAt(pc mem.Addr) (calls []lines.Call) {
	const deepest = 64
	t := f.table
	r := t.memory.Reader()
	value := func(table uint32) mem.Addr {
		found, err := f.valueAt(t.values+mem.Addr(table), pc)
		r.Fail(err)
		return mem.Addr(found)
	}
	nameAt, parentAt, entrySize := mem.Addr(4), mem.Addr(8), mem.Addr(16)
	if t.flagsAt != flagsGo120 {
		nameAt, parentAt, entrySize = 12, 16, 20
	}
	indices, tree := f.inlineTables(r)
	for range deepest {
		file := r.U32(t.field(r, moduleUnits) + 4*(mem.Addr(r.U32(f.record+recordUnit))+value(r.U32(f.record+recordFiles))))
		call := lines.Call{Function: f.Name}
		call.File, call.Line = r.CString(t.field(r, moduleFiles)+mem.Addr(file), maxName), int(value(r.U32(f.record+recordLines)))
		index := mem.Offset(-1)
		if indices != 0 {
			index = value(indices).Sub(0)
		}
		if index >= 0 {
			entry := tree + mem.Addr(index)*entrySize
			call.Function, pc = r.CString(t.names+mem.Addr(r.U32(entry+nameAt)), maxName), f.Entry+mem.Addr(r.U32(entry+parentAt))
		}
		if calls = append(calls, call); r.Err() != nil {
			break
		} else if index < 0 {
			return calls
		}
	}
	return nil
}

// inlineTables returns the table that leads from a pc to an index, or zero if nothing is inlined; and the calls that it counts.
func (f *Function) inlineTables(r *mem.Reader) (indices uint32, tree mem.Addr) {
	const indexTable, treeData, absent = 2, 3, ^uint32(0)
	dataCount := f.record.Add(f.table.flagsAt + 2)
	tables, offsets := mem.Addr(r.U32(f.record+recordTables)), dataCount+1
	if tables <= indexTable || r.U8(dataCount) <= treeData {
		return 0, 0
	}
	offset := r.U32(offsets + 4*(tables+treeData))
	if offset == absent {
		return 0, 0
	}
	return r.U32(offsets + 4*indexTable), f.table.field(r, moduleData) + mem.Addr(offset)
}

// TypeName returns the name of the type that is described at addr, or "". The table may be nil.
func (t *Table) TypeName(addr mem.Addr) string {
	const flagsAt, nameAt, extraStar = 20, 40, 2
	if t == nil {
		return ""
	}
	r := t.memory.Reader()
	types := mem.Range{Start: t.field(r, moduleTypes), End: t.field(r, moduleTypes+word)}
	stream := &byteReader{r, types.Start + mem.Addr(r.U32(addr+nameAt)) + 1}
	length, err := binary.ReadUvarint(stream)
	if err != nil || !types.Contains(addr) || length > maxName {
		return ""
	}
	name := string(r.Bytes(stream.at, int(length)))
	if r.U8(addr+flagsAt)&extraStar != 0 { // the name is shared with the pointer's type
		name = strings.TrimPrefix(name, "*")
	}
	return name
}
