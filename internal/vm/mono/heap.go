package mono

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/sgen"
)

// walkableSpaces returns the heap, less the buffers that threads are clearing.
func (s *Snapshot) walkableSpaces() (*sgen.Heap, error) {
	spaces, err := s.sgen()
	for _, t := range s.threads {
		if err == nil && t.system != nil && t.info != 0 {
			spaces.SkipUncleared(t.info, s.registersOf(&unwind.Frame{Regs: t.system.Regs}))
		}
	}
	return spaces, err
}

// Collection implements vm.HeapReader.
func (s *Snapshot) Collection() vm.Collection {
	if spaces, err := s.walkableSpaces(); err == nil && spaces.Collecting(heap.NewWindow(s.process, heap.InOrder)) {
		return vm.Moving
	}
	return vm.NotCollecting
}

// objects is SGen's heap as the analyses see it.
type objects struct {
	*Snapshot
	spaces *sgen.Heap
	parts  []sgen.Part
	stacks []vm.Stack
	lost   []model.Gap
	// notWalked counts bytes outside the parts.
	notWalked mem.Offset
	attachErr error
}

// Heap implements vm.HeapReader.
func (s *Snapshot) Heap(_ context.Context, request vm.HeapRequest) (heap.Heap, error) {
	spaces, err := s.walkableSpaces()
	if err != nil {
		return nil, err
	}
	o := &objects{Snapshot: s, spaces: spaces, parts: spaces.Parts(), stacks: request.Stacks}
	o.missing("some large objects", spaces.LargeErr)
	if s.Collection() == vm.Moving {
		o.missing("the objects that the collector was moving", errors.New("it was in the middle of a collection, so one for each of its threads may be counted twice"))
	} else {
		o.checkLists()
		o.checkAllocations()
	}
	o.attachErr = spaces.AttachValues()
	return o, nil
}

// checkLists finds what damage has taken from the collector's lists. A collection rebuilds them.
func (o *objects) checkLists() {
	o.missing("which parts of the nursery are free, so that stale objects may count", o.spaces.FreeErr)
	if unlisted := o.spaces.UnlistedBlocks(o.process.Mappings); unlisted.Places > 0 {
		o.lose(unlisted)
		return
	}
	o.missing("some blocks of the major heap", o.spaces.BlocksErr())
	if o.spaces.LacksSpace() {
		o.findStrays()
	}
}

// checkAllocations finds the threads that were stopped between taking memory and clearing it.
func (o *objects) checkAllocations() {
	for _, stack := range o.stacks {
		caller := slices.IndexFunc(stack.Frames, func(frame unwind.Frame) bool { return frame.Code != nil })
		own := o.byTID[stack.Thread.TID]
		if own == nil || caller <= 0 || !callsAllocator(&stack.Frames[caller]) {
			continue
		}
		var infos []mem.Addr
		for _, t := range o.threads {
			infos = append(infos, t.info)
		}
		words := o.wordsOf(&stack.Frames[0], mem.Range{Start: o.sp(&stack.Frames[0]), End: o.sp(&stack.Frames[caller])})
		if taken, found := o.spaces.Unrecorded(o.registersOf(&stack.Frames[0]), words, own.info, infos); found {
			o.lost = append(o.lost, heap.UnclearedGap(taken))
		}
	}
}

// callsAllocator reports whether a frame is the wrapper through which managed code asks the collector for memory.
func callsAllocator(frame *unwind.Frame) bool {
	return slices.ContainsFunc(frame.Code.Describe(nil), func(call model.Frame) bool { return strings.Contains(call.Function, "mono_gc_alloc") })
}

func (o *objects) lose(loss heap.Loss) {
	o.lost, o.notWalked = append(o.lost, loss.Gaps()...), o.notWalked+loss.Bytes
}

// findStrays tells a space that is empty from one that was not found.
func (o *objects) findStrays() {
	statics, _ := o.spaces.Statics(nil) // what these two lack matters only to Roots
	handles, _ := o.spaces.Handles()
	strays := o.spaces.Strays(append(statics, handles...), heap.NewWindow(o.process, heap.InOrder), heap.NewWindow(o.process, heap.InOrder))
	if strays.Places > 0 {
		o.lose(strays)
	}
}

func (o *objects) missing(what string, err error) {
	if err != nil {
		o.lost = append(o.lost, model.Gap{What: what, Why: err})
	}
}

func (o *objects) Parts() []mem.Range {
	ranges := make([]mem.Range, len(o.parts))
	for i, part := range o.parts {
		ranges[i] = part.Range
	}
	return ranges
}

// feeder hands what a walk finds to a batch.
type feeder struct {
	*heap.Batch
	spaces *sgen.Heap
	// fields is a second window, since the walker holds on to the bytes of its own.
	fields *heap.Window
}

func (f *feeder) Visit(object sgen.Object) {
	if f.Add(object.Addr, heap.ClassID(object.Type.ID), object.Size); f.WithRefs {
		f.spaces.References(object, f.fields, f)
	}
}

func (f *feeder) Ref(slot int, target mem.Addr) { f.Batch.Ref(heap.Slot(slot), target) }

func (o *objects) NewWalker() heap.Walker {
	walker := o.spaces.NewWalker(heap.NewWindow(o.process, heap.InOrder))
	f := &feeder{spaces: o.spaces, fields: heap.NewWindow(o.process, heap.InOrder)}
	return func(part int, into *heap.Batch) {
		f.Batch = into
		walker.Walk(o.parts[part], f)
	}
}

func (o *objects) Classes() []heap.Class {
	var classes []heap.Class
	for _, t := range o.spaces.Types() {
		class := heap.Class{ClassName: heap.ClassName{Name: t.Name.String(), Display: t.Name.CSharp()}}
		class.Library = strings.HasPrefix(class.Name, "System.") || strings.HasPrefix(class.Name, "Mono.")
		if t.IsArray() {
			class.Kind = heap.Array
		}
		classes = append(classes, class)
	}
	return classes
}

func (o *objects) Roots() []heap.Root {
	var threads []sgen.Thread
	for _, t := range o.threads {
		r := o.memory.Reader()
		if data := r.Ptr(o.loader.Field(r, t.object, "static_data")); data != 0 {
			threads = append(threads, sgen.Thread{Label: t.Label(), Data: data})
		}
	}
	statics, err := o.spaces.Statics(threads)
	o.missing("the names of some static fields", err)
	handles, err := o.spaces.Handles()
	o.missing("what GC handles keep alive", err)
	finalizing, err := o.spaces.Finalizing()
	o.missing("what awaits its finalizer", err)
	o.missing("what ConditionalWeakTables keep alive", o.attachErr)
	registered, err := o.spaces.Registered()
	o.missing("what the runtime itself keeps alive", err)
	for _, t := range o.spaces.Types() {
		if t.Err != nil {
			o.missing("what objects of "+t.Name.String()+" keep alive", t.Err)
			break
		}
	}
	roots := slices.Concat(statics, handles, finalizing)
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
	t := o.byTID[stack.Thread.TID]
	if t == nil {
		return roots
	}
	name, end, first := "the stack of "+t.Label(), t.stack.End, len(roots)
	names := map[*code.Unit]string{}
	for i := len(stack.Frames) - 1; i >= 0; i-- {
		frame := &stack.Frames[i]
		if at := siteOf(frame); at != nil {
			if method, _ := at.unit.Method(); method != nil && method.HasSource() && names[at.unit] == "" {
				names[at.unit] = "a local of " + method.FullName() + " on " + t.Label()
			}
			name = cmp.Or(names[at.unit], name)
		}
		values := o.registersOf(frame)
		if _, ok := frame.Code.(*interpreted); ok {
			values = o.pointersOf(stack.Frames, i)
		}
		for _, value := range values {
			roots = o.spaces.AppendGuess(roots, value, name)
		}
		// A handler's frames may lie on another stack, and hold only copies.
		start := o.sp(frame).AlignDown(word)
		if frame.Interrupted {
			start = start.Add(-redZone)
		}
		if t.stack.Contains(start) && start < end {
			roots, end = o.spaces.AppendGuesses(roots, mem.Range{Start: start, End: end}, name), start
		}
	}
	for i := first; i < len(roots); i++ {
		roots[i].Family = strings.TrimSuffix(roots[i].Name, t.Label())
	}
	return roots
}

func (o *objects) SlotName(_ mem.Addr, class heap.ClassID, slot heap.Slot) string {
	return o.spaces.Types()[class].SlotName(int(slot))
}

func (o *objects) Summary() heap.Summary {
	summary := heap.Summary{Collector: "SGen", NotWalked: int64(o.notWalked)}
	for _, part := range o.parts {
		summary.Used += int64(part.Size())
	}
	return summary
}

func (o *objects) Gaps() []model.Gap { return o.lost }

// lockSearch is an sgen.Visitor that gathers the objects whose lock word is in use.
type lockSearch struct {
	words   *heap.Window
	order   binary.ByteOrder
	objects []mem.Addr
	lost    heap.Loss
}

func (l *lockSearch) Visit(object sgen.Object) {
	if data := l.words.At(object.Addr.Add(loader.ObjectLock), int(word)); data != nil && isLocked(mem.Addr(l.order.Uint64(data))) {
		l.objects = append(l.objects, object.Addr)
	}
}

func (l *lockSearch) Lose(bytes mem.Range, why error) { l.lost.Add(bytes, why) }

// FindLocks implements vm.LockFinder.
func (s *Snapshot) findLocks(ctx context.Context) error {
	spaces, err := s.walkableSpaces()
	if err != nil {
		return err
	}
	walker := spaces.NewWalker(heap.NewWindow(s.process, heap.InOrder))
	search := &lockSearch{words: heap.NewWindow(s.process, heap.InOrder), order: s.memory.Order}
	for _, part := range spaces.Parts() {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		walker.Walk(part, search)
	}
	for _, object := range search.objects {
		if m := s.monitorOf(object); m != nil {
			s.locked = append(s.locked, m)
		}
	}
	s.gaps.Merge(search.lost.Gaps()...)
	return nil
}
