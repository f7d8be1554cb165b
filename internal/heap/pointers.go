package heap

import (
	"encoding/binary"

	"corewalk/internal/mem"
)

// Pointers says where the objects of a heap in a process have numbers that may be native addresses: fields
// and elements of 64 bits that are no references. It is safe for concurrent use, also during a walk.
type Pointers interface {
	PointerLayout(class ClassID) PointerLayout
	// StaticPointers lists such static fields, but for those that are zero.
	StaticPointers() []StaticPointer
	// NewWindow reads the objects, and other memory of the process, for one goroutine.
	NewWindow(access Access) *Window
	Order() binary.ByteOrder
}

// PointerLayout describes the objects of one class.
type PointerLayout struct {
	// Lineage names the class and its base classes, as model.Type's Definition does, the most derived first.
	Lineage []string
	// Fields are those of an instance, or of each element of an array. Flags are an instance's truth values.
	Fields, Flags []PointerField
	// Elements is the offset of an array's first element, and Stride the distance to the next.
	Elements, Stride mem.Offset
}

// PointerField is a field of an object, or of a struct in it.
type PointerField struct {
	Offset mem.Offset
	Name   string
	// IsPointer says that its type is one for addresses, and not for numbers.
	IsPointer bool
}

// StaticPointer is a static field with its value.
type StaticPointer struct {
	Class, Field Spelling
	Value        mem.Addr
	IsPointer    bool
}
