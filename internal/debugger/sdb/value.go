package sdb

import (
	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Kinds of value that the agent adds to those of signatures.
const (
	// Null is a null reference.
	Null cil.Kind = 0xf0
	// Enclosing stands for a boxed struct that holds itself.
	Enclosing cil.Kind = 0xf2
)

// maxNesting bounds structs within structs. A chain of boxes comes as one value, however long it is.
const maxNesting = 10_000

// Value is the content of a variable. A boxed value comes unboxed, as a struct.
type Value struct {
	Kind cil.Kind
	// Bits holds a number or a pointer. Those narrower than 64 bits are sign-extended, whatever their kind.
	Bits int64
	// Object is set for a reference that is not null.
	Object ObjectID
	// Type is set for a struct, an enum or a pointer.
	Type TypeID
	Enum bool
	// Fields are the instance fields of a struct or an enum.
	Fields []Value
}

func (r *reader) value(depth int) Value {
	v := Value{Kind: cil.Kind(r.byte())}
	switch v.Kind {
	case Null, cil.KindVoid:
	case cil.KindBool, cil.KindChar, cil.KindI1, cil.KindU1, cil.KindI2, cil.KindU2, cil.KindI4, cil.KindU4, cil.KindR4, Enclosing:
		v.Bits = int64(r.int())
	case cil.KindI8, cil.KindU8, cil.KindR8:
		v.Bits = r.long()
	case cil.KindPointer:
		v.Bits, v.Type = r.long(), TypeID(r.int())
	case cil.KindString, cil.KindClass, cil.KindObject, cil.KindVector, cil.KindArray:
		v.Object = ObjectID(r.int())
	case cil.KindValueType:
		v.Enum, v.Type = r.byte() != 0, TypeID(r.int())
		if depth == maxNesting {
			r.failf("structs nested %d deep", depth)
		}
		v.Fields = r.values(r.count(1), depth+1)
	default:
		r.failf("a value of kind %#x", byte(v.Kind))
	}
	return v
}

func (r *reader) values(count, depth int) []Value {
	var values []Value
	for i := 0; i < count && r.err == nil; i++ {
		values = append(values, r.value(depth))
	}
	return values
}

func (c *Conn) callForValue(cmd command, body args) (Value, error) {
	r := c.call(cmd, body)
	return r.value(0), r.end()
}

// FrameValue reads a parameter or a local.
func (c *Conn) FrameValue(thread ObjectID, frame FrameID, slot int) (Value, error) {
	return c.callForValue(frameValues, about(thread).int(int(frame)).int(1).int(slot))
}

// This reads the receiver of an instance method.
func (c *Conn) This(thread ObjectID, frame FrameID) (Value, error) {
	return c.callForValue(frameThis, about(thread).int(int(frame)))
}

// FieldValue reads an instance field.
func (c *Conn) FieldValue(object ObjectID, field FieldID) (Value, error) {
	return c.callForValue(objectValues, about(object).int(1).int(int(field)))
}

// Constant reads a constant.
func (c *Conn) Constant(owner TypeID, field FieldID) (Value, error) {
	return c.callForValue(typeValues, about(owner).int(1).int(int(field)))
}

// StaticValue reads a static field or a constant, as a thread sees it.
func (c *Conn) StaticValue(owner TypeID, thread ObjectID, field FieldID) (Value, error) {
	return c.callForValue(typeValuesOfThread, about(owner).int(int(thread)).int(1).int(int(field)))
}

// TypeOf returns an object's class.
func (c *Conn) TypeOf(object ObjectID) (TypeID, error) {
	return ask(c, objectType, about(object), readID[TypeID])
}

// Address returns where an object lies now. A collection can move it.
func (c *Conn) Address(object ObjectID) (mem.Addr, error) {
	r := c.call(objectAddress, about(object))
	return mem.Addr(r.long()), r.end()
}

// Chars returns up to limit UTF-16 units from the start of a string, and its whole length.
func (c *Conn) Chars(text ObjectID, limit int) (units []uint16, length int, err error) {
	r := c.call(stringLength, about(text))
	if length = int(r.long()); length < 0 {
		r.failf("a string of length %d", length)
	}
	if err := r.end(); err != nil {
		return nil, 0, err
	}
	units = make([]uint16, min(length, limit))
	r = c.call(stringChars, about(text).long(0).long(len(units)))
	for i := range units {
		units[i] = r.short()
	}
	return units, length, r.end()
}

// Dimensions returns an array's shape.
func (c *Conn) Dimensions(array ObjectID) ([]model.Dimension, error) {
	r := c.call(arrayLength, about(array))
	shape := make([]model.Dimension, r.count(8))
	for i := range shape {
		if shape[i] = (model.Dimension{Length: r.int(), Lower: r.int()}); shape[i].Length < 0 {
			r.failf("an array of length %d", shape[i].Length)
		}
	}
	return shape, r.end()
}

// Elements reads a run of an array, in the order of memory. The run must lie within the array: the
// agent checks that with an assertion, which ends the program.
func (c *Conn) Elements(array ObjectID, start, count int) ([]Value, error) {
	r := c.call(arrayValues, about(array).int(start).int(count))
	return r.values(count, 0), r.end()
}
