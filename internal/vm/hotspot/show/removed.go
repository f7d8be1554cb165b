package show

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/stack"
)

// removedTree shows one value of a frame, with the objects in it that escape analysis removed.
type removedTree struct {
	*Viewer
	frame *stack.Activation
	// path has the objects being shown, to which their own fields may refer.
	path []*code.Object
	room int
}

// maxRemovedFields is far above what compilers remove.
const maxRemovedFields = 10_000

func (t *removedTree) value(value stack.Value, descriptor string) model.Variable {
	var shown model.Variable
	declared := descriptor
	if descriptor == "" && value.Kind != bytecode.Reference && value.Kind != bytecode.Unset {
		declared = string(value.Kind)
	}
	switch {
	case value.Err != nil:
		t.Dropped = t.Dropped || errors.Is(value.Err, stack.ErrDead) || errors.Is(value.Err, stack.ErrBetweenSites)
		shown.Unavailable = t.lose(value.Err)
	case value.Removed != nil:
		shown = t.object(value.Removed)
	case value.Kind == bytecode.Reference:
		shown = t.Brief(value.Object)
	default:
		shown.Value = literal(declared[0], value.Bits)
	}
	if declared != "" {
		shown.Type = bytecode.TypeName(declared)
	}
	return shown
}

func (t *removedTree) object(object *code.Object) model.Variable {
	class, err := t.frame.ClassOfRemoved(object)
	if t.Compacting { // the class is known by its mirror
		err = errCompacting
	}
	if err != nil {
		return model.Variable{Removed: true, Unavailable: "escape analysis removed the object, and its class can't be read: " + t.lose(err)}
	}
	shown := model.Variable{Type: ClassName(class), Value: ClassName(class) + " {…}", Removed: true}
	if t.room -= 1 + len(object.Fields); t.room < 0 || slices.Contains(t.path, object) {
		return shown
	}
	fields, err := t.fieldsOf(class, object)
	var values []stack.Value
	if err == nil {
		values, err = t.valuesOf(object, fields)
	}
	if err != nil {
		shown.Value, shown.Unavailable = "", "escape analysis removed the object, and "+t.lose(err)
		return shown
	}
	t.path = append(t.path, object)
	for i, field := range fields {
		each := field.mark(t.value(values[i], field.Descriptor))
		each.Name = field.Name
		shown.Fields = append(shown.Fields, each)
	}
	t.path = t.path[:len(t.path)-1]
	summarize(&shown, class)
	if class.Name == "java.lang.String" {
		t.spellString(&shown)
	}
	return shown
}

// spellString shows a removed String by its text, if the array that holds it does exist.
func (t *removedTree) spellString(shown *model.Variable) {
	var array mem.Addr
	wide := true
	for _, field := range shown.Fields {
		switch {
		case field.Unavailable != "":
			return
		case field.Name == "value":
			array = mem.Addr(field.Address)
		case field.Name == "coder":
			wide = field.Value != "0"
		}
	}
	r := t.objects.Memory.Reader()
	if text, cut := t.objects.Instance(r, array).Characters(wide, model.BriefText); r.Err() == nil {
		shown.Value = quoted(text, cut)
	}
}

// fieldsOf lists an object's fields or an array's elements.
func (t *removedTree) fieldsOf(class *meta.Class, object *code.Object) ([]field, error) {
	if !class.Shape.IsArray() {
		return t.instanceFields(class)
	}
	element, length := class.Name[1:], len(object.Fields)
	if bytecode.KindOf(element).Wide() {
		length /= 2
	}
	elements := make([]field, length)
	for i := range elements {
		elements[i].Name, elements[i].Descriptor = index(i), element
	}
	return elements, nil
}

func (t *removedTree) valuesOf(object *code.Object, fields []field) ([]stack.Value, error) {
	declared := make([]meta.Field, len(fields))
	for i, field := range fields {
		declared[i] = field.Field
	}
	return t.frame.FieldsOfRemoved(object, declared)
}

// summarize writes the line of a removed object from its fields.
func summarize(shown *model.Variable, class *meta.Class) {
	parts := make([]string, min(len(shown.Fields), briefElements))
	for i := range parts {
		field := &shown.Fields[i]
		if parts[i] = cmp.Or(field.Value, "?"); field.Removed && strings.Count(field.Value, "{") > 1 {
			parts[i] = field.Type + " {…}"
		}
		if !class.Shape.IsArray() {
			parts[i] = field.Name + "=" + parts[i]
		}
	}
	switch {
	case class.Shape.IsArray():
		shown.Value, shown.Length = sized(class, len(shown.Fields))+" "+braced(parts, len(shown.Fields)), new(len(shown.Fields))
	case isBox(class.Name) && len(parts) == 1:
		shown.Value = boxed(class.Name, cmp.Or(shown.Fields[0].Value, "?"))
	default:
		shown.Value = class.Name + " " + braced(parts, len(shown.Fields))
	}
}
