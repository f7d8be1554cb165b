package hprof

import (
	"encoding/binary"

	"corewalk/internal/mem"
)

// header is what comes before an object's data.
type header struct {
	id mem.Addr
	// class is an id, or the Type of a primitive array's elements.
	class mem.Addr
	// length counts an array's elements, or the bytes of an instance.
	length uint32
	// tag is TagInstance, TagObjectArray or TagPrimitiveArray, and zero for what is no object.
	tag  uint8
	size uint8
}

// subrecord returns the size of what data begins with, or zero if that is nothing whole. It reads an object's header.
func (f *File) subrecord(data []byte, h *header) int {
	const longestHeader = 25
	if f.IDSize != 8 || len(data) < longestHeader {
		return f.anySubrecord(data, h)
	}
	// This is the loop of every pass, so the common case has constant offsets.
	var size int
	b := (*[longestHeader]byte)(data)
	h.id, h.tag = mem.Addr(binary.BigEndian.Uint64(b[1:])), b[0]
	switch {
	case b[0] == TagInstance:
		h.class, h.length, h.size = mem.Addr(binary.BigEndian.Uint64(b[13:])), u32(b[21:]), longestHeader
		size = longestHeader + int(h.length)
	case b[0] == TagPrimitiveArray && primitiveWidths[b[17]] != 0:
		h.class, h.length, h.size = mem.Addr(b[17]), u32(b[13:]), 18
		size = 18 + int(h.length)*int(primitiveWidths[b[17]])
	case b[0] == TagObjectArray:
		h.class, h.length, h.size = mem.Addr(binary.BigEndian.Uint64(b[17:])), u32(b[13:]), longestHeader
		size = longestHeader + int(h.length)*8
	default:
		return f.anySubrecord(data, h)
	}
	if size > len(data) {
		return 0
	}
	return size
}

func (f *File) anySubrecord(data []byte, h *header) int {
	id := f.IDSize
	if h.tag = 0; len(data) < 1+id {
		return 0
	}
	var size int
	body := 1 + id + 4
	switch tag := data[0]; {
	case tag == TagInstance && len(data) >= body+id+4:
		*h = header{f.ID(data[1:]), f.ID(data[body:]), u32(data[body+id:]), tag, uint8(body + id + 4)}
		size = int(h.size) + int(h.length)
	case tag == TagObjectArray && len(data) >= body+4+id:
		*h = header{f.ID(data[1:]), f.ID(data[body+4:]), u32(data[body:]), tag, uint8(body + 4 + id)}
		size = int(h.size) + int(h.length)*id
	case (tag == TagPrimitiveArray || tag == TagArrayWithoutData) && len(data) >= body+5 && primitiveWidths[data[body+4]] != 0:
		*h = header{f.ID(data[1:]), mem.Addr(data[body+4]), u32(data[body:]), TagPrimitiveArray, uint8(body + 5)}
		if size = int(h.size); tag == TagPrimitiveArray {
			size += int(h.length) * Type(h.class).Width(0)
		}
	case tag == TagClass:
		size = f.classRecord(data, nil)
	default:
		size = f.rootSize(tag)
	}
	if size > len(data) {
		return 0
	}
	return size
}

// rootSize returns the size of a root or of one of Android's marks, and zero for any other tag.
func (f *File) rootSize(tag uint8) int {
	switch RootKind(tag) {
	case RootUnknown, RootStickyClass, RootMonitor, RootInternedString, RootFinalizing, RootDebugger, RootReferenceCleanup, RootVMInternal, TagUnreachable:
		return 1 + f.IDSize
	case RootJNIGlobal:
		return 1 + 2*f.IDSize
	case RootNativeStack, RootThreadBlock, TagHeapInfo:
		return 1 + f.IDSize + 4
	case RootJNILocal, RootVariable, RootThread, RootJNIMonitor:
		return 1 + f.IDSize + 8
	}
	return 0
}

// root reads a whole root.
func (f *File) root(data []byte) Root {
	root, rest := Root{Kind: RootKind(data[0]), Object: f.ID(data[1:]), Frame: -1}, data[1+f.IDSize:]
	switch root.Kind {
	case RootJNILocal, RootVariable, RootJNIMonitor:
		root.Thread, root.Frame = Serial(u32(rest)), int(int32(u32(rest[4:])))
	case RootNativeStack, RootThreadBlock:
		root.Thread = Serial(u32(rest))
	case RootThread:
		root.Thread, root.Trace = Serial(u32(rest)), Serial(u32(rest[4:]))
	default:
	}
	return root
}

// member is a constant, a static field or an instance field in the record of a class.
type member struct {
	// name is zero for a constant.
	name mem.Addr
	Type
	// value is nil for an instance field.
	value []byte
}

// classRecord returns the size of the class that data begins with, or zero if it is not whole. It shows the members to visit, if there is one.
func (f *File) classRecord(data []byte, visit func(member)) int {
	const constants, statics, fields = 0, 1, 2
	at := 1 + 7*f.IDSize + 8
	for list, nameSize := range [...]int{constants: 2, statics: f.IDSize, fields: f.IDSize} {
		if at += 2; at > len(data) {
			return 0
		}
		for range binary.BigEndian.Uint16(data[at-2:]) {
			if at+nameSize >= len(data) {
				return 0
			}
			m, name := member{Type: Type(data[at+nameSize])}, data[at:]
			width := m.Width(f.IDSize)
			if at += nameSize + 1; width == 0 || list != fields && at+width > len(data) {
				return 0
			}
			if list != fields {
				m.value, at = data[at:at+width:at+width], at+width
			}
			if list != constants {
				m.name = f.ID(name)
			}
			if visit != nil {
				visit(m)
			}
		}
	}
	return at
}

// seek returns the first offset in a span where objects or classes surely begin, or else its end. They must fit before limit.
func (f *File) seek(within span, limit int) int {
	for at := within.start; at < within.end; at++ {
		if tag := f.data[at]; tag >= TagClass && tag <= TagPrimitiveArray && f.objectsFollow(f.data[at:limit]) {
			return at
		}
	}
	return within.end
}

// objectsFollow looks for several whole records that name one trace, as all of a JVM's do. Roots prove nothing: an
// array that is filled with ones reads as a list of them.
func (f *File) objectsFollow(data []byte) bool {
	const enough, enoughAtEnd = 8, 2
	var h header
	var last mem.Addr
	first, traceAt, reservedAt := data, 1+f.IDSize, 1+5*f.IDSize+4
	for count := range enough {
		if len(data) < traceAt+4 || data[0] < TagClass || data[0] > TagPrimitiveArray {
			return count >= enoughAtEnd && len(data) == 0
		}
		if id := f.ID(data[1:]); id == 0 || id == last || u32(data[traceAt:]) != u32(first[traceAt:]) {
			return false
		}
		if data[0] == TagClass && (len(data) < reservedAt+f.IDSize || f.ID(data[reservedAt:]) != 0) {
			return false
		}
		size := f.subrecord(data, &h)
		if size == 0 {
			return false
		}
		last, data = f.ID(data[1:]), data[size:]
	}
	return true
}
