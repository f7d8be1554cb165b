// Package meta reads HotSpot's metadata: symbols, classes, fields and methods.
package meta

import (
	"cmp"
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// Layout holds the offsets of metadata in one VM.
type Layout struct {
	tables *vmstructs.Tables
	symbol symbolLayout
	array  arrayLayout
	pool   poolLayout
	class  classLayout
	method methodLayout
	field  fieldLayout
	// fieldErr costs only the readers of objects, not the stacks.
	fieldErr error
	flat     flatLayout
	body     bodyLayout
	// bodyErr costs only the values in frames.
	bodyErr error
	counter counterLayout
	// counterErr only keeps methods from being known as cold.
	counterErr error
}

// arrayLayout describes metadata's own Array<T>, whose elements start at their alignment.
type arrayLayout struct {
	Length   mem.Offset `vm:"Array<int>::_length"`
	Bytes    mem.Offset `vm:"Array<u1>::_data"`
	Shorts   mem.Offset `vm:"Array<u2>::_data"`
	Pointers mem.Offset `vm:"Array<Method*>::_data"`
}

// NewLayout resolves the layouts.
func NewLayout(tables *vmstructs.Tables) (*Layout, error) {
	l := &Layout{tables: tables}
	l.fieldErr = vmstructs.Bind(tables, &l.field)
	if l.field.Flat != 0 {
		l.fieldErr = cmp.Or(l.fieldErr, vmstructs.Bind(tables, &l.flat))
	}
	l.bodyErr = vmstructs.Bind(tables, &l.body)
	l.counterErr = vmstructs.Bind(tables, &l.counter)
	return l, cmp.Or(
		vmstructs.Bind(tables, &l.symbol),
		vmstructs.Bind(tables, &l.array),
		vmstructs.Bind(tables, &l.pool),
		vmstructs.Bind(tables, &l.class),
		vmstructs.Bind(tables, &l.method),
	)
}

// Metadata reads the metadata of one instant, and caches it by address: a class that is unloaded
// later leaves its address to another. It is not safe for concurrent use.
type Metadata struct {
	*Layout
	memory  *mem.Memory
	symbols map[mem.Addr]string
	classes map[mem.Addr]*Class
	methods map[mem.Addr]*Method
	// flatNesting counts the flat fields that are being read, one within the other.
	flatNesting int
}

// Open returns a Metadata with empty caches.
func (l *Layout) Open() *Metadata {
	return &Metadata{
		Layout:  l,
		memory:  l.tables.Memory,
		symbols: map[mem.Addr]string{},
		classes: map[mem.Addr]*Class{},
		methods: map[mem.Addr]*Method{},
	}
}

// maxArrayLength is far above what a class file can describe.
const maxArrayLength = 1 << 24

// arrayLength reads the length of an Array<T>.
func (m *Metadata) arrayLength(r *mem.Reader, array mem.Addr) int {
	length := r.I32(array.Add(m.array.Length))
	if length < 0 || length > maxArrayLength {
		r.Fail(fmt.Errorf("implausible length %d of the array at %v", length, array))
		return 0
	}
	return int(length)
}

// Stream reads the VM's compressed streams: line tables, field lists, scope records and oop maps.
type Stream struct {
	*mem.Cursor
	// excluded is 1 where the encoding avoids zero bytes by storing each byte plus one.
	excluded uint32
}

// zeroFreeSince is the first release whose compressed integers hold no zero byte.
const zeroFreeSince = 20

// Stream returns a Stream at the start of data.
func (l *Layout) Stream(data []byte) Stream {
	s := Stream{Cursor: mem.NewCursor(data, l.tables.Memory.Order)}
	if l.tables.Version.Feature >= zeroFreeSince {
		s.excluded = 1
	}
	return s
}

// Uint reads an integer in Pack200's UNSIGNED5 coding: up to five digits in base 64, the least
// significant first, of which all but the last are among a byte's top 64 values.
func (s Stream) Uint() uint32 {
	const maxBytes, digitBits, firstHighByte = 5, 6, 192
	var sum uint32
	for i := range maxBytes {
		b := uint32(s.U8())
		sum += (b - s.excluded) << (digitBits * i)
		if b < firstHighByte {
			break
		}
	}
	return sum
}

// Int reads an integer whose sign is in its lowest bit.
func (s Stream) Int() int32 {
	folded := s.Uint()
	return int32(folded>>1) ^ -int32(folded&1)
}
