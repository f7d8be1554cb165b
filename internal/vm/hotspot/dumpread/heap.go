package dumpread

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/heap"
	"corewalk/internal/hprof"
	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Heap implements heap.Heap. A ClassID is an index into File.Classes.
type Heap struct {
	dump  *Dump
	sizes *sizes
	// refs has the strong fields of each class.
	refs [][]field
}

// Heap works out the sizes of objects, and returns the heap to walk.
func (d *Dump) Heap(ctx context.Context) (*Heap, error) {
	sizes, err := d.findSizes(ctx)
	if err != nil {
		return nil, err
	}
	h := &Heap{dump: d, sizes: sizes, refs: make([][]field, len(d.Classes))}
	for i, class := range d.Classes {
		for f := range d.fieldsOf(class) {
			if f.Type == hprof.Reference && (f.holder.Name != "java.lang.ref.Reference" || f.Name != "referent" && f.Name != "discovered") {
				h.refs[i] = append(h.refs[i], f)
			}
		}
	}
	return h, nil
}

// Parts implements heap.Heap.
func (h *Heap) Parts() []mem.Range { return h.dump.Parts }

// Ranges implements heap.Heap.
func (h *Heap) Ranges() []mem.Range { return h.dump.Ranges }

// NewWalker implements heap.Heap.
func (h *Heap) NewWalker() heap.Walker {
	return func(part int, into *heap.Batch) {
		d := h.dump
		for o := range d.Objects(part) {
			into.Add(o.ID, heap.ClassID(o.Class.Index), h.sizes.of(o))
			if !into.WithRefs {
				continue
			}
			for i, f := range h.refs[o.Class.Index] {
				if target := d.ID(o.Data[f.offset:]); target != 0 {
					into.Ref(heap.Slot(i), target)
				}
			}
			for i := 0; o.Class.Element == hprof.Reference && i < o.Length; i++ {
				if target := d.ID(o.Data[i*d.IDSize:]); target != 0 {
					into.Ref(heap.Slot(i), target)
				}
			}
		}
	}
}

// Classes implements heap.Heap.
func (h *Heap) Classes() []heap.Class {
	classes := make([]heap.Class, len(h.dump.Classes))
	for i, class := range h.dump.Classes {
		classes[i] = heap.Class{Spelling: heap.Spelling{Name: class.Name, Display: java.SourceName(class.Name)}, Library: java.IsPlatformClass(class.Name)}
		if class.Element != 0 {
			classes[i].Kind = heap.Array
		}
	}
	return classes
}

// Roots implements heap.Heap.
func (h *Heap) Roots() []heap.Root {
	var roots []heap.Root
	for _, class := range h.dump.Classes {
		for _, static := range class.Statics {
			if static.Type == hprof.Reference {
				roots = append(roots, heap.Root{Object: h.dump.ID(static.Data), Name: "static " + class.Name + "." + static.Name})
			}
		}
	}
	for _, root := range h.dump.Roots {
		roots = append(roots, heap.Root{Object: root.Object, Name: "a root", Local: root.Thread != 0})
	}
	return roots
}

// SlotName implements heap.Heap.
func (h *Heap) SlotName(_ mem.Addr, class heap.ClassID, slot heap.Slot) heap.Spelling {
	name := fmt.Sprintf("%s[%d]", strings.TrimSuffix(java.SourceName(h.dump.Classes[class].Name), "[]"), slot)
	if refs := h.refs[class]; int(slot) < len(refs) {
		name = refs[slot].holder.Name + "." + refs[slot].Name
	}
	return heap.Spelling{Name: name, Display: name}
}

// Summary implements heap.Heap.
func (h *Heap) Summary() heap.Summary { return heap.Summary{} }

// Gaps implements heap.Heap.
func (h *Heap) Gaps() []model.Gap { return slices.Concat(h.dump.Gaps, h.sizes.gaps) }
