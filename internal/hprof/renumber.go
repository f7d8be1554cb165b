package hprof

import (
	"bytes"
	"encoding/binary"
	"slices"

	"corewalk/internal/mem"
)

// renumber returns a copy of the file in which the ids are consecutive multiples of 8, in their old order. The copy
// spares every other file a translation of each reference, and the writers that need it make small files.
func (r *reader) renumber() []byte {
	var ids []mem.Addr
	for _, record := range r.classRecords {
		ids = append(ids, r.ID(r.data[record.start+1:]))
	}
	for body := range r.records(TagLoadClass) {
		ids = append(ids, r.ID(body[4:]))
	}
	for _, part := range r.whole {
		for h := range r.headers(part) {
			ids = append(ids, h.id)
		}
	}
	slices.Sort(ids)
	w := &renumberer{File: File{data: bytes.Clone(r.data), IDSize: r.IDSize, others: r.others}, ids: slices.Compact(ids), classes: map[mem.Addr]classShape{}}
	for _, record := range slices.Backward(r.classRecords) {
		w.learn(r.data[record.start:record.end])
	}
	for body := range w.records(TagLoadClass) {
		w.replace(body[4:])
	}
	var h header
	for _, rest := range r.whole {
		for rest.start < rest.end {
			size := r.step(rest, &h)
			w.subrecord(w.data[rest.start:][:size], &h)
			rest.start += size
		}
	}
	return w.data
}

type renumberer struct {
	File
	ids     []mem.Addr
	classes map[mem.Addr]classShape
}

// classShape is what tells where an instance has references. The reader's classes lack those whose ids are no addresses.
type classShape struct {
	super  mem.Addr
	fields []Type
}

func (w *renumberer) learn(record []byte) {
	shape := classShape{super: w.ID(w.idInClass(record, superID))}
	w.classRecord(record, func(m member) {
		if m.value == nil {
			shape.fields = append(shape.fields, m.Type)
		}
	})
	w.classes[w.ID(record[1:])] = shape
}

// replace renumbers the id at the start of data. One that names nothing still does so.
func (w *renumberer) replace(data []byte) {
	id := w.ID(data)
	if id == 0 {
		return
	}
	number, found := slices.BinarySearch(w.ids, id)
	if !found {
		number = len(w.ids)
	}
	var encoded [8]byte
	binary.BigEndian.PutUint64(encoded[:], uint64(number+1)*alignment)
	copy(data, encoded[len(encoded)-w.IDSize:])
}

func (w *renumberer) subrecord(record []byte, h *header) {
	switch record[0] {
	case TagSegment, TagHeapInfo:
		return
	case TagClass:
		for _, which := range [...]int{superID, loaderID, signersID, domainID} {
			w.replace(w.idInClass(record, which))
		}
		w.classRecord(record, func(m member) {
			if m.Type == Reference && m.value != nil {
				w.replace(m.value)
			}
		})
	case TagInstance:
		w.replace(record[1+w.IDSize+4:])
		w.fields(record[h.size:], h.class)
	case TagObjectArray:
		// The class comes just before the elements.
		for at := int(h.size) - w.IDSize; at < len(record); at += w.IDSize {
			w.replace(record[at:])
		}
	}
	w.replace(record[1:])
}

func (w *renumberer) fields(data []byte, class mem.Addr) {
	for depth := 0; class != 0 && len(data) > 0 && depth < len(w.classes); depth++ {
		shape := w.classes[class]
		for _, t := range shape.fields {
			if t.Width(w.IDSize) > len(data) {
				return
			}
			if t == Reference {
				w.replace(data)
			}
			data = data[t.Width(w.IDSize):]
		}
		class = shape.super
	}
}
