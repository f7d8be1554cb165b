package code

import (
	"encoding/binary"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/meta"
)

func decoderOf(data []byte, merges bool) *valueDecoder {
	layout := &valueLayout{TypeMask: 15, WhereMask: 16, OffsetShift: 5, Normal: 1, Oop: 2, IntInLong: 3, Long: 4, FloatInDouble: 5, Double: 6, NarrowOop: 9, merges: merges}
	stream := meta.Stream{Cursor: mem.NewCursor(data, binary.LittleEndian)}
	return &valueDecoder{Stream: stream, layout: layout, wordSize: 8, roots: 0x1000, objects: map[int]*Object{}}
}

// cycle is a list, at offset 1, of an object whose fields are itself and a reference in stack slot 3.
func cycle() []byte {
	return []byte{0, 1, tagObject, 7, tagReference, 2, 2, tagObjectID, 7, tagLocation, 3<<5 | 2}
}

func TestRemovedObjectThatRefersToItself(t *testing.T) {
	d := decoderOf(cycle(), false)
	object := d.valuesAt(1)[0].Object
	if d.Err() != nil || object.Mirror.Root != 0x1008 || object.Fields[0].Object != object || object.Fields[1] != (Value{Form: Reference, Location: Location{Offset: 12}}) {
		t.Errorf("object = %+v, %v", object, d.Err())
	}
}

func FuzzValues(f *testing.F) {
	f.Add(cycle(), false)
	f.Add([]byte{0, 1, tagMerge, 1, tagInt, 0, tagLocation, 2, 1, tagObject, 2, 1, tagReference, 1, 0}, true)
	f.Fuzz(func(t *testing.T, data []byte, merges bool) {
		d := decoderOf(data, merges)
		if values, monitors := d.valuesAt(1), d.monitorsAt(1); len(values) > len(data) || len(monitors) > len(data) {
			t.Errorf("%d values and %d monitors from %d bytes", len(values), len(monitors), len(data))
		}
	})
}
