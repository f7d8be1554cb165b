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
	// Offset is that of its record in the file.
	Offset int
}

// ObjectAt fills in the object that had an Offset.
func (f *File) ObjectAt(offset int, o *Object) bool {
	if f.plainInstance(span{offset, len(f.data)}, o) > 0 {
		return true
	}
	var h header
	return f.object(&h, span{offset, offset + f.subrecord(f.data[offset:], &h)}, o)
}

// Objects gives the objects of a part in the file's order, which need not be that of their ids. Each is valid until
// the next. Its data is as long as its class says; any other object is left out, and counted in Gaps.
func (f *File) Objects(part int) iter.Seq[*Object] { return f.ObjectsIn(f.Parts[part]) }

// ObjectsIn is Objects for a stretch of a part. Each of its ends is that of the part, or the Offset of an object.
func (f *File) ObjectsIn(stretch mem.Range) iter.Seq[*Object] {
	return func(yield func(*Object) bool) {
		var h header
		var o Object
		for s := (span{int(stretch.Start), int(stretch.End)}); s.start < s.end; {
			at, size := s.start, f.plainInstance(s, &o)
			found := size > 0
			if !found {
				size = f.step(s, &h)
				found = h.tag != 0 && f.object(&h, span{at, at + size}, &o)
			}
			if s.start += size; found && !yield(&o) {
				return
			}
		}
	}
}

// plainInstance is step and object in one, for the most common record. It returns zero for any other.
func (f *File) plainInstance(rest span, o *Object) (size int) {
	const headerSize = 25
	data := f.data[rest.start:rest.end]
	if len(data) < headerSize || data[0] != TagInstance || f.IDSize != 8 || f.repeated != nil {
		return 0
	}
	id, class := mem.Addr(binary.BigEndian.Uint64(data[1:9])), f.byID.get(mem.Addr(binary.BigEndian.Uint64(data[13:21])))
	size = headerSize + int(u32(data[21:25]))
	if class == nil || class.Element != 0 || size != headerSize+class.dataSize || size > len(data) || !isAddress(id) {
		return 0
	}
	o.ID, o.Class, o.Length, o.Data, o.Offset = id, class, 0, data[headerSize:size:size], rest.start
	return size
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
