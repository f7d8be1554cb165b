// Package hproftest builds small heap dumps for tests, of the kinds that no installed JVM writes.
package hproftest

import (
	"encoding/binary"
	"slices"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
)

// Builder writes records in the order of the calls. What belongs in a segment waits for Flush or End.
type Builder struct {
	idSize        int
	file, segment []byte
	strings       map[string]mem.Addr
	serial        hprof.Serial
}

// New begins a dump of a version such as "1.0.2", with ids of 4 or 8 bytes.
func New(version string, idSize int) *Builder {
	header := slices.Concat([]byte(hprof.Magic+version+"\x00"), U32(uint32(idSize)), make([]byte, 8))
	return &Builder{idSize: idSize, file: header, strings: map[string]mem.Addr{}}
}

// U32 encodes a number.
func U32(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }

func count(n int) []byte { return binary.BigEndian.AppendUint16(nil, uint16(n)) }

// IDs encodes ids.
func (b *Builder) IDs(ids ...mem.Addr) (data []byte) {
	for _, id := range ids {
		data = append(data, binary.BigEndian.AppendUint64(nil, uint64(id))[8-b.idSize:]...)
	}
	return data
}

// Record writes any record, and returns its offset.
func (b *Builder) Record(tag uint8, fields ...[]byte) int {
	at, body := len(b.file), slices.Concat(fields...)
	b.file = append(append(b.file, slices.Concat([]byte{tag}, U32(0), U32(uint32(len(body))))...), body...)
	return at
}

// Subrecord adds anything to the segment.
func (b *Builder) Subrecord(tag uint8, fields ...[]byte) {
	b.segment = append(append(b.segment, tag), slices.Concat(fields...)...)
}

// Flush writes the segment as a hprof.TagSegment or hprof.TagHeapDump, and returns its offset.
func (b *Builder) Flush(tag uint8) int {
	body := b.segment
	b.segment = nil
	return b.Record(tag, body)
}

// End writes the last segment and the end marker, and returns the file.
func (b *Builder) End() []byte {
	if len(b.segment) > 0 {
		b.Flush(hprof.TagSegment)
	}
	b.Record(hprof.TagSegmentEnd)
	return b.Bytes()
}

// Bytes returns the file so far.
func (b *Builder) Bytes() []byte { return slices.Clone(b.file) }

// Name returns the encoded id of a string, which it writes if that is new.
func (b *Builder) Name(text string) []byte {
	if b.strings[text] == 0 {
		b.strings[text] = mem.Addr(len(b.strings) + 1)
		b.Record(hprof.TagString, b.IDs(b.strings[text]), []byte(text))
	}
	return b.IDs(b.strings[text])
}

// LoadClass names a class, and returns its serial number.
func (b *Builder) LoadClass(id mem.Addr, name string) hprof.Serial {
	b.serial++
	b.Record(hprof.TagLoadClass, U32(uint32(b.serial)), b.IDs(id), U32(0), b.Name(name))
	return b.serial
}

// Class is the record of a class.
type Class struct {
	ID, Super, Loader mem.Addr
	// Name is written as it is. Without one, the class gets no load-class record.
	Name         string
	InstanceSize uint32
	Statics      []hprof.Static
	Fields       []hprof.Field
}

// Class names and describes a class.
func (b *Builder) Class(c Class) {
	if c.Name != "" {
		b.LoadClass(c.ID, c.Name)
	}
	members := [][]byte{count(0), count(len(c.Statics))}
	for _, static := range c.Statics {
		members = append(members, b.Name(static.Name), []byte{byte(static.Type)}, static.Data)
	}
	members = append(members, count(len(c.Fields)))
	for _, field := range c.Fields {
		members = append(members, b.Name(field.Name), []byte{byte(field.Type)})
	}
	b.object(hprof.TagClass, c.ID, b.IDs(c.Super, c.Loader, 0, 0, 0, 0), U32(c.InstanceSize), slices.Concat(members...))
}

func (b *Builder) object(tag uint8, id mem.Addr, fields ...[]byte) {
	const trace = 1
	b.Subrecord(tag, b.IDs(id), U32(trace), slices.Concat(fields...))
}

// Instance adds an object. Its class's own fields come before the inherited ones.
func (b *Builder) Instance(id, class mem.Addr, fields ...[]byte) {
	data := slices.Concat(fields...)
	b.object(hprof.TagInstance, id, b.IDs(class), U32(uint32(len(data))), data)
}

// ObjectArray adds an array of references.
func (b *Builder) ObjectArray(id, class mem.Addr, elements ...mem.Addr) {
	b.object(hprof.TagObjectArray, id, U32(uint32(len(elements))), b.IDs(class), b.IDs(elements...))
}

// PrimitiveArray adds an array with its big-endian elements.
func (b *Builder) PrimitiveArray(id mem.Addr, element hprof.Type, data []byte) {
	b.object(hprof.TagPrimitiveArray, id, U32(uint32(len(data)/element.Width(0))), []byte{byte(element)}, data)
}

// ArrayWithoutData adds an array as Android can write it.
func (b *Builder) ArrayWithoutData(id mem.Addr, element hprof.Type, length uint32) {
	b.object(hprof.TagArrayWithoutData, id, U32(length), []byte{byte(element)})
}

// Root adds a root, with whatever its kind has after the object.
func (b *Builder) Root(kind hprof.RootKind, object mem.Addr, rest ...[]byte) {
	b.Subrecord(uint8(kind), b.IDs(object), slices.Concat(rest...))
}
