// Package golang reads the panic or fatal error for which Go's runtime aborted, on x86-64 from Go 1.18.
// Go's functions have names even in a stripped library.
package golang

import (
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/fatal/scene"
)

const word = 8

// Read returns nil unless the abort is that of Go's runtime.
func Read(s *scene.Scene) *model.Failure {
	end := s.FindRunning("runtime.fatalpanic", "runtime.fatalthrow")
	if end < 0 || s.CPU.Name != "amd64" {
		return nil
	}
	failure := &model.Failure{Kind: model.FailureGoFatal}
	began := end
	if s.Runs(end, "runtime.fatalpanic") {
		failure.Kind, s.Crash.Cause = model.FailureGoPanic, model.CauseException
		s.Crash.Message = readPanics(s, goroutineOf(s, end), failure)
		// Deferred calls run on top of a panic, and may begin others.
		for i := end; i < len(s.Frames); i++ {
			if s.Runs(i, "runtime.gopanic") {
				began = i
			}
		}
	} else {
		if failure.Text = thrownText(s, end+1); failure.Text != "" {
			s.Crash.Message = "fatal error: " + failure.Text
		}
		s.Crash.Cause = causeOfFatal(failure.Text)
	}
	blamed := s.Blame(began, isMachinery)
	if s.Crash.Cause == model.CauseStackOverflow && blamed == began {
		s.Crash.Trace = overflowedFrames(s)
	}
	for i := began; i < blamed; i++ {
		if s.Runs(i, "runtime.sigpanic") {
			readFault(s, i)
		}
	}
	return failure
}

// Printed returns the panic or fatal error whose text the runtime has printed.
func Printed(crash *model.Crash, isPanic bool, text string) *model.Failure {
	if !isPanic {
		crash.Cause, crash.Message = causeOfFatal(text), "fatal error: "+text
		return &model.Failure{Kind: model.FailureGoFatal, Text: text}
	}
	crash.Cause, crash.Message = model.CauseException, "panic: "+text
	if strings.HasPrefix(text, "runtime error: invalid memory address or nil pointer dereference") {
		crash.Cause = model.CauseNullPointer
	}
	return &model.Failure{Kind: model.FailureGoPanic, Text: text}
}

func causeOfFatal(text string) model.Cause {
	switch {
	case text == "stack overflow":
		return model.CauseStackOverflow
	case prefix.Any(text, "out of memory", "runtime: out of memory", "runtime: cannot allocate memory"):
		return model.CauseOutOfMemory
	default:
		return model.CauseAssertion
	}
}

// thrownText returns the argument of throw or fatal, which that frame keeps in the closure that prints it.
func thrownText(s *scene.Scene, frame int) string {
	if frame >= len(s.Frames) {
		return ""
	}
	closure, module := s.Name(frame)+".func1", s.Module(frame)
	for slot, value := range s.Memory.Search().Words(s.Extent(frame, frame+1)) {
		if !module.Contains(value) {
			continue
		}
		if calls := s.Walker.AppendCalls(nil, &unwind.Frame{Regs: arch.Regs{PC: value}, Interrupted: true}); calls[len(calls)-1].Function != closure {
			continue
		}
		r := s.Memory.Reader()
		text := slot + word
		if !module.Contains(r.Ptr(text)) && r.Ptr(text+word) > scene.MaxText { // from Go 1.25, fatal's closure has a panic first
			text += word
		}
		s.Memory.KeepWhole(mem.Range{Start: slot, End: text + 2*word})
		return s.Text(r.Ptr(text), r.Ptr(text+word))
	}
	return ""
}

// standardPackages are those at the top of Go's library.
var standardPackages = strings.Fields(`archive bufio bytes cmp compress container context crypto database debug encoding errors expvar flag fmt go
	hash html image index internal io iter log maps math mime net os path plugin reflect regexp runtime slices sort strconv strings sync syscall
	text time unicode unique weak`)

// isMachinery reports whether a call is the runtime's or the standard library's. The runtime's functions in assembler have no package.
func isMachinery(call *model.Frame) bool {
	top, _, _ := strings.Cut(call.Function, "/")
	name, _, inPackage := strings.Cut(top, ".")
	if strings.Contains(call.Function, "/") { // a host's name has dots of its own
		name = top
	}
	return slices.Contains(standardPackages, name) || !inPackage && strings.HasSuffix(call.File, ".s")
}
