package disasm

import (
	"cmp"

	"corewalk/internal/cil"
)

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

func (p *printer) typ(t *cil.Type) *printer {
	if len(p.buf) > maxLine {
		p.r.Failf("a line is longer than %d bytes", maxLine)
		return p
	}
	switch t.Kind {
	case cil.KindClass, cil.KindValueType: // a TypeSpec brings its own keyword
		return p.textIf(t.Token.Table() != cil.TableTypeSpec, typeAffixes[t.Kind]).typeToken(t.Token)
	case cil.KindInstance:
		return p.typ(t.Elem).typeArgs(t.Args)
	case cil.KindTypeParam:
		return p.text("!").nameOrNumber(p.typeParams, t.Number, "")
	case cil.KindMethodParam:
		return p.text("!!").nameOrNumber(p.methodParams, t.Number, "")
	case cil.KindFunction:
		return p.text("method ").callee(t.Method, func() { p.text("*") })
	case cil.KindPointer, cil.KindByRef, cil.KindVector, cil.KindPinned:
		return p.typ(t.Elem).text(typeAffixes[t.Kind])
	case cil.KindArray:
		return p.typ(t.Elem).bounds(t.Number, t.Bounds)
	case cil.KindRequiredMod, cil.KindOptionalMod:
		return p.typ(t.Elem).text(typeAffixes[t.Kind]).typeToken(t.Token).text(")")
	}
	return p.text(cmp.Or(primitiveNames[t.Kind], unreadable))
}

// typeAffixes stand before a named type, or after an element type.
var typeAffixes = [...]string{
	cil.KindClass: "class ", cil.KindValueType: "valuetype ", cil.KindPointer: "*", cil.KindByRef: "&", cil.KindVector: "[]",
	cil.KindPinned: " pinned", cil.KindRequiredMod: " modreq(", cil.KindOptionalMod: " modopt(",
}

func (p *printer) bounds(rank int, b *cil.ArrayBounds) *printer {
	p.text("[")
	for i := range rank {
		p.textIf(i > 0, ",")
		sized := i < len(b.Sizes) && b.Sizes[i] > 0
		switch {
		case i < len(b.Lower):
			p.number(int64(b.Lower[i])).text("...")
			if sized {
				p.number(int64(b.Lower[i]) + int64(b.Sizes[i]) - 1)
			}
		case sized:
			p.number(int64(b.Sizes[i]))
		case rank == 1:
			p.text("...") // [] would be a vector
		}
	}
	return p.text("]")
}

// nameOrNumber prints the name of a type parameter or local, or else its number after a prefix.
func (p *printer) nameOrNumber(names []string, number int, prefix string) *printer {
	if number < len(names) && names[number] != "" {
		return p.id(names[number])
	}
	return p.text(prefix).number(int64(number))
}

func (p *printer) typeArgs(args []*cil.Type) *printer {
	p.text("<")
	for i, arg := range args {
		p.comma(i).typ(arg)
	}
	return p.text(">")
}

func (p *printer) convention(sig *cil.MethodSig) *printer {
	return p.textIf(sig.HasThis, "instance ").textIf(sig.ExplicitThis, "explicit ").text(conventionNames[sig.Convention])
}

// callee prints a signature, and has name print what stands before its parameters.
func (p *printer) callee(sig *cil.MethodSig, name func()) *printer {
	p.convention(sig).typ(sig.Return).text(" ")
	name()
	p.text("(")
	for i, param := range sig.Params {
		p.comma(i).textIf(i == sig.Fixed, "..., ").typ(param)
	}
	return p.text(")")
}

// maxSpecDepth ends type specifications that refer to each other.
const maxSpecDepth = 8

// typeToken prints a TypeDef, TypeRef or TypeSpec.
func (p *printer) typeToken(t cil.Token) *printer {
	switch {
	case !p.r.Expect(t, cil.TableTypeDef, cil.TableTypeRef, cil.TableTypeSpec):
		return p.text(unreadable)
	case t.Table() != cil.TableTypeSpec:
		return p.cached(t, (*printer).typeName)
	case p.specDepth == maxSpecDepth:
		p.r.Failf("type specification %v contains itself", t)
		return p.text(unreadable)
	}
	p.specDepth++
	defer func() { p.specDepth-- }()
	return p.typ(p.r.TypeSpec(t))
}

func (p *printer) typeName(t cil.Token) *printer {
	path, scope := p.r.ScopedTypePath(t)
	return p.scope(scope).path(path)
}

func (p *printer) path(path cil.TypePath) *printer {
	if len(path.Names) == 0 {
		return p.text(unreadable)
	}
	p.qualified(path.Namespace, path.Names[0])
	for _, name := range path.Names[1:] {
		p.text("/").dotted(name)
	}
	return p
}

func (p *printer) qualified(namespace, name string) *printer {
	return p.dotted(cil.Qualify(namespace, name))
}

// scope prints where a type or global member is defined, if that is not in this module.
func (p *printer) scope(scope cil.Token) *printer {
	switch scope.Table() {
	case cil.TableAssemblyRef:
		p.text("[").dotted(p.assemblyName(scope)).text("]")
	case cil.TableModuleRef:
		p.text("[.module ").dotted(p.r.Name(scope)).text("]")
	}
	return p
}

func (p *printer) assemblyName(ref cil.Token) string {
	if alias, ok := p.aliases[ref]; ok {
		return alias
	}
	return p.r.Name(ref)
}
