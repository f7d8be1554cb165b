package model

import "corewalk/internal/mem"

// Kind says which parts of a Value apply.
type Kind uint8

// The kinds of value. Those from KindBool to KindPointer are primitive.
const (
	KindNull Kind = iota
	KindBool
	KindChar
	KindInt
	KindUint
	KindFloat32
	KindFloat64
	KindPointer
	// KindObject is a reference to an object in the heap.
	KindObject
	// KindInline is a struct, or an object that the compiler never allocated.
	KindInline
)

// IsPrimitive reports whether a value of the kind is all in its Bits.
func (k Kind) IsPrimitive() bool { return k >= KindBool && k <= KindPointer }

// Ref names an object to the Objects that gave it. It need not be an address.
type Ref uint64

// Value is the content of a variable, a field or an element.
type Value struct {
	Kind Kind
	// Bits holds a primitive. A KindInt is sign-extended, and a float is in its IEEE 754 form.
	Bits uint64
	Ref  Ref
	// Type is set for a KindInline, and for a number that is of an enum.
	Type   *Type
	Inline *Inline
	// Err says why there is no value.
	Err error
}

// Primitive returns the value that the lowest size bytes of bits hold.
func Primitive(kind Kind, size mem.Offset, bits uint64) Value {
	unused := 64 - 8*size
	if kind == KindInt {
		return Value{Kind: kind, Bits: uint64(int64(bits<<unused) >> unused)}
	}
	return Value{Kind: kind, Bits: bits << unused >> unused}
}

// Reference returns a reference to an object. Zero is null.
func Reference(ref Ref) Value {
	if ref == 0 {
		return Value{}
	}
	return Value{Kind: KindObject, Ref: ref}
}

// Inline reads the parts of a value that has no Ref.
type Inline struct {
	// Removed marks an object that the compiler never allocated.
	Removed bool
	Field   func(*Field) Value
	// Elements is for an array, in place of Field.
	Elements func() []Value
}

// TypeForm says what the instances of a type are.
type TypeForm uint8

// The forms of a type.
const (
	FormClass TypeForm = iota
	FormArray
	// FormStruct is that of a value type. An object of it is a box.
	FormStruct
)

// Type is a class, a struct or an array type. An Objects has one Type for each.
type Type struct {
	// ID belongs to the Objects that gave the type.
	ID   uint64
	Form TypeForm
	// Name is as source code has it, and Definition as reflection has it, without any type arguments.
	Name, Definition string
	// Element is the Name of an array's elements.
	Element string
	// Boxed is set if an object of the type is the box of a primitive or an enum. It reads the content.
	Boxed *Field
	// Constants are those of an enum whose values are numbers.
	Constants []Constant
}

// Constant is a named value of an enum. Its Bits are as in a Value.
type Constant struct {
	Name string
	Bits uint64
}

// Field is an instance field.
type Field struct {
	// ID belongs to the Objects that gave the field.
	ID int
	// Type is the declared type's Name.
	Name, Type string
	Storage    Storage
}

// Storage says where a field lies, for a reader of the heap's bytes. It is zero for a field that takes more to read.
type Storage struct {
	// Offset counts from the start of an object or, if it is negative, from its end.
	Offset mem.Offset
	// Kind is primitive, or KindObject.
	Kind Kind
	Size uint8
}

// Dimension is the range of one index of an array.
type Dimension struct{ Length, Lower int }

// Objects reads the single objects of one instant. Each method reads only what it returns.
type Objects interface {
	TypeOf(object Ref) (*Type, error)
	Address(object Ref) (mem.Addr, error)
	// Super returns nil for a class that extends none.
	Super(class *Type) (*Type, error)
	// Fields lists the instance fields that a type itself declares.
	Fields(class *Type) ([]*Field, error)
	Field(object Ref, field *Field) Value
	// Dimensions returns the shape of an array, or of a string that holds its own characters.
	Dimensions(array Ref) ([]Dimension, error)
	// Elements reads a run that lies within an array, in the order of memory.
	Elements(array Ref, start, count int) ([]Value, error)
	// Chars reads the first count units of such a string, or of an array of bytes or characters.
	// A unit is two bytes if wide is set, and else one. They must lie within the object.
	Chars(array Ref, wide bool, count int) ([]uint16, error)
}

// VariableRole says what a variable is to its method or class.
type VariableRole string

// The roles of a variable. Instance fields and array elements have none.
const (
	RoleThis     VariableRole = "this"
	RoleArgument VariableRole = "argument"
	RoleLocal    VariableRole = "local"
	RoleStatic   VariableRole = "static"
	// RoleHeld is an object that a frame refers to by a variable that is not known, and so has no name. RoleHandle is
	// one that its native code does.
	RoleHeld   VariableRole = "held"
	RoleHandle VariableRole = "handle"
)

// Variable is an argument, a local, a field or an element.
type Variable struct {
	Name string
	Role VariableRole
	// Type is the declared type's Name, if there is one.
	Type  string
	Value Value
}
