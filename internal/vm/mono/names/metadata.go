package names

import (
	"strconv"

	"corewalk/internal/cil"
)

// maxTypeParts bounds a type that is built from signatures, which can refer to each other.
const maxTypeParts = 1024

// Definition returns a TypeDef, with its own parameters as arguments if it is generic.
func Definition(r *cil.Reader, typeDef cil.Token) *Type {
	return &Type{Path: r.TypePath(typeDef), Args: params(r, typeDef)}
}

// Defined returns a MethodDef of the module that r reads.
func Defined(r *cil.Reader, module cil.GUID, methodDef cil.Token) *Method {
	return &Method{
		Class: Definition(r, r.Owner(methodDef)), Name: r.Name(methodDef), Args: params(r, methodDef),
		Module: module, Token: methodDef,
	}
}

func params(r *cil.Reader, owner cil.Token) []*Type {
	var types []*Type
	for _, name := range r.GenericParamNames(owner) {
		types = append(types, Param(name))
	}
	return types
}

// FromSignature converts a type of the metadata. The generic arguments of within, which may be nil,
// stand in for type parameters.
func FromSignature(r *cil.Reader, t *cil.Type, within *Method) *Type {
	c := converter{r: r}
	if within != nil {
		c.classArgs, c.methodArgs = within.Class.Args, within.Args
	}
	return c.convert(t)
}

type converter struct {
	r                     *cil.Reader
	classArgs, methodArgs []*Type
	parts                 int
}

func (c *converter) convert(t *cil.Type) *Type {
	if c.parts++; c.parts > maxTypeParts {
		c.r.Failf("a type has over %d parts", maxTypeParts)
		return Param("?")
	}
	switch t = t.Bare(); t.Kind {
	case cil.KindClass, cil.KindValueType:
		if t.Token.Table() == cil.TableTypeSpec {
			return c.convert(c.r.TypeSpec(t.Token))
		}
		return &Type{Path: c.r.TypePath(t.Token)}
	case cil.KindInstance:
		instance := &Type{Path: c.r.TypePath(t.Elem.Token)}
		for _, arg := range t.Args {
			instance.Args = append(instance.Args, c.convert(arg))
		}
		return instance
	case cil.KindTypeParam:
		return argument(c.classArgs, t.Number, "!")
	case cil.KindMethodParam:
		return argument(c.methodArgs, t.Number, "!!")
	case cil.KindVector, cil.KindArray:
		return &Type{Shape: Array, Elem: c.convert(t.Elem), Rank: t.Number}
	case cil.KindPointer:
		return &Type{Shape: Pointer, Elem: c.convert(t.Elem)}
	case cil.KindByRef:
		return &Type{Shape: Reference, Elem: c.convert(t.Elem)}
	default:
		return Primitive(t.Kind)
	}
}

// Primitive returns the type that an element type stands for. Mono treats a function pointer as an IntPtr.
func Primitive(kind cil.Kind) *Type {
	if kind == cil.KindFunction {
		kind = cil.KindI
	}
	if path, ok := kind.Path(); ok {
		return &Type{Path: path}
	}
	return Param("?")
}

func argument(args []*Type, number int, sign string) *Type {
	if number < len(args) {
		return args[number]
	}
	return Param(sign + strconv.Itoa(number))
}
