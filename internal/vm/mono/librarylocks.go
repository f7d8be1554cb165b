package mono

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
)

const (
	threading  = "System.Threading."
	mutexClass = threading + "Mutex"
	// waitFrames covers the managed calls from a lock's public method down to the one that sleeps.
	waitFrames = 10
)

// libraryWait finds a thread's wait for a lock of the class library or for another thread, with the owner if that is known.
func (s *Snapshot) libraryWait(stack *vm.Stack, stacks []*vm.Stack) (uses []vm.LockUse) {
	wait, asleep := s.waitOf(stack.Frames)
	if wait.managed < 0 {
		return nil
	}
	use := vm.LockUse{Lock: model.LockID{Kind: model.LockLibrary}, Relation: model.LockAcquiring, Stack: stack, Frame: wait.managed}
	calls := managedCalls(stack.Frames[wait.managed:])
	var owner *thread
	switch class, method := youngestLockCall(calls); {
	case class == threading+"SpinLock" && method != "Exit":
		// It sleeps for a moment at a time, which does not show whether it will give up.
		use.Lock.Class = class
		return onlyIf(anyRuns(calls, class, "ContinueTryEnter") || anyRuns(calls, class, "ContinueTryEnterWithThreadTracking"), use)
	case !asleep:
		return nil
	case class == threading+"ReaderWriterLockSlim" && anyRuns(calls, class, "WaitOnEvent"),
		class == threading+"ReaderWriterLock" && anyRuns(calls, threading+"Monitor", monitorWait):
		use.Lock.Class, use.NoOwner = class, "the holders of such a lock are not read"
	case anyRuns(calls[:1], threading+"WaitHandle", "Wait_internal"), anyRuns(calls[:1], threading+"WaitHandle", "SignalAndWait_Internal"):
		var isMutex bool
		if owner, isMutex = s.awaitedMutex(stack.Frames, calls, wait, &use); !isMutex {
			return nil
		}
	case anyRuns(calls[:1], threading+"Thread", "JoinInternal"):
		use.Lock = model.LockID{Kind: model.LockThread, Class: threading + "Thread", Address: wait.word}
		if owner, use.NoOwner = s.joinedThread(wait), "no thread's record leads to the wait"; owner != nil {
			use.Lock.Address = owner.object
		}
	case anyRuns(calls[:1], "System.GC", "WaitForPendingFinalizers"):
		use.Lock = model.LockID{Kind: model.LockFinalizers, Class: "System.GC"}
		owner = s.findThread(func(t *thread) bool { return isFinalizer(&t.Thread) })
	default:
		return nil
	}
	if wait.timed {
		use.Relation = model.LockAcquiringTimed
	}
	uses = append(uses, use)
	if owner != nil {
		i := slices.IndexFunc(stacks, func(other *vm.Stack) bool { return other.Thread.TID == owner.TID })
		uses = append(uses, onlyIf(i >= 0, vm.LockUse{Lock: use.Lock, Relation: model.LockHeld, Stack: stacks[max(i, 0)], Frame: model.NoFrame})...)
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

func onlyIf(wanted bool, use vm.LockUse) []vm.LockUse {
	if !wanted {
		return nil
	}
	return []vm.LockUse{use}
}

func (s *Snapshot) findThread(wanted func(*thread) bool) *thread {
	if i := slices.IndexFunc(s.threads, wanted); i >= 0 {
		return s.threads[i]
	}
	return nil
}

func isFinalizer(t *model.Thread) bool { return t.Internal && t.Name == "Finalizer" }

// methodOf returns the class and name of the method that a frame runs. They are empty if it runs none.
func methodOf(frame *unwind.Frame) (class, name string) {
	if at := siteOf(frame); at != nil {
		if method, _ := at.unit.Method(); method != nil && method.Class != nil {
			return method.Class.Path.String(), method.Name
		}
	}
	return "", ""
}

func anyRuns(frames []unwind.Frame, class, name string) bool {
	return slices.ContainsFunc(frames, func(f unwind.Frame) bool {
		at := siteOf(&f)
		return at != nil && at.unit.IsNamed(name) && runs(&f, class+"."+name)
	})
}

// youngestLockCall returns the youngest call of a lock that the class library builds from other waits.
func youngestLockCall(frames []unwind.Frame) (class, name string) {
	for i := range frames {
		switch class, name = methodOf(&frames[i]); class {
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
func (s *Snapshot) awaitedMutex(frames, calls []unwind.Frame, wait futexWait, use *vm.LockUse) (owner *thread, isMutex bool) {
	use.Lock.Class = mutexClass
	if anyRuns(calls, threading+"WaitHandle", "WaitMultiple") && s.waitsForAMutexAmongOthers(frames, wait) {
		use.NoOwner = "the owners are not read of several handles that are awaited at once"
		return nil, true
	}
	condition := mem.Offset(handleHeader + smallMutex)
	if s.process.CPU.Name == "arm64" {
		condition = handleHeader + largeMutex
	}
	for i := wait.frame + 1; i <= wait.managed; i++ {
		for _, handle := range s.wordsAt(frames, i) {
			if !layout.MayPoint(handle) || !mem.Span(handle.Add(condition), conditionSize).Contains(wait.word) {
				continue
			}
			// Other words point into the handle too, at places that hold no such type with a count of users.
			r := s.memory.Reader()
			if kind, users := r.U32(handle), r.U32(handle+4); kind != handleMutex && kind != handleNamedMutex || users == 0 || users > maxHandleUsers {
				continue
			}
			pthread := r.Ptr(r.Ptr(handle.Add(condition + conditionSize)))
			use.Lock.Address, use.Free = handle, pthread == 0 && r.Err() == nil
			use.NoOwner = "the thread that it names is not known"
			return s.findThread(func(t *thread) bool { return t.pthread == pthread }), true
		}
	}
	return nil, false
}

const maxHandleUsers = 1 << 22

// waitsForAMutexAmongOthers looks in the array that WaitAll or WaitAny was given.
func (s *Snapshot) waitsForAMutexAmongOthers(frames []unwind.Frame, wait futexWait) bool {
	const mostHandles = 64
	for i := wait.managed; i < min(wait.managed+waitFrames, len(frames)); i++ {
		if class, _ := methodOf(&frames[i]); class != threading+"WaitHandle" {
			continue
		}
		for _, array := range s.pointersOf(frames, i) {
			if !layout.MayPoint(array) || s.loader.DomainOf(s.memory.Search(), array) == nil {
				continue
			}
			if class, err := s.loader.ClassOf(array); err != nil || !class.IsArray() ||
				class.Name.String() != threading+"WaitHandle[]" && class.Name.String() != mutexClass+"[]" {
				continue
			}
			handles, _ := eglib.Words(s.memory, array.Add(loader.ArrayData), min(int(s.memory.Reader().U32(array.Add(loader.ArrayLength))), mostHandles))
			if slices.ContainsFunc(handles, func(handle mem.Addr) bool {
				class, err := s.loader.ClassOf(handle)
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
func (s *Snapshot) joinedThread(wait futexWait) *thread {
	const handleEvent, mostWaiters = 2 * word, 1 << 16
	if s.joiners == nil {
		s.joiners = map[mem.Addr]*thread{}
		for _, t := range s.threads {
			r := s.memory.Reader()
			list := r.Ptr(r.Ptr(s.loader.Field(r, t.object, "handle")).Add(handleEvent))
			conditions, _ := eglib.Words(s.memory, r.Ptr(list), int(min(r.U32(list.Add(word)), mostWaiters)))
			for _, condition := range conditions {
				s.joiners[condition] = t
			}
		}
	}
	for condition := wait.word.AlignDown(word); wait.word.Sub(condition) < conditionSize; condition = condition.Add(-word) {
		if t := s.joiners[condition]; t != nil {
			return t
		}
	}
	return nil
}
