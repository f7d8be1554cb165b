package check

import (
	"errors"

	"corewalk/internal/cil"
)

// A code is a method's body under check.
type code struct {
	cil.Body
	method       cil.Token
	instructions []cil.Instruction
	args, locals int
}

func (c *checker) body(method cil.Token, def cil.MethodDef, sig *cil.MethodSig) {
	body, err := c.img.BodyAt(def.RVA)
	if !c.r.Spend(len(body.Code) + 24*len(body.Clauses)) {
		return
	}
	if err != nil {
		c.reportf(methodBody, method, "%v", err)
		return
	}
	locals := c.r.Locals(body.Locals)
	if err := c.r.TakeErr(); err != nil {
		c.blame(body.Locals, method)
		if !c.damaged[body.Locals] {
			c.reportf(methodBody, method, "its locals: %v", err)
		}
		return
	}
	c.declaredTypes(method, locals, locals)
	if c.instructions, err = cil.DecodeAll(c.instructions[:0], body.Code); err != nil {
		c.reportf(opcode, method, "%v", err)
		return
	}
	m := &code{Body: body, method: method, instructions: c.instructions, args: len(sig.Params), locals: len(locals)}
	if sig.HasThis && !sig.ExplicitThis {
		m.args++
	}
	// After the first problem in a body, the rest mostly follow from it.
	before := len(c.problems)
	for _, rule := range []func(*code){c.operands, c.clauses, c.transfers, c.flow} {
		rule(m)
		if len(c.problems) > before {
			return
		}
	}
}

func (c *checker) operands(m *code) {
	for i := range m.instructions {
		in := &m.instructions[i]
		if v, ok := in.Variable(); ok && v.Local && v.Number >= m.locals {
			c.reportf(operand, m.method, "IL_%04x: %v uses local %d, but there are %d", in.Offset, in.Op, v.Number, m.locals)
		} else if ok && !v.Local && v.Number >= m.args {
			c.reportf(operand, m.method, "IL_%04x: %v uses argument %d, but there are %d", in.Offset, in.Op, v.Number, m.args)
		}
		if len(c.ownerless) > 0 && in.Op.Operand() >= cil.OperandMethod {
			c.blame(in.Token(), m.method)
		}
		c.operandToken(m, in)
		if c.r.Err() != nil {
			if err := c.r.TakeErr(); !c.damaged[in.Token()] {
				c.reportf(operand, m.method, "IL_%04x: %v: %v", in.Offset, in.Op, err)
			}
		}
		for target := range in.Targets(m.Code) {
			if !cil.StartsAt(m.instructions, target) {
				c.reportf(branchTarget, m.method, "IL_%04x: %v jumps to offset %#x, where no instruction starts", in.Offset, in.Op, target)
			}
		}
	}
}

// operandToken leaves an error in the reader if an instruction's token does not suit it.
func (c *checker) operandToken(m *code, in *cil.Instruction) {
	t := in.Token()
	switch in.Op.Operand() {
	case cil.OperandMethod:
		if c.r.Expect(t, cil.TableMethodDef, cil.TableMemberRef, cil.TableMethodSpec) && c.r.IsField(t) {
			c.r.Failf("token %v is a field", t)
		}
	case cil.OperandField:
		if c.r.Expect(t, cil.TableField, cil.TableMemberRef) && !c.r.IsField(t) {
			c.r.Failf("token %v is a method", t)
		}
	case cil.OperandType:
		if c.r.Expect(t, cil.TableTypeDef, cil.TableTypeRef, cil.TableTypeSpec) && t.Table() == cil.TableTypeSpec {
			c.typeParamsInScope(operand, m.method, c.r.TypeSpec(t))
		}
	case cil.OperandToken:
		c.r.Expect(t, cil.TableTypeDef, cil.TableTypeRef, cil.TableTypeSpec, cil.TableField, cil.TableMethodDef, cil.TableMemberRef, cil.TableMethodSpec)
	case cil.OperandSig:
		c.r.MethodSig(c.r.StandAloneSig(t))
	case cil.OperandString:
		c.r.ExpectUserString(t)
	}
}

// flow follows every path through the code.
func (c *checker) flow(m *code) {
	if _, err := c.r.StackDepths(m.method, m.Body, m.instructions); errors.Is(err, cil.ErrRunsOff) {
		c.reportf(methodBody, m.method, "%v", err)
	} else if err != nil {
		c.reportf(stackBalance, m.method, "%v", err)
	}
}

// blame places the problem of a row that belongs to no type, such as a MemberRef, at the first member that uses the row.
func (c *checker) blame(used, user cil.Token) {
	if i, ok := c.ownerless[used]; ok {
		place := c.img.PlaceOf(user)
		c.problems[i].Type, c.problems[i].Member = place.Type, place.Member
		delete(c.ownerless, used)
	}
}
