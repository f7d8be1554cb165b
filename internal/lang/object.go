package lang

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf16"

	"corewalk/internal/model"
)

var (
	// ErrOpaque says that an object is sound, but that only its fields can be shown.
	ErrOpaque = errors.New("it keeps its contents in a form that corewalk does not know")

	errInconsistent = model.Because("it is damaged, or was being changed", model.FixOtherInstant)
	errTooFar       = model.Because("it has too many slots or links to search", model.FixOverLimit)
)

// maxLineage bounds a chain of base classes, which damage can make a cycle.
const maxLineage = 1000

// reading is one attempt to make sense of an object.
type reading struct {
	*Expander
	// err is the first failure. Every later read gives zero.
	err error
	// steps counts the slots and nodes that may still be passed, and visited holds the nodes so far.
	steps   int
	visited map[model.Ref]bool
	// wrappers counts the collections that led to the present one.
	wrappers int
	// cursor, if set, is where the next walk of nodes starts.
	cursor *cursor
}

// Object reads a value's parts by name. A failure sticks, so that a chain of reads needs no checks.
type Object struct {
	model.Value
	// as, if set, is the base class from which fields are looked up, since a subclass may hide them.
	as *model.Type
	r  *reading
}

// Fail records a failure, unless err is nil or there has been one.
func (o Object) Fail(err error) {
	if o.r.err == nil {
		o.r.err = err
	}
}

// Failed reports whether a read has failed.
func (o Object) Failed() bool { return o.r.err != nil }

// Require fails unless a fact holds that is true of every sound object.
func (o Object) Require(holds bool) {
	if !holds {
		o.Fail(errInconsistent)
	}
}

// With returns another value as part of the same reading.
func (o Object) With(v model.Value) Object {
	if o.Fail(v.Err); o.Failed() {
		return Object{r: o.r}
	}
	return Object{Value: v, r: o.r}
}

// Null reports whether the value is null, as it is after a failure.
func (o Object) Null() bool { return o.Kind == model.KindNull }

// Same reports whether two values refer to one object.
func (o Object) Same(other Object) bool { return o.Ref == other.Ref && o.Inline == other.Inline }

// Class returns the object's own type. After a failure it is an empty one.
func (o Object) Class() *model.Type {
	class := o.Type
	if o.Require(o.Kind == model.KindObject || o.Kind == model.KindInline); o.Kind == model.KindObject && !o.Failed() {
		var err error
		class, err = o.r.objects.TypeOf(o.Ref)
		o.Fail(err)
	}
	if o.Failed() {
		return &model.Type{}
	}
	return class
}

// Lineage returns the object's class and its base classes, the most derived first.
func (o Object) Lineage() []*model.Type {
	class := o.Class()
	if o.Failed() {
		return nil
	}
	lineage, err := o.r.lineage(class)
	o.Fail(err)
	return lineage
}

// lineage also returns the classes before a failure.
func (e *Expander) lineage(class *model.Type) (lineage []*model.Type, err error) {
	for class != nil && err == nil {
		if lineage = append(lineage, class); class.Form != model.FormClass {
			break
		} else if len(lineage) == maxLineage {
			return nil, fmt.Errorf("the base classes of %s have no end", lineage[0].Name)
		}
		class, err = e.objects.Super(class)
	}
	return lineage, err
}

type fieldKey struct {
	class *model.Type
	name  string
}

// find returns nil if the object has no such field.
func (o Object) find(name string) *model.Field {
	key := fieldKey{o.as, name}
	if o.as == nil {
		key.class = o.Class()
	}
	field, known := o.r.fields[key]
	if known || o.Failed() {
		return field
	}
	lineage, lineageErr := o.r.lineage(key.class)
	for _, class := range lineage {
		declared, err := o.r.objects.Fields(class)
		if o.Fail(err); err != nil {
			return nil
		}
		if i := slices.IndexFunc(declared, func(f *model.Field) bool { return o.r.fieldKey(f) == name }); i >= 0 {
			o.r.fields[key] = declared[i]
			return declared[i]
		}
	}
	if o.Fail(lineageErr); lineageErr == nil {
		o.r.fields[key] = nil
	}
	return nil
}

func (e *Expander) fieldKey(field *model.Field) string {
	if e.language.FieldKey == nil {
		return field.Name
	}
	return e.language.FieldKey(field.Name)
}

// As returns the object with its fields looked up from one of its base classes.
func (o Object) As(base *model.Type) Object {
	o.as = base
	return o
}

// Has reports whether the object has a field.
func (o Object) Has(name string) bool { return o.find(name) != nil }

// Field reads a field.
func (o Object) Field(name string) Object {
	field := o.find(name)
	if field == nil && !o.Failed() {
		o.Fail(fmt.Errorf("this release's %s has no field %s", o.Class().Name, name))
	}
	if o.Failed() {
		return Object{r: o.r}
	}
	return o.With(o.r.Field(&o.Value, field))
}

// Int reads a field of an integer type, or a truth value.
func (o Object) Int(name string) int64 {
	field := o.Field(name)
	o.Require(field.Kind.IsPrimitive())
	return int64(field.Bits)
}

// Count reads a field that holds a size or an index.
func (o Object) Count(name string) int {
	n := o.Int(name)
	if o.Require(n >= 0 && n <= math.MaxInt32); o.Failed() {
		return 0
	}
	return int(n)
}

func (o Object) dimensions() []model.Dimension {
	if o.Kind == model.KindInline && o.Inline.Elements != nil {
		return []model.Dimension{{Length: len(o.Inline.Elements())}}
	}
	if o.Require(o.Kind == model.KindObject); o.Failed() {
		return nil
	}
	shape, err := o.r.objects.Dimensions(o.Ref)
	o.Fail(err)
	return shape
}

// Len returns the length of an array.
func (o Object) Len() int {
	length := int64(1)
	for _, dimension := range o.dimensions() {
		length = min(length*int64(dimension.Length), math.MaxInt32)
	}
	if o.Failed() {
		return 0
	}
	return int(length)
}

// Elements reads a run of an array. It returns nil after a failure.
func (o Object) Elements(start, count int) []model.Value {
	if o.Require(start >= 0 && count >= 0 && start <= o.Len()-count); o.Failed() || count == 0 {
		return nil
	}
	if o.Kind == model.KindInline {
		return o.Inline.Elements()[start : start+count]
	}
	values, err := o.r.objects.Elements(o.Ref, start, count)
	if o.Fail(err); err != nil {
		return nil
	}
	return values
}

// At reads an element of an array.
func (o Object) At(index int) Object {
	if values := o.Elements(index, 1); values != nil {
		return o.With(values[0])
	}
	return Object{r: o.r}
}

// Chars is model.Objects' Chars.
func (o Object) Chars(wide bool, count int) []uint16 {
	if o.Require(o.Kind == model.KindObject); o.Failed() || count == 0 {
		return nil
	}
	units, err := o.r.objects.Chars(o.Ref, wide, count)
	o.Fail(err)
	return units
}

// known returns what the language knows of the object, and the object as the class that this is known of.
func (o Object) known() (*Class, Object) {
	class := o.Class()
	if o.Failed() {
		return unknown, o
	}
	match := o.r.match(class)
	return match.class, o.As(match.base)
}

// units reads the first limit characters of a text, less half a pair that the cut would leave, and its whole length. Null is empty.
func (o Object) units(limit int) (units []uint16, length int) {
	const highSurrogate, surrogateMask = 0xd800, 0xfc00
	if o.Null() {
		return nil, 0
	}
	class, o := o.known()
	if o.Require(class.Text != nil); o.Failed() {
		return nil, 0
	}
	units, length = class.Text(o, limit)
	if last := len(units) - 1; length > limit && last >= 0 && units[last]&surrogateMask == highSurrogate {
		units = units[:last]
	}
	return units, length
}

// Text reads the first limit characters of a string, and its whole length. Null is empty.
func (o Object) Text(limit int) (text string, length int) {
	units, length := o.units(limit)
	return string(utf16.Decode(units)), length
}

// Name reads a string that is short, such as the name of a method.
func (o Object) Name() string {
	const longest = 1024
	name, _ := o.Text(longest)
	return name
}
