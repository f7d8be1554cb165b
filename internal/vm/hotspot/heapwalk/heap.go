// Package heapwalk finds all objects of a HotSpot heap, their references and its roots, on all cores.
package heapwalk

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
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
	Account   heap.Summary
	// Marking says that a full collection is in its first phase, and has changed no object yet.
	Marking bool
	// Idle and Running list the JavaThreads. A running one may be in the middle of making an object.
	Idle, Running []mem.Addr
	// FramesInVM has, by JavaThread, the native frames of those that wait in the VM, perhaps for memory.
	FramesInVM map[mem.Addr]mem.Range
	// Unbuffered has the registers and native frames of the threads that run in the VM with no allocation buffer.
	Unbuffered [][]mem.Addr
	// ThreadRoots lists what the threads refer to.
	ThreadRoots func() ([]Root, []model.Gap)
	// FrozenRefs lists what the frames in a stack chunk refer to.
	FrozenRefs func(chunk mem.Addr) ([]mem.Addr, error)
	// InCode reports whether an address is in the code cache. It is safe for concurrent use.
	InCode func(addr mem.Addr) bool
	// CodeRoots lists the constants of the compiled method to which a call returns at pc, if there is one.
	CodeRoots func(pc mem.Addr) []Root
}

// Heap implements heap.Heap.
type Heap struct {
	VM
	header header
	mirror mirrorOffsets
	parts  []part
	ranges []mem.Range // of the parts
	// live holds the objects that tracing found. It is nil for a heap that is walked linearly.
	live *heap.AddrSet

	// mutex guards what follows, and all use of Objects, whose caches are not safe for concurrent use.
	mutex  sync.Mutex
	types  []*Type
	byAddr map[mem.Addr]*Type
	gaps   []model.Gap
	// frozenCode has, by return address, the constants of the code in the stack chunks that walks have met.
	frozenCode map[mem.Addr][]Root

	linkOnce sync.Once
	links
}

// Open finds the parts of the heap, and traces it if a linear walk is impossible.
func Open(ctx context.Context, vm VM, progress model.Progress) (*Heap, error) {
	h := &Heap{VM: vm, header: newHeader(vm.Objects, vm.Collector.Alignment), byAddr: map[mem.Addr]*Type{}, frozenCode: map[mem.Addr][]Root{}}
	r := vm.Tables.Memory.Reader()
	l := vmstructs.LayoutOf[mirrorLayout](r, vm.Tables)
	h.mirror = mirrorOffsets{mem.Offset(r.I32(l.Class)), mem.Offset(r.I32(l.Words)), mem.Offset(r.I32(l.StaticRefs))}
	if r.Err() != nil {
		return nil, r.Err()
	}
	regions, err := vm.Collector.Regions()
	if len(regions) == 0 && err != nil {
		return nil, fmt.Errorf("the heap's regions: %w", err)
	}
	h.addGap("some regions of the heap", err)
	for i, region := range regions {
		if vm.Marking && region.Marks != nil && region.Marks.Reused {
			regions[i] = gc.Region{Range: region.Range, Damage: region.Damage}
		}
	}
	if h.Account.Traced = vm.Collector.Traced; h.Account.Traced {
		err = h.trace(ctx, regions, progress)
	} else if err = h.divide(ctx, regions, progress); err == nil {
		err = h.checkHoles(ctx)
	}
	for _, p := range h.parts {
		h.ranges = append(h.ranges, p.Range)
	}
	if vm.Collector.Collecting() && !vm.Marking {
		h.gaps = append(h.gaps, h.collectionGap())
	}
	return h, err
}

func (h *Heap) collectionGap() model.Gap {
	gap := model.Gap{
		What: fmt.Sprintf("exact numbers for the %d bytes in use", h.Account.Used),
		Why:  model.Because("a collection was under way, so objects that it was moving may be missing or have the wrong references", model.FixOtherInstant),
	}
	if h.Account.Traced {
		gap.What = fmt.Sprintf("%d bytes of the heap, not walked", h.Account.NotWalked)
		gap.Why = model.Because("a collection was under way, so only what the roots lead to was counted; the rest is garbage, or was being moved", model.FixOtherInstant)
	}
	return gap
}

// addGap records a gap, unless why is nil.
func (h *Heap) addGap(what string, why error) {
	if why != nil {
		h.gaps = append(h.gaps, model.Gap{What: what, Why: why})
	}
}

// Ranges implements heap.Heap.
func (h *Heap) Ranges() []mem.Range { return h.Parts() }

// Parts implements heap.Heap.
func (h *Heap) Parts() []mem.Range { return h.ranges }

// NewWalker implements heap.Heap.
func (h *Heap) NewWalker() heap.Walker {
	s := h.NewScanner(heap.InOrder)
	return func(part int, into *heap.Batch) {
		visit := func(objects []Object) bool {
			for len(objects) > 0 {
				room := into.Room()
				room = room[:min(len(room), len(objects))]
				for i := range room {
					room[i].Set(objects[i].Addr, objects[i].Type.ID, objects[i].Size, 0)
				}
				into.Took(len(room))
				objects = objects[len(room):]
			}
			return !into.Stopped()
		}
		if into.WithRefs {
			h.link()
			visit = func(objects []Object) bool { return s.addWithRefs(objects, into) }
		}
		if p := h.parts[part]; into.Stretch != (heap.Stretch{}) {
			p.Range = into.Stretch.Of(p.Range)
			_, _ = s.scan(&p, visit) // the walk of the whole part has told of any damage
		} else if lost, err := s.Scan(part, visit); err != nil {
			into.Lose(lost, err)
		}
	}
}

func (s *Scanner) addWithRefs(objects []Object, into *heap.Batch) bool {
	var start mem.Addr
	var data []byte
	for i := range objects {
		o := &objects[i]
		if t := o.Type; t.plain && s.Narrow.On {
			if uint64(o.Addr-start)+uint64(o.Size) > uint64(len(data)) || o.Addr < start {
				start, data = o.Addr, s.Window.At(o.Addr, int(o.Size))
			}
			if data != nil {
				into.AddWithFields(o.Addr, t.ID, o.Size, s.Narrow.fields(t, data[o.Addr-start:], into.Fields()))
				continue
			}
		}
		if into.Add(o.Addr, o.Type.ID, o.Size); o.Type.hasRefs {
			s.addRefs(o, into)
			data = nil // the window may have moved
		}
	}
	return !into.Stopped()
}

func (s *Scanner) addRefs(o *Object, into *heap.Batch) {
	for from, more := 0, true; more; from += elementsAtOnce {
		var err error
		if more, err = s.references(o, from); err != nil {
			into.Lose(mem.Span(o.Addr, o.Size), err)
		}
		for _, ref := range s.refs {
			into.RefOf(ref.strength, ref.slot, ref.target)
		}
	}
}

// Classes implements heap.Heap.
func (h *Heap) Classes() []heap.Class {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	r := h.Process.Memory.Reader()
	definers := h.Objects.Definers(r, h.Tables)
	classes := make([]heap.Class, len(h.types))
	for i, t := range h.types {
		classes[i] = DescribeClass(t.Name, t.isLoader)
		if definer, err := definers.Of(t.Class); err == nil && r.Err() == nil {
			classes[i].Definer = *cmp.Or(definer, &heap.BootLoader)
		}
	}
	return classes
}

// Roots implements heap.Heap.
func (h *Heap) Roots() []heap.Root {
	var roots []heap.Root
	for _, root := range slices.Concat(h.AllRoots(), h.frozenCodeRoots()) {
		if root.Kind != Weak {
			roots = append(roots, root.Described())
		} else if root.Name == jniWeakName { // what only the JVM's own tables hold, such as an interned string, is garbage
			roots = append(roots, heap.Root{Object: root.Object, Name: root.Name, Strength: heap.Weak})
		}
	}
	return roots
}

// Gaps implements heap.Heap.
func (h *Heap) Gaps() []model.Gap { return h.gaps }

// Summary implements heap.Heap.
func (h *Heap) Summary() heap.Summary { return h.Account }
