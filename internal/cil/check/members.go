package check

import "corewalk/internal/cil"

// duplicateMembers finds members with one name and one signature.
func (c *checker) duplicateMembers(t cil.Token) {
	type identity struct {
		table           cil.Table
		name, signature string
	}
	first := map[identity]cil.Token{}
	for _, members := range c.r.Members(t) {
		c.each(members.All(), func(member cil.Token) {
			m := c.r.Member(member)
			if m.PrivateScope || isDeleted(m.Name) || !c.r.Spend(len(m.Signature)) {
				return
			}
			id := identity{member.Table(), m.Name, string(m.Signature)}
			if other, taken := first[id]; taken {
				c.reportf(duplicateMember, member, "the %v %v has the same name and signature", member.Table(), other)
			} else {
				first[id] = member
			}
		})
	}
}

func (c *checker) field(owner cil.TypeDef, t cil.Token) {
	has := func(table cil.Table) bool { return c.r.Find(table, t).Len() > 0 }
	switch flags := c.r.Field(t).Flags; {
	case flags&cil.FieldLiteral != 0 && flags&cil.FieldStatic == 0:
		c.reportf(fieldData, t, "the field is a literal, but not static")
	case flags&cil.FieldLiteral != 0 && !has(cil.TableConstant):
		c.reportf(fieldData, t, "the field is a literal, but has no value")
	case flags&cil.FieldHasRVA != 0 && !has(cil.TableFieldRVA):
		c.reportf(fieldData, t, "the field claims initial data, but has none")
	case flags&cil.FieldStatic == 0 && owner.Flags&cil.TypeLayout == cil.TypeExplicitLayout && !has(cil.TableFieldLayout):
		c.reportf(fieldData, t, "the type has explicit layout, but the field has no offset")
	}
}

// unsafeAccessor marks a method whose body .NET makes up.
const unsafeAccessor = "System.Runtime.CompilerServices.UnsafeAccessorAttribute"

func (c *checker) method(owner cil.TypeDef, t cil.Token) {
	if c.damaged[t] {
		return
	}
	def := c.r.MethodDef(t)
	sig := c.r.MethodSig(def.Signature)
	if why := c.flagConflict(owner, t, def, sig); why != "" {
		c.reportf(methodFlags, t, "%s", why)
	}
	if count := c.r.Find(cil.TableGenericParam, t).Len(); count != sig.GenericParams {
		c.reportf(signature, t, "the signature has %d type parameters, but the method declares %d", sig.GenericParams, count)
	}
	for param := range c.r.Params(t).All() {
		if p := c.r.Param(param); p.Sequence > len(sig.Params) {
			c.reportf(signature, param, "parameter %q is number %d, but the signature has %d", p.Name, p.Sequence, len(sig.Params))
		}
	}
	provided := def.Flags&(cil.MethodAbstract|cil.MethodPInvoke) != 0 || def.ImplFlags&(cil.ImplCodeType|cil.ImplInternalCall) != 0
	switch {
	case provided, !c.wantsCode(t):
	case def.HasIL():
		c.body(t, def, sig)
	case owner.Flags&cil.TypeImport == 0:
		if _, ok := c.r.Attribute(t, unsafeAccessor); !ok {
			c.reportf(missingBody, t, "the method has no body, and nothing provides one")
		}
	}
}

func (c *checker) flagConflict(owner cil.TypeDef, t cil.Token, def cil.MethodDef, sig *cil.MethodSig) string {
	is := func(flag cil.MethodFlags) bool { return def.Flags&flag != 0 }
	switch {
	case is(cil.MethodStatic) && sig.HasThis:
		return "the method is static, but its signature has `this`"
	case !is(cil.MethodStatic) && !sig.HasThis:
		return "the method is not static, but its signature has no `this`"
	case is(cil.MethodAbstract) && !is(cil.MethodVirtual):
		return "the method is abstract, but not virtual"
	case is(cil.MethodAbstract) && owner.Flags&(cil.TypeAbstract|cil.TypeInterface) == 0:
		return "the method is abstract, but its type is not"
	case is(cil.MethodStatic) && is(cil.MethodVirtual) && owner.Flags&cil.TypeInterface == 0:
		return "the method is both static and virtual, outside an interface"
	case is(cil.MethodPInvoke) && def.RVA == 0 && c.r.Find(cil.TableImplMap, t).Len() == 0:
		return "the method is a P/Invoke, but names no native function"
	case def.Name == ".ctor" && (is(cil.MethodStatic|cil.MethodVirtual) || sig.Return.Bare().Kind != cil.KindVoid):
		return "a constructor cannot be static or virtual, or return a value"
	case def.Name == ".cctor" && (!is(cil.MethodStatic) || len(sig.Params) > 0 || sig.Return.Bare().Kind != cil.KindVoid):
		return "a type initializer must be static, with no parameters and no result"
	}
	return ""
}
