package cil

import (
	"strings"
	"sync"
)

type typeIndex struct {
	once   sync.Once
	byName map[string]Token
}

// TypeNamed returns the TypeDef, or else the ExportedType, whose TypePath has the given String.
func (img *Image) TypeNamed(name string) (Token, bool) {
	img.types.once.Do(func() {
		r := img.BoundedReader()
		img.types.byName = make(map[string]Token, img.Len(TableTypeDef))
		for _, table := range []Table{TableTypeDef, TableExportedType} {
			for t := range img.Tokens(table) {
				name := r.TypePath(t).String()
				if _, taken := img.types.byName[name]; r.TakeErr() == nil && !taken {
					img.types.byName[name] = t
				}
			}
		}
	})
	t, ok := img.types.byName[name]
	return t, ok
}

// AttributeType returns the name of a custom attribute's class.
func (r *Reader) AttributeType(a CustomAttribute) string {
	var class Token
	if a.Constructor.Table() == TableMethodDef {
		class = r.Owner(a.Constructor)
	} else if class = r.MemberRef(a.Constructor).Parent; class.Table() == TableTypeSpec {
		return r.TypeName(r.TypeSpec(class), GenericArgs{})
	}
	return r.TypePath(class).String()
}

// Attribute returns the first custom attribute of owner whose class has the given full name.
func (r *Reader) Attribute(owner Token, class string) (CustomAttribute, bool) {
	for t := range r.Find(TableCustomAttribute, owner).All() {
		if a := r.CustomAttribute(t); r.AttributeType(a) == class {
			return a, true
		}
	}
	return CustomAttribute{}, false
}

// The attributes by which a compiler names the type that holds a method's real code.
const (
	AsyncMethod         = "System.Runtime.CompilerServices.AsyncStateMachineAttribute"
	IteratorMethod      = "System.Runtime.CompilerServices.IteratorStateMachineAttribute"
	AsyncIteratorMethod = "System.Runtime.CompilerServices.AsyncIteratorStateMachineAttribute"
)

// MoveNext returns the method into which the compiler moved the statements of a
// method of one of the given kinds, such as AsyncMethod.
func (img *Image) MoveNext(method Token, kinds ...string) (Token, bool) {
	r := img.BoundedReader()
	for _, kind := range kinds {
		attribute, ok := r.Attribute(method, kind)
		if !ok {
			continue
		}
		c := NewCursor(attribute.Value, 2) // after the prolog comes a type's name
		machine, _ := img.TypeNamed(unescapeTypeName(c.Sized()))
		for t := range r.Methods(machine).All() {
			if r.Name(t) == "MoveNext" {
				return t, true
			}
		}
	}
	return 0, false
}

// unescapeTypeName takes the escapes and the assembly from a name in reflection's syntax.
func unescapeTypeName(text []byte) string {
	var name strings.Builder
	for i := 0; i < len(text) && text[i] != ','; i++ {
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		name.WriteByte(text[i])
	}
	return name.String()
}
