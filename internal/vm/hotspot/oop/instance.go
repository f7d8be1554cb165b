package oop

import (
	"fmt"
	"unicode/utf16"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/vm/hotspot/meta"
)

// Instance is an object whose fields are read by name. Failures stick to its Reader, so that a
// chain of reads needs one check.
type Instance struct {
	Addr mem.Addr
	// Class is nil for a null reference and after a failure.
	Class *meta.Class

	objects *Objects
	r       *mem.Reader
}

type fieldKey struct {
	class *meta.Class
	name  string
}

// Instance returns the object at addr, which may be null.
func (o *Objects) Instance(r *mem.Reader, addr mem.Addr) Instance {
	instance := Instance{Addr: addr, objects: o, r: r}
	if addr != 0 {
		instance.Class = o.ClassOf(r, addr)
	}
	return instance
}

// As returns the object seen as one of its superclasses, whose fields a subclass may hide.
// It fails if the object is not an instance of that class.
func (i Instance) As(className string) Instance {
	class := i.ancestor(className)
	if class == nil && i.check() {
		i.r.Fail(fmt.Errorf("the object at %v is a %s, not a %s", i.Addr, i.Class.Name, className))
	}
	i.Class = class
	return i
}

// Is reports whether the object's class is, or extends, the named one.
func (i Instance) Is(className string) bool { return i.ancestor(className) != nil }

func (i Instance) ancestor(className string) *meta.Class {
	if i.Class == nil || i.Class.Name == className {
		return i.Class
	}
	lineage, err := i.objects.Meta.Lineage(i.Class)
	i.r.Fail(err)
	for _, class := range lineage {
		if class.Name == className {
			return class
		}
	}
	return nil
}

// Has reports whether the object has a field, since the JDK's classes change between releases.
func (i Instance) Has(name string) bool {
	if i.Class == nil {
		return false
	}
	_, err := i.objects.field(i.Class, name)
	return err == nil
}

// Ref reads a field that holds a reference. Where releases differ in its name, it reads the first that the object has.
func (i Instance) Ref(name string, otherNames ...string) Instance {
	if len(otherNames) > 0 && !i.Has(name) {
		return i.Ref(otherNames[0], otherNames[1:]...)
	}
	return i.objects.Instance(i.r, i.objects.Ref(i.r, i.Addr.Add(i.field(name).Offset)))
}

// Int reads a field of an integer type or boolean.
func (i Instance) Int(name string) int64 {
	field := i.field(name)
	slot := i.Addr.Add(field.Offset)
	switch field.Descriptor {
	case "Z", "B", "S", "I", "J":
		return i.r.Int(slot, i.objects.WidthOf(field.Descriptor[0]))
	case "C":
		return int64(i.r.U16(slot))
	default:
		i.r.Fail(fmt.Errorf("field %s is not an integer", name))
		return 0
	}
}

// FieldAddr returns the address of a field.
func (i Instance) FieldAddr(name string) mem.Addr { return i.Addr.Add(i.field(name).Offset) }

// Length returns the length of an array.
func (i Instance) Length() int {
	if !i.check() {
		return 0
	}
	length := i.r.I32(i.Addr.Add(i.objects.LengthOffset))
	if !i.Class.Shape.IsArray() || length < 0 {
		i.r.Fail(fmt.Errorf("the object at %v is not an array", i.Addr))
		return 0
	}
	return int(length)
}

// Element returns the address of an array's element.
func (i Instance) Element(index int) mem.Addr {
	if !i.check() {
		return 0
	}
	return i.Addr.Add(i.Class.Shape.ArrayHeaderSize() + mem.Offset(index)*i.Class.Shape.ElementSize())
}

// check reports whether there is an object to read from.
func (i Instance) check() bool {
	if i.Class == nil {
		i.r.Fail(ErrNull)
	}
	return i.r.Err() == nil
}

func (i Instance) field(name string) meta.Field {
	if !i.check() {
		return meta.Field{}
	}
	field, err := i.objects.field(i.Class, name)
	i.r.Fail(err)
	return field
}

func (o *Objects) field(class *meta.Class, name string) (meta.Field, error) {
	return memo.Try(o.fields, fieldKey{class, name}, func() (meta.Field, error) { return o.Meta.FindField(class, name) })
}

// StaticsOf returns the static fields of a class, to be read like those of an object.
func (o *Objects) StaticsOf(r *mem.Reader, class *meta.Class) Instance {
	if class == nil {
		return o.Instance(r, 0)
	}
	return Instance{Addr: o.Mirror(r, class), Class: class, objects: o, r: r}
}

// Mirrored returns the address of the class that a java.lang.Class object stands for, or zero for a primitive type.
func (i Instance) Mirrored() mem.Addr {
	return i.r.Ptr(i.Addr.Add(i.As("java.lang.Class").field("klass").Offset))
}

// Size returns the bytes that an object takes, before any padding for its alignment. That of a stack
// chunk leaves out the collector's data after its frames.
func (i Instance) Size() mem.Offset {
	if !i.check() {
		return 0
	}
	switch shape, word := i.Class.Shape, i.objects.Memory.WordSize; {
	case shape.IsArray():
		return shape.ArrayHeaderSize() + mem.Offset(i.Length())*shape.ElementSize()
	case i.Class.Name == "java.lang.Class": // the static fields follow
		return mem.Offset(i.Int("oop_size")) * word
	case i.Class.Name == "jdk.internal.vm.StackChunk":
		return shape.InstanceSize() + mem.Offset(i.Int("size"))*word
	default:
		return shape.InstanceSize()
	}
}

// Text reads a String or a char[]: at most limit UTF-16 units, and whether it has more.
func (i Instance) Text(limit int) (text string, cut bool) {
	start, length, wide := i.units()
	return string(utf16.Decode(i.r.Units(start, wide, min(length, limit)))), length > limit
}

// EndsWith reports whether a String ends with ASCII text. A pack gets that ending if so, and nothing else of the text.
func (i Instance) EndsWith(ending string) bool {
	start, length, wide := i.units()
	width := mem.Offset(1)
	if wide {
		width = 2
	}
	tail := mem.Span(start.Add(mem.Offset(length-len(ending))*width), mem.Offset(len(ending))*width)
	if length < len(ending) || string(utf16.Decode(i.objects.Memory.Search().Reader().Units(tail.Start, wide, len(ending)))) != ending {
		return false
	}
	i.objects.Memory.KeepWhole(tail)
	return true
}

// units returns where the characters of a String or a char[] are, and how many. There are none after a failure.
func (i Instance) units() (start mem.Addr, length int, wide bool) {
	array, wide := i, true
	if !i.Is("[C") {
		// From JDK 9 a String holds bytes: Latin-1 if its coder is zero, else UTF-16.
		array = i.As("java.lang.String").Ref("value")
		wide = !i.Has("coder") || i.Int("coder") != 0
	}
	length = array.Length()
	if !array.check() {
		return 0, 0, wide
	}
	if length *= int(array.Class.Shape.ElementSize()); wide {
		length /= 2
	}
	return array.Element(0), length, wide
}

// TextOrEmpty is Text for a reference that may be null.
func (i Instance) TextOrEmpty(limit int) (text string) {
	if i.Addr != 0 {
		text, _ = i.Text(limit)
	}
	return text
}
