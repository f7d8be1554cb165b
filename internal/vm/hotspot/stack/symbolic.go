package stack

import (
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
)

// symbolicState says where generated code holds its caller's pc, sp and fp at one instruction. It comes
// from running the code symbolically from its start, and serves code that never returns in the
// ordinary way: adapters, the interpreter's entries and exits, and stubs that end in a jump.
type symbolicState struct {
	regs   [arch.MaxRegs]symbol
	stores []symbolicStore
	// lastOrigin is the newest origin in use.
	lastOrigin origin
}

// symbol is a value at a known distance from another.
type symbol struct {
	origin origin
	offset mem.Offset
}

func (s symbol) plus(offset mem.Offset) symbol { return symbol{s.origin, s.offset + offset} }

type origin uint16

const (
	unknown origin = iota
	callerPC
	callerSP
	callerFP
	calleeMethod
	// Later origins stand for stack pointers whose distance to the caller's is not known.
)

type symbolicStore struct {
	slot, value symbol
}

func (t *symbolicState) clone() *symbolicState {
	if t == nil {
		return nil
	}
	other := *t
	other.stores = slices.Clip(other.stores)
	return &other
}

func (t *symbolicState) newOrigin() symbol {
	t.lastOrigin = max(t.lastOrigin, calleeMethod) + 1
	return symbol{origin: t.lastOrigin}
}

func (t *symbolicState) get(reg arch.Reg) symbol {
	if reg >= arch.MaxRegs {
		return symbol{}
	}
	return t.regs[reg]
}

func (t *symbolicState) set(reg arch.Reg, value symbol) {
	if reg < arch.MaxRegs {
		t.regs[reg] = value
	}
}

func (t *symbolicState) store(slot, value symbol) {
	if slot.origin != unknown {
		t.stores = append(t.stores, symbolicStore{slot, value})
	}
}

func (t *symbolicState) load(slot symbol) symbol {
	for _, s := range slices.Backward(t.stores) {
		if s.slot == slot {
			return s.value
		}
	}
	return symbol{}
}

func (t *symbolicState) run(in *arch.Instruction, cpu *arch.CPU) {
	for _, effect := range in.Effects() {
		base := t.get(effect.Base).plus(effect.Offset)
		switch effect.Op {
		case arch.OpMove:
			t.set(effect.Reg, base)
		case arch.OpLoad:
			t.set(effect.Reg, t.load(base))
		case arch.OpStore:
			t.store(base, t.get(effect.Reg))
		default:
			t.set(effect.Reg, symbol{})
		}
	}
	for reg := range arch.Reg(arch.MaxRegs) {
		if in.Clobbers.Has(reg) || in.Flow == arch.FlowCall && !cpu.Preserved.Has(reg) && reg != cpu.SP {
			t.set(reg, symbol{})
		}
	}
	if t.get(cpu.SP).origin == unknown {
		t.set(cpu.SP, t.newOrigin())
	}
}

// value finds an origin's value in the thread's registers or stack.
func (t *symbolicState) value(want origin, regs *arch.Regs, memory *mem.Memory) (mem.Addr, bool) {
	if value, ok := t.inRegister(want, regs); ok {
		return value, true
	}
	for _, s := range slices.Backward(t.stores) {
		if s.value.origin != want || t.load(s.slot) != s.value {
			continue
		}
		if base, ok := t.inRegister(s.slot.origin, regs); ok {
			value, err := memory.Ptr(base.Add(s.slot.offset))
			return value.Add(-s.value.offset), err == nil
		}
	}
	return 0, false
}

// keeps reports whether a value is still in some register or slot, whether or not that can be read.
func (t *symbolicState) keeps(want origin) bool {
	return slices.ContainsFunc(t.regs[:], func(held symbol) bool { return held.origin == want }) ||
		slices.ContainsFunc(t.stores, func(s symbolicStore) bool { return s.value.origin == want && t.load(s.slot) == s.value })
}

func (t *symbolicState) inRegister(want origin, regs *arch.Regs) (mem.Addr, bool) {
	for reg, held := range t.regs {
		if value, known := regs.Get(arch.Reg(reg)); known && held.origin == want {
			return value.Add(-held.offset), true
		}
	}
	return 0, false
}

// traceRules says how a piece of code is entered. A nil state stands for "the frame is whole".
type traceRules struct {
	// entered returns the state at the start, and after a jump where no earlier branch leads.
	entered func() *symbolicState
	// after, if set, may replace the state that the instruction at pc has left.
	after func(t *symbolicState, pc mem.Addr, in *arch.Instruction) *symbolicState
	// barriers says that a call which a branch can skip is a collector's barrier. That restores every
	// register in ways that can't be followed, so the state of the branch holds where the two paths meet.
	barriers bool
}

// maxTraced bounds the bytes of code in one trace. The largest codelet has a few thousand.
const maxTraced = 1 << 18

// traceTo runs the code from start up to pc, in the order of its addresses.
func (f *Frames) traceTo(start, pc mem.Addr, rules traceRules) (state *symbolicState, ok bool) {
	if pc.Sub(start) > maxTraced {
		return nil, false
	}
	ahead, branchAt := map[mem.Addr]*symbolicState{}, map[mem.Addr]mem.Addr{}
	var lastCall mem.Addr
	state = rules.entered()
	at := start
	for at < pc {
		in, err := f.cpu.InstructionAt(f.memory, at)
		if err != nil {
			return nil, false
		}
		if state != nil {
			state.run(&in, f.cpu)
		}
		if rules.after != nil {
			state = rules.after(state, at, &in)
		}
		if _, seen := ahead[in.Target]; !seen && (in.Flow == arch.FlowBranch || in.Flow == arch.FlowJump) {
			ahead[in.Target], branchAt[in.Target] = state.clone(), at
		}
		if in.Flow == arch.FlowCall {
			lastCall = at
		}
		if at = at.Add(in.Len); rules.barriers && state != nil && ahead[at] != nil && branchAt[at] < lastCall {
			state = ahead[at]
		}
		if in.Flow == arch.FlowJump || in.Flow == arch.FlowReturn || in.Flow == arch.FlowStop {
			var branchedTo bool
			state, branchedTo = ahead[at]
			if !branchedTo {
				state = rules.entered()
			}
		}
	}
	return state, at == pc
}
