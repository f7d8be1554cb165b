package vmstructs

import (
	"fmt"

	"corewalk/internal/mem"
)

// Flags holds the values of the VM's -XX flags, as they were when the tables were read.
type Flags struct {
	memory *mem.Memory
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
	var layout flagLayout
	if err := Bind(t, &layout); err != nil {
		return err
	}
	r := &tableReader{Reader: t.Memory.Reader()}
	table, count := r.Ptr(layout.Table), r.Word(layout.Count)
	if count > maxEntries {
		return fmt.Errorf("implausible number of flags: %d", count)
	}
	t.Flags = Flags{memory: t.Memory, values: make(map[string][]byte, count)}
	for i := range mem.Offset(count) {
		flag := table.Add(i * layout.Size)
		if name, value := r.text(flag.Add(layout.Name)), r.Ptr(flag.Add(layout.Value)); value != 0 {
			t.Flags.values[name] = r.Bytes(value, widestFlag)
		}
	}
	return r.Err()
}

// Has reports whether this VM has the flag at all.
func (f Flags) Has(name string) bool { return f.values[name] != nil }

// On reports whether a boolean flag exists and is set.
func (f Flags) On(name string) bool { return f.Has(name) && f.values[name][0] != 0 }

// Int returns a flag of type int or uint, or zero if the VM has no such flag.
func (f Flags) Int(name string) int64 {
	return int64(int32(mem.NewCursor(f.values[name], f.memory.Order).U32()))
}

// Word returns a flag of type intx, uintx or size_t, or zero if the VM has no such flag.
func (f Flags) Word(name string) uint64 {
	return mem.NewCursor(f.values[name], f.memory.Order).Word(f.memory.WordSize)
}
