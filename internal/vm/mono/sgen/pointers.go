package sgen

import (
	"corewalk/internal/cil"
	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/loader"
)

// PointerLayout is that of heap.Pointers. It leaves out the fields that can't be read, for which the type has an Err.
func (h *Heap) PointerLayout(class heap.ClassID) (layout heap.PointerLayout) {
	h.types.Lock()
	defer h.types.Unlock()
	t := h.types.all[class]
	if t.IsArray() {
		if element, err := h.loader.Class(t.Element); err == nil && t.element > 0 {
			layout.Elements, layout.Stride = loader.ArrayData, t.element
			h.addPointers(&layout, h.loader.StorageOf(element), heap.PointerField{}, t.element, 0)
		}
		layout.Flags = nil
		return layout
	}
	ancestors, _ := h.loader.Ancestors(t.Class)
	for _, ancestor := range ancestors {
		layout.Lineage = append(layout.Lineage, ancestor.Name.Path.String())
		h.addFieldPointers(&layout, ancestor, 0, t.Size, 0)
	}
	return layout
}

// addPointers adds a variable, or the fields of a struct, as far as they end by limit.
func (h *Heap) addPointers(layout *heap.PointerLayout, storage loader.Storage, at heap.PointerField, limit mem.Offset, depth int) {
	const deepest, mostFields = 8, 1024
	if at.Offset < 0 || at.Offset+storage.Size() > limit || len(layout.Fields)+len(layout.Flags) >= mostFields {
		return
	}
	switch storage.Kind {
	case cil.KindI, cil.KindU, cil.KindPointer, cil.KindI8, cil.KindU8:
		at.IsPointer = storage.Kind != cil.KindI8 && storage.Kind != cil.KindU8
		layout.Fields = append(layout.Fields, at)
	case cil.KindBool:
		layout.Flags = append(layout.Flags, at)
	case cil.KindValueType:
		if depth < deepest {
			h.addFieldPointers(layout, storage.Class, at.Offset-loader.ObjectHeader, limit, depth+1)
		}
	default:
	}
}

func (h *Heap) addFieldPointers(layout *heap.PointerLayout, class *loader.Class, base, limit mem.Offset, depth int) {
	fields, _ := h.loader.Fields(class)
	for _, field := range fields {
		if storage, err := h.loader.Storage(field.Type); err == nil && field.Flags&cil.FieldStatic == 0 {
			h.addPointers(layout, storage, heap.PointerField{Offset: base + field.Offset, Name: field.SourceName()}, limit, depth)
		}
	}
}

// StaticPointers is that of heap.Pointers, without the fields of which each thread has its own.
func (h *Heap) StaticPointers() (statics []heap.StaticPointer) {
	h.types.Lock()
	defer h.types.Unlock()
	for _, domain := range h.loader.Domains() {
		vtables, _ := h.loader.VTables(domain)
		for _, vtable := range vtables {
			if class, err := h.loader.ClassOfVTable(vtable); err == nil {
				statics = h.appendStaticPointers(statics, class, vtable)
			}
		}
	}
	return statics
}

func (h *Heap) appendStaticPointers(statics []heap.StaticPointer, class *loader.Class, vtable mem.Addr) []heap.StaticPointer {
	fields, _ := h.loader.Fields(class)
	for _, field := range fields {
		if field.Flags&cil.FieldStatic == 0 || field.Flags&(cil.FieldLiteral|cil.FieldHasRVA) != 0 || field.Offset < 0 {
			continue
		}
		var layout heap.PointerLayout
		if storage, err := h.loader.Storage(field.Type); err == nil {
			h.addPointers(&layout, storage, heap.PointerField{}, storage.Size(), 0)
		}
		for _, pointer := range layout.Fields {
			data, err := h.loader.Statics(class, vtable)
			if value, _ := h.memory.Ptr(data.Add(field.Offset + pointer.Offset)); err == nil && value != 0 {
				owner, member := heap.Spelling{Name: class.Name.String(), Display: class.Name.CSharp()}, "."+field.SourceName()
				statics = append(statics, heap.StaticPointer{
					Class: owner, Field: heap.Spelling{Name: "static " + owner.Name + member, Display: "static " + owner.Display + member},
					Value: value, IsPointer: pointer.IsPointer,
				})
			}
		}
	}
	return statics
}
