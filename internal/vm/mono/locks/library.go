package locks

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/threads"
)

const (
	threading  = "System.Threading."
	mutexClass = threading + "Mutex"
	// waitFrames covers the managed calls from a lock's public method down to the one that sleeps.
	waitFrames = 10
)

// libraryWait finds a thread's wait for a lock of the class library or for another thread, with the owner if that is known.
func (rd *reading) libraryWait(stack *vm.Stack, stacks []*vm.Stack) (uses []vm.LockUse) {
	wait, asleep := rd.waitOf(stack.Frames)
	if wait.managed < 0 {
		return nil
	}
	use := vm.LockUse{Lock: model.LockID{Kind: model.LockLibrary}, Relation: model.LockAcquiring, Stack: stack, Frame: wait.managed}
	calls := managedCalls(stack.Frames[wait.managed:])
	var owner *threads.Thread
	switch class, method := youngestLockCall(calls); {
	case class == threading+"SpinLock" && method != "Exit":
		// It sleeps for a moment at a time, which does not show whether it will give up.
		use.Lock.Class = class
		if callstack.AnyRuns(calls, class, "ContinueTryEnter") || callstack.AnyRuns(calls, class, "ContinueTryEnterWithThreadTracking") {
			return []vm.LockUse{use}
		}
		return nil
	case !asleep:
		return nil
	case class == threading+"ReaderWriterLockSlim" && callstack.AnyRuns(calls, class, "WaitOnEvent"),
		class == threading+"ReaderWriterLock" && callstack.AnyRuns(calls, threading+"Monitor", monitorWait):
		use.Lock.Class, use.NoOwner = class, "the holders of such a lock are not read"
	case callstack.AnyRuns(calls[:1], threading+"WaitHandle", "Wait_internal"), callstack.AnyRuns(calls[:1], threading+"WaitHandle", "SignalAndWait_Internal"):
		var isMutex bool
		if owner, isMutex = rd.awaitedMutex(stack.Frames, calls, wait, &use); !isMutex {
			return nil
		}
	case callstack.AnyRuns(calls[:1], threading+"Thread", "JoinInternal"):
		use.Lock = model.LockID{Kind: model.LockThread, Class: threading + "Thread", Address: wait.Word}
		if owner, use.NoOwner = rd.joinedThread(wait), "no thread's record leads to the wait"; owner != nil {
			use.Lock.Address = owner.Address
		}
	case callstack.AnyRuns(calls[:1], "System.GC", "WaitForPendingFinalizers"):
		use.Lock = model.LockID{Kind: model.LockFinalizers, Class: "System.GC"}
		owner = rd.threads.Find(func(t *threads.Thread) bool { return threads.IsFinalizer(&t.Thread) })
	default:
		return nil
	}
	if wait.Timed {
		use.Relation = model.LockAcquiringTimed
	}
	uses = append(uses, use)
	if i := slices.IndexFunc(stacks, func(other *vm.Stack) bool { return owner != nil && other.Thread.TID == owner.TID }); i >= 0 {
		uses = append(uses, vm.LockUse{Lock: use.Lock, Relation: model.LockHeld, Stack: stacks[i], Frame: model.NoFrame})
	}
	return uses
}

// managedCalls returns the youngest managed frames. An interpreter's have native ones between them.
func managedCalls(frames []unwind.Frame) (calls []unwind.Frame) {
	for i := 0; i < len(frames) && len(calls) < waitFrames; i++ {
		if frames[i].Code != nil {
			calls = append(calls, frames[i])
		}
	}
	return calls
}

// youngestLockCall returns the youngest call of a lock that the class library builds from other waits.
func youngestLockCall(frames []unwind.Frame) (class, name string) {
	for i := range frames {
		switch class, name = callstack.MethodOf(&frames[i]); class {
		case threading + "SpinLock", threading + "ReaderWriterLockSlim", threading + "ReaderWriterLock":
			return class, name
		}
	}
	return "", ""
}

// A MonoW32Handle has its type, three more ints, a mutex, the condition that its waiters sleep on, and a pointer to its type's data.
const (
	handleMutex, handleNamedMutex = 2, 5
	handleHeader                  = 16
	smallMutex, largeMutex        = 40, 48 // those of x86-64 and of arm64
)

// awaitedMutex tells whether a wait for handles is one for a Mutex, and fills in the use if so.
func (rd *reading) awaitedMutex(frames, calls []unwind.Frame, wait futexWait, use *vm.LockUse) (owner *threads.Thread, isMutex bool) {
	use.Lock.Class = mutexClass
	if callstack.AnyRuns(calls, threading+"WaitHandle", "WaitMultiple") && rd.waitsForAMutexAmongOthers(frames, wait) {
		use.NoOwner = "the owners are not read of several handles that are awaited at once"
		return nil, true
	}
	condition := mem.Offset(handleHeader + smallMutex)
	if rd.Process.CPU.Name == "arm64" {
		condition = handleHeader + largeMutex
	}
	for i := wait.frame + 1; i <= wait.managed; i++ {
		for _, handle := range rd.FrameWordsAt(frames, i) {
			if !layout.MayPoint(handle) || !mem.Span(handle.Add(condition), conditionSize).Contains(wait.Word) {
				continue
			}
			// Other words point into the handle too, at places that hold no such type with a count of users.
			r := rd.Memory.Metadata().Reader()
			if kind, users := r.U32(handle), r.U32(handle+4); kind != handleMutex && kind != handleNamedMutex || users == 0 || users > maxHandleUsers {
				continue
			}
			pthread := r.Ptr(r.Ptr(handle.Add(condition + conditionSize)))
			use.Lock.Address, use.Free = handle, pthread == 0 && r.Err() == nil
			use.NoOwner = "the thread that it names is not known"
			return rd.threads.Find(func(t *threads.Thread) bool { return t.Pthread == pthread }), true
		}
	}
	return nil, false
}

const maxHandleUsers = 1 << 22

// waitsForAMutexAmongOthers looks in the array that WaitAll or WaitAny was given.
func (rd *reading) waitsForAMutexAmongOthers(frames []unwind.Frame, wait futexWait) bool {
	const mostHandles = 64
	for i := wait.managed; i < min(wait.managed+waitFrames, len(frames)); i++ {
		if class, _ := callstack.MethodOf(&frames[i]); class != threading+"WaitHandle" {
			continue
		}
		for _, array := range callstack.ObjectWords(rd.Engine, frames, i) {
			if !layout.MayPoint(array) || rd.loader.DomainOf(rd.Memory.Search(), array) == nil {
				continue
			}
			if class, err := rd.loader.ClassOf(array); err != nil || !class.IsArray() ||
				class.Name.String() != threading+"WaitHandle[]" && class.Name.String() != mutexClass+"[]" {
				continue
			}
			handles, _ := eglib.Words(rd.Memory.Metadata(), array.Add(loader.ArrayData), min(int(rd.Memory.Reader().U32(array.Add(loader.ArrayLength))), mostHandles))
			if slices.ContainsFunc(handles, func(handle mem.Addr) bool {
				class, err := rd.loader.ClassOf(handle)
				return err == nil && class.Is(mutexClass)
			}) {
				return true
			}
		}
	}
	return false
}

// joinedThread returns the thread whose end a wait is for, or nil. A thread's MonoThreadHandle has
// a count of users and then an event, which lists the conditions that its waiters sleep on.
func (rd *reading) joinedThread(wait futexWait) *threads.Thread {
	const handleEvent, mostWaiters = 2 * word, 1 << 16
	if rd.joiners == nil {
		rd.joiners = map[mem.Addr]*threads.Thread{}
		for _, t := range rd.threads.All {
			r := rd.Memory.Metadata().Reader()
			list := r.Ptr(r.Ptr(rd.loader.Field(r, t.Address, "handle")).Add(handleEvent))
			conditions, _ := eglib.Words(rd.Memory.Metadata(), r.Ptr(list), int(min(r.U32(list.Add(word)), mostWaiters)))
			for _, condition := range conditions {
				rd.joiners[condition] = t
			}
		}
	}
	for condition := wait.Word.AlignDown(word); wait.Word.Sub(condition) < conditionSize; condition = condition.Add(-word) {
		if t := rd.joiners[condition]; t != nil {
			return t
		}
	}
	return nil
}
