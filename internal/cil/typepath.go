package cil

import (
	"slices"
	"strconv"
	"strings"
)

// A TypePath is a type's name as metadata holds it. A runtime reader may build
// one from the names in a target's memory.
type TypePath struct {
	Namespace string
	// Names runs from the outermost type inwards, with arity: "Dictionary`2", "Enumerator".
	Names []string
}

// MaxNesting is the depth at which nested types are taken to form a cycle.
const MaxNesting = 64

// TypePath returns the name of a TypeDef, TypeRef or ExportedType.
func (r *Reader) TypePath(token Token) TypePath {
	path, _ := r.ScopedTypePath(token)
	return path
}

// ScopedTypePath also returns where the outermost type is to be found: an
// AssemblyRef, ModuleRef, File or Module, or null for a TypeDef.
func (r *Reader) ScopedTypePath(token Token) (path TypePath, scope Token) {
	for nested := true; nested; token = scope {
		if !r.Expect(token, TableTypeDef, TableTypeRef, TableExportedType) {
			break
		}
		if len(path.Names) == MaxNesting {
			r.Failf("type %v is nested in itself, or over %d deep", token, MaxNesting)
			return TypePath{Names: path.Names[:1]}, 0
		}
		var name string
		switch token.Table() {
		case TableTypeDef:
			def := r.TypeDef(token)
			name, path.Namespace = def.Name, def.Namespace
			scope, nested = r.Enclosing(token)
		case TableTypeRef:
			ref := r.TypeRef(token)
			name, path.Namespace, scope = ref.Name, ref.Namespace, ref.Scope
			nested = scope.Table() == TableTypeRef && !scope.IsNull()
		default:
			exported := r.ExportedType(token)
			name, path.Namespace, scope = exported.Name, exported.Namespace, exported.Implementation
			nested = scope.Table() == TableExportedType
		}
		if nested {
			// Only the outermost type should have a namespace; another's is part of its name.
			name, path.Namespace = Qualify(path.Namespace, name), ""
		}
		path.Names = append(path.Names, name)
	}
	slices.Reverse(path.Names)
	return path, scope
}

// Qualify puts a namespace, if there is one, before a name.
func Qualify(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "." + name
}

// Join returns the full name with a separator between nested types. Mono's
// thread dumps and ILAsm use "/".
func (p TypePath) Join(separator string) string {
	return Qualify(p.Namespace, strings.Join(p.Names, separator))
}

// String returns the name as reflection gives it: "Acme.Cache`1+Entry".
func (p TypePath) String() string { return p.Join("+") }

// Trace returns the name as Mono's exception traces print a class: "Acme.Cache`1+Entry[T]".
func (p TypePath) Trace(args []string) string {
	if len(args) == 0 {
		return p.String()
	}
	return p.String() + "[" + strings.Join(args, ",") + "]"
}

// CSharp returns the name as C# writes it, with each type argument at the level
// that declares it: "Acme.Cache<int>.Entry". Built-in types become keywords.
func (p TypePath) CSharp(args []string) string {
	if p.Namespace == "System" && len(p.Names) == 1 {
		if keyword, ok := keywords[p.Names[0]]; ok {
			return keyword
		}
		if p.Names[0] == "Nullable`1" && len(args) == 1 {
			return args[0] + "?"
		}
	}
	levels := make([]string, len(p.Names))
	for i, name := range p.Names {
		bare, arity := splitArity(name)
		if i == len(p.Names)-1 && len(args) > 0 {
			arity = len(args) // generated types need not state their arity
		}
		if arity > len(args) {
			levels[i] = name
			continue
		}
		levels[i], args = bare+angled(args[:arity]), args[arity:]
	}
	return Qualify(p.Namespace, strings.Join(levels, "."))
}

func splitArity(name string) (bare string, arity int) {
	if i := strings.LastIndexByte(name, '`'); i >= 0 {
		if n, err := strconv.ParseUint(name[i+1:], 10, 16); err == nil {
			return name[:i], int(n)
		}
	}
	return name, 0
}

func angled(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return "<" + strings.Join(args, ", ") + ">"
}

var keywords = map[string]string{
	"Void": "void", "Boolean": "bool", "Char": "char", "SByte": "sbyte", "Byte": "byte",
	"Int16": "short", "UInt16": "ushort", "Int32": "int", "UInt32": "uint", "Int64": "long", "UInt64": "ulong",
	"Single": "float", "Double": "double", "Decimal": "decimal", "String": "string", "Object": "object",
}

var systemNames = [...]string{
	KindVoid: "Void", KindBool: "Boolean", KindChar: "Char", KindI1: "SByte", KindU1: "Byte",
	KindI2: "Int16", KindU2: "UInt16", KindI4: "Int32", KindU4: "UInt32", KindI8: "Int64", KindU8: "UInt64",
	KindR4: "Single", KindR8: "Double", KindString: "String", KindTypedRef: "TypedReference",
	KindI: "IntPtr", KindU: "UIntPtr", KindObject: "Object",
}

// Path returns the type that a primitive kind stands for, such as System.Int32.
func (k Kind) Path() (TypePath, bool) {
	if !k.IsPrimitive() {
		return TypePath{}, false
	}
	return TypePath{"System", []string{systemNames[k]}}, true
}
