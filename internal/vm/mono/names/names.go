// Package names holds Mono's types and methods apart from where they were read, and prints them.
package names

import (
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/cil"
)

// Shape says which of a Type's fields apply.
type Shape uint8

// The shapes of a type.
const (
	Named     Shape = iota // a class or struct, with Args if it is a generic instance
	Parameter              // a generic parameter, whose name is its Path
	Array
	Pointer
	Reference
)

// Type is a type from the runtime's structures, from an AOT image or from metadata.
type Type struct {
	Shape Shape
	Path  cil.TypePath
	// Args holds the arguments of the outer types too, outermost first.
	Args []*Type
	// Elem is what an Array, Pointer or Reference leads to.
	Elem *Type
	Rank int
}

// System returns a type of the System namespace.
func System(name string) *Type {
	return &Type{Path: cil.TypePath{Namespace: "System", Names: []string{name}}}
}

// Param returns a generic parameter.
func Param(name string) *Type {
	return &Type{Shape: Parameter, Path: cil.TypePath{Names: []string{name}}}
}

// String spells a type as reflection and Mono's stack traces do: "Acme.Shop+Cart`1[System.Int32]".
func (t *Type) String() string {
	switch t.Shape {
	case Array:
		return t.Elem.String() + t.brackets()
	case Pointer:
		return t.Elem.String() + "*"
	case Reference:
		return t.Elem.String() + "&"
	default:
		return t.Path.Trace(spell(t.Args, (*Type).String))
	}
}

// CSharp spells a type as in source code: "Acme.Shop.Cart<int>".
func (t *Type) CSharp() string { return t.source(true) }

// Short is CSharp without namespaces.
func (t *Type) Short() string { return t.source(false) }

func (t *Type) source(qualified bool) string {
	switch t.Shape {
	case Array:
		ranks := "" // C# writes the outermost array first
		for ; t.Shape == Array; t = t.Elem {
			ranks += t.brackets()
		}
		return t.source(qualified) + ranks
	case Pointer:
		return t.Elem.source(qualified) + "*"
	case Reference:
		return "ref " + t.Elem.source(qualified)
	default:
		name := t.Path.CSharp(spell(t.Args, func(arg *Type) string { return arg.source(qualified) }))
		if qualified {
			return name
		}
		return strings.TrimPrefix(name, t.Path.Namespace+".")
	}
}

func (t *Type) brackets() string { return "[" + strings.Repeat(",", max(t.Rank-1, 0)) + "]" }

// Method is a method with its generic arguments.
type Method struct {
	Class   *Type
	Name    string
	Args    []*Type
	Wrapper Wrapper
	// Params is nil if the parameters are known only to the metadata.
	Params []*Type
	// Module and Token lead to the method's definition. A wrapper's are those of the method that it wraps, if any.
	Module cil.GUID
	Token  cil.Token
}

// FullName returns the class and the bare name: "Acme.Shop+Cart.Add".
func (m *Method) FullName() string { return m.Class.String() + "." + m.Name }

// HasSource reports whether the method's IL is that of its definition, which a wrapper's is not.
func (m *Method) HasSource() bool { return m.Wrapper == NoWrapper && !m.Token.IsNull() }

// CSharp spells a method as its programmer reads it: "Acme.Shop.Cart<int>.Add<string>(int, out string)".
// The metadata of its module, which may be nil, knows the parameters best.
func (m *Method) CSharp(metadata *cil.Image) string {
	generics := cil.GenericArgs{Type: spell(m.Class.Args, (*Type).Short), Method: spell(m.Args, (*Type).Short)}
	if metadata != nil && !m.Token.IsNull() {
		if name, err := metadata.MethodName(m.Token, generics); err == nil {
			return name.String()
		}
	}
	name := m.Class.Path.CSharp(generics.Type) + "." + m.Name
	if m.Class.Shape != Named {
		name = m.Class.CSharp() + "." + m.Name
	}
	if len(m.Args) > 0 {
		name += "<" + strings.Join(generics.Method, ", ") + ">"
	}
	if m.Params == nil {
		return name
	}
	return name + "(" + strings.Join(spell(m.Params, (*Type).Short), ", ") + ")"
}

// Field returns the name in the source for a field: that of the property, if the compiler made the field for one.
func Field(name string) string {
	inner, bracketed := strings.CutPrefix(name, "<")
	end := strings.LastIndexByte(inner, '>')
	if bracketed && end > 0 && slices.Contains([]string{"k__BackingField", "i__Field", "P", ""}, inner[end+1:]) {
		return inner[:end]
	}
	return name
}

func spell(types []*Type, style func(*Type) string) []string {
	texts := make([]string, len(types))
	for i, t := range types {
		texts[i] = style(t)
	}
	return texts
}

// Wrapper is the kind of a method that the runtime generated. The numbers are those of
// MonoWrapperType, which Mono has frozen.
type Wrapper uint8

// The kinds of wrapper that readers tell apart. String names them all.
const (
	NoWrapper Wrapper = iota
	DelegateInvoke
	DelegateBeginInvoke
	DelegateEndInvoke
	RuntimeInvoke
	NativeToManaged
	ManagedToNative
	ManagedToManaged
	RemotingInvoke
	RemotingInvokeWithCheck
	CrossDomainInvoke
	Synchronized  Wrapper = 14
	DynamicMethod Wrapper = 15
	OtherWrapper  Wrapper = 22
	Allocator     Wrapper = 25 // the last
)

// String returns the name that Mono's traces use, or nothing for an ordinary method.
func (w Wrapper) String() string {
	known := [...]string{
		"", "delegate-invoke", "delegate-begin-invoke", "delegate-end-invoke", "runtime-invoke",
		"native-to-managed", "managed-to-native", "managed-to-managed", "remoting-invoke",
		"remoting-invoke-with-check", "xdomain-invoke", "xdomain-dispatch", "ldfld", "stfld", "synchronized",
		"dynamic-method", "castclass", "proxy_isinst", "stelemref", "unbox", "ldflda", "write-barrier", "other",
		"cominterop-invoke", "cominterop", "alloc",
	}
	if int(w) < len(known) {
		return known[w]
	}
	return "wrapper " + strconv.Itoa(int(w))
}
