package hprof

import (
	"encoding/binary"
	"iter"

	"corewalk/internal/mem"
)

// Object is an instance or an array. A class's own java.lang.Class object has no such record.
type Object struct {
	ID    mem.Addr
	Class *Class
	// Length counts an array's elements.
	Length int
	// Data has the big-endian fields or elements. It is a part of the file, and is empty if Android left it out.
	Data []byte

	classID   mem.Addr
	primitive Type
}

// object reads the object at the start of data, and returns the size of its record. That is zero for anything else.
func (f *File) object(data []byte, o *Object) int {
	body := 1 + f.IDSize + 4
	if len(data) < body+5 {
		return 0
	}
	o.ID, o.primitive, o.Length = f.ID(data[1:]), 0, int(binary.BigEndian.Uint32(data[body:]))
	start, size := body+4+f.IDSize, 0
	switch tag := data[0]; {
	case tag == TagPrimitiveArray && Type(data[body+4]).Width(0) > 0:
		o.primitive, start = Type(data[body+4]), body+5
		size = o.Length * o.primitive.Width(0)
	case len(data) < start:
		return 0
	case tag == TagInstance:
		o.classID, o.Length, size = f.ID(data[body:]), 0, int(binary.BigEndian.Uint32(data[body+f.IDSize:]))
	case tag == TagObjectArray:
		o.classID, size = f.ID(data[body+4:]), o.Length*f.IDSize
	default:
		return 0
	}
	if start+size > len(data) {
		return 0
	}
	o.Data = data[start : start+size]
	return start + size
}

// Objects gives the objects of a part in the file's order, which need not be that of their ids. Each is valid until
// the next. Its data is as long as its class says; any other object is left out, and counted in Gaps.
func (f *File) Objects(part int) iter.Seq[*Object] {
	return f.objectsIn(f.data[f.Parts[part].Start:f.Parts[part].End])
}

func (f *File) objectsIn(data []byte) iter.Seq[*Object] {
	return func(yield func(*Object) bool) {
		var o Object
		for data := data; len(data) > 0; {
			size := f.object(data, &o)
			if size == 0 {
				data = data[f.skip(data):]
				continue
			}
			if data, o.Class = data[size:], f.byPrimitive[o.primitive]; o.primitive == 0 {
				o.Class = f.byID[o.classID]
			}
			if o.Class != nil && !yield(&o) {
				return
			}
		}
	}
}

// skip returns the size of a root or a class.
func (f *File) skip(data []byte) int {
	c := mem.NewCursor(data, binary.BigEndian)
	(&reader{File: f}).other(c, false)
	return c.Pos()
}
