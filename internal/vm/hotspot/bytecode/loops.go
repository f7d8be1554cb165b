package bytecode

import (
	"encoding/binary"
	"slices"

	"corewalk/internal/lang"
)

// Invocation is a call of a named method. Index is what the bytecode names, as a meta.MethodOperand.
type Invocation struct{ BCI, Index int }

// Loops returns the loops of rewritten code, and the calls that lie in any.
func (opcodes Rewritten) Loops(code []byte, order binary.ByteOrder) (loops lang.Loops, calls []Invocation, err error) {
	err = opcodes.each(code, order, func(in *rewrittenInstruction) error {
		if in.op >= opInvokevirtual && in.op <= opInvokeinterface {
			calls = append(calls, Invocation{in.BCI, in.index})
		}
		for _, target := range in.Targets {
			loops.AddJump(in.BCI, target)
		}
		return nil
	})
	return loops, slices.DeleteFunc(calls, func(call Invocation) bool { return !loops.Contain(call.BCI) }), err
}
