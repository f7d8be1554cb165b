package heapwalk

import (
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/meta"
)

// Form says how an object's size and references are found.
type Form uint8

// The forms of objects.
const (
	Instance Form = iota
	ObjectArray
	PrimitiveArray
	// FlatArray holds value objects, whose references are not read.
	FlatArray
	// Mirror is a java.lang.Class, which ends with the static fields of its class.
	Mirror
	// Chunk is a StackChunk, which ends with frames of a virtual thread.
	Chunk
)

// Type is a class, with what a walk needs of it. It does not change during a walk.
type Type struct {
	*meta.Class
	ID   heap.ClassID
	Form Form
	// Fields has the fields of an instance: those of the class itself, and then those of each superclass.
	Fields []Field
	// FieldsErr says why Fields is not whole.
	FieldsErr error
	// Loaded is nil until the classes have been listed, and for a class that only the archive of class data knows.
	Loaded *Loaded

	// filler marks the dummy objects with which the VM covers free memory.
	filler bool
	// plain says that the references of an object are its class and those in refs, which are few.
	isLoader, hasRefs, plain bool
	// refs and refFields describe the strong fields. Weak has the others of a java.lang.ref.Reference.
	refs, weak []mem.Offset
	refFields  []lang.DeclaredField
	// strength is that of its referent.
	strength heap.Strength
	// finalizerNext is set for a FinalReference, which is strong once the collector has set that field.
	finalizerNext mem.Offset
}

// Field is a field with the class that declares it.
type Field struct {
	meta.Field
	Holder *meta.Class
}

// IsReference reports whether a field's descriptor is that of an object or array.
func IsReference(descriptor string) bool { return descriptor[0] == 'L' || descriptor[0] == '[' }

var errNoClass = errors.New("an object has no class")

// typeAt returns the type of the Klass at addr. The caller holds the mutex, or runs alone.
func (h *Heap) typeAt(addr mem.Addr) (*Type, error) {
	if t := h.byAddr[addr]; t != nil {
		return t, nil
	}
	if addr == 0 {
		return nil, errNoClass
	}
	class, err := h.Objects.Meta.Class(addr)
	if err != nil {
		return nil, err
	}
	t := &Type{Class: class, ID: heap.ClassID(len(h.types)), Form: formOf(class), filler: IsFiller(class.Name)}
	if !class.Shape.IsArray() {
		t.FieldsErr = h.readFields(t)
	}
	t.hasRefs = t.Form == ObjectArray || t.Form == FlatArray || len(t.refs) > 0 || t.FieldsErr != nil
	t.plain = t.Form == Instance && len(t.refs) < heap.MaxFields && t.FieldsErr == nil && !t.isLoader && t.weak == nil
	h.types, h.byAddr[addr] = append(h.types, t), t
	return t, nil
}

func formOf(class *meta.Class) Form {
	switch {
	case class.Shape.IsObjectArray():
		return ObjectArray
	case class.Shape.IsFlatArray():
		return FlatArray
	case class.Shape.IsArray():
		return PrimitiveArray
	case class.Name == MirrorClass:
		return Mirror
	case class.Name == ChunkClass:
		return Chunk
	default:
		return Instance
	}
}

func (h *Heap) readFields(t *Type) error {
	lineage, err := h.Objects.Meta.Lineage(t.Class)
	if err != nil {
		return err
	}
	extends := func(name string) bool {
		return slices.ContainsFunc(lineage, func(class *meta.Class) bool { return class.Name == name })
	}
	t.isLoader = extends(LoaderClass)
	r := h.Objects.Memory.Reader()
	for holder, field := range h.Objects.Meta.AllFields(r, t.Class) {
		if field.Static {
			continue
		}
		if field.Offset < 0 || field.Offset+h.Objects.WidthOf(field.Descriptor[0]) > t.Shape.InstanceSize() {
			return fmt.Errorf("the field %s lies outside the objects of %s", field.Name, t.Name)
		}
		t.addField(Field{field, holder})
	}
	if len(t.weak) > 0 {
		t.strength = StrengthOf(extends)
	}
	if t.strength == heap.Final {
		t.finalizerNext = t.offsetOf("next")
	}
	return r.Err()
}

func (t *Type) addField(field Field) {
	t.Fields = append(t.Fields, field)
	switch inReference := field.Holder.Name == ReferenceClass; {
	case !IsReference(field.Descriptor):
	case inReference && field.Name == "referent":
		t.weak = slices.Insert(t.weak, 0, field.Offset)
	case inReference && field.Name == "discovered": // the collector's own list
		t.weak = append(t.weak, field.Offset)
	default:
		t.refs, t.refFields = append(t.refs, field.Offset), append(t.refFields, lang.DeclaredField{Class: field.Holder.Name, Name: field.Name})
	}
}

// offsetOf returns the offset of the last field with a name, which is the JDK's own, or zero.
func (t *Type) offsetOf(name string) mem.Offset {
	for _, field := range slices.Backward(t.Fields) {
		if field.Name == name {
			return field.Offset
		}
	}
	return 0
}

type mirrorLayout struct {
	Class      mem.Addr `vm:"java_lang_Class::_klass_offset"`
	Words      mem.Addr `vm:"java_lang_Class::_oop_size_offset"`
	StaticRefs mem.Addr `vm:"java_lang_Class::_static_oop_field_count_offset"`
}

// mirrorOffsets are those of the fields that the VM adds to java.lang.Class.
type mirrorOffsets struct {
	class, words, staticRefs mem.Offset
}

// Extends reports whether a class has inherited, or declares, a field of the named one. It is safe during a walk.
func (h *Heap) Extends(class heap.ClassID, name string) bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return slices.ContainsFunc(h.types[class].Fields, func(field Field) bool { return field.Holder.Name == name })
}
