package vmstructs

import (
	"encoding/binary"
	"fmt"

	"corewalk/internal/mem"
)

// Flags holds the values of the VM's -XX flags, as they were when the tables were read. A flag that was removed
// is often always on, so reading one that the VM lacks is an error, unless implied knows what that means.
type Flags struct {
	tables *Tables
	// values holds the first bytes at each flag's address: enough for any flag's value.
	values map[string][]byte
}

type flagLayout struct {
	Table mem.Addr   `vm:"JVMFlag::flags|Flag::flags"`
	Count mem.Addr   `vm:"JVMFlag::numFlags|Flag::numFlags"`
	Name  mem.Offset `vm:"JVMFlag::_name|Flag::_name"`
	Value mem.Offset `vm:"JVMFlag::_addr|Flag::_addr"`
	Size  mem.Offset `vm:"sizeof JVMFlag|sizeof Flag"`
}

const widestFlag = 8

func (t *Tables) readFlags() error {
	r := &tableReader{Reader: t.Memory.Metadata().Reader()}
	layout := LayoutOf[flagLayout](r.Reader, t)
	table, count := r.Ptr(layout.Table), r.Word(layout.Count)
	if count > maxEntries {
		return fmt.Errorf("implausible number of flags: %d", count)
	}
	t.Flags = Flags{tables: t, values: make(map[string][]byte, count)}
	for i := range mem.Offset(count) {
		flag := table.Add(i * layout.Size)
		if name, value := r.text(flag.Add(layout.Name)), r.Ptr(flag.Add(layout.Value)); value != 0 {
			t.Flags.values[name] = r.Bytes(value, widestFlag)
		}
	}
	return r.Err()
}

// Release returns the version of the VM whose flags these are.
func (f Flags) Release() Version { return f.tables.Version }

// Has reports whether this VM has the flag at all.
func (f Flags) Has(name string) bool { return f.values[name] != nil }

// Bool reads a boolean flag.
func (f Flags) Bool(name string) (bool, error) {
	value, err := f.read(name, func(c *mem.Cursor) int64 { return int64(c.U8()) })
	return value != 0, err
}

// Size reads a flag of type size_t or uintx.
func (f Flags) Size(name string) (mem.Offset, error) {
	value, err := f.read(name, f.word)
	return mem.Offset(value), err
}

// Number reads a flag whose values fit 32 bits, though its type may be a word in one release and an int in the next.
func (f Flags) Number(name string) (int64, error) {
	if f.tables.Memory.Order == binary.BigEndian { // SPARC's port ended before these became ints
		return f.read(name, f.word)
	}
	return f.read(name, func(c *mem.Cursor) int64 { return int64(int32(c.U32())) })
}

func (f Flags) word(c *mem.Cursor) int64 { return int64(c.Word(f.tables.Memory.WordSize)) }

func (f Flags) read(name string, decode func(*mem.Cursor) int64) (int64, error) {
	if f.Has(name) {
		return decode(mem.NewCursor(f.values[name], f.tables.Memory.Order)), nil
	}
	if value, known := f.implied(name); known {
		return value, nil
	}
	return 0, f.tables.Version.Refuse("has no flag " + name)
}

// implied returns the value by which a VM runs that lacks a flag, if that is known for this VM.
func (f Flags) implied(name string) (value int64, known bool) {
	const off, on = 0, 1
	release, is32Bit := f.tables.Version.Feature, f.tables.Memory.WordSize == 4
	switch name {
	case "UseCompressedOops":
		return off, is32Bit
	case "UseCompressedClassPointers":
		if is32Bit {
			return off, true
		}
		return on, f.tables.Has("oopDesc::_compressed_klass") // the header has no room for a whole pointer
	case "UseCompactObjectHeaders":
		return off, is32Bit || release < 24
	case "ObjectAlignmentInBytes":
		return 8, is32Bit
	case "UseObjectMonitorTable":
		if release < 24 {
			return off, true
		}
		return on, !f.tables.Has("ObjectMonitor::_metadata") // a monitor has no room for the header that it would displace
	case "ValueTypePassFieldsAsArgs":
		return off, !f.tables.Has("ValueKlass::Members::_payload_offset")
	case "LockingMode":
		const lightweight = 2
		return lightweight, release >= 26
	case "CodeEntryAlignment":
		return 32, release < 19
	case "UseJVMCICompiler", "C1MaxInlineSize",
		"UseG1GC", "UseZGC", "UseShenandoahGC", "UseConcMarkSweepGC", "UseParallelGC", "UseEpsilonGC", "UseSerialGC":
		return off, true // the VM was built without that part
	default:
		return 0, false
	}
}
