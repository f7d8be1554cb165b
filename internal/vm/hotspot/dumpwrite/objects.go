package dumpwrite

import (
	"context"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/heapwalk"
	"corewalk/internal/vm/hotspot/meta"
)

// typeTag returns the format's code for a descriptor.
func typeTag(descriptor string) uint8 { return uint8(hprof.TypeOf(descriptor[0])) }

// fieldValue says how to copy a field.
type fieldValue struct {
	offset int32
	// width is zero for a reference.
	width uint8
}

func newValue(h *heapwalk.Heap, field meta.Field) fieldValue {
	if heapwalk.IsReference(field.Descriptor) {
		return fieldValue{offset: int32(field.Offset)}
	}
	return fieldValue{int32(field.Offset), uint8(h.Objects.WidthOf(field.Descriptor[0]))}
}

func (v fieldValue) size() int {
	if v.width == 0 {
		return idSize
	}
	return int(v.width)
}

// objectPlan says how to write the objects of a class.
type objectPlan struct {
	class  mem.Addr
	values []fieldValue
	// size is that of all values.
	size int
	// element is an array's, and elementTag its type.
	element    fieldValue
	elementTag uint8
}

func newPlan(h *heapwalk.Heap, t *heapwalk.Type) objectPlan {
	plan := objectPlan{class: t.Loaded.Mirror}
	if t.Form == heapwalk.PrimitiveArray {
		plan.element.width, plan.elementTag = uint8(t.Shape.ElementSize()), typeTag(t.Name[1:])
	}
	for _, field := range t.Fields {
		if !field.Injected {
			value := newValue(h, field.Field)
			plan.values, plan.size = append(plan.values, value), plan.size+value.size()
		}
	}
	return plan
}

// putValues copies fields from an object's data.
func putValues(s *heapwalk.Scanner, out, data []byte, values []fieldValue) {
	for _, value := range values {
		field := data[value.offset:]
		switch value.width {
		case 0:
			if s.Narrow.On {
				binary.BigEndian.PutUint64(out, uint64(s.Narrow.Ref(field)))
			} else {
				binary.BigEndian.PutUint64(out, uint64(s.Ref(field)))
			}
			out = out[idSize:]
		case 4:
			binary.BigEndian.PutUint32(out, s.U32(field))
			out = out[4:]
		case 8:
			binary.BigEndian.PutUint64(out, s.U64(field))
			out = out[8:]
		case 1:
			out[0], out = field[0], out[1:]
		default:
			binary.BigEndian.PutUint16(out, s.Objects.Memory.Order.Uint16(field))
			out = out[2:]
		}
	}
}

// putElements fills out with the elements at the start of data.
func putElements(s *heapwalk.Scanner, out, data []byte, width uint8) {
	switch {
	case width == 0 && s.Narrow.On:
		for ; len(out) >= idSize; out, data = out[idSize:], data[4:] {
			binary.BigEndian.PutUint64(out, uint64(s.Narrow.Ref(data)))
		}
	case width == 0:
		for step := int(s.Objects.RefSize); len(out) >= idSize; out, data = out[idSize:], data[step:] {
			binary.BigEndian.PutUint64(out, uint64(s.Ref(data)))
		}
	case width == 1 || s.Objects.Memory.Order == binary.BigEndian:
		copy(out, data)
	case width == 2:
		for i := 0; i+2 <= len(out); i += 2 {
			binary.LittleEndian.PutUint16(out[i:], bits.ReverseBytes16(binary.LittleEndian.Uint16(data[i:])))
		}
	case width == 4:
		for i := 0; i+4 <= len(out); i += 4 {
			binary.BigEndian.PutUint32(out[i:], binary.LittleEndian.Uint32(data[i:]))
		}
	default:
		for i := 0; i+8 <= len(out); i += 8 {
			binary.BigEndian.PutUint64(out[i:], binary.LittleEndian.Uint64(data[i:]))
		}
	}
}

// objectWriter writes objects for one goroutine.
type objectWriter struct {
	segments
	scanner *heapwalk.Scanner
	plans   []objectPlan

	written   heap.Amount
	lost      heap.Loss
	truncated int
}

func (w *objectWriter) writePart(ctx context.Context, part int, meter *heap.Meter) {
	within := w.scanner.Parts()[part]
	lost, err := w.scanner.Scan(part, func(objects []heapwalk.Object) bool {
		for i := range objects {
			if err := w.writeObject(ctx, &objects[i]); err != nil {
				w.lost.Add(mem.Span(objects[i].Addr, objects[i].Size), err)
			}
			w.next()
		}
		if len(objects) > 0 {
			meter.Advance(objects[0].Addr.Sub(within.Start))
			within.Start = objects[0].Addr
		}
		return ctx.Err() == nil
	})
	meter.Advance(within.Size())
	if err != nil {
		w.lost.Add(lost, err)
	}
}

// hasInstanceRecord is false for a java.lang.Class object, unless it stands for a primitive type.
func hasInstanceRecord(s *heapwalk.Scanner, o *heapwalk.Object) bool {
	if o.Type.Form != heapwalk.Mirror {
		return true
	}
	data := s.Window.At(o.Addr, int(o.Type.Shape.InstanceSize()))
	return data != nil && s.IsPrimitiveMirror(data)
}

// grow adds size bytes to the buffer, and returns them.
func (w *objectWriter) grow(size int) []byte {
	used := len(w.buffer)
	if used+size > cap(w.buffer) {
		w.buffer = slices.Grow(w.buffer, size)
	}
	w.buffer = w.buffer[:used+size]
	return w.buffer[used:]
}

func (w *objectWriter) writeObject(ctx context.Context, o *heapwalk.Object) error {
	const header = 1 + idSize + 4 + idSize + 4
	s, t := w.scanner, o.Type
	if t.Loaded == nil { // from the archive of class data, and never used
		return nil
	}
	if t.Form == heapwalk.FlatArray {
		return meta.ErrFlatArray
	}
	w.written.Count++
	w.written.Bytes += int64(o.Size)
	plan := &w.plans[t.Loaded.ID]
	if t.Shape.IsArray() {
		return w.writeArray(ctx, o, plan)
	}
	if t.Form == heapwalk.Mirror && !hasInstanceRecord(s, o) {
		return nil
	}
	data := s.Window.At(o.Addr, int(t.Shape.InstanceSize()))
	if data == nil {
		return s.Window.Err()
	}
	out := w.grow(header + plan.size)
	head := (*[header]byte)(out)
	head[0] = hprof.TagInstance
	binary.BigEndian.PutUint64(head[1:], uint64(o.Addr))
	binary.BigEndian.PutUint32(head[9:], noTrace)
	binary.BigEndian.PutUint64(head[13:], uint64(plan.class))
	binary.BigEndian.PutUint32(head[21:], uint32(plan.size))
	putValues(s, out[header:], data, plan.values)
	return t.FieldsErr
}

// arrayHeader writes all of an array's entry but the elements.
func (w *objectWriter) arrayHeader(o *heapwalk.Object, plan *objectPlan, length int) {
	const common = 1 + idSize + 4 + 4
	head := (*[common + 1]byte)(w.grow(common + 1))
	head[0], head[common] = hprof.TagPrimitiveArray, plan.elementTag
	binary.BigEndian.PutUint64(head[1:], uint64(o.Addr))
	binary.BigEndian.PutUint32(head[9:], noTrace)
	binary.BigEndian.PutUint32(head[13:], uint32(length))
	if plan.element.width == 0 {
		head[0], w.buffer = hprof.TagObjectArray, w.buffer[:len(w.buffer)-1]
		w.id(plan.class)
	}
}

func (w *objectWriter) writeArray(ctx context.Context, o *heapwalk.Object, plan *objectPlan) error {
	s := w.scanner
	if o.Size > segmentSize/2 {
		return w.writeLargeArray(ctx, o, plan)
	}
	data := s.Window.At(o.Addr, int(o.Size))
	if data == nil {
		return s.Window.Err()
	}
	length := int(s.U32(data[s.Objects.LengthOffset:]))
	w.arrayHeader(o, plan, length)
	putElements(s, w.grow(length*plan.element.size()), data[o.Type.Shape.ArrayHeaderSize():], plan.element.width)
	return nil
}

// writeLargeArray streams an array as a segment of its own. What can't be read of it becomes zeros, and is lost.
func (w *objectWriter) writeLargeArray(ctx context.Context, o *heapwalk.Object, plan *objectPlan) error {
	const longestEntry = math.MaxUint32 - 32
	s, shape, size := w.scanner, o.Type.Shape, plan.element.size()
	length, err := s.Length(o)
	if err != nil {
		return err
	}
	if most := int64(longestEntry) / int64(size); int64(length) > most {
		length = int(most)
		w.truncated++
	}
	w.flush()
	w.arrayHeader(o, plan, length)
	header := w.buffer[:0]
	header.record(hprof.TagSegment, len(w.buffer)-hprof.RecordHeader+length*size)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for done := 0; done < length && ctx.Err() == nil; {
		count := min(length-done, segmentSize/2/size)
		piece := mem.Span(o.Addr.Add(shape.ArrayHeaderSize()+mem.Offset(done)*shape.ElementSize()), mem.Offset(count)*shape.ElementSize())
		if out, data := w.grow(count*size), s.Window.At(piece.Start, int(piece.Size())); data != nil {
			putElements(s, out, data, plan.element.width)
		} else {
			clear(out)
			w.lost.Add(piece, s.Window.Err())
		}
		w.write(w.buffer)
		w.buffer, done = w.buffer[:0], done+count
	}
	w.buffer = w.buffer[:hprof.RecordHeader]
	return nil
}
