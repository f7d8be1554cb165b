package vmstructs

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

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
