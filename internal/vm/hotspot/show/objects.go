// Package show reads HotSpot's objects, variables and classes as the model has them.
package show

import (
	"errors"
	"slices"
	"strconv"

	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
)

// ErrCompacting is the reason for every object of a Reader that is Compacting.
var ErrCompacting = model.Because("a full collection is under way, and may be moving the object", model.FixOtherInstant)

// Reader is the model.Objects and the java.Runtime of one instant. A Ref is an address, and a type's ID that of its Klass.
type Reader struct {
	objects *oop.Objects
	types   map[*meta.Class]*model.Type
	// declared has the fields of each type, whose IDs are indexes in fields.
	declared map[*model.Type][]*model.Field
	fields   []meta.Field

	// Compacting says that no reference can be followed, since a collection may have updated it or its object, but not both.
	Compacting bool
}

// NewReader returns a Reader of these objects.
func NewReader(objects *oop.Objects, compacting bool) *Reader {
	return &Reader{objects: objects, Compacting: compacting, types: map[*meta.Class]*model.Type{}, declared: map[*model.Type][]*model.Field{}}
}

// Type returns the type of a class. Its Name is as Java source has it, but for the dollar signs of nested classes.
func (v *Reader) Type(class *meta.Class) *model.Type {
	t := v.types[class]
	if t == nil {
		t = &model.Type{ID: uint64(class.Addr), Name: class.Name, Definition: class.Name}
		if class.Shape.IsArray() {
			t.Form, t.Name, t.Element = model.FormArray, bytecode.TypeName(class.Name), bytecode.TypeName(class.Name[1:])
		}
		v.types[class] = t
	}
	return t
}

func (v *Reader) typeAt(addr mem.Addr) (*model.Type, error) {
	class, err := v.objects.Meta.Class(addr)
	if err != nil {
		return nil, err
	}
	return v.Type(class), nil
}

// Reference returns a reference to the object at addr, which may be null.
func (v *Reader) Reference(addr mem.Addr) model.Value {
	if v.Compacting && addr != 0 {
		return model.Value{Err: ErrCompacting}
	}
	return model.Reference(model.Ref(addr))
}

func (v *Reader) instance(object model.Ref) (oop.Instance, *mem.Reader) {
	r := v.objects.Memory.Reader()
	return v.objects.Instance(r, mem.Addr(object)), r
}

// TypeOf implements model.Objects.
func (v *Reader) TypeOf(object model.Ref) (*model.Type, error) {
	instance, r := v.instance(object)
	if instance.Class == nil {
		return nil, r.Err()
	}
	return v.Type(instance.Class), nil
}

// Address implements model.Objects.
func (v *Reader) Address(object model.Ref) (mem.Addr, error) { return mem.Addr(object), nil }

// Super implements model.Objects.
func (v *Reader) Super(t *model.Type) (*model.Type, error) {
	class, err := v.objects.Meta.Class(mem.Addr(t.ID))
	if err != nil || class.Super == 0 {
		return nil, err
	}
	return v.typeAt(class.Super)
}

func isVisible(field meta.Field, static bool) bool { return field.Static == static && !field.Injected }

// Fields implements model.Objects.
func (v *Reader) Fields(t *model.Type) ([]*model.Field, error) {
	if fields, known := v.declared[t]; known {
		return fields, nil
	}
	class, err := v.objects.Meta.Class(mem.Addr(t.ID))
	if err != nil {
		return nil, err
	}
	all, err := v.objects.Meta.Fields(class)
	if err != nil {
		return nil, err
	}
	var fields []*model.Field
	for _, field := range all {
		if isVisible(field, false) {
			fields = append(fields, &model.Field{ID: len(v.fields), Name: field.Name, Type: bytecode.TypeName(field.Descriptor), Storage: v.storageOf(field)})
			v.fields = append(v.fields, field)
		}
	}
	v.declared[t] = fields
	return fields, nil
}

func (v *Reader) storageOf(field meta.Field) model.Storage {
	kind := bytecode.KindOf(field.Descriptor)
	if kind == bytecode.Unset || v.Compacting {
		return model.Storage{}
	}
	storage := model.Storage{Offset: field.Offset, Kind: model.KindObject, Size: uint8(v.objects.WidthOf(field.Descriptor[0]))}
	if kind != bytecode.Reference {
		storage.Kind = java.Primitive(field.Descriptor[0], 0).Kind
	}
	return storage
}

// Field implements model.Objects.
func (v *Reader) Field(object model.Ref, field *model.Field) model.Value {
	return v.stored(v.fields[field.ID].Descriptor, mem.Addr(object).Add(v.fields[field.ID].Offset))
}

// stored reads a field or an element in the heap.
func (v *Reader) stored(descriptor string, slot mem.Addr) (value model.Value) {
	r := v.objects.Memory.Reader()
	switch bytecode.KindOf(descriptor) {
	case bytecode.Reference:
		value = v.Reference(v.objects.Ref(r, slot))
	case bytecode.Unset:
		r.Fail(errors.New("its type is damaged"))
	default:
		value = java.Primitive(descriptor[0], r.Uint(slot, v.objects.WidthOf(descriptor[0])))
	}
	if err := r.Err(); err != nil {
		return model.Value{Err: err}
	}
	return value
}

// Dimensions implements model.Objects.
func (v *Reader) Dimensions(array model.Ref) ([]model.Dimension, error) {
	instance, r := v.instance(array)
	return []model.Dimension{{Length: instance.Length()}}, r.Err()
}

// Elements implements model.Objects.
func (v *Reader) Elements(array model.Ref, start, count int) ([]model.Value, error) {
	instance, r := v.instance(array)
	if r.Err() != nil {
		return nil, r.Err()
	} else if instance.Class.Shape.IsFlatArray() {
		return nil, meta.ErrFlatArray
	}
	elements := make([]model.Value, count)
	for i := range elements {
		elements[i] = v.stored(instance.Class.Name[1:], instance.Element(start+i))
	}
	return elements, nil
}

// Chars implements model.Objects.
func (v *Reader) Chars(array model.Ref, wide bool, count int) ([]uint16, error) {
	instance, r := v.instance(array)
	return r.Units(instance.Element(0), wide, count), r.Err()
}

// Mirrored implements java.Runtime.
func (v *Reader) Mirrored(mirror model.Ref) (*model.Type, error) {
	instance, _ := v.instance(mirror) // after a failure there is no class at the address
	return v.typeAt(instance.Mirrored())
}

// Statics reads the static fields of a class.
func (v *Reader) Statics(class *meta.Class) (statics []model.Variable, err error) {
	r := v.objects.Memory.Reader()
	if v.Compacting {
		r.Fail(ErrCompacting)
	}
	fields, err := v.objects.Meta.Fields(class)
	r.Fail(err)
	mirror := v.objects.Mirror(r, class)
	for _, field := range fields {
		if isVisible(field, true) && r.Err() == nil {
			value := v.stored(field.Descriptor, mirror.Add(field.Offset))
			statics = append(statics, model.Variable{Name: field.Name, Role: model.RoleStatic, Type: bytecode.TypeName(field.Descriptor), Value: value})
		}
	}
	return statics, r.Err()
}

// instanceFields lists the fields that Java code sees, in the order of declaration, the inherited ones first.
func (v *Reader) instanceFields(class *meta.Class) (fields []meta.Field, err error) {
	lineage, err := v.objects.Meta.Lineage(class)
	for _, holder := range slices.Backward(lineage) {
		declared, err := v.Fields(v.Type(holder))
		if err != nil {
			return nil, err
		}
		for _, field := range declared {
			fields = append(fields, v.fields[field.ID])
		}
	}
	return fields, err
}

// PartAt names the field or element at an offset in an object. It is empty for the header and for padding.
func (v *Reader) PartAt(object oop.Instance, offset mem.Offset) string {
	if shape := object.Class.Shape; shape.IsArray() {
		if past := offset - shape.ArrayHeaderSize(); past >= 0 && offset < object.Size() {
			return "element " + strconv.Itoa(int(past/shape.ElementSize()))
		}
		return ""
	}
	fields, _ := v.instanceFields(object.Class) // the object's own fields say why they are lost
	for _, field := range fields {
		if field.Offset <= offset && offset < field.Offset+v.objects.WidthOf(field.Descriptor[0]) {
			return "the field " + field.Name
		}
	}
	return ""
}
