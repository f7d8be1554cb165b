package bytecode

import (
	"encoding/binary"
	"fmt"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/meta"
)

// The opcodes of JVMS 6.5 that begin or end a family, or need a case of their own.
const (
	opLdc, opLdcW, opLdc2W                                   = 18, 19, 20
	opIload, opAload, opIload0, opAload0                     = 21, 25, 26, 42
	opAload3                                                 = 45
	opIstore, opAstore, opIstore0, opAstore3                 = 54, 58, 59, 78
	opIaload, opSaload, opIastore, opSastore                 = 46, 53, 79, 86
	opIdiv, opLdiv, opIrem, opLrem                           = 108, 109, 112, 113
	opArraylength, opCheckcast, opInstanceof, opMonitorenter = 190, 192, 193, 194
	opIinc                                                   = 132
	opIfeq, opGoto, opJsr, opRet                             = 153, 167, 168, 169
	opTableswitch, opLookupswitch                            = 170, 171
	opIreturn, opReturn                                      = 172, 177
	opGetstatic, opPutstatic                                 = 178, 179
	opGetfield, opPutfield                                   = 180, 181
	opInvokevirtual, opInvokestatic                          = 182, 184
	opInvokeinterface, opInvokedynamic                       = 185, 186
	opAthrow, opWide, opMultianewarray                       = 191, 196, 197
	opIfnull, opIfnonnull, opGotoW, opJsrW                   = 198, 199, 200, 201
	opFirstRewritten                                         = 203
	opLoadedReference, opLoadedReferenceWide                 = 230, 231
	familyKinds                                              = "IJFDL"
)

// effects has each plain opcode's operands and results, with a dot for each byte that follows the
// opcode. A digit in the results copies that operand. A "?" has a case of its own in the decoder.
const effects = "" +
	"> >L >I >I >I >I >I >I >I >J >J >F >F >F >D >D >I. >I.. ? ? ? " + // nop to ldc2_w
	"? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? " + // loads
	"LI>I LI>J LI>F LI>D LI>L LI>I LI>I LI>I " +
	"? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? ? " + // stores
	"LII> LIJ> LIF> LID> LIL> LII> LII> LII> " +
	"I> II> I>00 II>101 III>2012 II>0101 III>12012 IIII>230123 II>10 " + // pop to swap
	"II>I JJ>J FF>F DD>D II>I JJ>J FF>F DD>D II>I JJ>J FF>F DD>D II>I JJ>J FF>F DD>D II>I JJ>J FF>F DD>D " + // add to rem
	"I>I J>J F>F D>D II>I JI>J II>I JI>J II>I JI>J II>I JJ>J II>I JJ>J II>I JJ>J ? " + // neg to iinc
	"I>J I>F I>D J>I J>F J>D F>I F>J F>D D>I D>J D>F I>I I>I I>I JJ>I FF>I FF>I DD>I DD>I " + // conversions, comparisons
	"I>.. I>.. I>.. I>.. I>.. I>.. II>.. II>.. II>.. II>.. II>.. II>.. LL>.. LL>.. >.. >R.. ? I> I> " + // ifeq to lookupswitch
	"I> J> F> D> L> > ? ? ? ? ? ? ? ? ? " + // returns, fields, calls
	">L.. I>L. I>L.. L>I L> L>L.. L>I.. L> L> ? ? L>.. L>.. >.... >R...." // new to jsr_w

// noSlot is the slot of an instruction that uses no local.
const noSlot = -1

type instruction struct {
	bci int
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

type decoder struct {
	*Method
	*mem.Cursor
	effects []string
}

func (m *Method) decode() ([]instruction, error) {
	d := &decoder{Method: m, Cursor: mem.NewCursor(m.Code, binary.BigEndian), effects: strings.Fields(effects)}
	var code []instruction
	for d.Left() > 0 {
		in := instruction{bci: d.Pos(), slot: noSlot}
		op := d.opcode()
		d.instruction(&in, op)
		in.checks = in.hasReceiver || checksOperand(op)
		if err := d.Err(); err != nil {
			return nil, fmt.Errorf("bytecode %d: %w", in.bci, err)
		}
		code = append(code, in)
	}
	return code, nil
}

func checksOperand(op int) bool {
	switch op {
	case opGetfield, opPutfield, opArraylength, opAthrow, opCheckcast, opInstanceof, opMonitorenter, opIdiv, opLdiv, opIrem, opLrem:
		return true
	default:
		return op >= opIaload && op <= opSaload || op >= opIastore && op <= opSastore
	}
}

func (d *decoder) opcode() int {
	op := int(d.U8())
	if op <= opJsrW {
		return op
	}
	if own := op - opFirstRewritten; own >= 0 && own < len(d.Rewritten) && d.Rewritten[own] != 0 {
		return int(d.Rewritten[own])
	}
	d.Fail(fmt.Errorf("unknown opcode %d", op))
	return 0
}

func (d *decoder) instruction(in *instruction, op int) {
	switch {
	case op == opLoadedReference || op == opLoadedReferenceWide:
		d.Bytes(1 + op - opLoadedReference)
		in.pushes = string(Reference)
	case op == opLdc:
		in.pushes = slotsOf(d.descriptor(meta.ConstantOperand, int(d.U8())))
	case op == opLdcW || op == opLdc2W:
		in.pushes = slotsOf(d.descriptor(meta.ConstantOperand, int(d.U16())))
	case op >= opGetstatic && op <= opPutfield:
		d.field(in, op)
	case op >= opInvokevirtual && op <= opInvokedynamic:
		d.call(in, op)
	case op == opMultianewarray:
		d.U16()
		in.pops, in.pushes = int(d.U8()), string(Reference)
	case op == opWide:
		d.local(in, int(d.U8()), func() int { return int(d.U16()) })
	case d.effects[op] == "?":
		d.local(in, op, func() int { return int(d.U8()) })
	default:
		d.plain(in, op)
	}
}

func (d *decoder) local(in *instruction, op int, operand func() int) {
	const shortForms = 4
	var family int
	switch {
	case op >= opIload && op <= opAload:
		in.reads, family, in.slot = true, op-opIload, operand()
	case op >= opIload0 && op <= opAload3:
		in.reads, family, in.slot = true, (op-opIload0)/shortForms, (op-opIload0)%shortForms
	case op >= opIstore && op <= opAstore:
		in.writes, family, in.slot = true, op-opIstore, operand()
	case op >= opIstore0 && op <= opAstore3:
		in.writes, family, in.slot = true, (op-opIstore0)/shortForms, (op-opIstore0)%shortForms
	case op == opIinc:
		in.reads, in.writes, in.slot = true, true, operand()
		operand()
		return
	case op == opRet:
		in.reads, in.returns, in.ends, in.slot = true, true, true, operand()
		return
	default:
		d.Fail(fmt.Errorf("opcode %d has no wide form", op))
	}
	if slots := slotsOf(familyKinds[family:]); in.reads {
		in.pushes = slots
	} else {
		in.pops = len(slots)
	}
}

func (d *decoder) plain(in *instruction, op int) {
	effect := strings.TrimRight(d.effects[op], ".")
	operands := mem.NewCursor(d.Bytes(len(d.effects[op])-len(effect)), binary.BigEndian)
	effect = strings.ReplaceAll(strings.ReplaceAll(effect, "J", "J+"), "D", "D+")
	popped, pushed, _ := strings.Cut(effect, ">")
	in.pops, in.pushes = len(popped), pushed
	switch {
	case op >= opIfeq && op <= opJsr || op == opIfnull || op == opIfnonnull:
		in.targets = []int{in.bci + int(int16(operands.U16()))}
	case op == opGotoW || op == opJsrW:
		in.targets = []int{in.bci + int(int32(operands.U32()))}
	case op == opTableswitch || op == opLookupswitch:
		d.cases(in, op)
	}
	in.jumpsToSub = op == opJsr || op == opJsrW
	in.ends = op >= opGoto && op <= opReturn || op == opAthrow || op == opGotoW || op == opJsrW
}

func (d *decoder) cases(in *instruction, op int) {
	d.Bytes(-d.Pos() & 3)
	next := func() int { return int(int32(d.U32())) }
	in.targets = []int{in.bci + next()}
	count := next()
	if op == opTableswitch {
		count = next() - count + 1
	}
	for ; count > 0 && d.Err() == nil; count-- {
		if op == opLookupswitch {
			next() // the value to match
		}
		in.targets = append(in.targets, in.bci+next())
	}
}

// cacheIndex reads an operand that the VM wrote, and so is in the CPU's byte order.
func (d *decoder) cacheIndex() int { return int(mem.NewCursor(d.Bytes(2), d.Order).U16()) }

func (d *decoder) callSiteIndex() int {
	index := int(int32(mem.NewCursor(d.Bytes(4), d.Order).U32()))
	return max(index, ^index) // inverted up to JDK 22
}

func (d *decoder) field(in *instruction, op int) {
	slots := slotsOf(d.descriptor(meta.FieldOperand, d.cacheIndex()))
	if op == opGetfield || op == opPutfield {
		in.pops = 1
	}
	if op == opGetfield || op == opGetstatic {
		in.pushes = slots
	} else {
		in.pops += len(slots)
	}
}

func (d *decoder) call(in *instruction, op int) {
	var descriptor string
	if op == opInvokedynamic {
		descriptor = d.descriptor(meta.CallSiteOperand, d.callSiteIndex())
	} else {
		descriptor = d.descriptor(meta.MethodOperand, d.cacheIndex())
	}
	if op == opInvokeinterface {
		d.U16()
	}
	parameters, result := Split(descriptor)
	in.calls, in.pops, in.pushes = true, len(slotsOf(parameters...)), slotsOf(result)
	if in.hasReceiver = op != opInvokestatic && op != opInvokedynamic; in.hasReceiver {
		in.pops++
	}
}

func (d *decoder) descriptor(operand meta.Operand, index int) string {
	if d.Err() != nil {
		return ""
	}
	descriptor, err := d.Operand(operand, index)
	d.Fail(err)
	return descriptor
}
