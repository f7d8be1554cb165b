package cil

import (
	"strconv"
	"strings"
)

// GenericArgs are the texts to show for type parameters, by position. Type
// covers the enclosing types' parameters too, outermost first. Where a text is
// missing or empty, the parameter's own name is shown.
type GenericArgs struct{ Type, Method []string }

// A MethodName is a method as a C# programmer reads it.
type MethodName struct {
	// Class is the declaring type as Mono's exception traces print it: "Acme.Cache`1+Entry[T]".
	Class string
	// Path is the declaring type's name, for other spellings.
	Path TypePath
	// Type is the declaring type in C#: "Acme.Cache<int>.Entry".
	Type string
	// Name is the bare name: "Find" or ".ctor".
	Name string
	// Generics holds a text for each type parameter of the type and the method.
	Generics GenericArgs
	Params   []ParamName
	VarArgs  bool
	Return   string
	Static   bool
}

// A ParamName is a parameter's type in C#, with ref or out, and its name if it has one.
type ParamName struct{ Type, Name string }

// String returns the method with its parameter types: "Acme.Cache<int>.Entry.Find<string>(int, out string)".
func (n MethodName) String() string { return n.Qualified() + n.ParamList(false) }

// Qualified returns the method without its parameters: "Acme.Cache<int>.Entry.Find<string>".
func (n MethodName) Qualified() string { return n.Type + "." + n.Name + angled(n.Generics.Method) }

// ParamList returns the parameters in parentheses, with or without their names.
func (n MethodName) ParamList(named bool) string {
	params := make([]string, len(n.Params))
	for i, p := range n.Params {
		params[i] = p.Type
		if named && p.Name != "" {
			params[i] += " " + p.Name
		}
	}
	if n.VarArgs {
		params = append(params, "__arglist")
	}
	return "(" + strings.Join(params, ", ") + ")"
}

// MethodName names a MethodDef, with args in place of its type parameters.
// Types in its signature are named without their namespaces.
func (m *Metadata) MethodName(method Token, args GenericArgs) (MethodName, error) {
	r := m.Reader()
	def, owner := r.MethodDef(method), r.Owner(method)
	typeParams := r.GenericParamNames(owner)
	name := MethodName{Path: r.TypePath(owner), Name: def.Name, Static: def.Flags&MethodStatic != 0}
	name.Class = name.Path.Trace(typeParams)
	name.Generics = GenericArgs{substitute(typeParams, args.Type), substitute(r.GenericParamNames(method), args.Method)}
	name.Type = name.Path.CSharp(name.Generics.Type)
	if name.Path.Namespace == "System" && len(name.Path.Names) == 1 {
		bare, _ := splitArity(name.Path.Names[0]) // System.String.Trim, not string.Trim
		name.Type = "System." + bare + angled(name.Generics.Type)
	}

	sig := r.MethodSig(def.Signature)
	namer := typeNamer{r: r, args: name.Generics, short: true}
	name.Return, name.VarArgs = namer.name(sig.Return), sig.Convention == ConventionVarArg
	name.Params = make([]ParamName, len(sig.Params))
	for i, t := range sig.Params {
		name.Params[i].Type = namer.name(t)
	}
	for t := range r.Params(method).All() {
		if p := r.Param(t); p.Sequence >= 1 && p.Sequence <= len(name.Params) {
			param := &name.Params[p.Sequence-1]
			param.Name = p.Name
			if elem, ok := strings.CutPrefix(param.Type, "ref "); ok && p.Flags&(ParamIn|ParamOut) == ParamOut {
				param.Type = "out " + elem
			}
		}
	}
	if err := r.Err(); err != nil {
		return MethodName{}, err
	}
	return name, nil
}

func substitute(names, actual []string) []string {
	for i := range min(len(names), len(actual)) {
		if actual[i] != "" {
			names[i] = actual[i]
		}
	}
	return names
}

// TypeName returns a type as C# writes it, with namespaces.
func (r *Reader) TypeName(t *Type, args GenericArgs) string {
	return (&typeNamer{r: r, args: args}).name(t)
}

// ShortTypeName is TypeName without namespaces.
func (r *Reader) ShortTypeName(t *Type, args GenericArgs) string {
	return (&typeNamer{r: r, args: args, short: true}).name(t)
}

type typeNamer struct {
	r     *Reader
	args  GenericArgs
	short bool
	spent int
}

// maxNameWork bounds the text made for one name. Type specifications can refer
// to each other, in a cycle or so that the name doubles at each step.
const maxNameWork = 1 << 20

func (n *typeNamer) name(t *Type) string {
	if n.spent += 64; n.spent > maxNameWork {
		n.r.Failf("a type's name is endless, or too long to show")
		return "?"
	}
	text := n.spell(t.Bare())
	n.spent += len(text)
	return text
}

func (n *typeNamer) names(types []*Type) []string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = n.name(t)
	}
	return names
}

func (n *typeNamer) spell(t *Type) string {
	switch t.Kind {
	case KindClass, KindValueType:
		if t.Token.Table() == TableTypeSpec {
			n.spent += len(n.r.Row(TableTypeSpec, t.Token).Blob())
			return n.name(n.r.TypeSpec(t.Token))
		}
		return n.path(n.r.TypePath(t.Token), nil)
	case KindInstance:
		return n.path(n.r.TypePath(t.Elem.Token), n.names(t.Args))
	case KindTypeParam:
		return argument(n.args.Type, t.Number, "!")
	case KindMethodParam:
		return argument(n.args.Method, t.Number, "!!")
	case KindPointer:
		return n.name(t.Elem) + "*"
	case KindByRef:
		return "ref " + n.name(t.Elem)
	case KindVector, KindArray:
		var ranks strings.Builder // C# writes the outermost array first
		for ; t.Kind == KindVector || t.Kind == KindArray; t = t.Elem.Bare() {
			ranks.WriteString("[" + strings.Repeat(",", max(t.Number-1, 0)) + "]")
		}
		return n.name(t) + ranks.String()
	case KindFunction:
		return "delegate*" + angled(append(n.names(t.Method.Params), n.name(t.Method.Return)))
	}
	if path, ok := t.Kind.Path(); ok {
		return n.path(path, nil)
	}
	return "?"
}

func (n *typeNamer) path(path TypePath, args []string) string {
	name := path.CSharp(args)
	if n.short && path.Namespace != "" {
		return strings.TrimPrefix(name, path.Namespace+".")
	}
	return name
}

func argument(texts []string, number int, sign string) string {
	if number < len(texts) && texts[number] != "" {
		return texts[number]
	}
	return sign + strconv.Itoa(number)
}
