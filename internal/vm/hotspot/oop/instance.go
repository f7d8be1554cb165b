package oop

import (
	"fmt"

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

// Ref reads a field that holds a reference.
func (i Instance) Ref(name string) Instance {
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
