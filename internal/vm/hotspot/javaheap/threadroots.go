package javaheap

import (
	"errors"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/heapwalk"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// ownRootsLayout describes what a thread refers to outside its frames.
type ownRootsLayout struct {
	Active   mem.Offset `vm:"JavaThread::_active_handles|Thread::_active_handles"`
	Count    mem.Offset `vm:"JNIHandleBlock::_top"`
	Next     mem.Offset `vm:"JNIHandleBlock::_next"`
	Capacity int64      `vm:"JNIHandleBlock::block_size_in_oops"`

	Pending   mem.Offset      `vm:"ThreadShadow::_pending_exception"`
	Forwarded mem.Offset      `vm:"JavaThread::_exception_oop"`
	Async     vmstructs.Field `vm:"JavaThread::_pending_async_exception,optional"`
	Scoped    vmstructs.Field `vm:"JavaThread::_scopedValueCache|JavaThread::_extentLocalCache,optional"`

	// Deoptimizing is set while a compiled frame's values are on their way to interpreted frames.
	Deoptimizing mem.Offset `vm:"JavaThread::_vframe_array_head"`
	// After this come a debugger's deferred updates, a method, and the result of a call into the VM.
	LastDeoptimized mem.Offset `vm:"JavaThread::_vframe_array_last"`

	// Between this and the forwarded exception lies the thread-local object of a JVMCI compiler's runtime.
	Terminated mem.Offset `vm:"JavaThread::_terminated,optional"`

	Debuggable  mem.Addr   `vm:"JvmtiExport::_can_access_local_variables,optional"`
	ArrayLength mem.Offset `vm:"GrowableArrayBase::_len|GenericGrowableArray::_len"`
	ArrayData   mem.Offset `vm:"GrowableArray<int>::_data"`
}

// ownRoots reads those of one thread.
type ownRoots struct {
	*rootList
	layout *ownRootsLayout
	r      *mem.Reader
	addr   mem.Addr
	// inVM says that the thread may have taken a slot that it has not filled yet.
	inVM bool
}

// read adds what a thread keeps alive outside its frames.
func (o ownRoots) read(frames []unwind.Frame) {
	l, r, word := o.layout, o.r, o.Memory.WordSize
	o.addSlot(o.addr.Add(l.Pending), "the exception of ")
	o.addSlot(o.addr.Add(l.Forwarded), "the exception of ")
	if l.Async.Present {
		o.addSlot(o.addr.Add(l.Async.Offset), "an exception that is to be thrown in ")
	}
	o.addSlot(o.addr.Add(l.LastDeoptimized+3*word), "a result that the JVM is returning to ")
	if l.Scoped.Present {
		o.add(o.Objects.VMField(r, l.Scoped, o.addr), heapwalk.Internal, "the cache of scoped values of "+o.label, -1)
	}
	if o.Threads.Layout.Current.Present {
		o.add(o.Objects.VMField(r, o.Threads.Layout.Current, o.addr), heapwalk.Internal, heapwalk.MountedOn+o.label, -1)
	}
	o.readJNIHandles(frames)
	o.readHandleArea()
	o.readDebuggerValues()
	if jvmci, _ := o.Tables.Flags.Bool("EnableJVMCI"); jvmci && l.Terminated != 0 { // a VM without JVMCI lacks the flag
		o.guessIn(mem.Range{Start: o.addr.Add(l.Terminated).AlignUp(word), End: o.addr.Add(l.Forwarded)}, "JVMCI's thread-local object of ")
	}
	if r.Ptr(o.addr.Add(l.Deoptimizing)) != 0 {
		r.Fail(model.Because("a thread was in the middle of deoptimizing a frame", model.FixOtherInstant))
	}
}

// addSlot adds the reference in a slot. The thread's label completes the name.
func (o ownRoots) addSlot(slot mem.Addr, name string) {
	stored := o.r.Ptr(slot)
	if stored == 0 {
		return
	}
	if object := o.Objects.Local(o.r, oop.Home{Thread: o.addr}, stored); !o.inVM || o.isObject(object) {
		o.add(object, heapwalk.JNILocal, name+o.label, -1)
	}
}

// guessIn adds the words that point at an object's header.
func (o ownRoots) guessIn(slots mem.Range, name string) {
	for _, stored := range o.Memory.Words(slots) {
		if object := o.Objects.Local(o.Memory.Reader(), oop.Home{Thread: o.addr}, stored); o.isObject(object) {
			o.add(object, heapwalk.Guess, name+o.label, -1)
		}
	}
}

// readJNIHandles adds those in use, and those that each call into Java set aside.
func (o ownRoots) readJNIHandles(frames []unwind.Frame) {
	seen := map[mem.Addr]bool{0: true}
	o.readHandleBlocks(o.r.Ptr(o.addr.Add(o.layout.Active)), seen)
	for index, frame := range frames {
		switch code := frame.Code.(type) {
		case *stack.Entry:
			if code.CallWrapper == 0 {
				continue
			}
			o.readHandleBlocks(o.r.Ptr(code.CallWrapper.Add(o.Memory.WordSize)), seen)
			if _, receiver, err := o.Frames.Activation(frames, index).EntryCall(code); err == nil {
				o.add(receiver.Object, heapwalk.JNILocal, "the receiver of a call from native code in "+o.label, -1)
			}
		case *stack.Stub:
			if strings.HasPrefix(code.Name, "upcall_stub") && index+1 < len(frames) {
				slots := mem.Range{Start: o.Frames.Activation(frames, index).SP(), End: o.Frames.Activation(frames, index+1).SP()}
				o.readHandleBlocks(o.setAsideByUpcall(slots, seen), seen)
			}
		}
	}
}

// setAsideByUpcall returns the handles that a thread had when foreign code called Java. The stub's frame has them
// between the thread and the handles that it gave the callee. It returns zero before the stub has stored them.
func (o ownRoots) setAsideByUpcall(slots mem.Range, ofCallees map[mem.Addr]bool) mem.Addr {
	var thread, older mem.Addr
	for _, newer := range o.Memory.Words(slots) {
		if thread == o.addr && newer != 0 && ofCallees[newer] {
			return older
		}
		thread, older = older, newer
	}
	return 0
}

// readHandleBlocks adds the handles in a list of blocks, and in the lists that PushLocalFrame has put behind it.
func (o ownRoots) readHandleBlocks(list mem.Addr, seen map[mem.Addr]bool) {
	l, r, word := o.layout, o.r, o.Memory.WordSize
	for ; !seen[list]; list = r.Ptr(list.Add(l.Next + 2*word)) {
		for block := list; !seen[block]; block = r.Ptr(block.Add(l.Next)) {
			seen[block] = true
			count := min(int64(r.U32(block.Add(l.Count))), l.Capacity)
			for slot := range mem.Offset(count) {
				o.addSlot(block.Add(slot*word), heapwalk.JNILocalOf)
			}
			if count < l.Capacity { // later blocks are stale
				break
			}
		}
	}
}

// readHandleArea adds the handles of the VM's own C++ code. They lie in an arena: a list of chunks, each of
// which begins with the next one and its length. The VM exports neither.
func (o ownRoots) readHandleArea() {
	const mostChunks = 1 << 16
	r, word := o.r, o.Memory.WordSize
	arena, ok := o.arenaAt(r.Ptr(o.addr.Add(o.Threads.Layout.StackBase - 2*word)))
	if !ok {
		r.Fail(errors.New("the JVM's own handles were not found"))
	}
	chunk := arena.first
	for count := 0; r.Err() == nil; count, chunk = count+1, r.Ptr(chunk) {
		used := mem.Span(chunk.Add(arena.chunkHeader), mem.Offset(r.Word(chunk.Add(word))))
		if chunk == arena.current {
			used.End = arena.top
		}
		if count == mostChunks || used.Size() > maxArenaChunk {
			r.Fail(errors.New("the list of the JVM's own handles is damaged"))
		}
		for slot := used.Start; slot < used.End && r.Err() == nil; slot = slot.Add(word) {
			o.addSlot(slot, heapwalk.HandleIn)
		}
		if chunk == arena.current {
			return
		}
	}
}

const maxArenaChunk = 1 << 20

// arena is full up to top, in its current chunk.
type arena struct {
	first, current, top mem.Addr
	chunkHeader         mem.Offset
}

// arenaAt finds, among an Arena's first words, its first and current chunk and the latter's top and end.
func (o ownRoots) arenaAt(addr mem.Addr) (arena, bool) {
	const mostLeadingWords, leastHeaderWords, mostHeaderWords = 4, 2, 4
	word := o.Memory.WordSize
	for lead := range mem.Offset(mostLeadingWords + 1) {
		r, at := o.Memory.Reader(), addr.Add(lead*word)
		a := arena{first: r.Ptr(at), current: r.Ptr(at.Add(word)), top: r.Ptr(at.Add(2 * word))}
		end := r.Ptr(at.Add(3 * word))
		if a.current >= a.top || a.top > end || end.Sub(a.current) > maxArenaChunk {
			continue
		}
		a.chunkHeader = end.Sub(a.current) - mem.Offset(r.Word(a.current.Add(word)))
		if r.Err() == nil && leastHeaderWords*word <= a.chunkHeader && a.chunkHeader <= mostHeaderWords*word {
			return a, true
		}
	}
	return arena{}, false
}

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
