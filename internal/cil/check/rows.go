package check

import (
	"slices"

	"corewalk/internal/cil"
)

// row checks what any row can get wrong by itself: its indices and its signature.
func (c *checker) row(t cil.Token) {
	for _, err := range c.r.Validate(t) {
		c.damaged[t] = true
		c.reportf(indexRange, t, "%v", err)
	}
	if t.Table() == cil.TableTypeRef && !c.damaged[t] && !c.damaged[c.r.TypeRef(t).Scope] {
		c.r.TypePath(t)
		if err := c.r.TakeErr(); err != nil {
			c.reportf(nesting, t, "%v", err)
		}
	}
	if c.damaged[t] || !slices.Contains(cil.SignatureTables(), t.Table()) {
		return
	}
	types := c.r.SignatureTypes(t)
	if err := c.r.TakeErr(); err != nil {
		c.damaged[t] = true
		c.reportf(signature, t, "the %v's %v", t.Table(), err)
		return
	}
	for _, outer := range types {
		outer.Walk(func(inner *cil.Type) { c.signatureType(t, inner) })
	}
	switch t.Table() {
	case cil.TableField:
		c.declaredTypes(t, types, types)
	case cil.TableMethodDef, cil.TableProperty:
		c.declaredTypes(t, types, types[1:])
	case cil.TableTypeSpec:
		c.specCycle(t, types[0])
	case cil.TableMethodSpec:
		c.methodSpec(t)
	}
}

// signatureType compares a type in a signature with its definition.
func (c *checker) signatureType(row cil.Token, t *cil.Type) {
	switch t.Kind {
	case cil.KindVector, cil.KindArray:
		if t.Elem.Bare().Kind == cil.KindByRef {
			c.reportf(signature, row, "the %v's signature has an array of references", row.Table())
		}
	case cil.KindInstance:
		if def := c.types.lookUp(c.img, t.Elem.Token).def; def.known() {
			if want := def.img.Find(cil.TableGenericParam, def.token).Len(); want != len(t.Args) {
				c.reportf(signature, row, "the %v's signature gives %d type arguments to %s, which takes %d", row.Table(), len(t.Args), c.types.name(def), want)
			}
		}
	}
}

// declaredTypes checks the types of a member or of a method's locals. Those in values hold a value.
func (c *checker) declaredTypes(member cil.Token, all, values []*cil.Type) {
	if slices.ContainsFunc(values, func(t *cil.Type) bool { return t.Bare().Kind == cil.KindVoid }) {
		c.reportf(signature, member, "a field, parameter or local has the type void")
	}
	for _, t := range all {
		c.typeParamsInScope(signature, member, t)
	}
}

func (c *checker) typeParamsInScope(rule Rule, member cil.Token, t *cil.Type) {
	t.Walk(func(t *cil.Type) {
		owner, sign := member, "!!"
		switch t.Kind {
		case cil.KindTypeParam:
			sign = "!"
			if member.Table() != cil.TableTypeDef {
				owner = c.r.Owner(member)
			}
		case cil.KindMethodParam:
		default:
			return
		}
		if count := c.r.Find(cil.TableGenericParam, owner).Len(); t.Number >= count {
			c.reportf(rule, member, "it uses the type parameter %s%d, but there are %d", sign, t.Number, count)
		}
	})
}

// specCycle finds a TypeSpec that names itself, on which a runtime recurses without end.
func (c *checker) specCycle(t cil.Token, spec *cil.Type) {
	specsIn := func(t *cil.Type) (specs []typeDef) {
		t.Walk(func(t *cil.Type) {
			if t.Token.Table() == cil.TableTypeSpec {
				specs = append(specs, c.self(t.Token))
			}
		})
		return specs
	}
	next := func(s typeDef) []typeDef { return specsIn(c.types.reader(c.img).TypeSpec(s.token)) }
	if len(specsIn(spec)) > 0 && len(c.types.findCycle(c.self(t), next, c.acyclic.specs)) > 0 {
		c.reportf(signature, t, "the TypeSpec contains itself")
	}
}

func (c *checker) methodSpec(t cil.Token) {
	spec := c.r.MethodSpec(t)
	if want := c.r.CalleeSig(spec.Method).GenericParams; want != len(spec.Args) {
		c.reportf(signature, t, "the MethodSpec gives %d type arguments to %s, which takes %d", len(spec.Args), c.r.Name(spec.Method), want)
	}
}
