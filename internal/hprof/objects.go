package hprof

import (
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
	// Offset is that of its record in the file.
	Offset int
}

// ObjectAt fills in the object that had an Offset.
func (f *File) ObjectAt(offset int, o *Object) bool {
	var h header
	return f.object(&h, span{offset, offset + f.subrecord(f.data[offset:], &h)}, o)
}

// Objects gives the objects of a part in the file's order, which need not be that of their ids. Each is valid until
// the next. Its data is as long as its class says; any other object is left out, and counted in Gaps.
func (f *File) Objects(part int) iter.Seq[*Object] {
	return func(yield func(*Object) bool) {
		var h header
		var o Object
		for s := f.part(part); s.start < s.end; {
			at := s.start
			if s.start += f.step(s, &h); h.tag != 0 && f.object(&h, span{at, s.start}, &o) && !yield(&o) {
				return
			}
		}
	}
}

func (f *File) part(index int) span { return span{int(f.Parts[index].Start), int(f.Parts[index].End)} }

// step returns the size of what the rest of a part begins with, and reads the header of an object. All that a part has
// besides subrecords is the headers of segments.
func (f *File) step(rest span, h *header) int {
	size := f.subrecord(f.data[rest.start:rest.end], h)
	if size == 0 {
		h.tag, size = 0, RecordHeader
	}
	return size
}

// headers gives the header and the record of each object in a stretch of a part, even of one that is left out.
func (f *File) headers(s span) iter.Seq2[*header, span] {
	return func(yield func(*header, span) bool) {
		var h header
		for s.start < s.end {
			at := s.start
			if s.start += f.step(s, &h); h.tag != 0 && !yield(&h, span{at, s.start}) {
				return
			}
		}
	}
}

// classOf returns the class of objects of a kind, or nil if they can't be of the one that they name.
func (f *File) classOf(tag uint8, id mem.Addr, length uint32) *Class {
	if tag == TagPrimitiveArray {
		return f.byPrimitive[id]
	}
	class := f.byID.get(id)
	if class != nil && (tag == TagInstance && class.Element == 0 && int(length) >= class.dataSize || tag == TagObjectArray && class.Element == Reference) {
		return class
	}
	return nil
}

// object fills in an object, unless it is left out.
func (f *File) object(h *header, record span, o *Object) bool {
	class := f.classOf(h.tag, h.class, h.length)
	if class == nil || !isAddress(h.id) || f.repeated != nil && f.repeated[record.start] {
		return false
	}
	start, length := record.start+int(h.size), int(h.length)
	if h.tag == TagInstance {
		record.end, length = start+class.dataSize, 0
	}
	o.ID, o.Class, o.Length, o.Data, o.Offset = h.id, class, length, f.data[start:record.end:record.end], record.start
	return true
}
