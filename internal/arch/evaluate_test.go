package arch

import (
	"encoding/binary"
	"testing"

	"corewalk/internal/mem"
)

const getter, object mem.Addr = 0x100000, 0x200000

func withGetter(code string) *mem.Memory {
	fields := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, 1), 0x1234)
	return &mem.Memory{Source: mem.Image{getter: []byte(code), object: fields}, Order: binary.LittleEndian, WordSize: 8}
}

func TestResult(t *testing.T) {
	for name, c := range map[string]struct {
		code string
		want mem.Addr
	}{
		"a field":              {"\xf3\x0f\x1e\xfa\x48\x8b\x47\x08\xc3", 0x1234},
		"a constant":           {"\x48\x8d\x05\x10\x00\x00\x00\xc3", getter + 0x17},
		"a thunk":              {"\x48\x83\xef\x08\xeb\x00\x48\x8b\x47\x10\xc3", 0x1234},
		"a choice by a flag":   {"\x48\x8d\x47\x01\xf6\x07\x01\x48\x0f\x45\x47\x08\xc3", 0x1234},
		"a write to a field":   {"\x48\x89\x3f\x48\x8b\x47\x08\xc3", 0},
		"an unknown register":  {"\x48\x89\xf0\xc3", 0},
		"an unreadable field":  {"\x48\x8b\x47\x40\xc3", 0},
		"a branch on no known": {"\x48\x89\xf8\x85\xf6\x74\x00\xc3", 0},
		"an endless loop":      {"\xeb\xfe", 0},
	} {
		if got, ok := AMD64().Result(withGetter(c.code), getter, object); ok != (c.want != 0) || ok && got != c.want {
			t.Errorf("%s: got %v, %v; want %v", name, got, ok, c.want)
		}
	}
}

func FuzzEvaluate(f *testing.F) {
	f.Add("\x55\x48\x89\xe5\x48\x89\x7d\xf8\x48\x8b\x45\xf8\xe8\x00\x00\x00\x00\xc9\xc3")
	f.Fuzz(func(t *testing.T, code string) {
		memory, function := withGetter(code), mem.Span(getter, mem.Offset(len(code)))
		AMD64().Result(memory, getter, object)
		AMD64().ConstantArguments(memory, getter, function.End)
		for _, reference := range AMD64().References(memory, function) {
			if !function.Contains(reference.Next - 1) {
				t.Errorf("%+v is outside the function", reference)
			}
		}
	})
}
