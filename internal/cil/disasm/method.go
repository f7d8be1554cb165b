package disasm

import "corewalk/internal/cil"

// A parameter is a Param row, or the zero value where a parameter has none.
type parameter struct {
	cil.Param
	token cil.Token
}

func (p *printer) method(t cil.Token, overrides []cil.Token) {
	def := p.r.MethodDef(t)
	sig := p.r.MethodSig(def.Signature)
	params := make([]parameter, 1+len(sig.Params)) // the return value is the first
	for row := range p.r.Params(t).All() {
		if param := p.r.Param(row); param.Sequence < len(params) {
			params[param.Sequence] = parameter{param, row}
		} else {
			p.r.Failf("parameter %q is number %d, of %d", param.Name, param.Sequence, len(sig.Params))
		}
	}
	p.methodParams = distinct(p.r.GenericParamNames(t))
	p.end()
	p.methodHeader(t, def, sig, params)
	p.open()
	p.settle(t)

	if p.isEntryPoint(t) {
		p.line(".entrypoint")
	}
	if entry, ok := p.vtEntries[t]; ok {
		p.linef(".vtentry %d : %d", entry.table, entry.slot)
	}
	p.attributes(t)
	p.security(t)
	p.genericParamAttributes(t)
	for _, param := range params {
		p.paramDirective(param)
	}
	for _, declaration := range overrides {
		p.start(".override method ")
		p.methodRef(declaration)
		p.end()
	}
	p.settle(t)
	if def.HasIL() {
		if !sig.HasThis || sig.ExplicitThis {
			params = params[1:]
		} else {
			params[0] = parameter{} // argument 0 is this
		}
		p.body(t, def.RVA, params)
	} else if def.RVA != 0 {
		p.linef("// native code at RVA %#x", uint32(def.RVA))
	}
	p.close()
	p.methodParams = nil
}

func (p *printer) methodHeader(t cil.Token, def cil.MethodDef, sig *cil.MethodSig, params []parameter) {
	p.start(".method ")
	p.words(accessWords, uint32(def.Flags&cil.MethodAccess), 0)
	p.words(methodWords, uint32(def.Flags&^cil.MethodAccess), methodImplied)
	if def.Flags&cil.MethodPInvoke != 0 {
		p.pinvoke(t)
	}
	p.convention(sig)
	p.paramType(params[0], sig.Return)
	p.methodName(scopedName(def.Name, uint16(def.Flags), t))
	p.genericParams(t)
	p.text("(")
	for i, paramType := range sig.Params {
		p.comma(i)
		param := params[i+1]
		if p.paramType(param, paramType); param.Name != "" {
			p.id(param.Name)
		}
		p.trim()
	}
	p.text(") ")
	p.words(implWords, uint32(def.ImplFlags), 0)
	p.trim()
	p.tokenComment(t)
	p.end()
}

func (p *printer) paramType(param parameter, t *cil.Type) {
	p.words(paramWords, uint32(param.Flags), paramImplied)
	p.typ(t)
	p.text(" ")
	p.marshal(param.token)
}

func (p *printer) pinvoke(method cil.Token) {
	p.text("pinvokeimpl(")
	if t, ok := p.r.FindOne(cil.TableImplMap, method); ok {
		row := p.r.Row(cil.TableImplMap, t)
		flags, _, function, library := row.U32(), row.Token(), row.Text(), row.Token()
		p.quoted(p.r.Name(library), '"')
		p.text(" as ")
		p.quoted(function, '"')
		p.text(" ")
		p.words(pinvokeWords, flags, 0)
		p.trim()
	}
	p.text(") ")
}

func (p *printer) paramDirective(param parameter) {
	if _, hasDefault := p.r.FindOne(cil.TableConstant, param.token); hasDefault || p.hasAttributes(param.token) {
		p.start(".param [")
		p.number(int64(param.Sequence))
		p.text("]")
		p.endWithConstant(param.token)
		p.attributes(param.token)
	}
}
