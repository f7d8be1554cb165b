package pack

import (
	"corewalk/internal/mem"
	"corewalk/internal/process"
)

const (
	// largestStartArea is more than Linux lets arguments and environment take.
	largestStartArea = 8 << 20
	longestPath      = 4096
)

// startArea returns where the kernel put the arguments and environment, at the top of the first thread's
// stack. A pack holds none of it, whatever was read there.
func startArea(p *process.Process) ranges {
	end := p.Auxv[process.AuxProgramName]
	stack, _ := p.MappingAt(end)
	start := p.Auxv[process.AuxRandom]
	if start == 0 && stack.End-end <= longestPath {
		start = startOfStrings(p.Memory, mem.Range{Start: stack.Start, End: end})
	}
	if start >= end || end-start > largestStartArea {
		return nil
	}
	return ranges{{Start: start, End: max(end, stack.End)}}
}

// startOfStrings finds the arguments at the top of a stack, where no random bytes mark them, as on
// Solaris. They follow the auxiliary vector, whose last entry is all zeros.
func startOfStrings(memory *mem.Memory, stack mem.Range) mem.Addr {
	at, r := stack.End.AlignDown(memory.WordSize), memory.Reader()
	for at > stack.Start && stack.End-at < largestStartArea-8 && r.U64(at-8) != 0 {
		at = at.Add(-memory.WordSize)
	}
	return at
}
