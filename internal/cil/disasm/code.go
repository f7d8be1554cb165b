package disasm

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"corewalk/internal/cil"
	"corewalk/internal/cil/sym"
)

// A listing is the state of printing one method's code.
type listing struct {
	method cil.Token
	code   []byte
	args   []parameter
	locals []string   // by slot; empty where the symbols give no name
	points sym.Points // those not yet printed
	file   string     // of the last .line
}

func (p *printer) body(method cil.Token, address cil.RVA, args []parameter) {
	body, err := p.img.BodyAt(address)
	p.r.Spend(len(body.Code) + 24*len(body.Clauses))
	p.markDamage(method, err)
	if body.Code == nil {
		return
	}
	p.start(".maxstack ").number(int64(body.MaxStack)).end()
	l := listing{method: method, code: body.Code, args: args}
	localTypes := p.r.Locals(body.Locals)
	p.readSymbols(&l, len(localTypes))
	p.locals(localTypes, l.locals, body.InitLocals)
	p.markReadError(method)

	p.instructions, err = cil.DecodeAll(p.instructions[:0], body.Code)
	marks, nested := nest(body.Clauses, p.instructions, len(body.Code))
	decoded := 0
	for i := range p.instructions {
		in := &p.instructions[i]
		if len(marks) > 0 {
			marks = p.blockMarks(marks, in.Offset)
		}
		p.sourceLines(&l, in.Offset)
		p.instruction(&l, in)
		decoded = in.Next
		if p.r.Exhausted() {
			break
		}
	}
	if err != nil {
		p.markDamage(method, err)
		p.undecoded(body.Code[decoded:])
	}
	p.blockMarks(marks, len(body.Code))
	if !nested {
		p.flatClauses(body)
	}
	p.markReadError(method)
}

func (p *printer) readSymbols(l *listing, slots int) {
	if p.symbols == nil {
		return
	}
	var err error
	l.points, err = p.symbols.Points(l.method)
	p.r.Spend(16 * len(l.points))
	p.markDamage(l.method, err)
	if slots == 0 {
		return
	}
	scopes, err := p.symbols.Scopes(l.method)
	p.markDamage(l.method, err)
	l.locals = make([]string, slots)
	for _, scope := range scopes {
		p.r.Spend(16 * (1 + len(scope.Locals)))
		for _, local := range scope.Locals {
			if local.Slot < slots {
				l.locals[local.Slot] = local.Name
			}
		}
	}
}

func (p *printer) locals(types []*cil.Type, names []string, zeroed bool) {
	if len(types) == 0 {
		if zeroed {
			p.line(".zeroinit") // it still governs localloc
		}
		return
	}
	p.start(".locals ").textIf(zeroed, "init ").text("(").end()
	names = distinct(slices.Clone(names))
	for slot, t := range types {
		p.start("  [").number(int64(slot)).text("] ").typ(t).text(" ").nameOrNumber(names, slot, "V_")
		p.textIf(slot < len(types)-1, ",").textIf(slot == len(types)-1, ")").end()
	}
}

func (p *printer) sourceLines(l *listing, offset int) {
	for ; len(l.points) > 0 && l.points[0].Offset <= offset; l.points = l.points[1:] {
		point := &l.points[0]
		if point.Hidden {
			p.line("// .line hidden")
			continue
		}
		p.start(".line ").number(int64(point.Line)).text(":").number(int64(point.Column))
		if point.File != l.file {
			l.file = point.File
			p.text(" ").quoted(point.File, '\'')
		}
		p.end()
	}
}

func (p *printer) label(offset int) *printer {
	switch {
	case offset < 0:
		return p.text(unreadable)
	case offset > 0xffff:
		return p.text("IL_").hex(uint64(offset), 4)
	}
	// Nearly every line starts here.
	p.buf = append(p.buf, 'I', 'L', '_', hexDigits[offset>>12], hexDigits[offset>>8&0xf], hexDigits[offset>>4&0xf], hexDigits[offset&0xf])
	return p
}

func (p *printer) instruction(l *listing, in *cil.Instruction) {
	const operandColumn = 10
	name, kind := in.Op.String(), in.Op.Operand()
	p.indent().label(in.Offset).text(":  ").text(name)
	if kind != cil.OperandNone {
		p.text(spaces[:1+max(operandColumn-len(name), 0)])
	}
	if ended := p.operand(l, in, kind); !ended {
		if name := l.variableName(in); name != "" {
			p.text(" // ").comment(name)
		}
		p.end()
	}
	if p.r.Err() != nil {
		p.markReadError(l.method)
	}
}

func (l *listing) variableName(in *cil.Instruction) string {
	switch v, ok := in.Variable(); {
	case ok && v.Local && v.Number < len(l.locals):
		return l.locals[v.Number]
	case ok && !v.Local && v.Number < len(l.args):
		return l.args[v.Number].Name
	}
	return ""
}

// operand prints an instruction's operand, and reports whether that has ended the line.
func (p *printer) operand(l *listing, in *cil.Instruction, kind cil.OperandKind) (ended bool) {
	switch kind {
	case cil.OperandNone:
	case cil.OperandBranch8, cil.OperandBranch32:
		p.target(int(in.Operand))
	case cil.OperandSwitch:
		p.text("(")
		i := 0
		for target := range in.Targets(l.code) {
			p.comma(i).target(target)
			i++
		}
		p.text(")")
	case cil.OperandInt64:
		p.scalar(cil.KindI8, uint64(in.Operand))
	case cil.OperandFloat32:
		p.float(uint64(in.Operand), 32)
	case cil.OperandFloat64:
		p.float(uint64(in.Operand), 64)
	case cil.OperandMethod:
		p.methodRef(in.Token())
	case cil.OperandField:
		p.fieldRef(in.Token())
	case cil.OperandType:
		p.typeOperand(in.Token())
	case cil.OperandToken:
		p.anyRef(in.Token())
	case cil.OperandSig:
		p.callee(p.r.MethodSig(p.r.StandAloneSig(in.Token())), func() { p.trim() })
	case cil.OperandString:
		if literal := p.r.UserString(in.Token()); p.r.Err() == nil {
			p.literal(literal)
			return true
		}
		p.text(unreadable)
	default:
		p.number(in.Operand)
	}
	return false
}

func (p *printer) target(offset int) {
	p.label(offset)
	if !cil.StartsAt(p.instructions, offset) {
		p.r.Failf("no instruction starts at the branch's target, offset %#x", offset)
	}
}

// float prints the operand of ldc.r4 or ldc.r8: as digits, or else as bytes and a comment.
func (p *printer) float(bits uint64, size int) {
	if text, ok := decimal(bits, size); ok {
		p.text(text)
		return
	}
	value := floatOf(bits, size)
	p.buf = fmt.Appendf(p.buf, "(% X) // %s", binary.LittleEndian.AppendUint64(nil, bits)[:size/8], strconv.FormatFloat(value, 'g', -1, size))
}

// undecoded prints the code after a malformed instruction. Where the next one starts is unknown.
func (p *printer) undecoded(code []byte) {
	p.margin = "// "
	p.start("the rest of the code: ").bytes(code)
	p.margin = ""
}
