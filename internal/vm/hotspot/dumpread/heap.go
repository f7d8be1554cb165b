package dumpread

import (
	"context"
	"slices"
	"sync"

	"corewalk/internal/heap"
	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/heapwalk"
)

// Heap implements heap.Heap, with the objects, references and names that package heapwalk gives for the JVM's memory.
// A ClassID is an index into File.Classes. The last part holds the classes' own objects.
type Heap struct {
	dump  *Dump
	sizes *sizes
	// mirror is the id of java.lang.Class. It lies past File.Classes if the dump has lost that class.
	mirror heap.ClassID
	// uses is indexed like File.Classes.
	uses        []use
	tailFillers map[mem.Addr]mem.Offset
	// found has what the last walk of each part came across.
	found []findings
	// global gives, in ascending order, the objects of the JVM's global handles.
	global func() []mem.Addr

	linkOnce sync.Once
	links
}

// use says what a walk does with the objects of a class, besides adding them.
type use uint8

const (
	useOrdinary use = iota
	useFiller
	// useInts is for int[], if some of them are tailFillers.
	useInts
	// useValueMap is for ClassValue's table, which only a field of a class's own object refers to.
	useValueMap
	// useReference is for a java.lang.ref.Reference, which may be at the head of the collector's pending list.
	useReference
)

// findings has the objects that decide on some roots.
type findings struct {
	valueMaps []mem.Addr
	// cleared has the references that the collector is done with, and that a global handle holds.
	cleared []instance
}

// Heap works out the sizes of objects, and returns the heap to walk.
func (d *Dump) Heap(ctx context.Context) (*Heap, error) {
	sizes, err := d.findSizes(ctx)
	if err != nil {
		return nil, err
	}
	h := &Heap{dump: d, sizes: sizes, mirror: heap.ClassID(len(d.Classes)), uses: make([]use, len(d.Classes)), found: make([]findings, len(d.Parts))}
	h.global = sync.OnceValue(d.globalObjects)
	for i, class := range d.Classes {
		switch {
		case extends(class, heapwalk.ReferenceClass):
			h.uses[i] = useReference
		case class.Loader != 0 && class.Name != heapwalk.MirrorClass:
		case class.Name == heapwalk.MirrorClass:
			h.mirror = heap.ClassID(i)
		case class.Name == "java.lang.ClassValue$ClassValueMap":
			h.uses[i] = useValueMap
		case heapwalk.IsFiller(class.Name):
			h.uses[i] = useFiller
		}
	}
	h.tailFillers = h.findTailFillers()
	return h, nil
}

// Parts implements heap.Heap.
func (h *Heap) Parts() []mem.Range { return append(slices.Clip(h.dump.Parts), mem.Range{}) }

// Ranges implements heap.Heap.
func (h *Heap) Ranges() []mem.Range { return h.dump.Ranges }

// NewWalker implements heap.Heap.
func (h *Heap) NewWalker() heap.Walker {
	return func(part int, into *heap.Batch) {
		if into.WithRefs {
			h.link()
		}
		if part == len(h.dump.Parts) {
			h.walkMirrors(into)
		} else {
			h.walkPart(part, into)
		}
	}
}

// walkPart is the loop in which a walk spends its time.
func (h *Heap) walkPart(part int, into *heap.Batch) {
	var found findings
	for o := range h.dump.ObjectsIn(into.Stretch.Of(h.dump.Parts[part])) {
		class := o.Class.Index
		if use := h.uses[class]; use != useOrdinary {
			if h.isFiller(o, use) {
				continue
			}
			h.note(o, use, &found)
		}
		into.NextAt(mem.Offset(o.Offset))
		if !into.WithRefs {
			into.Add(o.ID, heap.ClassID(class), h.sizes.of(o))
			continue
		}
		plan := &h.plans[class]
		if len(plan.offsets) < heap.MaxFields && h.dump.IDSize == 8 {
			into.AddWithFields(o.ID, heap.ClassID(class), h.sizes.of(o), plan.fields(o.Data, into.Fields()))
		} else {
			into.Add(o.ID, heap.ClassID(class), h.sizes.of(o))
			h.addFields(o, plan, into)
		}
		if plan.form != formPlain {
			h.addSpecial(o, plan, into)
		}
	}
	if into.Stretch == (heap.Stretch{}) {
		h.found[part] = found
	}
}

func (h *Heap) note(o *hprof.Object, use use, found *findings) {
	switch {
	case use == useValueMap:
		found.valueMaps = append(found.valueMaps, o.ID)
	case use == useReference && h.isGlobal(o.ID):
		// A FinalReference keeps its referent.
		if reference := (instance{*o, h.dump, heapwalk.ReferenceClass}); reference.field("referent").ref() == 0 || reference.field("next").ref() != 0 {
			found.cleared = append(found.cleared, reference)
		}
	}
}

// Amounts implements heap.Counted, with what the reader counted when it opened the file.
func (h *Heap) Amounts() []heap.Amount {
	groups, ok := h.dump.Groups()
	if !ok {
		return nil
	}
	amounts := make([]heap.Amount, len(h.dump.Classes)+1)
	for _, g := range groups {
		shape := &h.sizes.shapes[g.Class.Index]
		if shape.wordsAt >= 0 {
			return nil
		}
		if h.uses[g.Class.Index] != useFiller {
			shortest := int64(h.sizes.of(&hprof.Object{Class: g.Class, Length: g.Length}))
			amounts[g.Class.Index].Add(heap.Amount{Count: g.Count, Bytes: g.Count*shortest + (g.Elements-g.Count*int64(g.Length))*int64(shape.element)})
		}
	}
	ints := slices.Index(h.uses, useInts)
	for _, size := range h.tailFillers {
		amounts[ints].Add(heap.Amount{Count: -1, Bytes: -int64(size)})
	}
	for i, class := range h.dump.Classes {
		if class.ID != 0 {
			amounts[h.mirror].Add(heap.Amount{Count: 1, Bytes: int64(h.sizes.shapes[i].mirror)})
		}
	}
	return amounts
}

func (h *Heap) walkMirrors(into *heap.Batch) {
	for i, class := range h.dump.Classes {
		if class.ID == 0 {
			continue
		}
		into.NextAt(0)
		into.Add(class.ID, h.mirror, h.sizes.shapes[i].mirror)
		if into.WithRefs {
			h.addMirrorRefs(class, into)
		}
	}
}

// Classes implements heap.Heap.
func (h *Heap) Classes() []heap.Class {
	classes := make([]heap.Class, len(h.dump.Classes)+1)
	definers := map[mem.Addr]model.ClassLoader{0: heap.BootLoader}
	for i, class := range h.dump.Classes {
		classes[i] = heapwalk.DescribeClass(class.Name, extends(class, heapwalk.LoaderClass))
		classes[i].Definer = memo.Get(definers, class.Loader, func() model.ClassLoader { return h.dump.loaderAt(class.Loader) })
	}
	classes[h.mirror] = heapwalk.DescribeClass(heapwalk.MirrorClass, false)
	classes[h.mirror].Definer = heap.BootLoader
	return classes
}

// Summary implements heap.Heap. A dump does not have the collector's account.
func (h *Heap) Summary() heap.Summary { return heap.Summary{} }

// Gaps implements heap.Heap.
func (h *Heap) Gaps() []model.Gap {
	return slices.Concat(h.dump.Gaps, h.sizes.gaps, h.unrecordedGaps(), h.rootGaps)
}
