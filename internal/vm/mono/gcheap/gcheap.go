// Package gcheap presents SGen's heap to the analyses, with the roots that only the threads can name.
package gcheap

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"sync"

	"corewalk/internal/heap"
	"corewalk/internal/lang/csharp"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/sgen"
	"corewalk/internal/vm/mono/threads"
)

const word = eglib.Word

// Reader implements vm.HeapReader.
type Reader struct {
	*engine.Engine
	loader  *loader.Loader
	globals *layout.Globals
	threads *threads.List
	// Spaces finds the heap when it is first needed. It fails with sgen.ErrNoNursery for another collector.
	Spaces     func() (*sgen.Heap, error)
	collecting func() bool
}

// NewReader returns a Reader for one instant. The globals are those that were found when the process was opened.
func NewReader(e *engine.Engine, l *loader.Loader, globals *layout.Globals, list *threads.List) *Reader {
	h := &Reader{Engine: e, loader: l, globals: globals, threads: list}
	h.Spaces = sync.OnceValues(func() (*sgen.Heap, error) {
		if e.Process.Kind == model.TargetProcess { // the collector has changed its variables since
			globals = layout.ScanGlobals(e.Memory, e.Module.Range, e.Module.Data())
		}
		var allocating []sgen.Thread
		for _, t := range list.All {
			allocating = append(allocating, sgen.Thread{Info: t.Info, Registers: e.Registers(&unwind.Frame{Regs: t.System.Regs})})
		}
		return sgen.Open(l, globals, mem.Offset(e.Process.Auxv[process.AuxPageSize]), allocating)
	})
	h.collecting = sync.OnceValue(func() bool {
		spaces, err := h.Spaces()
		return err == nil && spaces.Collecting(h.newWindow())
	})
	return h
}

func (h *Reader) newWindow() *heap.Window { return heap.NewWindow(h.Process, heap.InOrder) }

// DumpHeap implements vm.HeapReader.
func (h *Reader) DumpHeap(context.Context, vm.HeapRequest, io.Writer) (*heap.Dump, error) {
	return nil, model.Unsupported("HPROF is a format for Java heaps", "for this runtime, use `corewalk heap leaks` or `corewalk heap classes`")
}

// Collection implements vm.HeapReader.
func (h *Reader) Collection() vm.Collection {
	if h.collecting() {
		return vm.Moving
	}
	return vm.NotCollecting
}

// objects is SGen's heap as the analyses see it.
type objects struct {
	*Reader
	spaces *sgen.Heap
	parts  []sgen.Part
	stacks []vm.Stack
	gaps   model.Gaps
	// notWalked counts bytes outside the parts.
	notWalked     mem.Offset
	ephemeronsErr error
}

// Heap implements vm.HeapReader.
func (h *Reader) Heap(_ context.Context, request vm.HeapRequest) (heap.Heap, error) {
	spaces, err := h.Spaces()
	if err != nil {
		return nil, err
	}
	o := &objects{Reader: h, parts: spaces.Parts(), stacks: request.Stacks}
	o.spaces, o.ephemeronsErr = spaces.ForTracing(h.collecting())
	o.gaps.Add("some large objects", spaces.LargeErr)
	if h.collecting() {
		o.gaps.Add("the objects that the collector was moving", model.Because("it was in the middle of a collection, so one for each of its threads may be counted twice", model.FixOtherInstant))
	} else {
		o.checkLists()
		o.checkAllocations()
	}
	return o, nil
}

// checkLists finds what damage has taken from the collector's lists. A collection rebuilds them.
func (o *objects) checkLists() {
	o.gaps.Add("which parts of the nursery are free, so that stale objects may count", o.spaces.FreeErr)
	o.gaps.Add("some young objects", o.spaces.ZeroedYoungErr())
	if unlisted := o.spaces.UnlistedBlocks(o.Process.Mappings); unlisted.Places > 0 {
		o.addLoss(unlisted)
		return
	}
	o.gaps.Add("some blocks of the major heap", o.spaces.BlocksErr())
	if o.spaces.LacksSpace() {
		o.findStrays()
	}
}

// checkAllocations finds the threads that were stopped between taking memory and clearing it.
func (o *objects) checkAllocations() {
	for _, stack := range o.stacks {
		caller := slices.IndexFunc(stack.Frames, callstack.IsManaged)
		own := o.threads.ByTID(stack.Thread.TID)
		if own == nil || caller <= 0 || !callsAllocator(&stack.Frames[caller]) {
			continue
		}
		words := o.FrameWords(&stack.Frames[0], mem.Range{Start: o.SP(&stack.Frames[0]), End: o.SP(&stack.Frames[caller])})
		if taken, found := o.spaces.Unrecorded(o.Registers(&stack.Frames[0]), words, own.Info); found {
			o.gaps.Merge(heap.UnclearedGap(taken))
		}
	}
}

// callsAllocator reports whether a frame is the wrapper through which managed code asks the collector for memory.
func callsAllocator(frame *unwind.Frame) bool {
	return slices.ContainsFunc(frame.Code.Describe(nil), func(call model.Frame) bool { return strings.Contains(call.Function, "mono_gc_alloc") })
}

func (o *objects) addLoss(loss heap.Loss) {
	o.gaps.Merge(loss.Gaps()...)
	o.notWalked += loss.Bytes
}

// findStrays tells a space that is empty from one that was not found.
func (o *objects) findStrays() {
	statics, _ := o.spaces.Statics(nil) // what these two lack matters only to Roots
	handles, _ := o.spaces.Handles()
	o.addLoss(o.spaces.Strays(append(statics, handles...), o.newWindow(), o.newWindow()))
}

func (o *objects) Ranges() []mem.Range { return o.Parts() }

func (o *objects) Parts() []mem.Range {
	ranges := make([]mem.Range, len(o.parts))
	for i, part := range o.parts {
		ranges[i] = part.Range
	}
	return ranges
}

func (o *objects) NewWalker() heap.Walker {
	// Fields are read through a second window, since the walker holds on to the bytes of its own.
	walker, fields := o.spaces.NewWalker(o.newWindow()), o.newWindow()
	return func(part int, into *heap.Batch) {
		ref, lose := func(slot int, target mem.Addr) { into.Ref(heap.Slot(slot), target) }, into.Lose
		wanted := into.Stretch.Of(o.parts[part].Range)
		walker.Walk(o.parts[part], func(object sgen.Object) {
			if !wanted.Contains(object.Addr) {
				return
			}
			into.Add(object.Addr, heap.ClassID(object.Type.ID), object.Size)
			if into.WithRefs {
				o.spaces.References(object, fields, ref, lose)
			}
		}, lose)
	}
}

func (o *objects) NewContents() heap.Contents { return o.spaces.NewContents(o.newWindow()) }

func (o *objects) Classes() []heap.Class {
	var classes []heap.Class
	names := map[*loader.Image]string{}
	for _, t := range o.spaces.Types() {
		class := heap.Class{Spelling: heap.Spelling{Name: t.Name.String(), Display: t.Name.CSharp()}}
		class.Definer = model.ClassLoader{Address: t.Image.Addr, Name: memo.Get(names, t.Image, func() string { return o.loader.ModuleName(t.Image) })}
		class.Library = csharp.IsFrameworkAssembly(class.Definer.Name, t.Image.Path)
		if t.IsArray() {
			class.Kind = heap.Array
		}
		classes = append(classes, class)
	}
	return classes
}

func (o *objects) Roots() []heap.Root {
	var perThread []sgen.ThreadStatics
	for _, t := range o.threads.All {
		r := o.Memory.Reader()
		if data := r.Ptr(o.loader.Field(r, t.Address, "static_data")); data != 0 {
			perThread = append(perThread, sgen.ThreadStatics{Label: t.Label(), Data: data})
		}
	}
	statics, err := o.spaces.Statics(perThread)
	o.gaps.Add("the names of some static fields", err)
	handles, err := o.spaces.Handles()
	o.gaps.Add("what GC handles keep alive", err)
	weak, weakErr := o.spaces.WeakHandles()
	if err == nil {
		o.gaps.Add("what weak GC handles hold", weakErr)
	}
	finalizing, err := o.spaces.Finalizing()
	o.gaps.Add("what awaits its finalizer", err)
	o.gaps.Add("what ConditionalWeakTables keep alive", o.ephemeronsErr)
	registered, err := o.spaces.Registered()
	o.gaps.Add("what the runtime itself keeps alive", err)
	for _, t := range o.spaces.Types() {
		if t.Err != nil {
			o.gaps.Add("what objects of "+t.Name.String()+" keep alive", t.Err)
			break
		}
	}
	roots := slices.Concat(statics, handles, weak, finalizing)
	for i := range o.stacks {
		roots = o.appendFrames(roots, &o.stacks[i])
	}
	// These come last because they repeat others without their names: the static fields, and the interpreter's stack.
	return append(roots, registered...)
}

// appendFrames scans a thread's stack as SGen does, conservatively. A word is named for the managed
// frame that holds it, or that made the native call.
func (o *objects) appendFrames(roots []heap.Root, stack *vm.Stack) []heap.Root {
	const redZone = 128
	t := o.threads.ByTID(stack.Thread.TID)
	if t == nil {
		return roots
	}
	name, end, first := "the stack of "+t.Label(), t.Stack.End, len(roots)
	names := map[*code.Unit]string{}
	for i := len(stack.Frames) - 1; i >= 0; i-- {
		frame := &stack.Frames[i]
		if at := callstack.SiteOf(frame); at != nil {
			if method, _ := at.Unit.Method(); method != nil && method.HasSource() && names[at.Unit] == "" {
				names[at.Unit] = "a local of " + method.FullName() + " on " + t.Label()
			}
			name = cmp.Or(names[at.Unit], name)
		}
		values := o.Registers(frame)
		if _, ok := frame.Code.(*callstack.Interpreted); ok {
			values = callstack.ObjectWords(o.Engine, stack.Frames, i)
		}
		for _, value := range values {
			roots = o.spaces.AppendIfInHeap(roots, value, name)
		}
		// A handler's frames may lie on another stack, and hold only copies.
		start := o.SP(frame).AlignDown(word)
		if frame.Interrupted {
			start = start.Add(-redZone)
		}
		if t.Stack.Contains(start) && start < end {
			roots, end = o.spaces.AppendConservative(roots, mem.Range{Start: start, End: end}, name), start
		}
	}
	for i := first; i < len(roots); i++ {
		if family, named := strings.CutSuffix(roots[i].Name, t.Label()); named {
			roots[i].Family, roots[i].Thread = family, model.RootThread{Number: t.TID, Label: t.Label()}
		}
	}
	return roots
}

func (o *objects) SlotName(_ mem.Addr, class heap.ClassID, slot heap.Slot) heap.Spelling {
	return o.spaces.Types()[class].SlotName(int(slot))
}

func (o *objects) Slots(class heap.ClassID) heap.Slots { return o.spaces.Types()[class].Slots() }

func (o *objects) Summary() heap.Summary {
	summary := heap.Summary{Collector: "SGen", NotWalked: int64(o.notWalked)}
	for _, part := range o.parts {
		summary.Used += int64(part.Size())
	}
	return summary
}

func (o *objects) Gaps() []model.Gap { return o.gaps.List() }

// FindByLock lists the objects whose lock word is wanted.
func (h *Reader) FindByLock(ctx context.Context, wanted func(lock mem.Addr) bool) (found []mem.Addr, _ error) {
	spaces, err := h.Spaces()
	if err != nil {
		return nil, err
	}
	walker, headers := spaces.NewWalker(h.newWindow()), h.newWindow()
	visit := func(object sgen.Object) {
		if data := headers.At(object.Addr.Add(loader.ObjectLock), int(word)); data != nil && wanted(mem.Addr(binary.LittleEndian.Uint64(data))) {
			found = append(found, object.Addr)
		}
	}
	var lost heap.Loss
	for _, part := range spaces.Parts() {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		walker.Walk(part, visit, lost.Add)
	}
	for _, gap := range lost.Gaps() {
		h.loader.AddGap(gap.What, gap.Why)
	}
	return found, nil
}
