package disasm

import "corewalk/internal/cil"

// class prints a type: all of it, or else what the filter wants of it.
func (p *printer) class(t cil.Token, whole bool) {
	chosen, surrounds := p.wanted[t]
	if whole = whole || chosen; !whole && !surrounds || p.stopped() {
		return
	}
	p.typeParams, p.methodParams = distinct(p.r.GenericParamNames(t)), nil
	if t == cil.GlobalType { // its members stand at the top
		p.members(t, whole)
		return
	}
	p.end()
	name := p.classHeader(t)
	p.open()
	p.markReadError(t)
	if whole {
		p.classDirectives(t)
	}
	p.members(t, whole)
	for _, inner := range p.nested[t] {
		p.class(inner, whole)
	}
	p.depth--
	p.start("} // end of class ").comment(name).end()
}

// distinct blanks the names that occur twice, so that those print as numbers.
func distinct(names []string) []string {
	if len(names) < 2 {
		return names
	}
	first := make(map[string]int, len(names))
	for i, name := range names {
		if j, seen := first[name]; seen {
			names[i], names[j] = "", ""
		} else {
			first[name] = i
		}
	}
	return names
}

func (p *printer) classHeader(t cil.Token) (fullName string) {
	def := p.r.TypeDef(t)
	p.start(".class ").words(typeWords, uint32(def.Flags), typeHasSecurity).qualified(def.Namespace, def.Name)
	p.genericParams(t)
	p.endWithToken(t)
	if !def.Extends.IsNull() {
		p.start("  extends ").typeToken(def.Extends).end()
	}
	interfaces, lead := p.r.Find(cil.TableInterfaceImpl, t), "  implements "
	for i := range interfaces.Len() {
		p.start(lead).typeToken(p.r.Interface(interfaces.At(i))).textIf(i < interfaces.Len()-1, ",").end()
		lead = spaces[:len(lead)]
	}
	return p.r.TypePath(t).Join("/")
}

func (p *printer) endWithToken(t cil.Token) { p.text(" // 0x").hex(uint64(t), 8).end() }

func (p *printer) genericParams(owner cil.Token) {
	params := p.r.Find(cil.TableGenericParam, owner)
	if params.Len() == 0 {
		return
	}
	p.text("<")
	for i := range params.Len() {
		param := p.r.GenericParam(params.At(i))
		p.comma(i).words(genericParamWords, uint32(param.Flags), 0)
		if constraints := p.r.Find(cil.TableGenericParamConstraint, params.At(i)); constraints.Len() > 0 {
			p.text("(")
			for j := range constraints.Len() {
				p.comma(j).typeToken(p.r.Constraint(constraints.At(j)))
			}
			p.text(") ")
		}
		p.id(param.Name)
	}
	p.text(">")
}

func (p *printer) classDirectives(t cil.Token) {
	if layout := p.r.RowOf(cil.TableClassLayout, t); layout != nil {
		p.linef(".pack %d", layout.U16())
		p.linef(".size %d", layout.U32())
	}
	p.attributes(t)
	p.security(t)
	p.genericParamAttributes(t)
	for impl := range p.r.Find(cil.TableInterfaceImpl, t).All() {
		p.commentedAttributes(impl, ".interfaceimpl type ", p.r.Interface(impl))
	}
	p.markReadError(t)
}

func (p *printer) members(t cil.Token, whole bool) {
	overrides := p.overrides(t, whole)
	fields, methods, events, properties := p.r.Fields(t), p.r.Methods(t), p.r.Events(t), p.r.Properties(t)
	p.markReadError(t)
	each := func(list cil.List, show func(cil.Token)) {
		for member := range list.All() {
			if (whole || p.wanted[member]) && !p.stopped() {
				show(member)
				p.markReadError(member)
			}
		}
	}
	each(fields, p.field)
	each(methods, func(method cil.Token) { p.method(method, overrides[method]) })
	each(events, p.event)
	each(properties, p.property)
}

// overrides returns the declarations that each of a type's methods implements,
// and prints those overrides whose body is another type's.
func (p *printer) overrides(t cil.Token, whole bool) (byBody map[cil.Token][]cil.Token) {
	for row := range p.r.Find(cil.TableMethodImpl, t).All() {
		impl := p.r.MethodImpl(row)
		if impl.Body.Table() == cil.TableMethodDef && p.r.Owner(impl.Body) == t {
			if byBody == nil {
				byBody = map[cil.Token][]cil.Token{}
			}
			byBody[impl.Body] = append(byBody[impl.Body], impl.Declaration)
		} else if whole {
			p.start(".override method ").methodRef(impl.Declaration).text(" with method ").methodRef(impl.Body).end()
		}
	}
	return byBody
}

func (p *printer) event(t cil.Token) {
	event := p.r.Event(t)
	p.end()
	p.start(".event ").words(specialNameWords, uint32(event.Flags), 0)
	if !event.Type.IsNull() {
		p.typeToken(event.Type).text(" ")
	}
	p.dotted(event.Name).end()
	p.accessors(t)
}

func (p *printer) property(t cil.Token) {
	property := p.r.Property(t)
	p.end()
	p.start(".property ").words(specialNameWords, uint32(property.Flags), propertyImplied)
	p.callee(p.r.PropertySig(property.Signature), func() { p.dotted(property.Name) })
	p.endWithConstant(t)
	p.accessors(t)
}

func (p *printer) accessors(t cil.Token) {
	p.open()
	p.markReadError(t)
	p.attributes(t)
	for semantics := range p.r.Find(cil.TableMethodSemantics, t).All() {
		row := p.r.Row(cil.TableMethodSemantics, semantics)
		p.start("").words(accessorWords, row.U32(), 0).methodRef(row.Token()).end()
	}
	p.markReadError(t)
	p.close()
}
