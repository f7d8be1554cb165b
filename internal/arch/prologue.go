package arch

import (
	"slices"

	"corewalk/internal/mem"
)

// standIn is the made-up value of a register at a function's entry. Stand-ins lie so far apart
// that adding a frame's size to one never gives another.
func standIn(reg Reg) mem.Addr { return mem.Addr(reg+1) << 40 }

// FromEntry finds the caller by following the code from the function's entry to regs.PC, and
// undoing what it did to the stack. It serves for functions that never return.
func (f *Follower) FromEntry(entry mem.Addr, regs *Regs) (caller Regs, found bool) {
	start := path{follower: f}
	start.regs.PC = entry
	for reg := range f.CPU.NumRegs() {
		start.regs.Set(reg, standIn(reg))
	}
	arrive := func(p *path) {
		if atEntry, ok := p.undo(regs); ok {
			caller, found = f.AtEntry(&atEntry)
		}
	}
	f.explore(start, func(p *path, in *Instruction) bool {
		switch {
		case p.regs.PC == regs.PC:
			arrive(p)
		case in.Flow == FlowCall && p.regs.PC.Add(in.Len) == regs.PC: // which may be past the function's end
			p.regs.Keep(f.CPU.Preserved)
			arrive(p)
		}
		return found
	})
	return caller, found
}

// undo returns the registers at the function's entry, given the real ones at the end of the path.
func (p *path) undo(now *Regs) (atEntry Regs, ok bool) {
	cpu := p.follower.CPU
	shift, ok := p.stackShift(now)
	if !ok {
		return Regs{}, false
	}
	for reg := range cpu.NumRegs() {
		original := word{standIn(reg), true}
		// A saved copy is preferred: the thread may have come by a way that changed the register.
		slot := slices.IndexFunc(p.stores, func(s store) bool {
			return s.word == original && p.onStack(s.addr) && s.addr >= p.get(cpu.SP).value
		})
		if value, known := now.Get(reg); slot < 0 && known && p.get(reg) == original {
			atEntry.Set(reg, value)
		} else if slot >= 0 {
			if value, known := p.follower.Memory.Slot(p.stores[slot].addr.Add(shift)); known {
				atEntry.Set(reg, value)
			}
		}
	}
	atEntry.Set(cpu.SP, standIn(cpu.SP).Add(shift))
	return atEntry, true
}

// stackShift returns the distance from the stand-in stack to the real one. The frame pointer is
// preferred, since the path may have gone round an alloca.
func (p *path) stackShift(now *Regs) (mem.Offset, bool) {
	for _, reg := range []Reg{p.follower.CPU.FP, p.follower.CPU.SP} {
		if actual, known := now.Get(reg); known && p.onStack(p.get(reg).value) {
			return actual.Sub(p.get(reg).value), true
		}
	}
	return 0, false
}

func (p *path) onStack(addr mem.Addr) bool {
	const largestFrame = 1 << 32
	distance := addr.Sub(standIn(p.follower.CPU.SP))
	return -largestFrame < distance && distance < largestFrame
}

// Entries lists addresses at which the function that holds pc may begin, the nearest first: those
// behind code that does not, or may not, run into them.
func (f *Follower) Entries(pc mem.Addr) []mem.Addr {
	const reach, most = 2048, 48
	at := pc - reach
	for at < pc && !f.Within(at) {
		at += 16
	}
	var entries []mem.Addr
	zeros := string(make([]byte, f.CPU.minInstruction))
	// Decoding from an arbitrary byte falls into step with the real instructions after a few.
	for boundary := true; at <= pc; {
		in, err := f.CPU.InstructionAt(f.Memory, at)
		if err != nil || boundary && hasCode(f.Memory, at, zeros) { // linkers fill gaps with zeros
			at, boundary = at+mem.Addr(len(zeros)), true
			continue
		}
		if in.Flow != FlowPadding {
			if boundary {
				entries = append(entries, at)
			}
			boundary = in.Flow != FlowNext && in.Flow != FlowBranch
		}
		at = at.Add(in.Len)
	}
	slices.Reverse(entries)
	return entries[:min(len(entries), most)]
}

// ByFramePointer returns the caller that the frame pointer's record names. That skips a frame if
// the function has not set up a record of its own.
func (f *Follower) ByFramePointer(regs *Regs) (caller Regs, found bool) {
	cpu := f.CPU
	sp, _ := regs.Get(cpu.SP)
	fp, known := regs.Get(cpu.FP)
	if !known || fp < sp {
		return Regs{}, false
	}
	record, _ := f.Memory.Slots(fp, 2)
	caller.Load(record, cpu.FP)
	link, linked := record.At(1)
	caller.PC = cpu.ReturnAddress(link)
	caller.Set(cpu.SP, fp.Add(2*cpu.WordSize))
	return caller, linked && f.accepts(&caller)
}
