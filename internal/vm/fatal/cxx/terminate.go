// Package cxx tells why std::terminate was called. It knows the Itanium ABI, as libstdc++ and libc++abi implement it.
package cxx

import (
	"cmp"
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/vm/fatal/scene"
)

var (
	rethrowing  = []string{"__cxa_rethrow", "std::rethrow_exception", "__cxa_rethrow_primary_exception"}
	throwing    = append([]string{"__cxa_throw"}, rethrowing...)
	unwinding   = []string{"_Unwind_Resume", "__cxa_call_terminate", "__clang_call_terminate"}
	terminating = slices.Concat([]string{"std::terminate", "std::__terminate", "__cxxabiv1::__terminate"}, throwing)
)

// Read returns nil unless the abort is that of C++'s runtime, or of a handler that it called.
func Read(s *scene.Scene) *model.Failure {
	if failure := readPureVirtualCall(s); failure != nil {
		return failure
	}
	terminate, caller := findTerminate(s)
	if terminate < 0 {
		return nil
	}
	blamed := s.Blame(caller, IsMachinery)
	passes := func(functions ...string) bool {
		i := s.FindRunning(functions...)
		return 0 <= i && i <= blamed
	}
	if passes("std::thread::~thread", "std::thread::operator=", "std::__1::thread::~thread", "std::__1::thread::operator=", "~thread") {
		s.Crash.Message = "std::terminate was called for a std::thread that was neither joined nor detached"
		return &model.Failure{Kind: model.FailureJoinableThread}
	}
	thrown, err := caughtException(s, terminate)
	uncaught := thrown == nil && err == nil
	if uncaught {
		thrown = exceptionInFlight(s, blamed)
	}
	switch {
	case thrown != nil:
	case passes(throwing...): // as by another language
		s.Crash.Cause = model.CauseException
		return &model.Failure{Kind: model.FailureException}
	case err != nil:
		return nil
	default:
		s.Crash.Message = "std::terminate was called with no exception caught"
		return &model.Failure{Kind: model.FailureTerminate}
	}
	failure := thrown.describe(s)
	switch {
	case uncaught: // a destructor that it ran may have called for reasons of its own
		failure.Kind = model.FailureTerminate
	case passes(rethrowing...):
		failure.Passage = model.PassageRethrown
	case passes(throwing...):
	case passes(unwinding...):
		failure.Passage = model.PassageUnwound
		s.Blame(blamed, func(call *model.Frame) bool { return call.Inlined || IsMachinery(call) }) // the last destructor is not to blame
	case s.Name(terminate) == "":
		s.Blame(findThrower(s, blamed, thrown), IsMachinery)
	}
	return conclude(&s.Crash.Crash, failure)
}

// Printed returns the exception whose type and text the handler of std::terminate has printed.
func Printed(crash *model.Crash, typeName, text string) *model.Failure {
	return conclude(crash, &model.Failure{Kind: model.FailureException, Type: plainName(typeName), Text: text})
}

// conclude sets a crash's cause and message by its exception.
func conclude(crash *model.Crash, failure *model.Failure) *model.Failure {
	if failure.Text == failure.Type || failure.Text == "std::exception" { // what() has nothing to add
		failure.Text = ""
	}
	crash.Cause, crash.Message = model.CauseException, failure.Type
	if said := cmp.Or(failure.Text, failure.Value); said != "" {
		crash.Message += ": " + said
	}
	if failure.Type == "std::bad_alloc" {
		crash.Cause = model.CauseOutOfMemory
	}
	return failure
}

func readPureVirtualCall(s *scene.Scene) *model.Failure {
	stub := s.Find(func(i int) bool {
		return s.Runs(i, "__cxa_pure_virtual") || s.IsNamelessWith(i, "pure virtual method called", "Pure virtual function called")
	})
	if stub < 0 {
		return nil
	}
	s.Blame(stub+1, IsMachinery)
	s.Crash.Message = "pure virtual method called"
	return &model.Failure{Kind: model.FailurePureVirtual}
}

// findTerminate returns a frame of the runtime that called the handler of std::terminate, or -1; and
// the first frame that may be the program's.
func findTerminate(s *scene.Scene) (terminate, caller int) {
	if i := s.FindRunning(terminating...); i >= 0 {
		return i, i
	}
	handler := s.Find(func(i int) bool {
		if i+2 >= len(s.Frames) || s.Name(i+1) != "" {
			return false
		}
		if s.IsNamelessWith(i, "terminate called ", "  what():  ", "terminating with %s", "terminating due to %s", "terminating\x00") {
			return true
		}
		// An exception notes the handler that the program has set.
		thrown, _ := caughtException(s, i+1)
		return thrown != nil && thrown.terminateHandler == s.Function(i).Start
	})
	if handler < 0 {
		return -1, -1
	}
	return handler + 1, handler + 3 // one function guards the handler's call, and std::terminate calls that
}

// findThrower returns the first frame from a given one on that passed the exception's type to its callee, or else that frame.
func findThrower(s *scene.Scene, from int, thrown *exception) int {
	const mostBetween, argumentsWithin = 6, 48
	for i := from; i < min(from+mostBetween, len(s.Frames)); i++ {
		pc := s.Frames[i].Regs.PC
		if slices.ContainsFunc(s.References(s.Function(i)), func(reference arch.Reference) bool {
			pointer, _ := s.Memory.Search().Ptr(reference.Addr)
			return reference.Next <= pc && pc-reference.Next <= argumentsWithin &&
				(reference.Addr == thrown.typeInfo.addr || pointer == thrown.typeInfo.addr && s.KeepPointer(reference.Addr))
		}) {
			s.KeepCode(s.Function(i))
			return i
		}
	}
	return from
}

// IsMachinery reports whether a call is the language's own, wherever it is linked or inlined.
func IsMachinery(call *model.Frame) bool {
	name := strings.TrimPrefix(call.Function, "non-virtual thunk to ")
	return prefix.Any(name, "std::", "__gnu_cxx::", "__gnu_debug::", "__cxa_", "__cxxabiv1::", "_Unwind_", "__gxx_personality",
		"__clang_call_terminate", "operator new", "execute_native_thread_routine")
}
