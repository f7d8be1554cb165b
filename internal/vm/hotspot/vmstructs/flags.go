package vmstructs

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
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

// Limit returns a flag that bounds a size. No limit is spelled as the largest number, less some alignment.
func (f Flags) Limit(name string) (limit mem.Offset, limited bool) {
	limit, err := f.Size(name)
	return limit, err == nil && limit > 0 && (f.tables.Memory.WordSize > 4 || limit < math.MaxUint32-1<<24)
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

type flagListLayout struct {
	// Type is a name up to JDK 15, and then an index into flagTypes.
	Type Field      `vm:"JVMFlag::_type|Flag::_type"`
	Bits mem.Offset `vm:"JVMFlag::_flags|Flag::_flags"`
}

const (
	flagTypes = "bool int uint intx uintx uint64_t size_t double ccstr ccstrlist"
	// The bits of a flag are the same in every release. Those for debug builds are constants in any other.
	originMask, forDebugBuilds, onCommandLine = 0xf, 1 << 8, 1 << 17
	// developBit also marks those up to JDK 22. Later it means something else.
	developBit, developBitUntil = 1 << 9, 22
	maxFlagText                 = 1 << 16
)

// List reads every flag as it is now. With an error it still returns those that it could read.
func (f Flags) List() ([]model.Flag, error) {
	t := f.tables
	r := &tableReader{Reader: t.Memory.Reader()}
	table, l := LayoutOf[flagLayout](r.Reader, t), LayoutOf[flagListLayout](r.Reader, t)
	origins := [originMask + 1]model.FlagOrigin{
		model.FlagDefault, model.FlagCommandLine, model.FlagEnvironment, model.FlagConfigFile, model.FlagManagement,
		model.FlagErgonomic, model.FlagAttach, model.FlagInternal, model.FlagImage,
	}
	types, constant := strings.Fields(flagTypes), uint32(forDebugBuilds)
	if t.Version.Feature <= developBitUntil {
		constant |= developBit
	}
	var flags []model.Flag
	lost := t.Memory.Reader()
	for i, count := mem.Offset(0), mem.Offset(min(r.Word(table.Count), maxEntries)); i < count && r.Err() == nil; i++ {
		entry := r.Ptr(table.Table).Add(i * table.Size)
		addr, bits := r.Ptr(entry.Add(table.Value)), r.U32(entry.Add(l.Bits))
		if addr == 0 || bits&constant != 0 {
			continue
		}
		flag := model.Flag{Name: r.text(entry.Add(table.Name)), Origin: cmp.Or(origins[bits&originMask], model.FlagUnknown), OnCommandLine: bits&onCommandLine != 0}
		if strings.Contains(l.Type.Type, "*") {
			flag.Type = r.text(entry.Add(l.Type.Offset))
		} else if index := r.U32(entry.Add(l.Type.Offset)); index < uint32(len(types)) {
			flag.Type = types[index]
		}
		var err error
		if flag.Value, err = flagValue(t.Memory, flag.Type, addr); err != nil {
			lost.Fail(fmt.Errorf("%s: %w", flag.Name, err))
		} else if r.Err() == nil {
			flags = append(flags, flag)
		}
	}
	lost.Fail(r.Err())
	return flags, lost.Err()
}

func flagValue(memory *mem.Memory, kind string, addr mem.Addr) (value string, err error) {
	r := memory.Reader()
	switch kind {
	case "bool":
		value = strconv.FormatBool(r.U8(addr) != 0)
	case "int":
		value = strconv.FormatInt(r.Int(addr, 4), 10)
	case "intx":
		value = strconv.FormatInt(r.Int(addr, memory.WordSize), 10)
	case "uint":
		value = strconv.FormatUint(r.Uint(addr, 4), 10)
	case "uintx", "size_t":
		value = strconv.FormatUint(r.Word(addr), 10)
	case "uint64_t":
		value = strconv.FormatUint(r.U64(addr), 10)
	case "double":
		value = strconv.FormatFloat(math.Float64frombits(r.U64(addr)), 'f', -1, 64)
	case "ccstr", "ccstrlist":
		if text := r.Ptr(addr); text != 0 {
			value = r.CString(text, maxFlagText)
		}
	default:
		r.Fail(model.Unsupported(fmt.Sprintf("its type %q is not known", kind), FixUnknownBuild))
	}
	return value, r.Err()
}
