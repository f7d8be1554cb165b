package address

import (
	"sort"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

// Fault is the state of a thread at the instruction that faulted.
type Fault struct {
	CPU    *arch.CPU
	Memory *mem.Memory
	Regs   *arch.Regs
	Signal arch.Signal
	// Mappings is sorted.
	Mappings []process.Mapping
}

// Signs reads no more than a crash log has, apart from the word below the stack pointer.
func (f Fault) Signs() (signs model.FaultSigns) {
	if f.CPU == nil || len(f.Mappings) == 0 {
		return signs
	}
	switch signal := f.Signal; {
	case signal.HasAddr && signal.Access == arch.AccessExecute:
		signs.Arrival, signs.Hole = f.arrival(), f.hole()
	case signal.HasAddr:
		signs.PointsBelow = f.pointsBelow()
	}
	signs.InFreedCode = f.inFreedCode()
	return signs
}

// around returns the index of the mapping that has addr, or else of the next one.
func (f Fault) around(addr mem.Addr) (i int, mapped bool) {
	i = sort.Search(len(f.Mappings), func(i int) bool { return f.Mappings[i].End > addr })
	return i, i < len(f.Mappings) && f.Mappings[i].Contains(addr)
}

// mappingAt returns one with no permissions for an address that is not mapped.
func (f Fault) mappingAt(addr mem.Addr) process.Mapping {
	if i, mapped := f.around(addr); mapped {
		return f.Mappings[i]
	}
	return process.Mapping{}
}

// arrival goes by what a call leaves on top of the stack, and a return just below it.
func (f Fault) arrival() model.Arrival {
	sp, known := f.CPU.StackPointer(f.Regs)
	if !known || f.CPU.CallPushes == 0 || f.Signal.Addr != f.Regs.PC {
		return ""
	}
	if top, err := f.Memory.Ptr(sp); err != nil || f.mappingAt(top).Execute {
		return ""
	}
	if popped, err := f.Memory.Ptr(sp.Add(-f.CPU.CallPushes)); err == nil && popped == f.Regs.PC {
		return model.ArrivedByReturn
	}
	return model.ArrivedWithoutCall
}

// hole takes no address for a library's at which a mapping, or a large block of malloc's, would begin.
// Linux puts each new mapping right below an older one.
func (f Fault) hole() model.Hole {
	const usualLibrary, blockHeader = 16 << 20, 16
	addr := f.Signal.Addr
	i, mapped := f.around(addr)
	above := i
	if mapped { // the crash handler may have mapped something there since
		above++
	}
	if mapped && !f.Signal.FoundNoMapping() || i == 0 || above == len(f.Mappings) || addr%page <= blockHeader || f.Mappings[above].Start-addr > usualLibrary {
		return ""
	}
	if f.Mappings[above].Start-f.Mappings[i-1].End <= usualLibrary {
		return model.HoleOfLibrarySize
	}
	return model.HoleFitsLibrary
}

// pointsBelow looks in the registers, and on the top of the stack, where code that is not optimised has its variables.
func (f Fault) pointsBelow() bool {
	const topWords = 32
	i, _ := f.around(f.Signal.Addr)
	if i == 0 {
		return false
	}
	below := f.Mappings[i-1]
	for reg := range f.CPU.NumRegs() {
		if value, known := f.Regs.Get(reg); known && below.Contains(value) {
			return true
		}
	}
	sp, _ := f.CPU.StackPointer(f.Regs)
	for _, word := range f.Memory.Words(mem.Span(sp, topWords*f.CPU.WordSize)) {
		if below.Contains(word) {
			return true
		}
	}
	return false
}

// inFreedCode knows a free block of dlmalloc, from which libffi takes its closures. The block's two links have replaced the
// first instructions, and follow its size, whose low bits say that only the block before it is in use.
// As instructions, the links soon fault, or make a short jump.
func (f Fault) inFreedCode() bool {
	const reach, useBits, onlyPreviousInUse, largestBlock = 160, 7, 1, 1 << 20
	pc, word := f.Regs.PC, f.CPU.WordSize
	code := f.mappingAt(pc)
	if !code.Execute || code.Path != "" && !code.Deleted && !code.Write {
		return false
	}
	isLink := func(link mem.Addr) bool { return link%mem.Addr(word) == 0 && f.mappingAt(link).Write }
	for block := (pc - reach).AlignDown(word); block <= pc+reach; block = block.Add(word) {
		r := f.Memory.Reader()
		size, next, previous := r.Ptr(block.Add(-word)), r.Ptr(block), r.Ptr(block.Add(word))
		if r.Err() == nil && code.Contains(block) && size&useBits == onlyPreviousInUse && size > mem.Addr(4*word) && size < largestBlock && isLink(next) && isLink(previous) {
			return true
		}
	}
	return false
}
