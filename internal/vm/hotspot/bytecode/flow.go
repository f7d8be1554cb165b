package bytecode

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/classfile"
	"corewalk/internal/vm/hotspot/meta"
)

// Method is what the analysis needs of a method.
type Method struct {
	*meta.Body
	Descriptor string
	Static     bool
	// Operand returns the descriptor of what a bytecode names.
	Operand func(operand meta.Operand, index int) (string, error)
	// Order is the CPU's.
	Order binary.ByteOrder
	// Rewritten is the VM's.
	Rewritten Rewritten
}

// Arguments returns the kinds of the slots that a call of a method fills, the receiver's first.
func Arguments(descriptor string, static bool) []Kind {
	parameters, _ := Split(descriptor)
	if !static {
		parameters = slices.Insert(parameters, 0, string(Reference))
	}
	return []Kind(slotsOf(parameters...))
}

// State is what a frame holds just before a bytecode runs.
type State struct {
	// Stack lists the operands from the bottom up.
	Locals, Stack []Kind
	// Consumed counts the operands that the bytecode takes. Calls says that they are a call's arguments.
	Consumed int
	Calls    bool
	// HasReceiver and Result describe that call.
	HasReceiver bool
	Result      Kind
	// Writes counts the locals from Slot on to which the bytecode stores.
	Slot, Writes int
}

// Flow is the result of following every path through a method. Like the collector, it holds a slot to
// be a reference where all paths have left one there.
type Flow struct {
	code     []instruction
	handlers []classfile.Handler // with Target as an index into code
	// leaders marks the instructions that more than the previous one may lead to; states has theirs.
	leaders []bool
	states  map[int]*State
	pending []int
	// before and after are made by edges.
	before, after [][]edge
	// budget counts down the slots that may still be merged.
	budget int
	// err is the first failure, which ends the analysis.
	err error
}

// maxWork is far above what the largest methods of real programs take.
const maxWork = 1 << 26

// Analyze follows the kinds of a method's slots.
func Analyze(m *Method) (*Flow, error) {
	code, err := m.decode()
	if err != nil {
		return nil, err
	}
	arguments := Arguments(m.Descriptor, m.Static)
	if len(code) == 0 || len(arguments) > m.MaxLocals {
		return nil, errors.New("the method has no bytecode, or no room for its arguments")
	}
	f := &Flow{code: code, leaders: make([]bool, len(code)), states: map[int]*State{}, budget: maxWork}
	f.link(m.Handlers)
	locals := slices.Repeat([]Kind{Unset}, m.MaxLocals)
	copy(locals, arguments)
	f.merge(0, locals, nil)
	for f.err == nil && len(f.pending) > 0 {
		next := f.pending[len(f.pending)-1]
		f.pending = f.pending[:len(f.pending)-1]
		f.follow(next)
	}
	if f.err != nil {
		return nil, f.err
	}
	return f, nil
}

func (f *Flow) indexOf(bci int) (int, bool) {
	return slices.BinarySearchFunc(f.code, bci, func(in instruction, bci int) int { return in.bci - bci })
}

// link turns targets into indices, and marks the leaders.
func (f *Flow) link(handlers []classfile.Handler) {
	leader := func(bci int) int {
		index, ok := f.indexOf(bci)
		if !ok {
			f.err = fmt.Errorf("a jump leads to %d, where no bytecode starts", bci)
			return 0
		}
		f.leaders[index] = true
		return index
	}
	leader(0)
	for _, handler := range handlers {
		handler.Target = leader(handler.Target)
		f.handlers = append(f.handlers, handler)
	}
	// A subroutine begins by storing its return address, in the slot that its ret names.
	continuations := map[int][]int{}
	for i := range f.code {
		in := &f.code[i]
		for n, target := range in.targets {
			in.targets[n] = leader(target)
		}
		if in.jumpsToSub && i+1 < len(f.code) {
			slot := f.code[in.targets[0]].slot
			continuations[slot] = append(continuations[slot], leader(f.code[i+1].bci))
		}
	}
	for i := range f.code {
		if in := &f.code[i]; in.returns {
			in.targets = continuations[in.slot]
		}
	}
}

// follow runs from a leader up to the next one.
func (f *Flow) follow(index int) {
	for state := f.states[index].clone(); f.err == nil; {
		in := &f.code[index]
		for _, target := range f.handlersOf(in) {
			f.merge(target, state.Locals, []Kind{Reference})
		}
		f.err = cmp.Or(f.err, state.run(in))
		for _, target := range in.targets {
			f.merge(target, state.Locals, state.Stack)
		}
		index++
		switch {
		case f.budget < 0:
			f.err = cmp.Or(f.err, errTooLarge)
		case in.ends || f.err != nil:
			return
		case index == len(f.code):
			f.err = errors.New("the bytecode runs off its end")
		case f.leaders[index]:
			f.merge(index, state.Locals, state.Stack)
			return
		}
	}
}

var errTooLarge = model.Because("the method is too large to analyse", model.FixOverLimit)

func (f *Flow) handlersOf(in *instruction) []int {
	f.budget -= 1 + len(f.handlers)
	var targets []int
	for _, handler := range f.handlers {
		if handler.Start <= in.bci && in.bci < handler.End {
			targets = append(targets, handler.Target)
		}
	}
	return targets
}

func (f *Flow) merge(index int, locals, stack []Kind) {
	f.budget -= 1 + len(locals) + len(stack)
	switch state := f.states[index]; {
	case f.err != nil:
	case f.budget < 0:
		f.err = errTooLarge
	case state == nil:
		f.states[index], f.pending = (&State{Locals: locals, Stack: stack}).clone(), append(f.pending, index)
	case len(state.Stack) != len(stack):
		f.err = fmt.Errorf("paths reach bytecode %d with different numbers of operands", f.code[index].bci)
	case unify(state.Locals, locals)+unify(state.Stack, stack) > 0:
		f.pending = append(f.pending, index)
	}
}

// unify unsets the slots in which another path differs, and counts them.
func unify(slots, other []Kind) (changed int) {
	for i, kind := range slots {
		if kind != Unset && kind != other[i] {
			slots[i] = Unset
			changed++
		}
	}
	return changed
}

func (s *State) clone() *State {
	return &State{Locals: slices.Clone(s.Locals), Stack: slices.Clone(s.Stack)}
}

func (s *State) run(in *instruction) error {
	if in.pops > len(s.Stack) || in.slot+max(in.width(), 1) > len(s.Locals) {
		return fmt.Errorf("bytecode %d reaches outside its frame", in.bci)
	}
	var room [4]Kind
	popped := append(room[:0], s.Stack[len(s.Stack)-in.pops:]...)
	s.Stack = s.Stack[:len(s.Stack)-in.pops]
	for _, kind := range []Kind(in.pushes) {
		if kind >= '0' && kind <= '3' {
			kind = popped[kind-'0']
		}
		s.Stack = append(s.Stack, kind)
	}
	if in.writes && !in.reads {
		if in.slot > 0 && s.Locals[in.slot-1].Wide() {
			s.Locals[in.slot-1] = Unset
		}
		copy(s.Locals[in.slot:], popped)
	}
	return nil
}

// width counts the locals that an instruction stores to.
func (in *instruction) width() int {
	if !in.writes {
		return 0
	}
	return max(in.pops, 1)
}

// At returns the state before the bytecode at bci.
func (f *Flow) At(bci int) (*State, error) {
	index, ok := f.indexOf(bci)
	if !ok {
		return nil, fmt.Errorf("no bytecode starts at %d", bci)
	}
	leader := index
	for !f.leaders[leader] && !f.code[leader-1].ends {
		leader--
	}
	if f.states[leader] == nil {
		return nil, fmt.Errorf("no path leads to bytecode %d", bci)
	}
	state := f.states[leader].clone()
	for i := leader; i < index; i++ {
		if err := state.run(&f.code[i]); err != nil {
			return nil, err
		}
	}
	in := &f.code[index]
	state.Consumed, state.Calls, state.Slot, state.Writes = in.pops, in.calls, in.slot, in.width()
	state.HasReceiver, state.Result = in.hasReceiver, KindOf(in.pushes)
	return state, nil
}

// Live reports whether some path from bci reads a slot before it writes it. Compilers drop the others.
func (f *Flow) Live(bci, slot int) bool {
	start, ok := f.indexOf(bci)
	if !ok {
		return false
	}
	seen := make([]bool, len(f.code))
	for pending := []int{start}; len(pending) > 0; {
		index := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if index == len(f.code) || seen[index] {
			continue
		}
		seen[index] = true
		in := &f.code[index]
		if in.reads && in.slot == slot {
			return true
		}
		pending = append(pending, f.handlersOf(in)...)
		if in.writes && in.slot == slot {
			continue
		}
		pending = append(pending, in.targets...)
		if !in.ends {
			pending = append(pending, index+1)
		}
	}
	return false
}

// Assigned reports whether any bytecode stores to a slot.
func (f *Flow) Assigned(slot int) bool {
	return slices.ContainsFunc(f.code, func(in instruction) bool { return in.slot <= slot && slot < in.slot+in.width() })
}

// MakesCalls reports whether the method calls any other, which a compiler might inline.
func (f *Flow) MakesCalls() bool {
	return slices.ContainsFunc(f.code, func(in instruction) bool { return in.calls })
}

// Checks reports whether the bytecode at bci tests a reference for null, or a divisor for zero, before it uses it.
func (f *Flow) Checks(bci int) bool {
	index, ok := f.indexOf(bci)
	return ok && f.code[index].checks
}
