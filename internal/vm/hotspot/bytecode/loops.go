package bytecode

import (
	"encoding/binary"
	"slices"
)

// Loop is the bytecodes from the target of a backward jump to the last such jump.
type Loop struct{ First, Last int }

// Contains reports whether the bytecode at bci is in the loop.
func (l Loop) Contains(bci int) bool { return l.First <= bci && bci <= l.Last }

// Invocation is a call of a named method. Index is what the bytecode names, as a meta.MethodOperand.
type Invocation struct{ BCI, Index int }

// Loops returns the loops of rewritten code, the shortest first, and the calls that lie in any.
func (opcodes Rewritten) Loops(code []byte, order binary.ByteOrder) (loops []Loop, calls []Invocation, err error) {
	err = opcodes.each(code, order, func(in *rewrittenInstruction) error {
		if in.op >= opInvokevirtual && in.op <= opInvokeinterface {
			calls = append(calls, Invocation{in.BCI, in.index})
		}
		for _, target := range in.Targets {
			switch same := slices.IndexFunc(loops, func(l Loop) bool { return l.First == target }); {
			case target > in.BCI:
			case same >= 0:
				loops[same].Last = in.BCI
			default:
				loops = append(loops, Loop{target, in.BCI})
			}
		}
		return nil
	})
	slices.SortStableFunc(loops, func(a, b Loop) int { return (a.Last - a.First) - (b.Last - b.First) })
	return loops, slices.DeleteFunc(calls, func(call Invocation) bool {
		return !slices.ContainsFunc(loops, func(l Loop) bool { return l.Contains(call.BCI) })
	}), err
}
