package crash

import (
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/origin"
)

// Addresses implements vm.AddressReader.
type Addresses struct {
	Process *process.Process
	Libjvm  *process.Module
	Objects *oop.Objects
	// Collector is nil if the heap can't be read.
	Collector *gc.Heap
}

const (
	// addressReach covers the field of a buffer or segment that holds its address.
	addressReach  = 48
	largestBuffer = 64 << 30
	// These bound the search.
	mostStackBytes, mostHeapBytes, mostCandidates = 256 << 10, 1 << 30, 1 << 16
)

// bufferSearch knows a buffer by a field that points a little below the address, and to nothing. So it
// needs no walk of the heap, and finds an object that has become garbage too.
type bufferSearch struct {
	*Addresses
	addr  mem.Addr
	tried int
	// best lies at object, and has its address in slot.
	best         *model.FreedBuffer
	object, slot mem.Addr
	// held says that a register or a Java frame refers to it.
	held bool
}

// FreedBuffer implements vm.AddressReader.
func (a *Addresses) FreedBuffer(stack *vm.Stack, addr mem.Addr, inHeap bool) *model.FreedBuffer {
	if a.Collector == nil {
		return nil
	}
	s := &bufferSearch{Addresses: a, addr: addr}
	s.searchStack(stack)
	notes := &a.Process.Fault
	notes.BufferHeld = notes.BufferHeld || s.held
	if _, recording := a.Process.Memory.Source.(mem.Recorder); a.Process.Kind == model.TargetPack && !recording {
		inHeap = true
	}
	if inHeap = inHeap && !s.held; s.best == nil && !inHeap {
		return nil
	}
	// A pack lacks most of a stack's references, and finds the object again among the little that it has of the heap.
	regions, _ := a.Collector.Regions()
	for left := mem.Offset(mostHeapBytes); inHeap && len(regions) > 0 && left > 0; regions = regions[1:] {
		left -= s.searchHeap(regions[0].Range, left)
	}
	if s.best == nil {
		return nil
	}
	a.Process.Memory.KeepWhole(mem.Span(s.slot, 8))
	found := s.judge(a.Process.Memory.Metadata().Reader(), s.object, s.slot)
	if found != nil {
		found.Held = notes.BufferHeld
	}
	return found
}

// UsesBuffer implements vm.AddressReader.
func (a *Addresses) UsesBuffer(stack *vm.Stack) bool {
	const youngest = 32
	var calls []model.Frame
	for i := 0; i < len(stack.Frames) && len(calls) < youngest; i++ {
		if code := stack.Frames[i].Code; code != nil {
			calls = code.Describe(calls)
		}
	}
	var methods []*model.Frame
	for i := range calls {
		if call := &calls[i]; call.Managed() {
			origin.Classify(call, origin.Elsewhere)
			methods = append(methods, call)
		}
	}
	return origin.UsesDirectBuffer(methods)
}

func (s *bufferSearch) done() bool { return s.best != nil && s.best.Proven || s.tried > mostCandidates }

// searchStack takes any word for a reference, since compiled code has no map of them at a fault.
// Native frames come last and prove nothing, since their unused slots still hold what earlier calls left there.
func (s *bufferSearch) searchStack(stack *vm.Stack) {
	cpu, search, heap := s.Process.CPU, s.Process.Memory.Search(), s.Collector.Reserved()
	try := func(word mem.Addr) {
		for _, object := range s.Objects.Refs.Readings(word) {
			if object%8 == 0 && heap.Contains(object) {
				s.searchHeap(mem.Span(object, addressReach), addressReach)
			}
		}
	}
	var sp mem.Addr
	for i := range stack.Frames {
		if frame := &stack.Frames[i]; frame.Interrupted {
			for reg := range cpu.NumRegs() {
				value, _ := frame.Regs.Get(reg)
				try(value)
			}
			sp, _ = cpu.StackPointer(&frame.Regs)
		}
	}
	mapping, _ := s.Process.MappingAt(sp)
	end := min(mapping.End, sp+mostStackBytes)
	tryAll := func(from, to mem.Addr) {
		for _, word := range search.Words(mem.Range{Start: max(from, sp), End: max(min(to, end), from, sp)}) {
			try(word)
		}
	}
	for i := 1; i < len(stack.Frames); i++ {
		if frame := &stack.Frames[i-1]; frame.Code != nil {
			from, _ := cpu.StackPointer(&frame.Regs)
			to, _ := cpu.StackPointer(&stack.Frames[i].Regs)
			tryAll(from, to)
		}
	}
	if s.held = s.best != nil; !s.held {
		tryAll(sp, end)
	}
}

// searchHeap returns how many bytes it has read, which is not much over the limit.
func (s *bufferSearch) searchHeap(within mem.Range, limit mem.Offset) (read mem.Offset) {
	const step = 1 << 20
	p, heap := s.Process, s.Collector.Reserved()
	for at := within.Start; at < within.End && read < limit && !s.done(); at += step {
		for start, piece := range p.Memory.Search().Pieces(mem.Range{Start: at, End: min(at+step, within.End)}) {
			read += mem.Offset(len(piece))
			for i := int(-start % 8); i+8 <= len(piece); i += 8 {
				if value := mem.Addr(p.CPU.Order.Uint64(piece[i:])); s.addr-value < largestBuffer && value != 0 && !heap.Contains(value) && !s.done() {
					s.tryField(start+mem.Addr(i), value)
				}
			}
		}
	}
	return read
}

func (s *bufferSearch) tryField(slot, value mem.Addr) {
	if mapping, mapped := s.Process.MappingAt(value); mapped && !mapping.Contains(s.addr) {
		return
	}
	s.tried++
	for object := slot - 8; object > slot-addressReach; object -= 8 {
		if found := s.judge(s.Process.Memory.Search().Reader(), object, slot); found != nil && (s.best == nil || found.Proven) {
			s.best, s.object, s.slot = found, object, slot
			return
		}
	}
}

// judge returns nil unless there is a buffer or segment that has its address in slot, and whose memory is gone.
func (s *bufferSearch) judge(r *mem.Reader, addr, slot mem.Addr) (found *model.FreedBuffer) {
	switch object := s.Objects.Instance(r, addr); {
	case object.Is("java.nio.MappedByteBuffer") && object.FieldAddr("address") == slot:
		found = s.judgeBuffer(object)
	case object.Is("jdk.internal.foreign.NativeMemorySegmentImpl") && object.FieldAddr("min") == slot:
		found = describeBuffer(object, model.BufferSegment, "min", "length")
		if found.Proven = object.Ref("scope", "session").Int("state") < 0; !found.Proven {
			return nil
		}
	}
	if found == nil || r.Err() != nil || !found.Memory.Contains(s.addr) {
		return nil
	}
	return found
}

func (s *bufferSearch) judgeBuffer(buffer oop.Instance) *model.FreedBuffer {
	const mostViews = 8
	if !describeBuffer(buffer, "", "address", "capacity").Memory.Contains(s.addr) {
		return nil
	}
	for range mostViews { // a slice or duplicate keeps the buffer that owns the memory
		if owner := buffer.Ref("att"); owner.Is("java.nio.MappedByteBuffer") {
			buffer = owner
		}
	}
	found := describeBuffer(buffer, model.BufferDirect, "address", "capacity")
	if buffer.Ref("fd").Addr != 0 {
		found.Kind = model.BufferMapped
	}
	// What a buffer owns stays mapped until its cleaner has run. If something is mapped there, the cleaner must show that it has.
	cleaner := buffer.Ref("cleaner")
	found.Proven = cleaner.Addr != 0
	_, mapped := s.Process.MappingAt(found.Memory.Start)
	if mapped && (!cleaner.Has("next") || cleaner.Ref("next").Addr != cleaner.Addr) {
		return nil
	}
	return found
}

func describeBuffer(object oop.Instance, kind model.BufferKind, start, size string) *model.FreedBuffer {
	memory := mem.Span(mem.Addr(object.Int(start)), mem.Offset(object.Int(size)))
	return &model.FreedBuffer{Kind: kind, Object: object.Addr, Class: object.Class.Name, Memory: memory}
}
