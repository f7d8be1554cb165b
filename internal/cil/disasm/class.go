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
	p.settle(t)
	if whole {
		p.classDirectives(t)
	}
	p.members(t, whole)
	for _, inner := range p.nested[t] {
		p.class(inner, whole)
	}
	p.depth--
	p.start("} // end of class ")
	p.comment(name)
	p.end()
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
	p.start(".class ")
	p.words(typeWords, uint32(def.Flags), typeHasSecurity)
	p.path(cil.TypePath{Namespace: def.Namespace, Names: []string{def.Name}})
	p.genericParams(t)
	p.tokenComment(t)
	p.end()
	if !def.Extends.IsNull() {
		p.start("  extends ")
		p.typeToken(def.Extends)
		p.end()
	}
	interfaces := p.r.Find(cil.TableInterfaceImpl, t)
	for i := range interfaces.Len() {
		if i == 0 {
			p.start("  implements ")
		} else {
			p.start("             ")
		}
		if p.typeToken(p.r.Interface(interfaces.At(i))); i < interfaces.Len()-1 {
			p.text(",")
		}
		p.end()
	}
	return p.r.TypePath(t).Join("/")
}

func (p *printer) tokenComment(t cil.Token) {
	p.text(" // 0x")
	p.hex(uint64(t), 8)
}

func (p *printer) genericParams(owner cil.Token) {
	params := p.r.Find(cil.TableGenericParam, owner)
	if params.Len() == 0 {
		return
	}
	p.text("<")
	for i := range params.Len() {
		p.comma(i)
		param := p.r.GenericParam(params.At(i))
		p.words(genericParamWords, uint32(param.Flags), 0)
		if constraints := p.r.Find(cil.TableGenericParamConstraint, params.At(i)); constraints.Len() > 0 {
			p.text("(")
			for j := range constraints.Len() {
				p.comma(j)
				p.typeToken(p.r.Constraint(constraints.At(j)))
			}
			p.text(") ")
		}
		p.id(param.Name)
	}
	p.text(">")
}

func (p *printer) classDirectives(t cil.Token) {
	if packing, size, ok := p.layout(t); ok {
		p.linef(".pack %d", packing)
		p.linef(".size %d", size)
	}
	p.attributes(t)
	p.security(t)
	p.genericParamAttributes(t)
	for impl := range p.r.Find(cil.TableInterfaceImpl, t).All() {
		p.remarkAttributes(impl, ".interfaceimpl type ", p.r.Interface(impl))
	}
	p.settle(t)
}

func (p *printer) layout(typeDef cil.Token) (packing uint16, size uint32, ok bool) {
	t, ok := p.r.FindOne(cil.TableClassLayout, typeDef)
	if !ok {
		return 0, 0, false
	}
	row := p.r.Row(cil.TableClassLayout, t)
	return row.U16(), row.U32(), true
}

func (p *printer) members(t cil.Token, whole bool) {
	overrides := p.overrides(t, whole)
	fields, methods, events, properties := p.r.Fields(t), p.r.Methods(t), p.r.Events(t), p.r.Properties(t)
	p.settle(t)
	each := func(list cil.List, show func(cil.Token)) {
		for member := range list.All() {
			if (whole || p.wanted[member]) && !p.stopped() {
				show(member)
				p.settle(member)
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
			p.start(".override method ")
			p.methodRef(impl.Declaration)
			p.text(" with method ")
			p.methodRef(impl.Body)
			p.end()
		}
	}
	return byBody
}

func (p *printer) event(t cil.Token) {
	event := p.r.Event(t)
	p.end()
	p.start(".event ")
	p.words(specialNameWords, uint32(event.Flags), 0)
	if !event.Type.IsNull() {
		p.typeToken(event.Type)
		p.text(" ")
	}
	p.dotted(event.Name)
	p.end()
	p.accessors(t)
}

func (p *printer) property(t cil.Token) {
	property := p.r.Property(t)
	p.end()
	p.start(".property ")
	p.words(specialNameWords, uint32(property.Flags), propertyImplied)
	p.callee(p.r.PropertySig(property.Signature), func() { p.dotted(property.Name) })
	p.endWithConstant(t)
	p.accessors(t)
}

func (p *printer) accessors(t cil.Token) {
	p.open()
	p.settle(t)
	p.attributes(t)
	for semantics := range p.r.Find(cil.TableMethodSemantics, t).All() {
		row := p.r.Row(cil.TableMethodSemantics, semantics)
		p.start("")
		p.words(accessorWords, row.U32(), 0)
		p.methodRef(row.Token())
		p.end()
	}
	p.settle(t)
	p.close()
}
