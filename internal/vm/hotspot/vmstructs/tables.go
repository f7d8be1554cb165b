// Package vmstructs reads the tables in which HotSpot describes its own structures, and binds
// declared layouts to them.
package vmstructs

import (
	"fmt"
	"strings"

	"corewalk/internal/mem"
)

// RootSymbol is the export by which a library proves to be HotSpot.
const RootSymbol = "gHotSpotVMStructs"

const (
	maxEntries    = 20_000 // the largest table has about a thousand
	maxNameLength = 256
)

// Exports looks up a dynamic symbol of libjvm.
type Exports func(name string) (mem.Addr, bool)

// Tables is a VM's description of itself.
type Tables struct {
	Memory  *mem.Memory
	Version Version
	Flags   Flags

	fields    map[string]fieldEntry // by "Type::_field"
	types     map[string]typeEntry
	constants map[string]int64
}

type fieldEntry struct {
	typeName string
	static   bool
	offset   mem.Offset
	addr     mem.Addr
}

type typeEntry struct {
	size     mem.Offset
	unsigned bool
}

// Read reads the tables, the version and the flags.
func Read(memory *mem.Memory, exports Exports) (*Tables, error) {
	t := &Tables{
		Memory:    memory,
		fields:    make(map[string]fieldEntry, 1024),
		types:     make(map[string]typeEntry, 1024),
		constants: make(map[string]int64, 1024),
	}
	r := &tableReader{Reader: memory.Metadata().Reader(), exports: exports}
	t.readFields(r)
	t.readTypes(r)
	t.readConstants(r, "IntConstant", 4)
	t.readConstants(r, "LongConstant", 8)
	if err := r.Err(); err != nil {
		return nil, fmt.Errorf("the JVM's tables of its structures: %w", err)
	}
	if err := t.readVersion(); err != nil {
		return nil, fmt.Errorf("the JVM's version: %w", err)
	}
	if t.Version.Feature < oldestRelease {
		return nil, t.Version.Refuse("is too old")
	}
	if err := t.readFlags(); err != nil {
		return nil, fmt.Errorf("the JVM's flags: %w", err)
	}
	return t, nil
}

// Has reports whether the VM exports a field, named as "Type::_field".
func (t *Tables) Has(field string) bool {
	_, ok := t.fields[field]
	return ok
}

func (t *Tables) readFields(r *tableReader) {
	column := func(name string) mem.Offset { return r.column("Struct", name) }
	field, typeName := column("FieldName"), column("TypeString")
	static, offset, addr := column("IsStatic"), column("Offset"), column("Address")
	r.eachEntry("Struct", "TypeName", func(entry mem.Addr, owner string) {
		t.fields[owner+"::"+r.text(entry.Add(field))] = fieldEntry{
			typeName: r.text(entry.Add(typeName)),
			static:   r.U32(entry.Add(static)) != 0,
			offset:   mem.Offset(r.I64(entry.Add(offset))),
			addr:     r.Ptr(entry.Add(addr)),
		}
	})
}

func (t *Tables) readTypes(r *tableReader) {
	size, unsigned := r.column("Type", "Size"), r.column("Type", "IsUnsigned")
	r.eachEntry("Type", "TypeName", func(entry mem.Addr, name string) {
		t.types[name] = typeEntry{size: mem.Offset(r.I64(entry.Add(size))), unsigned: r.U32(entry.Add(unsigned)) != 0}
	})
}

func (t *Tables) readConstants(r *tableReader, table string, size mem.Offset) {
	value := r.column(table, "Value")
	r.eachEntry(table, "Name", func(entry mem.Addr, name string) {
		t.constants[name] = r.Int(entry.Add(value), size)
	})
}

// typeOf describes a field's type. The size is zero if the VM doesn't export it.
func (t *Tables) typeOf(name string) typeEntry {
	if strings.Contains(name, "*") {
		return typeEntry{size: t.Memory.WordSize, unsigned: true}
	}
	for _, qualifier := range []string{"const ", "volatile "} {
		name = strings.TrimPrefix(name, qualifier)
	}
	return t.types[strings.TrimSuffix(name, " const")]
}

// tableReader reads tables whose stride and column offsets are themselves exported.
type tableReader struct {
	*mem.Reader
	exports Exports
}

func (r *tableReader) export(name string) mem.Addr {
	addr, ok := r.exports(name)
	if !ok {
		r.Fail(fmt.Errorf("libjvm does not export %s", name))
	}
	return addr
}

func (r *tableReader) column(table, name string) mem.Offset {
	return mem.Offset(r.I64(r.export("gHotSpotVM" + table + "Entry" + name + "Offset")))
}

// text follows a pointer to a name, which may be null.
func (r *tableReader) text(slot mem.Addr) string {
	if addr := r.Ptr(slot); addr != 0 {
		return r.CString(addr, maxNameLength)
	}
	return ""
}

// eachEntry visits a table's entries up to the one with no name.
func (r *tableReader) eachEntry(table, nameColumn string, visit func(entry mem.Addr, name string)) {
	first := r.Ptr(r.export("gHotSpotVM" + table + "s"))
	stride := mem.Offset(r.I64(r.export("gHotSpotVM" + table + "EntryArrayStride")))
	nameOffset := r.column(table, nameColumn)
	for i := range mem.Offset(maxEntries) {
		entry := first.Add(i * stride)
		name := r.text(entry.Add(nameOffset))
		if name == "" {
			return
		}
		visit(entry, name)
	}
	r.Fail(fmt.Errorf("the %s table has no end", table))
}
