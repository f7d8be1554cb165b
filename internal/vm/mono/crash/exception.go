package crash

import (
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/names"
)

// unhandledException returns the crash of a thread that is dying of an exception, or nil. Mono does
// not unwind the stack for one: it runs the UnhandledException event, prints, and exits, all on top of the throw.
func (d *Diagnoser) unhandledException(stack *vm.Stack) *vm.Crash {
	frames := stack.Frames
	for thrower := len(frames) - 1; thrower > 0; thrower-- {
		if !isThrowing(frames, thrower) {
			continue
		}
		dispatch := thrower - 1
		for dispatch > 0 && thrower-dispatch < callstack.MaxDispatchFrames && frames[dispatch-1].Code == nil {
			dispatch--
		}
		// The runtime is still looking for a handler, or on its way to one.
		if dispatch > 0 && d.unwinder.CallsClause(&frames[dispatch-1]) {
			continue
		}
		if exception := d.exceptionIn(frames, dispatch, thrower); exception != 0 && !d.isCaught(exception, frames[thrower:]) {
			return d.exceptionCrash(stack, thrower, exception)
		}
	}
	return d.rethrownByRuntime(stack)
}

// isThrowing reports whether the runtime is looking for a handler on behalf of a frame.
func isThrowing(frames []unwind.Frame, i int) bool {
	at, callee := callstack.SiteOf(&frames[i]), &frames[i-1]
	if at == nil {
		return false
	}
	if stub := callstack.SiteOf(callee); stub != nil {
		return strings.Contains(stub.Unit.Stub, "throw") && i > 1
	}
	return frames[i].FoundBy == model.FoundBySignalContext && callee.Signal == nil
}

// exceptionIn returns the exception to which some frames point most often.
func (d *Diagnoser) exceptionIn(frames []unwind.Frame, from, to int) (best mem.Addr) {
	votes := map[mem.Addr]int{}
	for i := from; i < to; i++ {
		for _, addr := range d.FrameWordsAt(frames, i) {
			if votes[addr] > 0 || d.loader.IsInstance(addr, "System.Exception") {
				if votes[addr]++; votes[addr] > votes[best] {
					best = addr
				}
			}
		}
	}
	return best
}

// isCaught reports whether a frame may catch an exception. What can't be read may.
func (d *Diagnoser) isCaught(exception mem.Addr, frames []unwind.Frame) bool {
	class, err := d.loader.KnownClassOf(exception)
	if err != nil || class.Is("System.Threading.ThreadAbortException") || class.Is("System.AppDomainUnloadedException") {
		return true // these end only their thread
	}
	ancestors, err := d.loader.Ancestors(class)
	catches := func(caught *names.Type) bool {
		return caught == nil || caught.Shape == names.Parameter ||
			slices.ContainsFunc(ancestors, func(c *loader.Class) bool { return c.Is(caught.Path.String()) })
	}
	for i := range frames {
		if at := callstack.SiteOf(&frames[i]); at != nil && err == nil {
			var caught []*names.Type
			if caught, err = at.Unit.Catchers(at.PC); slices.ContainsFunc(caught, catches) || at.Unit.Err != nil {
				return true
			}
		}
	}
	// A stack that ends in managed code has lost its older frames.
	return err != nil || frames[len(frames)-1].Code != nil
}

// rethrownByRuntime finds an exception that the runtime caught only to treat it as unhandled, as for
// the thread pool, and since Mono 6 for Main. The event's arguments show it, or the call to exit.
func (d *Diagnoser) rethrownByRuntime(stack *vm.Stack) *vm.Crash {
	frames := stack.Frames
	for i := 1; i < len(frames); i++ {
		if !d.InRuntime(&frames[i]) || !d.callsHandler(frames, i) && !d.callsExit(frames, i) {
			continue
		}
		if exception := d.exceptionBelow(frames, i); exception != 0 {
			crash := d.exceptionCrash(stack, i, exception)
			crash.Trace = d.unwinder.TraceOf(exception)
			return crash
		}
	}
	return nil
}

// callsHandler reports whether a frame has invoked a handler of the UnhandledException event.
func (d *Diagnoser) callsHandler(frames []unwind.Frame, i int) bool {
	if at := callstack.SiteOf(&frames[i-1]); at == nil || frames[i].Code != nil || at.Unit.Loaded() == nil || at.Unit.Loaded().Wrapper != names.RuntimeInvoke {
		return false
	}
	for j := i - 2; j >= max(i-callstack.MaxDispatchFrames, 0); j-- {
		at := callstack.SiteOf(&frames[j])
		if at == nil || at.Unit.Kind == model.FrameStub {
			continue
		}
		// Where the method's assembly is missing, only the event's arguments tell.
		if _, err := at.Unit.Method(); at.Unit.Takes(eventArguments) || err != nil && d.eventBelow(frames, i) != 0 {
			return true
		}
	}
	return false
}

// callsExit reports whether a frame of the runtime has called exit for a failure, with no managed code asking for it.
func (d *Diagnoser) callsExit(frames []unwind.Frame, i int) bool {
	callee := frames[i-1].LookupPC()
	if frames[i-1].Code != nil || d.Module.Contains(callee) {
		return false
	}
	// Looking a symbol up costs a pass over the library's names, and every waiting thread has such a callee.
	module := d.Process.ModuleAt(callee)
	if module == nil {
		return false
	}
	const exitSize = 64
	exit, exported := module.Export("exit")
	if !exported || !mem.Span(exit, exitSize).Contains(callee) || !d.IsSet("mono_environment_exitcode_get") {
		return false
	}
	return !callstack.AnyRuns(frames[i:], "System.Environment", "Exit")
}

// exceptionBelow returns the exception that the runtime's frames from i on hold, in the event's arguments or by itself.
func (d *Diagnoser) exceptionBelow(frames []unwind.Frame, i int) mem.Addr {
	if arguments := d.eventBelow(frames, i); arguments != 0 {
		r := d.Memory.Metadata().Reader()
		return r.Ptr(d.loader.Field(r, arguments, "_Exception", "_exception"))
	}
	return d.exceptionIn(frames, i, i+min(len(engine.NativeFrames(frames[i:])), 2))
}

const eventArguments = "System.UnhandledExceptionEventArgs"

// eventBelow returns the arguments of the UnhandledException event, if the runtime's frames from i on hold them.
func (d *Diagnoser) eventBelow(frames []unwind.Frame, i int) mem.Addr {
	for j := range min(len(engine.NativeFrames(frames[i:])), callstack.MaxDispatchFrames) {
		for _, addr := range d.FrameWordsAt(frames, i+j) {
			if d.loader.IsInstance(addr, eventArguments) {
				return addr
			}
		}
	}
	return 0
}

func (d *Diagnoser) exceptionCrash(stack *vm.Stack, frame int, exception mem.Addr) *vm.Crash {
	crash := &vm.Crash{Crash: model.Crash{Cause: model.CauseException}, Stack: stack, Frame: frame}
	class, err := d.loader.KnownClassOf(exception)
	if err != nil {
		return crash
	}
	crash.Message = class.Name.String()
	if _, err := d.loader.ClassOf(exception); err != nil {
		crash.Message = "subclass of " + crash.Message
	}
	switch crash.Message {
	case "System.StackOverflowException":
		crash.Cause = model.CauseStackOverflow
	case "System.OutOfMemoryException":
		crash.Cause, crash.HeapFull = model.CauseOutOfMemory, true
	}
	r := d.Memory.Metadata().Reader()
	if message := loader.String(r, r.Ptr(d.loader.Field(r, exception, "_message")), maxMessage); message != "" {
		crash.Message += ": " + message
	}
	return crash
}
