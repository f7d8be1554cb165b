package heapwalk

import (
	"encoding/binary"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

var _ heap.Pointers = (*Heap)(nil)

// PointerLayout implements heap.Pointers.
func (h *Heap) PointerLayout(class heap.ClassID) (layout heap.PointerLayout) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	t := h.types[class]
	if t.Name == "[J" {
		return heap.PointerLayout{Fields: []heap.PointerField{{}}, Elements: t.Shape.ArrayHeaderSize(), Stride: t.Shape.ElementSize()}
	}
	if t.Form != Instance {
		return layout
	}
	lineage, _ := h.Objects.Meta.Lineage(t.Class) // a failure is in FieldsErr
	for _, ancestor := range lineage {
		layout.Lineage = append(layout.Lineage, ancestor.Name)
	}
	for _, field := range t.Fields {
		switch found := (heap.PointerField{Offset: field.Offset, Name: field.Name}); field.Descriptor {
		case "J":
			layout.Fields = append(layout.Fields, found)
		case "Z":
			layout.Flags = append(layout.Flags, found)
		}
	}
	return layout
}

// StaticPointers implements heap.Pointers.
func (h *Heap) StaticPointers() (statics []heap.StaticPointer) {
	for _, t := range h.LoadedTypes() {
		for _, field := range t.Loaded.Statics {
			if field.Descriptor != "J" || t.Loaded.Mirror == 0 {
				continue
			}
			if value := h.Process.Memory.Reader().U64(t.Loaded.Mirror.Add(field.Offset)); value != 0 {
				name := StaticName(t.Name, field.Name)
				statics = append(statics, heap.StaticPointer{
					Class: DescribeClass(t.Name, false).Spelling, Field: heap.Spelling{Name: name, Display: name}, Value: mem.Addr(value),
				})
			}
		}
	}
	return statics
}

// NewWindow implements heap.Pointers.
func (h *Heap) NewWindow(access heap.Access) *heap.Window { return heap.NewWindow(h.Process, access) }

// Order implements heap.Pointers.
func (h *Heap) Order() binary.ByteOrder { return h.Process.Memory.Order }
