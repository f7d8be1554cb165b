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
	p.markReadError(t)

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
		p.start(".override method ").methodRef(declaration).end()
	}
	p.markReadError(t)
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
	access := def.Flags & cil.MethodAccess
	p.start(".method ").words(accessWords, uint32(access), 0).words(methodWords, uint32(def.Flags&^access), methodImplied)
	if def.Flags&cil.MethodPInvoke != 0 {
		p.pinvoke(t)
	}
	p.convention(sig).paramType(params[0], sig.Return)
	p.methodName(scopedName(def.Name, access == 0, t))
	p.genericParams(t)
	p.text("(")
	for i, paramType := range sig.Params {
		param := params[i+1]
		p.comma(i).paramType(param, paramType)
		if param.Name != "" {
			p.id(param.Name)
		}
		p.trim()
	}
	p.text(") ").words(implWords, uint32(def.ImplFlags), 0).trim().endWithToken(t)
}

func (p *printer) paramType(param parameter, t *cil.Type) {
	p.words(paramWords, uint32(param.Flags), paramImplied).typ(t).text(" ").marshal(param.token)
}

func (p *printer) pinvoke(method cil.Token) {
	p.text("pinvokeimpl(")
	if row := p.r.RowOf(cil.TableImplMap, method); row != nil {
		flags, _, function, library := row.U32(), row.Token(), row.Text(), row.Token()
		p.quoted(p.r.Name(library), '"').text(" as ").quoted(function, '"').text(" ").words(pinvokeWords, flags, 0).trim()
	}
	p.text(") ")
}

func (p *printer) paramDirective(param parameter) {
	if _, hasDefault := p.r.FindOne(cil.TableConstant, param.token); hasDefault || p.hasAttributes(param.token) {
		p.start(".param [").number(int64(param.Sequence)).text("]").endWithConstant(param.token)
		p.attributes(param.token)
	}
}
