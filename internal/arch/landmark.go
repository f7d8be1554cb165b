package arch

import "corewalk/internal/mem"

// Landmark reports whether the size of the frame is certain just before the instruction at pc runs.
// The top of such a frame holds the return address, and below it the caller's frame pointer. A size
// of zero says that the stack is as a call left it.
type Landmark func(pc mem.Addr, in *Instruction) (frameSize mem.Offset, certain bool)

// ToLandmark is like ToReturn, for generated code whose runtime knows the frame's size at some points.
func (f *Follower) ToLandmark(regs *Regs, landmark Landmark) (caller Regs, found bool) {
	cpu := f.CPU
	f.explore(path{regs: *regs, follower: f, concrete: true}, func(p *path, in *Instruction) bool {
		size, certain := landmark(p.regs.PC, in)
		if !certain {
			return false
		}
		exit := p.fork(p.regs.PC)
		if size == 0 {
			caller, found = exit.fromEntry()
		} else {
			var epilogue Instruction
			epilogue.add(OpMove, cpu.SP, cpu.SP, size)
			epilogue.add(OpLoad, RegReturn, cpu.SP, -cpu.WordSize)
			epilogue.add(OpLoad, cpu.FP, cpu.SP, -2*cpu.WordSize)
			exit.apply(&epilogue)
			caller, found = exit.returned()
		}
		found = found && f.accepts(&caller)
		return found
	})
	return caller, found
}
