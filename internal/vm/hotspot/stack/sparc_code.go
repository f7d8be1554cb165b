package stack

import (
	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/code"
)

// Generated code has no unwind tables, so its instructions must tell how many register windows it has open.
// With none it shares its caller's. With several, the outermost is the frame's: the interpreter calls a native
// method from a second window, and barriers, type checks and locking open one to keep the out registers.

// codeletWindows is what an interpreter's codelet does with register windows.
type codeletWindows struct {
	open map[mem.Addr]int
	// filled is where a method's entry has given the frame's registers their values.
	filled mem.Addr
}

// windowsOf follows a codelet from each of its entries.
func (s *sparc) windowsOf(codelet *code.Codelet) *codeletWindows {
	if known := s.codelets[codelet.Start]; known != nil {
		return known
	}
	windows := &codeletWindows{open: map[mem.Addr]int{}}
	s.codelets[codelet.Start] = windows
	for entry, visits := codelet.Start, 0; entry < codelet.End && visits < maxTraced; entry += 4 {
		if _, reached := windows.open[entry]; reached {
			continue
		}
		atEntry := 1
		if codelet.IsMethodEntry() && entry == codelet.Start {
			atEntry = 0
		} else if codelet.Name == "slow signature handler" { // which is called from a native method's second window
			atEntry = 2
		}
		err := s.cpu.FollowWindows(s.memory, entry, codelet.Range, func(pc mem.Addr, in *arch.Instruction, taken int) bool {
			visits++
			if _, reached := windows.open[pc]; !reached {
				windows.open[pc] = atEntry + taken
			}
			if atEntry == 0 && taken == 1 && in.Clobbers.Has(sparcLocalsReg) && windows.filled == 0 { // the last that it sets
				windows.filled = pc + 4
			}
			return true
		})
		if err != nil {
			break
		}
	}
	return windows
}

// openInInterpreter returns the number of windows that an interpreted frame has open.
func (s *sparc) openInInterpreter(regs *arch.Regs, codelet *code.Codelet) (open int, known bool) {
	if codelet.IsReturnEntry() && !s.running(regs) {
		return 1, true
	}
	open, known = s.windowsOf(codelet).open[regs.PC]
	if !s.running(regs) {
		return max(open, 1), true
	}
	return open, known
}

// openInBlob returns the number of windows that a compiled method or a stub has open.
func (s *sparc) openInBlob(regs *arch.Regs, blob *code.Blob) (open int, known bool) {
	pc := regs.PC
	if s.running(regs) {
		if rebuildsFrames(blob) { // it gives up one frame, and builds others in a loop
			return 0, false
		}
		before, delayed := s.cpu.DelayedBy(s.memory, pc)
		if !delayed {
			return s.leastOpen(blob, pc)
		}
		open, known = s.leastOpen(blob, pc-4)
		return open + int(before.WindowShift), known
	}
	if rebuildsFrames(blob) || s.returnsToSite(blob, pc) {
		return 1, true
	}
	open, known = s.leastOpen(blob, pc-8)
	if !known { // from the call on
		return 1, true
	}
	return open, true
}

func (s *sparc) returnsToSite(blob *code.Blob, pc mem.Addr) bool {
	if blob.Compiled == nil || blob.Compiled.Method.Native {
		return false
	}
	return blob.Compiled.IsDeoptHandler(pc) || s.isSafepoint(blob, pc)
}

// leastOpen returns the fewest windows with which the code from start on can run, unless a return or a Java
// call tells the number. That needs no entry, and serves the stubs that remove the frame which jumped to them.
func (s *sparc) leastOpen(blob *code.Blob, start mem.Addr) (open int, known bool) {
	open, known = s.open[start]
	if known {
		return open, true
	}
	returning := false
	err := s.cpu.FollowWindows(s.memory, start, blob.Code, func(pc mem.Addr, in *arch.Instruction, taken int) bool {
		switch {
		case returning: // in the delay slot
			open = max(-taken-int(in.WindowShift), 0)
			return false
		case in.Flow == arch.FlowCall && s.returnsToSite(blob, pc+8):
			open = max(1-taken, 0)
			return false
		}
		returning = in.Flow == arch.FlowReturn
		least := 0
		if s.needsFrame(blob, pc, in) {
			least = 1
		}
		open = max(open, least-taken, least-taken-int(in.WindowShift))
		return true
	})
	if err == nil {
		s.open[start] = open
	}
	return open, err == nil
}

// needsFrame reports whether an instruction runs only while its code has a frame.
func (s *sparc) needsFrame(blob *code.Blob, pc mem.Addr, in *arch.Instruction) bool {
	n := blob.Compiled
	switch {
	case in.Flow == arch.FlowCall: // it overwrites o7
		return true
	case n == nil || blob.FrameSize == 0 || pc < blob.FrameComplete || n.CallStubs.Contains(pc):
		return false
	case !n.Method.Native && pc >= n.CallStubs.End: // the handlers
		return true
	case in.Flow == arch.FlowJump && in.Target == 0: // through a table, unless it passes an exception on to the caller
		return !s.followsRestore(pc)
	default:
		return in.Flow == arch.FlowBranch || in.Flow == arch.FlowJump
	}
}

func (s *sparc) followsRestore(pc mem.Addr) bool {
	const longestSetup = 10 // instructions that put a jump's target in a register
	for range longestSetup {
		pc -= 4
		in, err := s.cpu.InstructionAt(s.memory, pc)
		if _, delayed := s.cpu.DelayedBy(s.memory, pc); err != nil || delayed || in.Flow != arch.FlowNext {
			return false
		}
		if in.WindowShift != 0 {
			return in.WindowShift < 0
		}
	}
	return false
}
