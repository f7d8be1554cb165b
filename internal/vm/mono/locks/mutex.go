package locks

import (
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/threads"
)

const (
	waitHandleClass = threading + "WaitHandle"
	mutexClass      = threading + "Mutex"
)

// A MonoW32Handle has its type, three more ints, a mutex, the condition that its waiters sleep on, and a pointer to its type's data.
const (
	handleMutex, handleNamedMutex = 2, 5
	handleHeader                  = 16
	smallMutex, largeMutex        = 40, 48 // those of x86-64 and of arm64

	maxHandleUsers = 1 << 22
	// mostHandles is how many a thread can wait for at once.
	mostHandles = 64
)

// conditionOf returns where the threads sleep that wait for a handle alone.
func (rd *reading) conditionOf(handle mem.Addr) mem.Range {
	if rd.Process.CPU.Name == "arm64" {
		return mem.Span(handle.Add(handleHeader+largeMutex), conditionSize)
	}
	return mem.Span(handle.Add(handleHeader+smallMutex), conditionSize)
}

// handle returns the MonoW32Handle of a WaitHandle, or zero for null.
func (o object) handle() mem.Addr {
	if o.addr == 0 {
		return 0
	}
	return o.Ptr(o.field("waitHandle"))
}

// isMutex tests a word that may point into the middle of a handle, where no such type lies with a count of users.
func (rd *reading) isMutex(handle mem.Addr) bool {
	r := rd.Memory.Metadata().Reader()
	kind, users := r.U32(handle), r.U32(handle+4)
	return (kind == handleMutex || kind == handleNamedMutex) && users > 0 && users <= maxHandleUsers
}

// mutexWait returns a wait for a mutex, and the owner if that is known.
func (rd *reading) mutexWait(w *waiter, handle mem.Addr) (vm.LockUse, *threads.Thread) {
	r, use := rd.Memory.Metadata().Reader(), w.wants(model.LockID{Kind: model.LockLibrary, Class: mutexClass, Address: handle})
	pthread := r.Ptr(r.Ptr(rd.conditionOf(handle).End))
	use.Free, use.NoOwner = pthread == 0 && r.Err() == nil, "the thread that it names is not known"
	return use, rd.threads.Find(func(t *threads.Thread) bool { return t.Pthread == pthread })
}

// mutexWaits lists the mutexes that a wait for handles needs.
func (rd *reading) mutexWaits(w *waiter) []vm.LockUse {
	var words []mem.Addr
	for i := w.frame + 1; i <= w.managed; i++ {
		words = append(words, rd.FrameWordsAt(w.stack.Frames, i)...)
	}
	for _, handle := range words {
		if layout.MayPoint(handle) && rd.conditionOf(handle).Contains(w.Word) && rd.isMutex(handle) {
			return rd.withOwner(rd.mutexWait(w, handle))
		}
	}
	// Between its sleeps the thread takes locks of the runtime's, and those waits don't show its time limit.
	if !w.runs(waitHandleClass, "WaitMultiple") || w.Word == 0 || w.wantsNativeMutex() {
		return nil
	}
	handles, known := rd.awaitedHandles(w, words)
	switch {
	case !known:
		return rd.unreadMutexWait(w, "the handles that it awaits at once can't be told")
	case w.runs(waitHandleClass, "WaitAll"):
		return rd.waitForAll(w, handles)
	default:
		return rd.waitForAny(w, handles)
	}
}

// wantsNativeMutex tells glibc's wait for a mutex by its value. Where a condition's waiters sleep in the same way, their word is not aligned.
func (wait futexWait) wantsNativeMutex() bool {
	const contended = 2
	return wait.Op == arch.FutexWait && wait.Value == contended && wait.Word == wait.Word.AlignDown(word)
}

func (rd *reading) unreadMutexWait(w *waiter, why string) []vm.LockUse {
	use := w.wants(model.LockID{Kind: model.LockLibrary, Class: mutexClass})
	use.NoOwner = why
	return []vm.LockUse{use}
}

// awaitedHandles returns those of the array that WaitAll or WaitAny was given, or nothing if it holds no Mutex.
// The runtime has copied them, in order, among the words of its own frames.
func (rd *reading) awaitedHandles(w *waiter, words []mem.Addr) (handles []mem.Addr, known bool) {
	var arrays [][]mem.Addr
	frames := w.stack.Frames
	for i := w.managed; i < min(w.managed+waitFrames, len(frames)); i++ {
		if class, _ := callstack.MethodOf(&frames[i]); class != waitHandleClass {
			continue
		}
		for _, array := range rd.objectWords(frames, i) {
			if elements := rd.waitHandlesIn(array); len(elements) > 0 {
				arrays = append(arrays, elements)
			}
		}
	}
	if !slices.ContainsFunc(slices.Concat(arrays...), func(element mem.Addr) bool { return rd.loader.IsInstance(element, mutexClass) }) {
		return nil, true
	}
	for _, array := range arrays {
		for i, element := range array {
			array[i] = rd.object(element).handle()
		}
		if slices.Contains(array, 0) || !containsRun(words, array) {
			continue
		}
		if handles != nil && !slices.Equal(handles, array) {
			return nil, false
		}
		handles = array
	}
	return handles, handles != nil
}

// waitHandlesIn returns the elements of an array of handles, or nil for any other word.
func (rd *reading) waitHandlesIn(array mem.Addr) []mem.Addr {
	if !layout.MayPoint(array) || rd.loader.DomainOf(rd.Memory.Search(), array) == nil {
		return nil
	}
	if class, err := rd.loader.ClassOf(array); err != nil || !class.IsArray() ||
		class.Name.String() != waitHandleClass+"[]" && class.Name.String() != mutexClass+"[]" {
		return nil
	}
	return rd.object(array).elements(mostHandles)
}

func containsRun(words, run []mem.Addr) bool {
	for ; len(words) >= len(run); words = words[1:] {
		if slices.Equal(words[:len(run)], run) {
			return true
		}
	}
	return false
}

// waitForAll lists a wait for each mutex that the thread does not own already.
func (rd *reading) waitForAll(w *waiter, handles []mem.Addr) (uses []vm.LockUse) {
	for _, handle := range handles {
		if !rd.isMutex(handle) {
			continue
		}
		if use, owner := rd.mutexWait(w, handle); !use.Free && rd.stackOf[owner] != w.stack {
			use.AmongOthers = true
			uses = append(uses, rd.withOwner(use, owner)...)
		}
	}
	return uses
}

// awaitsNoLock reports whether a thread is known to go on, or to do no more than sleep.
func (rd *reading) awaitsNoLock(t *threads.Thread) bool {
	stack := rd.stackOf[t]
	if stack == nil || rd.willGoOn(stack) {
		return stack != nil
	}
	calls := managedCalls(stack.Frames)
	return pausingSpinner(calls) == nil && (callstack.AnyRuns(calls, threading+"Thread", "Sleep") || callstack.AnyRuns(calls, threading+"Thread", "SleepInternal"))
}

// waitForAny lists a wait only if every way out of it is a mutex whose owner is stuck too.
func (rd *reading) waitForAny(w *waiter, handles []mem.Addr) []vm.LockUse {
	var owners []*threads.Thread
	for _, handle := range handles {
		if !rd.isMutex(handle) {
			return nil
		}
		use, owner := rd.mutexWait(w, handle)
		if use.Free || rd.stackOf[owner] == w.stack {
			return nil
		}
		owners = append(owners, owner)
	}
	switch owners = slices.Compact(owners); {
	case len(owners) == 1:
		return rd.withOwner(rd.mutexWait(w, handles[0]))
	case len(owners) == 0 || slices.ContainsFunc(owners, rd.awaitsNoLock):
		return nil
	default:
		return rd.unreadMutexWait(w, "a wait for any one of several mutexes is not followed to their owners")
	}
}
