// Package lang shows values: it reads them through a model.Objects, and spells them by a Language.
// The folders below it describe the languages and their class libraries.
package lang

import (
	"go/constant"

	"corewalk/internal/model"
)

// Language says how a language spells values, and what the classes of its library mean.
type Language struct {
	// Literal spells a primitive value, and Quote a string.
	Literal func(model.Value) string
	Quote   func(string) string
	// Primitives names the primitive types.
	Primitives []string
	// At stands between a class and an address, and Assign between a field and its value.
	At, Assign string
	// SizeFormat and EntryFormat are for the size of a collection, and for a key with its value.
	SizeFormat, EntryFormat string
	// InheritedFirst puts the fields of a base class before those of its subclass.
	InheritedFirst bool
	// FieldKey, if set, evens out the names that releases of the library give one field. Classes use its results.
	FieldKey func(string) string
	// Hoisted, if set, returns the variable for which a compiler made a field, or nothing.
	Hoisted func(field string) string
	// Classes is keyed by model.Type's Definition. An entry also covers subclasses that have none of their own.
	Classes map[string]Class
	// Storage says, for some of the Classes, where they keep their contents.
	Storage map[string]Storage
	// NativeMemory says which classes hold memory outside the heap.
	NativeMemory *NativeMemory
	// Threads reads, for the classes whose objects stand for threads, the runtime's id.
	Threads map[string]func(Object) int64
}

// Class says what the objects of a library's class stand for. At most one of its first five functions is set.
// If that fails, the object is shown as any other.
type Class struct {
	// Content reads the value in a box.
	Content func(Object) model.Value
	// Text reads the first limit characters of a text, and its whole length.
	Text func(o Object, limit int) (units []uint16, length int)
	// Spell spells a value such as a date.
	Spell func(Object) string
	// Items reads a collection.
	Items func(Object) Collection
	// Thrown reads an exception.
	Thrown func(Object) Thrown

	// Number reads what a value that is spelled counts as in an expression.
	Number func(Object) constant.Value
	// Constant reads the name of an enum's constant.
	Constant func(Object) string
	Label    Label
	// Leaf marks a class whose fields are shown only for the outermost object.
	Leaf bool
	// Keep names the fields that are shown beside what the object stands for, unless they are null or empty.
	Keep []string
}

// Label says what precedes the value that an object stands for.
type Label uint8

// The labels.
const (
	// LabelIdentity is the class and the address.
	LabelIdentity Label = iota
	// LabelCast is the simple name of the class, in parentheses. A subclass gets LabelIdentity, since it may hold more.
	LabelCast
	LabelNone
)

// Thrown is the parts of an exception.
type Thrown struct {
	// Message may be null, and so may what Cause reads.
	Message Object
	Cause   func() model.Value
	// Frames reads the calls that it came through, the youngest first.
	Frames func() ([]model.ExceptionFrame, error)
}
