package stack

import (
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/code"
)

// maxLoop bounds the instructions that are searched for a loop.
const maxLoop = 20_000

// StoppedAtPoll reports whether a frame is the stub in which compiled code waits for a safepoint to end.
func StoppedAtPoll(frame unwind.Frame) bool {
	stub, ok := frame.Code.(*Stub)
	return ok && stopsAtPoll(stub.Name)
}

// stopsAtPoll reports whether a stub is one in which compiled code stops at a poll. From JDK 27 each has its own name.
func stopsAtPoll(stub string) bool {
	return stub == "SafepointBlob" || strings.HasPrefix(stub, "polling_page_")
}

// InLoopWithoutPoll reports whether the youngest Java frame runs compiled code that can come back
// to where it is without passing a safepoint.
func (f *Frames) InLoopWithoutPoll(frames []unwind.Frame) bool {
	for _, frame := range frames {
		if compiled, ok := frame.Code.(*Compiled); ok && !compiled.Exact {
			return f.loopsWithoutPoll(compiled.Blob, frame.Regs.PC)
		} else if MethodOf(frame) != nil {
			break
		}
	}
	return false
}

func (f *Frames) loopsWithoutPoll(blob *code.Blob, start mem.Addr) bool {
	seen, pending := map[mem.Addr]bool{}, []mem.Addr{start}
	for len(pending) > 0 && len(seen) < maxLoop {
		pc := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if pc == start && seen[pc] {
			return true
		}
		if seen[pc] || !blob.Code.Contains(pc) {
			continue
		}
		seen[pc] = true
		in, err := f.cpu.InstructionAt(f.memory, pc)
		// Polls, and the returns from calls that can stop, are the places that have an oop map.
		if stop, _ := f.code.OopMapAt(blob, pc); err != nil || stop != nil {
			continue
		}
		if in.Flow == arch.FlowJump || in.Flow == arch.FlowBranch {
			pending = append(pending, in.Target)
		}
		if in.Flow != arch.FlowJump && in.Flow != arch.FlowReturn && in.Flow != arch.FlowStop {
			pending = append(pending, pc.Add(in.Len))
		}
	}
	return false
}
