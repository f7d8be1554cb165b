package locks

import (
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/threads"
)

const (
	threading = "System.Threading."
	// waitFrames covers the managed calls from a lock's public method down to the one that sleeps.
	waitFrames = 10
)

// waiter is a thread that waits under managed code.
type waiter struct {
	stack *vm.Stack
	futexWait
	// calls has its youngest managed frames.
	calls []unwind.Frame
	// signal is the monitor on which it waits to be pulsed, or nil.
	signal *monitor
}

// wants returns the waiter's use of a lock.
func (w *waiter) wants(lock model.LockID) vm.LockUse {
	use := vm.LockUse{Lock: lock, Relation: model.LockAcquiring, Stack: w.stack, Frame: w.managed}
	if w.Timed {
		use.Relation = model.LockAcquiringTimed
	}
	return use
}

func (w *waiter) runs(class, method string) bool { return callstack.AnyRuns(w.calls, class, method) }

// sleepsIn reports whether a method is the one through which the waiter entered the runtime.
func (w *waiter) sleepsIn(class, method string) bool {
	return callstack.AnyRuns(w.calls[:1], class, method)
}

// libraryWait finds a thread's wait for a lock of the class library, for a task or for another thread.
// The holders that are known follow a lock's first waiter.
func (rd *reading) libraryWait(stack *vm.Stack, signal *monitor) []vm.LockUse {
	wait, asleep := rd.waitOf(stack.Frames)
	if wait.managed < 0 {
		return nil
	}
	w := &waiter{stack, wait, managedCalls(stack.Frames[wait.managed:]), signal}
	switch class := youngestLockClass(w.calls); {
	case class == spinLockClass:
		return rd.spinLockWait(w)
	case !asleep:
		return nil
	case class == slimClass && w.runs(class, "WaitOnEvent"):
		return rd.slimWait(w)
	case class == readerWriterClass && w.runs(threading+"Monitor", monitorWait):
		return rd.readerWriterWait(w)
	case signal != nil:
		return rd.taskWaits(w)
	case w.sleepsIn(waitHandleClass, "Wait_internal"), w.sleepsIn(waitHandleClass, "SignalAndWait_Internal"):
		return rd.mutexWaits(w)
	case w.sleepsIn(threading+"Thread", "JoinInternal"):
		use, joined := w.wants(model.LockID{Kind: model.LockThread, Class: threading + "Thread", Address: wait.Word}), rd.joinedThread(wait)
		if use.NoOwner = "no thread's record leads to the wait"; joined != nil {
			use.Lock.Address = joined.Address
		}
		if w.Timed && rd.stackOf[joined] == stack { // a way to sleep that lets COM's messages through on Windows
			rd.awaits[stack] = model.RoleSleeps
		}
		return rd.withOwner(use, joined)
	case w.sleepsIn("System.GC", "WaitForPendingFinalizers"):
		finalizer := rd.threads.Find(func(t *threads.Thread) bool { return threads.IsFinalizer(&t.Thread) })
		return rd.withOwner(w.wants(model.LockID{Kind: model.LockFinalizers, Class: "System.GC"}), finalizer)
	default:
		return nil
	}
}

// withOwner returns a wait, and after it the hold of the owner, which may be nil.
func (rd *reading) withOwner(wait vm.LockUse, owner *threads.Thread) []vm.LockUse {
	if stack := rd.stackOf[owner]; stack != nil && rd.isFirstWaitFor(wait.Lock) {
		return []vm.LockUse{wait, hold(wait.Lock, stack, model.LockAccess{})}
	}
	return []vm.LockUse{wait}
}

func (rd *reading) isFirstWaitFor(lock model.LockID) bool {
	first := !rd.awaited[lock]
	rd.awaited[lock] = true
	return first
}

// hold returns the use of a lock by a holder whose frame is not known. One with no stack has ended.
func hold(lock model.LockID, holder *vm.Stack, access model.LockAccess) vm.LockUse {
	use := vm.LockUse{Lock: lock, Relation: model.LockHeld, Stack: holder, Frame: model.NoFrame, LockAccess: access}
	if holder == nil {
		use.EndedOwner = model.ThreadRef{Name: "a thread that has ended", Ended: true}
	}
	return use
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

// youngestLockClass returns the class of the youngest call of a lock that the class library builds from other waits.
func youngestLockClass(frames []unwind.Frame) string {
	for i := range frames {
		switch class, _ := callstack.MethodOf(&frames[i]); class {
		case spinLockClass, slimClass, readerWriterClass:
			return class
		}
	}
	return ""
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
