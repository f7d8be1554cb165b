package javaheap

import (
	"errors"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/heapwalk"
	"corewalk/internal/vm/hotspot/oop"
)

// readDebuggerValues adds the objects that a JVMTI agent has given a thread, and that no frame holds yet.
func (o ownRoots) readDebuggerValues() {
	o.readDeferredLocals()
	if o.layout.Debuggable != 0 && o.r.U8(o.layout.Debuggable) != 0 {
		o.readEarlyReturn()
	}
}

// readDeferredLocals adds the values set for the variables of compiled frames, which get them when they are
// deoptimized. There is an array with a set for each frame, and in that an array of variables.
func (o ownRoots) readDeferredLocals() {
	const (
		wrappedSince, virtualFrameIDSince = 16, 9
		objectType                        = 12
	)
	r, word, release := o.r, o.Memory.WordSize, o.Tables.Version.Feature
	sets := r.Ptr(o.addr.Add(o.layout.LastDeoptimized + word))
	if sets == 0 {
		return
	}
	if release >= wrappedSince { // a count comes first
		sets = sets.Add(word)
	}
	variablesField := 3 * word // after a method, a bytecode index and a frame
	if release >= virtualFrameIDSince {
		variablesField += word
	}
	for _, set := range o.pointersIn(sets) {
		for _, variable := range o.pointersIn(r.Ptr(set.Add(variablesField))) {
			// The type is an int or, in later releases, a byte.
			if r.U8(variable) == objectType || r.U32(variable) == objectType {
				o.addSlot(variable.Add(8), "a value that a debugger set for a variable in ")
			}
		}
	}
}

// pointersIn returns the elements of a GrowableArray.
func (o ownRoots) pointersIn(array mem.Addr) (pointers []mem.Addr) {
	const longest = 1 << 20
	length, data := o.r.U32(array.Add(o.layout.ArrayLength)), o.r.Ptr(array.Add(o.layout.ArrayData))
	if length > longest {
		o.r.Fail(errors.New("a list of a debugger's values is damaged"))
	}
	for i := mem.Offset(0); i < mem.Offset(length) && o.r.Err() == nil; i++ {
		pointers = append(pointers, o.r.Ptr(data.Add(i*o.Memory.WordSize)))
	}
	return pointers
}

// readEarlyReturn adds the result of a forced return. It is in the thread's JvmtiThreadState, which begins with
// the thread's address and has, in a row: a state that is 1 while the return is pending, a type, a number, the object.
func (o ownRoots) readEarlyReturn() {
	const stateWords, stateBefore, padding, pending = 48, 16, 4, 1
	word := o.Memory.WordSize
	for _, state := range o.Memory.Words(mem.Range{Start: o.addr.Add(o.layout.Forwarded), End: o.addr.Add(o.Threads.Layout.Size)}) {
		if state%mem.Addr(word) != 0 || state == 0 || o.Memory.Reader().Ptr(state) != o.addr {
			continue
		}
		for slot, stored := range o.Memory.Words(mem.Span(state, stateWords*word)) {
			r := o.Memory.Reader()
			object := o.Objects.Local(r, oop.Home{Thread: o.addr}, stored)
			// Padding may lie after the type.
			if (r.U32(slot.Add(-stateBefore)) == pending || r.U32(slot.Add(-stateBefore-padding)) == pending) && o.isObject(object) {
				o.add(object, heapwalk.JNILocal, "a result that a debugger forced in "+o.label, -1)
			}
		}
	}
}
