package arch

import (
	"bytes"
	"slices"

	"corewalk/internal/mem"
)

// OnlyChildReaches reports whether a function makes the system call clone, and pc is in the code that only
// the new thread runs. Unwind tables describe the parent's frame there, which the child does not have. It knows x86-64.
func (f *Follower) OnlyChildReaches(function mem.Range, pc mem.Addr) bool {
	if _, isX86 := f.CPU.family.(x86); !isX86 {
		return false
	}
	for start, code := range f.Memory.Search().Pieces(function) {
		for at := range code {
			if !bytes.HasPrefix(code[at:], []byte(x86Syscall)) || !loadsCloneNumber(code[:at]) {
				continue
			}
			f.Memory.KeepWhole(function)
			if child, parent, ok := f.sidesOfClone(start.Add(mem.Offset(at))); ok && f.reaches(child, pc) && !f.reaches(parent, pc) {
				return true
			}
		}
	}
	return false
}

// loadsCloneNumber looks for the number of clone or clone3 on its way to eax, just before a system call.
func loadsCloneNumber(before []byte) bool {
	const reach = 96
	before = before[max(len(before)-reach, 0):]
	return slices.ContainsFunc([]string{"\xb8\x38\x00\x00\x00", "\xc0\x38\x00\x00\x00", "\xb0\x38", "\xb8\xb3\x01\x00\x00", "\xc0\xb3\x01\x00\x00"},
		func(load string) bool { return bytes.Contains(before, []byte(load)) })
}

// sidesOfClone finds the first test for zero after the system call, and returns where each thread goes from there.
func (f *Follower) sidesOfClone(pc mem.Addr) (child, parent mem.Addr, ok bool) {
	const mostInstructions, equal, notEqual = 16, 4, 5
	for range mostInstructions {
		in, err := f.CPU.InstructionAt(f.Memory, pc)
		if err != nil || in.Flow != FlowNext && in.Flow != FlowPadding && in.Flow != FlowBranch {
			break
		}
		next := pc.Add(in.Len)
		if in.Flow == FlowBranch {
			// The condition is in the opcode's last byte, before a distance of one byte or four.
			opcode := pc
			if in.Len > 2 {
				opcode = next - 5
			}
			switch f.Memory.Reader().U8(opcode) & 0xf {
			case equal:
				return in.Target, next, true
			case notEqual:
				return next, in.Target, true
			}
		}
		pc = next
	}
	return 0, 0, false
}

// reaches reports whether some way through the code leads from start to the instruction that holds pc.
func (f *Follower) reaches(start, pc mem.Addr) (found bool) {
	f.explore(path{regs: Regs{PC: start}, follower: f}, func(p *path, in *Instruction) bool {
		found = mem.Span(p.regs.PC, in.Len).Contains(pc)
		return found
	})
	return found
}
