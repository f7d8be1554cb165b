package disasm

import (
	"sync/atomic"

	"corewalk/internal/cil"
)

// An operandCache keeps the text of tokens. Code names the same few members
// again and again, and their text does not depend on where it stands.
type operandCache struct {
	texts [cil.TableMethodSpec + 1][]atomic.Pointer[string]
	room  *atomic.Int64
}

func newOperandCache(img *cil.Image) operandCache {
	cache := operandCache{room: new(atomic.Int64)}
	cache.room.Store(64 << 20)
	for _, table := range []cil.Table{
		cil.TableTypeRef, cil.TableTypeDef, cil.TableTypeSpec, cil.TableField, cil.TableMethodDef, cil.TableMemberRef, cil.TableMethodSpec,
	} {
		cache.texts[table] = make([]atomic.Pointer[string], img.Len(table)+1)
	}
	return cache
}

// cached prints an existing row, with type parameters as numbers.
func (p *printer) cached(t cil.Token, show func(*printer, cil.Token) *printer) *printer {
	slot := &p.operands.texts[t.Table()][t.Row()]
	if text := slot.Load(); text != nil {
		return p.text(*text)
	}
	start, typeParams, methodParams := len(p.buf), p.typeParams, p.methodParams
	p.typeParams, p.methodParams = nil, nil
	show(p, t)
	p.typeParams, p.methodParams = typeParams, methodParams
	if p.r.Err() == nil && p.operands.room.Add(int64(start-len(p.buf))) > 0 {
		slot.Store(new(string(p.buf[start:])))
	}
	return p
}

// typeOperand prints the type that an instruction or a member reference names.
func (p *printer) typeOperand(t cil.Token) *printer {
	if t.Table() == cil.TableTypeSpec && p.r.Has(t) {
		return p.cached(t, (*printer).typeToken)
	}
	// Mono's assembler takes a type for a class everywhere, if its first use leaves that open.
	return p.textIf(t.Table() == cil.TableTypeRef && p.valueTypes()[t], "valuetype ").typeToken(t)
}

// findValueTypes returns the types of other assemblies that some signature says are value types.
func findValueTypes(img *cil.Image) map[cil.Token]bool {
	found := map[cil.Token]bool{}
	r := img.BoundedReader() // its errors come up again where the signatures are printed
	for _, table := range cil.SignatureTables() {
		for row := range r.Tokens(table) {
			for _, t := range r.SignatureTypes(row) {
				t.Walk(func(t *cil.Type) {
					if t.Kind == cil.KindValueType && t.Token.Table() == cil.TableTypeRef {
						found[t.Token] = true
					}
				})
			}
		}
	}
	return found
}

func (p *printer) methodRef(t cil.Token) *printer {
	return p.memberRef(t, false, cil.TableMethodDef, cil.TableMemberRef, cil.TableMethodSpec)
}

func (p *printer) fieldRef(t cil.Token) *printer {
	return p.memberRef(t, true, cil.TableField, cil.TableMemberRef)
}

func (p *printer) memberRef(t cil.Token, field bool, tables ...cil.Table) *printer {
	if !p.r.Expect(t, tables...) {
		return p.text(unreadable)
	}
	p.cached(t, (*printer).member)
	if p.r.IsField(t) != field {
		p.r.Failf("token %v confuses a field with a method", t)
	}
	return p
}

// anyRef prints the operand of ldtoken.
func (p *printer) anyRef(t cil.Token) *printer {
	switch table := t.Table(); {
	case p.r.IsField(t):
		return p.text("field ").fieldRef(t)
	case table == cil.TableMethodDef || table == cil.TableMemberRef || table == cil.TableMethodSpec:
		return p.text("method ").methodRef(t)
	}
	return p.typeOperand(t)
}

func (p *printer) member(t cil.Token) *printer {
	var args []*cil.Type
	if t.Table() == cil.TableMethodSpec {
		spec := p.r.MethodSpec(t)
		t, args = spec.Method, spec.Args
	}
	member, parent := p.r.Member(t), p.parentOf(t)
	name := scopedName(member.Name, member.PrivateScope, t)
	if p.r.IsField(t) {
		return p.typ(p.r.FieldType(member.Signature)).text(" ").parent(parent).id(name)
	}
	sig := p.r.MethodSig(member.Signature)
	return p.callee(sig, func() {
		p.parent(parent).methodName(name)
		if len(args) > 0 {
			p.typeArgs(args)
		} else if sig.GenericParams > 0 {
			p.text("<[").number(int64(sig.GenericParams)).text("]>")
		}
	})
}

// parentOf returns the type or module that has a field or method, wherever that is defined.
func (p *printer) parentOf(t cil.Token) cil.Token {
	if t.Table() == cil.TableMemberRef {
		// A call of a vararg method has its own signature, and the method for its parent.
		if t = p.r.Row(cil.TableMemberRef, t).Token(); t.Table() != cil.TableMethodDef {
			return t
		}
	}
	return p.r.Owner(t)
}

// scopedName marks a privatescope member with its token, as its name need not be unique (II.15.4.2.1).
func scopedName(name string, privateScope bool, t cil.Token) string {
	if !privateScope {
		return name
	}
	return name + "$PST" + t.String()[2:]
}

func (p *printer) parent(t cil.Token) *printer {
	switch {
	case t == cil.GlobalType:
		return p
	case t.Table() == cil.TableModuleRef:
		return p.scope(t).text("::")
	}
	return p.typeOperand(t).text("::")
}

func (p *printer) methodName(name string) {
	if name == ".ctor" || name == ".cctor" {
		p.text(name)
	} else {
		p.dotted(name)
	}
}
