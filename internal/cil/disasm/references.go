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
func (p *printer) cached(t cil.Token, show func(*printer, cil.Token)) {
	slot := &p.operands.texts[t.Table()][t.Row()]
	if text := slot.Load(); text != nil {
		p.text(*text)
		return
	}
	start, typeParams, methodParams := len(p.buf), p.typeParams, p.methodParams
	p.typeParams, p.methodParams = nil, nil
	show(p, t)
	p.typeParams, p.methodParams = typeParams, methodParams
	if p.r.Err() == nil && p.operands.room.Add(int64(start-len(p.buf))) > 0 {
		slot.Store(new(string(p.buf[start:])))
	}
}

// typeOperand prints the type that an instruction or a member reference names.
func (p *printer) typeOperand(t cil.Token) {
	if t.Table() == cil.TableTypeSpec && p.r.Has(t) {
		p.cached(t, (*printer).typeToken)
		return
	}
	if t.Table() == cil.TableTypeRef && p.valueTypes()[t] {
		p.text("valuetype ") // Mono's assembler takes a type for a class everywhere, if its first use leaves that open
	}
	p.typeToken(t)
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

func (p *printer) methodRef(t cil.Token) {
	p.memberRef(t, false, p.r.Expect(t, cil.TableMethodDef, cil.TableMemberRef, cil.TableMethodSpec))
}

func (p *printer) fieldRef(t cil.Token) {
	p.memberRef(t, true, p.r.Expect(t, cil.TableField, cil.TableMemberRef))
}

func (p *printer) memberRef(t cil.Token, field, exists bool) {
	if !exists {
		p.text(unreadable)
		return
	}
	p.cached(t, (*printer).member)
	if p.r.IsField(t) != field {
		p.r.Failf("token %v confuses a field with a method", t)
	}
}

// anyRef prints the operand of ldtoken.
func (p *printer) anyRef(t cil.Token) {
	switch table := t.Table(); {
	case p.r.IsField(t):
		p.text("field ")
		p.fieldRef(t)
	case table == cil.TableMethodDef || table == cil.TableMemberRef || table == cil.TableMethodSpec:
		p.text("method ")
		p.methodRef(t)
	default:
		p.typeOperand(t)
	}
}

func (p *printer) member(t cil.Token) {
	var args []*cil.Type
	if t.Table() == cil.TableMethodSpec {
		spec := p.r.MethodSpec(t)
		t, args = spec.Method, spec.Args
	}
	ref := p.reference(t)
	if p.r.IsField(t) {
		p.typ(p.r.FieldType(ref.Signature))
		p.text(" ")
		p.parent(ref.Parent)
		p.id(ref.Name)
		return
	}
	sig := p.r.MethodSig(ref.Signature)
	p.callee(sig, func() {
		p.parent(ref.Parent)
		p.methodName(ref.Name)
		if len(args) > 0 {
			p.typeArgs(args)
		} else if sig.GenericParams > 0 {
			p.text("<[")
			p.number(int64(sig.GenericParams))
			p.text("]>")
		}
	})
}

// reference describes a field or method in the same way, wherever it is defined.
func (p *printer) reference(t cil.Token) cil.MemberRef {
	switch t.Table() {
	case cil.TableField:
		field := p.r.Field(t)
		return cil.MemberRef{Parent: p.r.Owner(t), Name: scopedName(field.Name, uint16(field.Flags), t), Signature: field.Signature}
	case cil.TableMethodDef:
		method := p.r.MethodDef(t)
		return cil.MemberRef{Parent: p.r.Owner(t), Name: scopedName(method.Name, uint16(method.Flags), t), Signature: method.Signature}
	}
	ref := p.r.MemberRef(t)
	if ref.Parent.Table() == cil.TableMethodDef { // a call of a vararg method, with its own signature
		ref.Parent = p.r.Owner(ref.Parent)
	}
	return ref
}

// scopedName marks a privatescope member with its token, as its name need not be unique (II.15.4.2.1).
func scopedName(name string, flags uint16, t cil.Token) string {
	if flags&uint16(cil.MethodAccess) != 0 {
		return name
	}
	return name + "$PST" + t.String()[2:]
}

func (p *printer) parent(t cil.Token) {
	switch {
	case t == cil.GlobalType:
		return
	case t.Table() == cil.TableModuleRef:
		p.scope(t)
	default:
		p.typeOperand(t)
	}
	p.text("::")
}

func (p *printer) methodName(name string) {
	if name == ".ctor" || name == ".cctor" {
		p.text(name)
	} else {
		p.dotted(name)
	}
}
