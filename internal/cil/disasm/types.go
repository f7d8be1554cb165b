package disasm

import "corewalk/internal/cil"

var primitiveNames = [...]string{
	cil.KindVoid: "void", cil.KindBool: "bool", cil.KindChar: "char",
	cil.KindI1: "int8", cil.KindU1: "uint8", cil.KindI2: "int16", cil.KindU2: "uint16",
	cil.KindI4: "int32", cil.KindU4: "uint32", cil.KindI8: "int64", cil.KindU8: "uint64",
	cil.KindR4: "float32", cil.KindR8: "float64", cil.KindString: "string", cil.KindTypedRef: "typedref",
	cil.KindI: "native int", cil.KindU: "native uint", cil.KindObject: "object",
}

var conventionNames = [16]string{
	cil.ConventionC: "unmanaged cdecl ", cil.ConventionStdCall: "unmanaged stdcall ",
	cil.ConventionThisCall: "unmanaged thiscall ", cil.ConventionFastCall: "unmanaged fastcall ",
	cil.ConventionVarArg: "vararg ", cil.ConventionUnmanaged: "unmanaged ",
}

// unreadable stands where a damaged type or name would.
const unreadable = "???"

// maxLine bounds what a line can take in memory before the printer gives up on it.
const maxLine = 16 << 20

func (p *printer) typ(t *cil.Type) {
	if len(p.buf) > maxLine {
		p.r.Failf("a line is longer than %d bytes", maxLine)
		return
	}
	switch t.Kind {
	case cil.KindInvalid:
		p.text(unreadable)
	case cil.KindClass, cil.KindValueType:
		p.namedType(t)
	case cil.KindInstance:
		p.typ(t.Elem)
		p.typeArgs(t.Args)
	case cil.KindTypeParam:
		p.typeParam("!", p.typeParams, t.Number)
	case cil.KindMethodParam:
		p.typeParam("!!", p.methodParams, t.Number)
	case cil.KindFunction:
		p.text("method ")
		p.callee(t.Method, func() { p.text("*") })
	case cil.KindPointer, cil.KindByRef, cil.KindVector, cil.KindArray, cil.KindPinned, cil.KindRequiredMod, cil.KindOptionalMod:
		p.typ(t.Elem)
		p.suffix(t)
	default:
		p.text(primitiveNames[t.Kind])
	}
}

func (p *printer) namedType(t *cil.Type) {
	switch {
	case t.Token.Table() == cil.TableTypeSpec: // it brings its own keyword
	case t.Kind == cil.KindClass:
		p.text("class ")
	default:
		p.text("valuetype ")
	}
	p.typeToken(t.Token)
}

func (p *printer) suffix(t *cil.Type) {
	switch t.Kind {
	case cil.KindPointer:
		p.text("*")
	case cil.KindByRef:
		p.text("&")
	case cil.KindVector:
		p.text("[]")
	case cil.KindArray:
		p.bounds(t.Number, t.Bounds)
	case cil.KindPinned:
		p.text(" pinned")
	default:
		if t.Kind == cil.KindRequiredMod {
			p.text(" modreq(")
		} else {
			p.text(" modopt(")
		}
		p.typeToken(t.Token)
		p.text(")")
	}
}

func (p *printer) bounds(rank int, b *cil.ArrayBounds) {
	p.text("[")
	for i := range rank {
		if i > 0 {
			p.text(",")
		}
		sized := i < len(b.Sizes) && b.Sizes[i] > 0
		switch {
		case i < len(b.Lower):
			p.number(int64(b.Lower[i]))
			if p.text("..."); sized {
				p.number(int64(b.Lower[i]) + int64(b.Sizes[i]) - 1)
			}
		case sized:
			p.number(int64(b.Sizes[i]))
		case rank == 1:
			p.text("...") // [] would be a vector
		}
	}
	p.text("]")
}

func (p *printer) typeParam(sign string, names []string, number int) {
	if p.text(sign); number < len(names) && names[number] != "" {
		p.id(names[number])
	} else {
		p.number(int64(number))
	}
}

func (p *printer) typeArgs(args []*cil.Type) {
	p.text("<")
	for i, arg := range args {
		p.comma(i)
		p.typ(arg)
	}
	p.text(">")
}

func (p *printer) comma(i int) {
	if i > 0 {
		p.text(", ")
	}
}

func (p *printer) convention(sig *cil.MethodSig) {
	if sig.HasThis {
		p.text("instance ")
	}
	if sig.ExplicitThis {
		p.text("explicit ")
	}
	p.text(conventionNames[sig.Convention])
}

// callee prints a signature, and has name print what stands before its parameters.
func (p *printer) callee(sig *cil.MethodSig, name func()) {
	p.convention(sig)
	p.typ(sig.Return)
	p.text(" ")
	name()
	p.text("(")
	for i, param := range sig.Params {
		if p.comma(i); i == sig.Fixed {
			p.text("..., ")
		}
		p.typ(param)
	}
	p.text(")")
}

// maxSpecDepth ends type specifications that refer to each other.
const maxSpecDepth = 8

// typeToken prints a TypeDef, TypeRef or TypeSpec.
func (p *printer) typeToken(t cil.Token) {
	switch {
	case !p.r.Expect(t, cil.TableTypeDef, cil.TableTypeRef, cil.TableTypeSpec):
		p.text(unreadable)
	case t.Table() != cil.TableTypeSpec:
		p.cached(t, (*printer).typeName)
	case p.specDepth == maxSpecDepth:
		p.r.Failf("type specification %v contains itself", t)
		p.text(unreadable)
	default:
		p.specDepth++
		p.typ(p.r.TypeSpec(t))
		p.specDepth--
	}
}

func (p *printer) typeName(t cil.Token) {
	path, scope := p.r.ScopedTypePath(t)
	p.scope(scope)
	p.path(path)
}

func (p *printer) path(path cil.TypePath) {
	if len(path.Names) == 0 {
		p.text(unreadable)
	}
	for i, name := range path.Names {
		if i > 0 {
			p.text("/")
		} else if path.Namespace != "" {
			name = path.Namespace + "." + name
		}
		p.dotted(name)
	}
}

// scope prints where a type or global member is defined, if that is not in this module.
func (p *printer) scope(scope cil.Token) {
	switch scope.Table() {
	case cil.TableAssemblyRef:
		p.text("[")
		p.dotted(p.assemblyName(scope))
		p.text("]")
	case cil.TableModuleRef:
		p.text("[.module ")
		p.dotted(p.r.Name(scope))
		p.text("]")
	}
}

func (p *printer) assemblyName(ref cil.Token) string {
	if alias, ok := p.aliases[ref]; ok {
		return alias
	}
	return p.r.Name(ref)
}
