// Package callstack finds Mono's frames on a thread's stack: those of compiled code, of stubs and of the interpreter,
// and the signal frames that Mono's handler has removed.
package callstack

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/native/cfi"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/abi"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/names"
)

const word = eglib.Word

// Site is a place in the runtime's generated code, whichever thread stands there. It is the unwind.Code of such frames.
type Site struct {
	Unit *code.Unit
	// PC lies in the instruction that is running, or is zero if that is not known.
	PC mem.Addr
	// Instance is the generic instance for which shared code runs, if that is known.
	Instance *names.Method
	// atCall says that the instruction is known to be a call, and youngest that it is known to be the one that ran last.
	atCall, youngest bool
	// row finds the caller. Without it the code is frameless, unless err says otherwise.
	row *cfi.Row
	err error
	// clauses holds how each clause starts that the runtime can call.
	clauses   []abi.ClauseEntry
	described *model.Frame
}

// Describe implements unwind.Code.
func (at *Site) Describe(calls []model.Frame) []model.Frame {
	if at.described == nil {
		frame := at.Unit.Describe(at.PC, at.Instance, at.atCall)
		frame.Approximate = frame.Offset != nil && at.Unit.MayRunInlined(at.PC, at.youngest)
		at.described = &frame
	}
	return append(calls, *at.described)
}

// IsManaged reports whether a frame runs a managed method or a stub.
func IsManaged(frame unwind.Frame) bool { return frame.Code != nil }

// SiteOf returns the site of a managed frame or stub, and nil for any other frame.
func SiteOf(frame *unwind.Frame) *Site {
	if running, ok := frame.Code.(*Interpreted); ok {
		return &running.Site
	}
	at, _ := frame.Code.(*Site)
	return at
}

// StubOf returns the name of the stub that a frame runs, or "".
func StubOf(frame *unwind.Frame) string {
	if at := SiteOf(frame); at != nil {
		return at.Unit.Stub
	}
	return ""
}

// MethodOf returns the class, without its generic arguments, and the name of the method that a frame runs. They are empty if it runs none.
func MethodOf(frame *unwind.Frame) (class, name string) {
	if at := SiteOf(frame); at != nil {
		if method, _ := at.Unit.Method(); method != nil && method.Class != nil {
			return method.Class.Path.String(), method.Name
		}
	}
	return "", ""
}

// AnyRuns reports whether one of the frames runs a method of a class.
func AnyRuns(frames []unwind.Frame, class, name string) bool {
	return slices.ContainsFunc(frames, func(f unwind.Frame) bool {
		if at := SiteOf(&f); at == nil || !at.Unit.IsNamed(name) { // spares most frames the spelling of their class
			return false
		}
		found, _ := MethodOf(&f)
		return found == class
	})
}

// ObjectWords returns the words in which a frame may keep objects.
func ObjectWords(e *engine.Engine, frames []unwind.Frame, i int) []mem.Addr {
	running, ok := frames[i].Code.(*Interpreted)
	if !ok {
		return e.FrameWordsAt(frames, i)
	}
	locals, err := running.locals(e.Memory)
	if err != nil {
		return nil
	}
	return e.AppendWords(nil, mem.Span(locals.Start, min(locals.Size(), engine.MaxScannedFrame)))
}
