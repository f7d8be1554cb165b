package unwind

import (
	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/process"
)

// starter says who started a thread. One that a program made by the system call itself has none of the C
// library's frames at its start, and no unwind table marks its first frame.
type starter uint8

const (
	byLibrary starter = iota
	byUnknown
	bySystemCall
)

func (w *Walker) starterOf(thread *process.Thread) starter {
	if thread.TID == w.process.OwnPID || w.process.CPU.Name != "amd64" {
		return byLibrary
	}
	switch tid, recorded := w.process.RecordedTID(thread); {
	case !recorded:
		return byUnknown
	case tid != thread.TID:
		return bySystemCall
	default:
		return byLibrary
	}
}

// isChildOfClone reports whether a frame runs the code with which a thread began, in the function that made it.
func (k *walk) isChildOfClone(frame *Frame) bool {
	const around, largestFunction = 256, 64 << 10
	pc := frame.LookupPC()
	if k.starter == byLibrary || frame.Signal != nil || !k.executable(pc) {
		return false
	}
	isChild, known := k.cloneChildren[pc]
	if !known {
		function, bounded := k.function(frame)
		if entry, err := k.entry(k.process.ModuleAt(pc), pc); err == nil {
			function, bounded = entry.Range, true
		}
		if !bounded || function.Size() > largestFunction {
			function = mem.Span(pc-around, 2*around)
		}
		follower := arch.Follower{CPU: k.process.CPU, Memory: k.process.Memory, Within: function.Contains}
		isChild = follower.OnlyChildReaches(function, pc)
		k.cloneChildren[pc] = isChild
	}
	return isChild
}

// returnsNowhere reports whether the caller just found is the zero return address of a thread that
// entered its first function by a jump or a return.
func (k *walk) returnsNowhere() bool { return k.starter == bySystemCall && k.caller.Regs.PC == 0 }
