package arch

import (
	"slices"

	"corewalk/internal/mem"
)

// maxFollowed bounds the instructions that one step may decode.
const maxFollowed = 20000

// Follower finds a frame's caller without unwind tables, by following its machine code.
type Follower struct {
	CPU    *CPU
	Memory *mem.Memory
	// Within says which addresses may be followed. A path that leaves them is given up.
	Within func(mem.Addr) bool
	// Accept, if set, checks a caller. If it refuses, other paths are tried. That matters most after
	// a call which never returns, since the code behind it belongs to something else.
	Accept func(caller *Regs) bool
}

// ToReturn follows the code from regs.PC to a return, and gives the registers after it: the
// caller's pc, sp and preserved registers. It prefers a path with few calls, and reports false if no
// path can be followed. A tail call, as in a PLT entry, counts as a return.
func (f *Follower) ToReturn(regs *Regs) (caller Regs, found bool) {
	f.explore(path{regs: *regs, follower: f, concrete: true}, func(p *path, in *Instruction) bool {
		switch {
		case in.Flow == FlowReturn:
			p.apply(in)
			caller, found = p.returned()
		case in.TailCall:
			if lazy := f.CPU.lazyBinding; lazy.push != "" && hasCode(f.Memory, p.regs.PC.Add(-lazy.before), lazy.push) {
				sp := p.get(f.CPU.SP)
				p.set(f.CPU.SP, word{sp.value.Add(lazy.pushes), sp.known})
			}
			caller, found = p.fromEntry()
		default:
			return false
		}
		// A path that runs into the next function leaves the stack where it was, or lower.
		found = found && f.rises(regs, &caller) && f.accepts(&caller)
		return found
	})
	return caller, found
}

// AtEntry returns the caller of a function that has not yet run any instruction.
func (f *Follower) AtEntry(regs *Regs) (Regs, bool) {
	p := path{regs: *regs, follower: f, concrete: true}
	caller, found := p.fromEntry()
	return caller, found && f.accepts(&caller)
}

// rises reports whether a return has at least popped what its call pushed.
func (f *Follower) rises(callee, caller *Regs) bool {
	before, _ := callee.Get(f.CPU.SP)
	after, _ := caller.Get(f.CPU.SP)
	return after >= before.Add(f.CPU.CallPushes)
}

func (f *Follower) accepts(caller *Regs) bool { return f.Accept == nil || f.Accept(caller) }

// explore visits each reachable instruction once, before its effects, until visit returns true.
func (f *Follower) explore(start path, visit func(*path, *Instruction) bool) {
	seen := map[mem.Addr]bool{}
	branches, afterCalls := []path{start}, []path(nil)
	for len(branches)+len(afterCalls) > 0 {
		var p path
		if last := len(branches) - 1; last >= 0 {
			p, branches = branches[last], branches[:last]
		} else {
			p, afterCalls = afterCalls[0], afterCalls[1:]
		}
		for going := true; going && !seen[p.regs.PC] && len(seen) < maxFollowed && f.Within(p.regs.PC); {
			seen[p.regs.PC] = true
			in, err := f.CPU.InstructionAt(f.Memory, p.regs.PC)
			if err != nil {
				break
			}
			if visit(&p, &in) {
				return
			}
			going = p.advance(&in)
			switch in.Flow {
			case FlowBranch:
				branches = append(branches, p.fork(in.Target))
			case FlowCall:
				afterCalls = append(afterCalls, p)
			}
		}
	}
}

// path is the state of the machine along one way through the code.
type path struct {
	follower *Follower
	regs     Regs
	// concrete says that the values are the target's own, so that its stack can be read. Otherwise
	// they are stand-ins for the values at the function's entry.
	concrete bool
	stores   []store
	link     word
}

type word struct {
	value mem.Addr
	known bool
}

type store struct {
	addr mem.Addr
	word
}

func (p *path) fork(pc mem.Addr) path {
	p.stores = slices.Clip(p.stores) // so that neither appends over the other
	other := *p
	other.regs.PC = pc
	return other
}

// advance runs an instruction, and reports whether the path goes on at once.
func (p *path) advance(in *Instruction) bool {
	cpu := p.follower.CPU
	if in.Flow == FlowBranch && p.loopMovesStack(in.Target) {
		p.regs.Forget(cpu.SP)
	}
	p.apply(in)
	p.regs.PC = p.regs.PC.Add(in.Len)
	switch in.Flow {
	case FlowCall:
		p.regs.Keep(cpu.Preserved)
		return false
	case FlowJump:
		p.regs.PC = in.Target
		return in.Target != 0
	default:
		return in.Flow != FlowReturn && in.Flow != FlowStop
	}
}

// loopMovesStack reports whether a branch closes a short loop that pushes or pops, such as a stack probe.
func (p *path) loopMovesStack(top mem.Addr) bool {
	const longestBody = 64
	if top > p.regs.PC || p.regs.PC-top > longestBody {
		return false
	}
	cpu, moved := p.follower.CPU, mem.Offset(0)
	for top < p.regs.PC {
		in, err := cpu.InstructionAt(p.follower.Memory, top)
		if err != nil || in.Flow == FlowJump || in.Flow == FlowReturn || in.Flow == FlowStop {
			return false
		}
		delta, _ := in.Adjusts(cpu.SP)
		moved, top = moved+delta, top.Add(in.Len)
	}
	return moved != 0
}

func (p *path) apply(in *Instruction) {
	cpu := p.follower.CPU
	for _, effect := range in.Effects() {
		base := p.get(effect.Base)
		addr := base.value.Add(effect.Offset)
		switch effect.Op {
		case OpMove:
			p.set(effect.Reg, word{addr, base.known})
		case OpAnd:
			p.set(effect.Reg, word{base.value & mem.Addr(effect.Offset), base.known && p.concrete})
		case OpSet:
			p.set(effect.Reg, word{mem.Addr(effect.Offset), true})
		case OpAddScaled:
			index := p.get(effect.Index)
			p.set(effect.Reg, word{base.value + index.value*mem.Addr(effect.Offset), base.known && index.known})
		case OpLoad:
			// Only the frame is read: anything else may change before the instruction runs.
			if base.known && (effect.Base == cpu.SP || effect.Base == cpu.FP) {
				p.set(effect.Reg, p.load(addr))
			} else {
				p.set(effect.Reg, word{})
			}
		case OpStore:
			if base.known {
				p.stores = append(p.stores, store{addr, p.get(effect.Reg)})
			}
		}
	}
	p.regs.Keep(^in.Clobbers)
}

func (p *path) get(reg Reg) word {
	value, known := p.regs.Get(reg)
	return word{value, known}
}

func (p *path) set(reg Reg, w word) {
	switch {
	case reg == RegReturn:
		p.link = w
	case w.known:
		p.regs.Set(reg, w.value)
	default:
		p.regs.Forget(reg)
	}
}

func (p *path) load(addr mem.Addr) word {
	for _, s := range slices.Backward(p.stores) {
		if s.addr == addr {
			return s.word
		}
	}
	if !p.concrete {
		return word{}
	}
	value, known := p.follower.Memory.Slot(addr)
	return word{value, known}
}

// returned gives the registers after a return has been applied.
func (p *path) returned() (Regs, bool) {
	cpu, caller := p.follower.CPU, p.regs
	caller.Keep(cpu.Preserved)
	caller.PC = cpu.ReturnAddress(p.link.value)
	return caller, p.link.known && p.get(cpu.SP).known
}

// fromEntry returns from a state that is as a call left it.
func (p *path) fromEntry() (Regs, bool) {
	cpu := p.follower.CPU
	var ret Instruction
	if cpu.CallPushes == 0 {
		ret.add(OpMove, RegReturn, cpu.Link, 0)
	} else {
		ret.add(OpLoad, RegReturn, cpu.SP, 0)
		ret.add(OpMove, cpu.SP, cpu.SP, cpu.CallPushes)
	}
	p.apply(&ret)
	return p.returned()
}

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
