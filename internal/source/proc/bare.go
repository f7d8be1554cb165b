package proc

import (
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// Bare returns a source that knows only the libraries, mappings and memory of a process. It serves another
// source that has no more of one than those.
func Bare(p *process.Process, walker *unwind.Walker) *Source {
	return &Source{process: p, walker: walker, runtime: vm.None(nil)}
}

// Disassemble lists count instructions on each side of the one at addr. Within is its function, whose Start may be zero.
func (s *Source) Disassemble(addr mem.Addr, within mem.Range, count int) []model.Instruction {
	return disassembler{s.process, s.runtime.Snapshot(nil, nil)}.list(addr, within, true, count)
}
