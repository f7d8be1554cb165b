package process

import (
	"corewalk/internal/arch"
	"corewalk/internal/mem"
)

// AuxKey is the type of an entry in the auxiliary vector.
type AuxKey uint64

// The entries that corewalk uses, by Linux's numbers.
const (
	AuxProgramHeaders AuxKey = 3
	AuxPageSize       AuxKey = 6
	AuxInterpreter    AuxKey = 7
	AuxEntry          AuxKey = 9
	AuxRandom         AuxKey = 25
	AuxProgramName    AuxKey = 31
	AuxVDSO           AuxKey = 33
)

// Auxv is the auxiliary vector. An absent entry is zero.
type Auxv map[AuxKey]mem.Addr

// ParseAuxv reads pairs of words up to the closing one.
func ParseAuxv(data []byte, cpu *arch.CPU) Auxv {
	auxv := Auxv{}
	for c := mem.NewCursor(data, cpu.Order); c.Left() > 0; {
		key, value := AuxKey(c.Word(cpu.WordSize)), mem.Addr(c.Word(cpu.WordSize))
		if key == 0 {
			break
		}
		auxv[key] = value
	}
	return auxv
}
