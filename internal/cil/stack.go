package cil

import (
	"errors"
	"fmt"
)

// ErrRunsOff means that execution can pass the last instruction of a method.
var ErrRunsOff = errors.New("execution runs off the end of the code")

// Unreachable is the stack depth at an instruction that no path leads to.
const Unreachable = -1

// StackDepths follows every path through a method's decoded body, and returns
// the depth of the evaluation stack before each instruction. The error tells
// of code that breaks ECMA-335 III.1.7; damaged metadata is left in the reader.
func (r *Reader) StackDepths(method Token, body Body, code []Instruction) ([]int, error) {
	f := flow{code: code, depths: make([]int, len(code))}
	for i := range f.depths {
		f.depths[i] = Unreachable
	}
	f.reach(0, 0)
	for _, clause := range body.Clauses {
		switch clause.Kind {
		case ClauseFilter:
			f.reach(clause.FilterStart, 1)
			f.reach(clause.Handler.Start, 1)
		case ClauseCatch:
			f.reach(clause.Handler.Start, 1)
		default:
			f.reach(clause.Handler.Start, 0)
		}
	}
	for len(f.pending) > 0 && f.err == nil && r.Err() == nil {
		i := f.pending[len(f.pending)-1]
		f.pending = f.pending[:len(f.pending)-1]
		in, depth := code[i], f.depths[i]
		pops, pushes := r.stackEffect(method, in)
		switch {
		case r.Err() != nil:
		case pops > depth || in.Op == OpRet && pops != depth:
			return nil, fmt.Errorf("IL_%04x: %v takes %d from a stack of %d", in.Offset, in.Op, pops, depth)
		case in.Op.Leaves():
			depth = 0
		default:
			depth += pushes - pops
		}
		for target := range in.Targets(body.Code) {
			f.reach(target, depth)
		}
		if in.Op.Continues() {
			f.reachIndex(i+1, depth)
		}
	}
	return f.depths, f.err
}

type flow struct {
	code    []Instruction
	depths  []int
	pending []int
	err     error
}

func (f *flow) reach(offset, depth int) {
	if i, ok := IndexAt(f.code, offset); ok || i == len(f.code) {
		f.reachIndex(i, depth)
	} else {
		f.err = fmt.Errorf("no instruction starts at offset %#x", offset)
	}
}

func (f *flow) reachIndex(i, depth int) {
	switch {
	case i == len(f.code):
		f.err = ErrRunsOff
	case f.depths[i] == Unreachable:
		f.depths[i], f.pending = depth, append(f.pending, i)
	case f.depths[i] != depth:
		f.err = fmt.Errorf("IL_%04x is reached with a stack of %d, and with one of %d", f.code[i].Offset, f.depths[i], depth)
	}
}

// A call counts the values that a method takes from the evaluation stack, and leaves there.
type call struct{ this, params, results int }

func (r *Reader) call(callee Token) call {
	c, known := r.calls[callee]
	if known {
		return c
	}
	sig := r.CalleeSig(callee)
	c.params = len(sig.Params)
	if sig.HasThis && !sig.ExplicitThis {
		c.this = 1
	}
	if sig.Return.Bare().Kind != KindVoid {
		c.results = 1
	}
	if r.calls == nil {
		r.calls = map[Token]call{}
	}
	if r.Err() == nil {
		r.calls[callee] = c
	}
	return c
}

func (r *Reader) stackEffect(method Token, in Instruction) (pops, pushes int) {
	switch in.Op {
	case OpRet:
		return r.call(method).results, 0
	case OpNewobj:
		return r.call(in.Token()).params, 1
	case OpCall, OpCallvirt:
		c := r.call(in.Token())
		return c.this + c.params, c.results
	case OpCalli:
		c := r.call(in.Token())
		return c.this + c.params + 1, c.results
	}
	return int(opcodes[in.Op].pops), int(opcodes[in.Op].pushes)
}

// CalleeSig returns the signature of a MethodDef, MemberRef, MethodSpec or StandAloneSig.
func (r *Reader) CalleeSig(t Token) *MethodSig {
	if t.Table() == TableMethodSpec {
		t = r.Row(TableMethodSpec, t).Token()
	}
	if t.Table() == TableStandAloneSig {
		return r.MethodSig(r.StandAloneSig(t))
	}
	return r.MethodSig(r.Member(t).Signature)
}
