package bytecode

import (
	"strings"
	"sync"

	"corewalk/internal/vm/hotspot/meta"
)

// effects has each plain opcode's operands and results. A digit in the results copies that operand.
// A "?" has a case of its own in the decoder.
const effects = "" +
	"> >L >I >I >I >I >I >I >I >J >J >F >F >F >D >D >I >I ? ? ? " + // nop to ldc2_w
	"? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? " + // loads
	"LI>I LI>J LI>F LI>D LI>L LI>I LI>I LI>I " +
	"? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? " + // stores
	"LII> LIJ> LIF> LID> LIL> LII> LII> LII> " +
	"I> II> I>00 II>101 III>2012 II>0101 III>12012 IIII>230123 II>10 " + // pop to swap
	"II>I JJ>J FF>F DD>D II>I JJ>J FF>F DD>D II>I JJ>J FF>F DD>D II>I JJ>J FF>F DD>D II>I JJ>J FF>F DD>D " + // add to rem
	"I>I J>J F>F D>D II>I JI>J II>I JI>J II>I JI>J II>I JJ>J II>I JJ>J II>I JJ>J ? " + // neg to iinc
	"I>J I>F I>D J>I J>F J>D F>I F>J F>D D>I D>J D>F I>I I>I I>I JJ>I FF>I FF>I DD>I DD>I " + // conversions, comparisons
	"I> I> I> I> I> I> II> II> II> II> II> II> LL> LL> > >R ? I> I> " + // ifeq to lookupswitch
	"I> J> F> D> L> > ? ? ? ? ? ? ? ? ? " + // returns, fields, calls
	">L I>L I>L L>I L> L>L L>I L> L> ? ? L> L> > >R" // new to jsr_w

// noSlot is the slot of an instruction that uses no local.
const noSlot = -1

type instruction struct {
	bci, op int
	// index and descriptor are those of the constant, field or method that it names.
	index      int
	descriptor string
	// pops counts slots. pushes has a Kind for each slot, or a digit to copy one that was popped.
	pops   int
	pushes string
	// reads and writes say how it uses the local at slot.
	slot          int
	reads, writes bool
	// targets are bytecode indices while decoding, and then indices of instructions.
	targets                  []int
	ends, calls, hasReceiver bool
	jumpsToSub, returns      bool
	// checks says that it tests an operand for null or zero before it uses it.
	checks bool
}

var effectOf = sync.OnceValue(func() []string { return strings.Fields(strings.NewReplacer("J", "J+", "D", "D+").Replace(effects)) })

func (m *Method) decode() ([]instruction, error) {
	var code []instruction
	err := m.Rewritten.each(m.Code, m.Order, func(read *rewrittenInstruction) (err error) {
		in := instruction{bci: read.BCI, op: read.op, index: read.index, slot: noSlot, targets: read.Targets}
		switch op := read.op; {
		case read.cached && read.operand == meta.ConstantOperand:
			in.pushes = string(Reference)
		case read.cached || op >= opLdc && op <= opLdc2W:
			in.descriptor, err = m.Operand(read.operand, read.index)
			in.useConstant(op, in.descriptor)
		case op == opMultianewarray:
			in.pops, in.pushes = read.Numbers[0], string(Reference)
		case effectOf()[op] == "?":
			in.useLocal(op, read.Numbers)
		default:
			popped, pushed, _ := strings.Cut(effectOf()[op], ">")
			in.pops, in.pushes, in.jumpsToSub = len(popped), pushed, op == opJsr || op == opJsrW
			in.ends = op >= opGoto && op <= opReturn || op == opAthrow || op == opGotoW || op == opJsrW
		}
		in.checks = in.hasReceiver || checksOperand(read.op)
		code = append(code, in)
		return err
	})
	return code, err
}

func checksOperand(op int) bool {
	switch op {
	case opGetfield, opPutfield, opArraylength, opAthrow, opCheckcast, opInstanceof, opMonitorenter, opIdiv, opLdiv, opIrem, opLrem:
		return true
	default:
		return op >= opIaload && op <= opSaload || op >= opIastore && op <= opSastore
	}
}

// useLocal sets the effect of an instruction that names a local, in its opcode or in its first number.
func (in *instruction) useLocal(op int, numbers []int) {
	const shortForms = 4
	var family int
	switch {
	case op >= opIload && op <= opAload:
		in.reads, family, in.slot = true, op-opIload, numbers[0]
	case op >= opIload0 && op <= opAload3:
		in.reads, family, in.slot = true, (op-opIload0)/shortForms, (op-opIload0)%shortForms
	case op >= opIstore && op <= opAstore:
		in.writes, family, in.slot = true, op-opIstore, numbers[0]
	case op >= opIstore0 && op <= opAstore3:
		in.writes, family, in.slot = true, (op-opIstore0)/shortForms, (op-opIstore0)%shortForms
	case op == opIinc:
		in.reads, in.writes, in.slot = true, true, numbers[0]
		return
	case op == opRet:
		in.reads, in.returns, in.ends, in.slot = true, true, true, numbers[0]
		return
	}
	if slots := slotsOf(familyKinds[family:]); in.reads {
		in.pushes = slots
	} else {
		in.pops = len(slots)
	}
}

// useConstant sets the effect of an instruction that loads a constant, uses a field, or makes a call.
func (in *instruction) useConstant(op int, descriptor string) {
	switch op {
	case opLdc, opLdcW, opLdc2W, opGetstatic, opGetfield:
		in.pushes = slotsOf(descriptor)
	case opPutstatic, opPutfield:
		in.pops = len(slotsOf(descriptor))
	default:
		parameters, result := Split(descriptor)
		in.calls, in.hasReceiver = true, op != opInvokestatic && op != opInvokedynamic
		in.pops, in.pushes = len(slotsOf(parameters...)), slotsOf(result)
	}
	if in.hasReceiver || op == opGetfield || op == opPutfield {
		in.pops++
	}
}
