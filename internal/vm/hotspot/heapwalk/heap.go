// Package heapwalk finds all objects of a HotSpot heap, their references and its roots, on all cores.
package heapwalk

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/report"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// VM is a JVM at one instant.
type VM struct {
	Process *process.Process
	// Libjvm is the memory of the VM's library.
	Libjvm    mem.Range
	Tables    *vmstructs.Tables
	Objects   *oop.Objects
	Collector *gc.Heap
	Account   report.HeapSummary
	// Idle and Running list the JavaThreads. A running one may be in the middle of making an object.
	Idle, Running []mem.Addr
	// ThreadRoots lists what the threads refer to.
	ThreadRoots func() ([]Root, []report.Gap)
	// FrozenRefs lists what the frames in a stack chunk refer to.
	FrozenRefs func(chunk mem.Addr) ([]mem.Addr, error)
}

// Heap implements heap.Heap.
type Heap struct {
	VM
	header header
	mirror mirrorOffsets
	parts  []part
	ranges []mem.Range // of the parts
	// live holds the objects that tracing found. It is nil for a heap that is walked in a line.
	live *heap.AddrSet

	// mutex guards what follows, and all use of Objects, whose caches are not safe for concurrent use.
	mutex  sync.Mutex
	types  []*Type
	byAddr map[mem.Addr]*Type
	gaps   []report.Gap

	linkOnce sync.Once
	links
}

// Open finds the parts of the heap, and traces it if it can't be walked in a line.
func Open(ctx context.Context, vm VM, progress report.Progress) (*Heap, error) {
	h := &Heap{VM: vm, header: newHeader(vm.Objects, vm.Collector.Alignment), byAddr: map[mem.Addr]*Type{}}
	if err := h.mirror.read(vm.Tables); err != nil {
		return nil, err
	}
	regions, err := vm.Collector.Regions()
	if len(regions) == 0 && err != nil {
		return nil, fmt.Errorf("the heap's regions: %w", err)
	} else if err != nil {
		h.addGap("some regions of the heap", err)
	}
	if h.Account.Traced = vm.Collector.Traced; h.Account.Traced {
		err = h.trace(ctx, regions, progress)
	} else {
		err = h.divide(ctx, regions, progress)
	}
	for _, p := range h.parts {
		h.ranges = append(h.ranges, p.Range)
	}
	if vm.Collector.Collecting() {
		h.gaps = append(h.gaps, report.Gap{
			What: fmt.Sprintf("exact numbers for the %d bytes in use", h.Account.Used), Fix: "take a core of the running process with `corewalk capture`, or ask the process itself",
			Why: "a collection was under way, so objects that it was moving may be missing or have the wrong references",
		})
	}
	return h, err
}

func (h *Heap) addGap(what string, why error) {
	h.gaps = append(h.gaps, report.Gap{What: what, Why: why.Error()})
}

// Parts implements heap.Heap.
func (h *Heap) Parts() []mem.Range { return h.ranges }

// NewWalker implements heap.Heap.
func (h *Heap) NewWalker() heap.Walker {
	s := h.NewScanner(heap.InOrder)
	return func(part int, into *heap.Batch) {
		visit := func(objects []Object) bool {
			for i := range objects {
				into.Add(objects[i].Addr, objects[i].Type.ID, objects[i].Size)
			}
			return !into.Stopped()
		}
		if into.WithRefs {
			h.link()
			visit = func(objects []Object) bool { return s.addWithRefs(objects, into) }
		}
		if lost, err := s.Scan(part, visit); err != nil {
			into.Lose(lost, err)
		}
	}
}

func (s *Scanner) addWithRefs(objects []Object, into *heap.Batch) bool {
	for i := range objects {
		o := &objects[i]
		into.Add(o.Addr, o.Type.ID, o.Size)
		if t := o.Type; t.plain && s.Narrow.On {
			if data := s.Window.At(o.Addr, int(o.Size)); data != nil {
				for slot, offset := range t.refs {
					if target := s.Narrow.Ref(data[offset:]); target != 0 {
						into.Ref(heap.Slot(1+slot), target)
					}
				}
				continue
			}
		}
		for from, more := 0, o.Type.hasRefs; more; from += elementsAtOnce {
			var err error
			if more, err = s.references(o, from); err != nil {
				into.Lose(mem.Span(o.Addr, o.Size), err)
			}
			for _, ref := range s.refs {
				into.Ref(ref.slot, ref.target)
			}
		}
	}
	return !into.Stopped()
}

// Classes implements heap.Heap.
func (h *Heap) Classes() []heap.Class {
	classes := make([]heap.Class, len(h.types))
	for i, t := range h.types {
		classes[i].Name = t.Name
		switch {
		case t.Shape.IsArray():
			classes[i].Kind, classes[i].Alias = heap.Array, sourceName(t.Name)
		case t.Form == Mirror || t.isLoader:
			classes[i].Kind = heap.Scope
		}
	}
	return classes
}

// sourceName spells a class as Java source does: "byte[]" for "[B".
func sourceName(name string) string {
	element := strings.TrimLeft(name, "[")
	brackets := strings.Repeat("[]", len(name)-len(element))
	primitives := map[string]string{"Z": "boolean", "B": "byte", "C": "char", "S": "short", "I": "int", "J": "long", "F": "float", "D": "double"}
	switch {
	case brackets == "":
		return name
	case primitives[element] != "":
		return primitives[element] + brackets
	default:
		return strings.TrimSuffix(strings.TrimPrefix(element, "L"), ";") + brackets
	}
}

// Roots implements heap.Heap.
func (h *Heap) Roots() []heap.Root {
	var roots []heap.Root
	for _, root := range h.AllRoots() {
		if root.Kind != Weak {
			roots = append(roots, heap.Root{Object: root.Object, Name: root.Name, Local: root.Kind >= Monitor, Guess: root.Kind == Guess})
		}
	}
	return roots
}

// Gaps implements heap.Heap.
func (h *Heap) Gaps() []report.Gap { return h.gaps }

// Summary implements heap.Heap.
func (h *Heap) Summary() report.HeapSummary { return h.Account }
