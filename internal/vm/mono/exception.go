package mono

import (
	"cmp"
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/names"
)

// unhandledException returns the crash of a thread that is dying of an exception, or nil. Mono does
// not unwind the stack for one: it runs the UnhandledException event, prints, and exits, all on top of the throw.
func (s *Snapshot) unhandledException(stack *vm.Stack) *vm.Crash {
	frames := stack.Frames
	for thrower := len(frames) - 1; thrower > 0; thrower-- {
		if !s.isThrowing(frames, thrower) {
			continue
		}
		dispatch := thrower - 1
		for dispatch > 0 && thrower-dispatch < maxDispatchFrames && frames[dispatch-1].Code == nil {
			dispatch--
		}
		// The runtime is still looking for a handler, or on its way to one.
		if dispatch > 0 && s.callsClause(&frames[dispatch-1]) {
			continue
		}
		if exception := s.exceptionIn(frames, dispatch, thrower); exception != 0 && !s.isCaught(exception, frames[thrower:]) {
			return s.exceptionCrash(stack, thrower, exception)
		}
	}
	return s.rethrownByRuntime(stack)
}

// maxDispatchFrames is more than the frames that lie between a throw and the search for its handler.
const maxDispatchFrames = 6

// isThrowing reports whether the runtime is looking for a handler on behalf of a frame.
func (s *Snapshot) isThrowing(frames []unwind.Frame, i int) bool {
	at, callee := siteOf(&frames[i]), &frames[i-1]
	if at == nil {
		return false
	}
	if stub := siteOf(callee); stub != nil {
		return strings.Contains(stub.unit.Stub, "throw") && i > 1
	}
	return frames[i].FoundBy == model.FoundBySignalContext && callee.Signal == nil
}

// exceptionIn returns the exception to which some frames point most often.
func (s *Snapshot) exceptionIn(frames []unwind.Frame, from, to int) (best mem.Addr) {
	votes := map[mem.Addr]int{}
	for i := from; i < to; i++ {
		for _, addr := range s.wordsAt(frames, i) {
			if votes[addr] > 0 || s.isInstance(addr, "System.Exception") {
				if votes[addr]++; votes[addr] > votes[best] {
					best = addr
				}
			}
		}
	}
	return best
}

// isInstance reports whether addr holds an object of a class, or of one that derives from it.
func (s *Snapshot) isInstance(addr mem.Addr, class string) bool {
	if !layout.MayPoint(addr) || s.loader.DomainOf(s.memory.Search(), addr) == nil {
		return false
	}
	found, err := s.loader.KnownClassOf(addr)
	return err == nil && s.loader.DerivesFrom(found, class)
}

// isCaught reports whether a frame may catch an exception. What can't be read may.
func (s *Snapshot) isCaught(exception mem.Addr, frames []unwind.Frame) bool {
	class, err := s.loader.KnownClassOf(exception)
	if err != nil || class.Is("System.Threading.ThreadAbortException") || class.Is("System.AppDomainUnloadedException") {
		return true // these end only their thread
	}
	ancestors, err := s.loader.Ancestors(class)
	catches := func(caught *names.Type) bool {
		return caught == nil || caught.Shape == names.Parameter ||
			slices.ContainsFunc(ancestors, func(c *loader.Class) bool { return c.Is(caught.Path.String()) })
	}
	for i := range frames {
		if at := siteOf(&frames[i]); at != nil && err == nil {
			var caught []*names.Type
			if caught, err = at.unit.Catchers(at.pc); slices.ContainsFunc(caught, catches) || at.unit.Err != nil {
				return true
			}
		}
	}
	// A stack that ends in managed code has lost its older frames.
	return err != nil || frames[len(frames)-1].Code != nil
}

// rethrownByRuntime finds an exception that the runtime caught only to treat it as unhandled, as for
// the thread pool, and since Mono 6 for Main. The event's arguments show it, or the call to exit.
func (s *Snapshot) rethrownByRuntime(stack *vm.Stack) *vm.Crash {
	frames := stack.Frames
	for i := 1; i < len(frames); i++ {
		if !s.module.Contains(frames[i].LookupPC()) || !s.callsHandler(frames, i) && !s.callsExit(frames, i) {
			continue
		}
		if exception := s.exceptionBelow(frames, i); exception != 0 {
			crash := s.exceptionCrash(stack, i, exception)
			crash.Trace = s.traceOf(exception)
			return crash
		}
	}
	return nil
}

// callsHandler reports whether a frame has invoked a handler of the UnhandledException event.
func (s *Snapshot) callsHandler(frames []unwind.Frame, i int) bool {
	if at := siteOf(&frames[i-1]); at == nil || frames[i].Code != nil || at.unit.Loaded() == nil || at.unit.Loaded().Wrapper != names.RuntimeInvoke {
		return false
	}
	for j := i - 2; j >= max(i-maxDispatchFrames, 0); j-- {
		at := siteOf(&frames[j])
		if at == nil || at.unit.Kind == model.FrameStub {
			continue
		}
		// Where the method's assembly is missing, only the event's arguments tell.
		if _, err := at.unit.Method(); at.unit.Takes(eventArguments) || err != nil && s.eventBelow(frames, i) != 0 {
			return true
		}
	}
	return false
}

// callsExit reports whether a frame of the runtime has called exit for a failure, with no managed code asking for it.
func (s *Snapshot) callsExit(frames []unwind.Frame, i int) bool {
	callee := frames[i-1].LookupPC()
	if frames[i-1].Code != nil || s.module.Contains(callee) {
		return false
	}
	// Looking a symbol up costs a pass over the library's names, and every waiting thread has such a callee.
	module := s.process.ModuleAt(callee)
	if module == nil {
		return false
	}
	const exitSize = 64
	exit, exported := module.Export("exit")
	if !exported || !mem.Span(exit, exitSize).Contains(callee) || !s.isSet("mono_environment_exitcode_get") {
		return false
	}
	return !slices.ContainsFunc(frames[i:], func(f unwind.Frame) bool { return runs(&f, "System.Environment.Exit") })
}

// exceptionBelow returns the exception that the runtime's frames from i on hold, in the event's arguments or by itself.
func (s *Snapshot) exceptionBelow(frames []unwind.Frame, i int) mem.Addr {
	if arguments := s.eventBelow(frames, i); arguments != 0 {
		r := s.memory.Reader()
		return r.Ptr(s.loader.Field(r, arguments, "_Exception", "_exception"))
	}
	return s.exceptionIn(frames, i, i+min(len(nativeRun(frames[i:])), 2))
}

const eventArguments = "System.UnhandledExceptionEventArgs"

// eventBelow returns the arguments of the UnhandledException event, if the runtime's frames from i on hold them.
func (s *Snapshot) eventBelow(frames []unwind.Frame, i int) mem.Addr {
	for j := range min(len(nativeRun(frames[i:])), maxDispatchFrames) {
		for _, addr := range s.wordsAt(frames, i+j) {
			if s.isInstance(addr, eventArguments) {
				return addr
			}
		}
	}
	return 0
}

// traceOf returns the frames that an exception has recorded. Each has an address in its code, and then other words.
func (s *Snapshot) traceOf(exception mem.Addr) (frames []unwind.Frame) {
	const maxWords = 3000
	r := s.memory.Reader()
	array := r.Ptr(s.loader.Field(r, exception, "_stackTrace"))
	words, _ := eglib.Words(s.memory, array.Add(loader.ArrayData), int(min(r.Word(array.Add(loader.ArrayLength)), maxWords)))
	for _, pc := range words {
		if unit := cmp.Or(s.code.At(pc), s.interpreter().unitAt(pc)); unit != nil && unit.Kind != model.FrameStub {
			frames = append(frames, unwind.Frame{Regs: arch.Regs{PC: pc}, FoundBy: model.FoundByRuntime, Code: &site{s: s, unit: unit, pc: pc, youngest: len(frames) == 0}})
		}
	}
	return frames
}

func (s *Snapshot) exceptionCrash(stack *vm.Stack, frame int, exception mem.Addr) *vm.Crash {
	crash := &vm.Crash{Crash: model.Crash{Cause: model.CauseException}, Stack: stack, Frame: frame}
	class, err := s.loader.KnownClassOf(exception)
	if err != nil {
		return crash
	}
	crash.Message = class.Name.String()
	if _, err := s.loader.ClassOf(exception); err != nil {
		crash.Message = "subclass of " + crash.Message
	}
	switch crash.Message {
	case "System.StackOverflowException":
		crash.Cause = model.CauseStackOverflow
	case "System.OutOfMemoryException":
		crash.Cause, crash.HeapFull = model.CauseOutOfMemory, true
	}
	r := s.memory.Reader()
	if message, _ := s.loader.String(r, r.Ptr(s.loader.Field(r, exception, "_message")), maxMessage); message != "" {
		crash.Message += ": " + message
	}
	return crash
}
