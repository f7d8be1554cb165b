package proc

import (
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm"
	"corewalk/internal/vm/fatal"
)

// maxAbortMessage bounds the text that is taken from the C library.
const maxAbortMessage = 4096

// explainAbort finds the cause of a crash in which the process signalled itself, or broke a limit.
// The frame at fault is the one that called into the C library.
func (f crashFinder) explainAbort(crash *vm.Crash) {
	crash.Cause = model.CauseSignal
	var library []string
	raiser := crash.Frame
	crash.Frame, library = f.libraryCalls(crash.Stack, raiser)
	switch crash.Signal.Name {
	case "SIGABRT":
		crash.Cause = model.CauseAbort
		if crash.Message = f.abortMessage(); crash.Message != "" && slices.ContainsFunc(library, isAssertFunction) {
			crash.Cause = model.CauseAssertion
		}
	case "SIGTRAP": // GLib's abort
	default:
		return
	}
	fatal.Explain(f.process, f.walker, crash, raiser)
}

// inAbort reports whether the signal found the thread in abort, whoever is on record as its sender.
// Emulators and old kernels record none.
func (f crashFinder) inAbort(first *event) bool {
	if first.signal.Name != "SIGABRT" {
		return false
	}
	_, library := f.libraryCalls(first.stack, first.frame)
	return slices.ContainsFunc(library, func(name string) bool { return plainName(name) == "abort" })
}

// nameAborts identifies the signals that interrupted abort, for handlers that asked for no details. Only a
// thread's mask would tell them otherwise, and gdb does not record that.
func (f crashFinder) nameAborts(stacks []vm.Stack) {
	abort := arch.Signal{Number: 6, Name: "SIGABRT"}
	for i := range stacks {
		for n := range stacks[i].Frames {
			context := stacks[i].Frames[n].Signal
			if context != nil && context.Signal.Number == 0 && f.inAbort(&event{stack: &stacks[i], frame: n + 1, signal: abort}) {
				context.Signal = abort
			}
		}
	}
}

// libraryCalls skips the frames of the C and C++ libraries from start on. It returns the index of
// their caller, and the names of their functions.
func (f crashFinder) libraryCalls(stack *vm.Stack, start int) (caller int, functions []string) {
	for caller = start; caller < len(stack.Frames); caller++ {
		frame := &stack.Frames[caller]
		if frame.Code != nil {
			return caller, functions
		}
		calls := f.walker.AppendCalls(nil, frame)
		if len(calls) > 0 && frame.Signal == nil && !isLibraryCall(&calls[len(calls)-1]) {
			return caller, functions
		}
		for i := range calls {
			functions = append(functions, calls[i].Function)
		}
	}
	return start, functions
}

// isLibraryCall knows the functions on the way to abort by name too, since a program may be linked statically.
func isLibraryCall(call *model.Frame) bool {
	if call.Origin == model.OriginSystem {
		return true
	}
	switch plainName(call.Function) {
	case "pthread_kill_implementation", "pthread_kill_internal", "pthread_kill", "raise", "gsignal", "abort",
		"libc_message", "libc_message_impl", "libc_fatal", "malloc_printerr", "int_free", "int_malloc", "free", "cfree", "libc_free",
		"fortify_fail", "chk_fail", "stack_chk_fail", "assert_fail_base":
		return true
	}
	return isAssertFunction(call.Function)
}

func isAssertFunction(name string) bool {
	return slices.Contains([]string{"assert", "assert_fail", "assert_perror_fail"}, plainName(name))
}

// plainName drops what glibc and the compiler add to a function's name, as in "__GI_abort.cold".
func plainName(function string) string {
	name, _, _ := strings.Cut((&model.Frame{Function: function}).PublicName(), ".")
	return name
}

// abortMessage returns what glibc printed before it aborted: a failed assert, or damage that malloc found.
func (f crashFinder) abortMessage() string {
	module := f.process.Executable // which may be linked statically
	if i := slices.IndexFunc(f.process.Modules, (*process.Module).IsCLibrary); i >= 0 {
		module = f.process.Modules[i]
	}
	if module == nil {
		return ""
	}
	// __abort_msg points to a 32-bit size, which the text follows.
	const textOffset = 4
	variable, found := module.Lookup("__abort_msg")
	if !found {
		return ""
	}
	r := f.process.Memory.Metadata().Reader()
	record := r.Ptr(variable)
	if record == 0 {
		return ""
	}
	return strings.TrimSpace(r.CString(record.Add(textOffset), maxAbortMessage))
}
