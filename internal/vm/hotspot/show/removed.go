package show

import (
	"fmt"
	"slices"

	"corewalk/internal/lang/java"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/stack"
)

// Variable reads what a frame holds. The descriptor of its declared type may be empty.
func (v *Reader) Variable(frame *stack.Activation, name string, value stack.Value, descriptor string) model.Variable {
	if descriptor == "" && value.Kind != bytecode.Reference && value.Kind != bytecode.Unset && value.Kind != 0 {
		descriptor = string(value.Kind)
	}
	values := frameValues{Reader: v, frame: frame}
	return model.Variable{Name: name, Type: bytecode.TypeName(descriptor), Value: values.read(value, descriptor)}
}

// frameValues reads one value of a frame, with the objects in it that escape analysis removed.
type frameValues struct {
	*Reader
	frame *stack.Activation
	// removed gives each such object one identity, since its own fields may refer to it.
	removed map[*code.Object]model.Value
}

func (f *frameValues) read(value stack.Value, descriptor string) model.Value {
	switch {
	case value.Err != nil:
		return model.Value{Err: value.Err}
	case value.Removed != nil:
		if f.removed == nil {
			f.removed = map[*code.Object]model.Value{}
		}
		if _, known := f.removed[value.Removed]; !known {
			f.removed[value.Removed] = f.readRemoved(value.Removed)
		}
		return f.removed[value.Removed]
	case value.Kind == bytecode.Reference:
		return f.Reference(value.Object)
	default:
		return java.Primitive(descriptor[0], value.Bits)
	}
}

func (f *frameValues) readRemoved(object *code.Object) model.Value {
	value := model.Value{Kind: model.KindInline, Inline: &model.Inline{Removed: true}}
	class, err := f.frame.ClassOfRemoved(object)
	if f.Compacting { // the class is known by its mirror
		err = ErrCompacting
	}
	if err != nil {
		value.Err = fmt.Errorf("escape analysis removed the object, and its class can't be read: %w", err)
		return value
	}
	value.Type = f.Type(class)
	fields, err := f.partsOf(class, object)
	var parts []stack.Value
	if err == nil {
		parts, err = f.frame.FieldsOfRemoved(object, fields)
	}
	switch {
	case err != nil:
		value.Err = fmt.Errorf("escape analysis removed the object, and %w", err)
	case class.Shape.IsArray():
		value.Inline.Elements = func() []model.Value {
			elements := make([]model.Value, len(parts))
			for i := range parts {
				elements[i] = f.read(parts[i], fields[i].Descriptor)
			}
			return elements
		}
	default:
		value.Inline.Field = func(field *model.Field) model.Value {
			i := slices.Index(fields, f.fields[field.ID])
			return f.read(parts[i], fields[i].Descriptor)
		}
	}
	return value
}

// partsOf lists an object's fields or an array's elements.
func (f *frameValues) partsOf(class *meta.Class, object *code.Object) ([]meta.Field, error) {
	if !class.Shape.IsArray() {
		return f.instanceFields(class)
	}
	element, length := class.Name[1:], len(object.Fields)
	if bytecode.KindOf(element).Wide() {
		length /= 2
	}
	return slices.Repeat([]meta.Field{{Descriptor: element}}, length), nil
}
