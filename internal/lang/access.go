package lang

import (
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// These are the reads that an expression makes, perhaps of millions of objects.

// NodeOf is Node for an object whose type is known.
func (e *Expander) NodeOf(object model.Ref, class *model.Type) Node {
	return Node{Value: model.Value{Kind: model.KindObject, Ref: object, Type: class}, e: e, match: e.match(class)}
}

// TypeOf returns the type of an object.
func (e *Expander) TypeOf(object model.Ref) (*model.Type, error) { return e.objects.TypeOf(object) }

// Address returns that of an object.
func (e *Expander) Address(object model.Ref) (mem.Addr, error) { return e.objects.Address(object) }

// Lineage returns a class and its base classes, the most derived first.
func (e *Expander) Lineage(class *model.Type) ([]*model.Type, error) { return e.lineage(class) }

// Fields lists those that a class itself declares.
func (e *Expander) Fields(class *model.Type) ([]*model.Field, error) { return e.objects.Fields(class) }

// IsPrimitive reports whether a name is that of a primitive type.
func (e *Expander) IsPrimitive(name string) bool { return slices.Contains(e.language.Primitives, name) }

// IsBare reports whether a class has no fields, and extends at most the root of all classes.
func (e *Expander) IsBare(class *model.Type) bool {
	lineage, _ := e.lineage(class)
	fields, _ := e.objects.Fields(class)
	return class.Form == model.FormClass && len(lineage) <= 2 && len(fields) == 0 && e.match(class).base == nil
}

// FieldNamed returns the field that source code means by a name, or nil. It reports whether that belongs
// to a library's class whose objects stand for something else.
func (e *Expander) FieldNamed(class *model.Type, name string) (field *model.Field, internal bool, _ error) {
	lineage, err := e.lineage(class)
	for _, holder := range lineage {
		declared, err := e.objects.Fields(holder)
		if err != nil {
			return nil, false, err
		}
		internal = internal || holder == e.match(class).base
		if i := slices.IndexFunc(declared, func(f *model.Field) bool { return f.Name == name }); i >= 0 {
			return declared[i], internal, nil
		}
		if hoisted := e.language.Hoisted; hoisted != nil {
			if fields := slices.DeleteFunc(slices.Clone(declared), func(f *model.Field) bool { return hoisted(f.Name) != name }); len(fields) == 1 {
				return fields[0], internal, nil
			}
		}
	}
	return nil, false, err
}

// Field reads a field of an object or a struct.
func (e *Expander) Field(of *model.Value, field *model.Field) model.Value {
	if of.Kind == model.KindInline {
		return of.Inline.Field(field)
	}
	return e.objects.Field(of.Ref, field)
}

// Content returns the primitive value in a box.
func (n Node) Content() (model.Value, bool) {
	content, ok := n.content()
	return content, ok && content.Kind.IsPrimitive()
}

// IsText reports whether the value is a string or the like.
func (n Node) IsText() bool { return n.Err == nil && n.class.Text != nil }

// Units reads the first limit characters of a value that IsText, and its whole length.
func (n Node) Units(limit int) (units []uint16, length int, _ error) {
	n.e.textReading = reading{Expander: n.e, steps: pageSteps}
	o := Object{Value: n.Value, as: n.base, r: &n.e.textReading}
	units, length = n.class.Text(o, min(limit, maxChars))
	if min(length, limit) > maxChars {
		o.Fail(fmt.Errorf("the string is longer than %d characters", maxChars))
	}
	return units, length, o.r.err
}

// Spelled returns how a date, a UUID or the like is written, without its class.
func (n Node) Spelled() (text string, ok bool) {
	if n.Err != nil || n.class.Spell == nil || n.class.Constant != nil || n.class.Leaf { // those are one of a kind
		return "", false
	}
	o := n.object(lineSteps)
	text = n.class.Spell(o)
	return text, !o.Failed()
}

// Constant returns the name of an enum's constant, and reports whether the value is of an enum. One that has
// no name gets an empty one.
func (n Node) Constant() (name string, isEnum bool, _ error) {
	value := n.Value
	if content, boxed := n.Content(); boxed {
		value = content
	}
	switch {
	case n.Err == nil && n.class.Constant != nil:
		o := n.object(lineSteps)
		name = n.class.Constant(o)
		return name, true, o.r.err
	case !value.Kind.IsPrimitive() || value.Type == nil:
		return "", false, nil
	}
	if i := slices.IndexFunc(value.Type.Constants, func(c model.Constant) bool { return c.Bits == value.Bits }); i >= 0 {
		name = value.Type.Constants[i].Name
	}
	return name, true, nil
}
