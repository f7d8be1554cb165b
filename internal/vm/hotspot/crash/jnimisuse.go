package crash

import (
	"slices"

	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/origin"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// jniMisuse returns the rule that native code broke, if the VM faulted in a call from it. It may be nil.
func (d *Diagnoser) jniMisuse(crash *vm.Crash) *model.Misuse {
	frames := crash.Stack.Frames[crash.Frame:]
	caller := slices.IndexFunc(frames, func(f unwind.Frame) bool { return f.Code != nil || !d.Libjvm.Contains(f.LookupPC()) })
	if !crash.Signal.Fault || crash.Cause == model.CauseStackOverflow || caller <= 0 || frames[caller].Code != nil || frames[caller].Signal != nil {
		return nil
	}
	entry := &frames[caller-1]
	if !d.isEnvFunction(entry) {
		return nil
	}
	thread := d.Threads.ByTID[crash.Stack.Thread.TID]
	if thread == nil {
		if d.Threads.Err != nil || slices.ContainsFunc(frames, stack.IsJava) {
			return nil
		}
		return &model.Misuse{Kind: model.MisuseUnattached}
	}
	exception, pending := d.pendingException(thread.Addr, entry, &frames[caller])
	if !pending {
		if crash.Cause == model.CauseNullPointer && d.hasEmptyHandle(entry) {
			return &model.Misuse{Kind: model.MisuseDeletedReference}
		}
		return nil
	}
	misuse := java.MisuseAfter(exception.Class.Name, crash.Cause)
	if misuse != nil && misuse.Kind == model.MisuseFailedLookup {
		misuse.Missing = java.MissingMember(exception.Ref("detailMessage").TextOrEmpty(java.MaxMissing))
	}
	return misuse
}

// hasEmptyHandle reports whether the first argument after the JNIEnv is a reference, and yet leads to no object.
// Its two lowest bits say whether it is global or weak.
func (d *Diagnoser) hasEmptyHandle(entry *unwind.Frame) bool {
	start, found := d.functionStart(entry)
	if !found {
		return false
	}
	handle, known := d.Process.CPU.Argument(d.Process.Memory, start, &entry.Regs, 1)
	object, err := d.Process.Memory.Ptr(handle &^ 3)
	return known && err == nil && object == 0
}

// isEnvFunction reports whether a frame runs one of the functions of a JNIEnv. A stripped libjvm has them in its only
// table of more than 200 functions that begins with four empty slots.
func (d *Diagnoser) isEnvFunction(frame *unwind.Frame) bool {
	if symbol, named := d.Libjvm.SymbolAt(frame.LookupPC()); named {
		return origin.IsEnvFunction(symbol.Bare())
	}
	function, ok := d.functionStart(frame)
	return ok && d.jniSlotOf(function) >= 0
}

// jniSlotOf returns a function's place in the table of a JNIEnv, or -1. The JNI specification fixes the places.
func (d *Diagnoser) jniSlotOf(function mem.Addr) int {
	const reserved, leastFunctions, mostFunctions = 4, 229, 300
	word := d.Process.Memory.WordSize
	slotIn := func(r *mem.Reader, slot mem.Addr) int {
		// The VM replaces the getters of primitive fields with generated code.
		isFunction := func(slot mem.Addr) bool { return d.Libjvm.Contains(r.Ptr(slot)) || d.Code.Contains(r.Ptr(slot)) }
		first := slot
		for slot.Sub(first) < mostFunctions*word && isFunction(first.Add(-word)) {
			first = first.Add(-word)
		}
		table := first.Add(-reserved * word)
		whole := !slices.ContainsFunc(r.Bytes(table, int(reserved*word)), func(b byte) bool { return b != 0 })
		for i := mem.Offset(reserved); i < leastFunctions && whole; i++ {
			whole = isFunction(table.Add(i * word))
		}
		if !whole || r.Err() != nil {
			return -1
		}
		return int(slot.Sub(table) / word)
	}
	for _, variables := range d.Libjvm.Data() {
		for slot, value := range d.Process.Memory.Search().Words(variables) {
			if value == function && slotIn(d.Process.Memory.Search().Reader(), slot) >= 0 {
				return slotIn(d.Process.Memory.Reader(), slot)
			}
		}
	}
	return -1
}

type exceptionLayout struct {
	Pending mem.Offset `vm:"ThreadShadow::_pending_exception"`
}

// pendingException returns the exception with which a thread entered a JNI function. Most of those put it aside
// while they run, in a record in their frame that begins with the thread and a handle of the exception.
func (d *Diagnoser) pendingException(thread mem.Addr, entry, caller *unwind.Frame) (oop.Instance, bool) {
	const largestFrame = 4 << 10
	memory, word := d.Process.Memory, d.Process.Memory.WordSize
	inHandle := func(memory *mem.Memory, handle mem.Addr) (oop.Instance, bool) {
		r := memory.Reader()
		exception := d.Frames.Objects().Instance(r, r.Ptr(handle))
		return exception, exception.Addr != 0 && exception.Is("java.lang.Throwable") && r.Err() == nil
	}
	var l exceptionLayout
	if vmstructs.Bind(d.Tables, &l) == nil {
		if _, ok := inHandle(memory.Search(), thread.Add(l.Pending)); ok {
			return inHandle(memory.Metadata(), thread.Add(l.Pending))
		}
	}
	sp, _ := d.Process.CPU.StackPointer(&entry.Regs)
	end, _ := d.Process.CPU.StackPointer(&caller.Regs)
	for slot, value := range memory.Search().Words(mem.Span(sp, min(end.Sub(sp), largestFrame))) {
		if value != thread {
			continue
		}
		if _, ok := inHandle(memory.Search(), memory.Search().Reader().Ptr(slot.Add(word))); ok {
			memory.Keep(mem.Span(slot, 2*word))
			return inHandle(memory.Metadata(), memory.Reader().Ptr(slot.Add(word)))
		}
	}
	return oop.Instance{}, false
}
