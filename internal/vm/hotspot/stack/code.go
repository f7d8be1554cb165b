package stack

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
)

// Stub is a frame of generated code that is no Java method's.
type Stub struct {
	Name string
	// Blob is nil in the interpreter.
	Blob *code.Blob
	// Callee is the function that a downcall stub called. Only the frame of a crash has it.
	Callee string

	// routine, if set, looks for the stub's own name in a blob of many. That can wait until after the pause.
	routine func() (code.Routine, bool)
}

var unknownCode = &Stub{Name: "unknown generated code"}

// Describe implements unwind.Code.
func (s *Stub) Describe(calls []model.Frame) []model.Frame {
	call := model.Frame{Kind: model.FrameStub, Function: s.Name, Callee: s.Callee}
	if s.routine != nil {
		if routine, ok := s.routine(); ok {
			call.Function = routine.Name
		}
	}
	return append(calls, call)
}

// Entry is the frame in which the VM, perhaps for JNI code, called a Java method.
type Entry struct {
	// CallWrapper is the address of the JavaCallWrapper.
	CallWrapper mem.Addr
}

// Describe implements unwind.Code.
func (*Entry) Describe(calls []model.Frame) []model.Frame {
	return append(calls, model.Frame{Kind: model.FrameStub, Function: "call_stub"})
}

// DescribeMethod describes a method, with no position in it.
func (f *Frames) DescribeMethod(method *meta.Method) model.Frame {
	return describeCall(model.FrameInterpreted, method, meta.NoBCI, f.homeOf(method.Class))
}

// CallsAt describes the instruction at pc in a compiled method or, if a call returns there, that call.
func (f *Frames) CallsAt(blob *code.Blob, pc mem.Addr) (calls []model.Frame, isReturn bool) {
	if site, ok := f.code.SiteAt(blob, pc); ok && !f.isNonSafepoint(blob, pc) && f.followsCall(pc) {
		return f.compiledFrom(blob, site, pc).Describe(nil), true
	}
	return f.compiledBefore(blob, pc).Describe(nil), false
}

func describeCall(kind model.FrameKind, method *meta.Method, bci int, home classHome) model.Frame {
	call := model.Frame{
		Kind: kind, Module: home.module, Provenance: home.provenance, Class: method.Class.Name, Function: method.Name,
		File: method.Class.SourceFile, NativeMethod: method.Native,
	}
	if !method.Native && bci != meta.NoBCI {
		call.Offset, call.Line = new(max(bci, 0)), method.Line(bci)
	}
	return call
}

const maxModuleName = 1024

// classHome is what the heap says of a class. Its parts are empty when the heap can't be read: the frame stands without them.
type classHome struct {
	// module is as jstack prints it, such as "java.base@21.0.10". It is empty for an unnamed one, and before JDK 9.
	module     string
	provenance model.Provenance
}

func (f *Frames) homeOf(class *meta.Class) classHome {
	return memo.Get(f.homes, class, func() (home classHome) {
		r := f.memory.Metadata().Reader()
		mirror := f.objects.Instance(r, f.objects.Mirror(r, class))
		if mirror.Has("module") {
			if name := moduleName(mirror.Ref("module")); r.Err() == nil {
				home.module = name
			}
		}
		home.provenance = f.provenance.Of(r, class, mirror)
		return home
	})
}

func moduleName(module oop.Instance) string {
	name := module.Ref("name").TextOrEmpty(maxModuleName)
	if name == "" {
		return ""
	}
	if version := module.Ref("descriptor").Ref("version"); version.Addr != 0 {
		name += "@" + version.Ref("version").TextOrEmpty(maxModuleName)
	}
	return name
}

// Runs reports whether a frame runs a method of that class and name, inlined or not.
func Runs(frame unwind.Frame, class, name string) bool {
	return RunsAny(frame, func(c, n string) bool { return n == name && c == class })
}

// RunsAny is Runs for any method that is wanted.
func RunsAny(frame unwind.Frame, wanted func(class, name string) bool) bool {
	var room [8]meta.Position
	return slices.ContainsFunc(AppendPositions(room[:0], frame.Code), func(at meta.Position) bool { return wanted(at.Method.Class.Name, at.Method.Name) })
}

// AppendPositions appends the position of each Java call in a frame with this code, the innermost first.
func AppendPositions(calls []meta.Position, code unwind.Code) []meta.Position {
	switch running := code.(type) {
	case *Interpreted:
		calls = append(calls, running.Position)
	case *Compiled:
		for _, scope := range running.Scopes {
			calls = append(calls, scope.Position)
		}
	}
	return calls
}

// MethodOf returns the Java method whose frame this is, or nil.
func MethodOf(frame unwind.Frame) *meta.Method {
	switch running := frame.Code.(type) {
	case *Interpreted:
		return running.Method
	case *Compiled:
		return running.Blob.Compiled.Method
	default:
		return nil
	}
}

// IsJava reports whether a frame runs a Java method.
func IsJava(frame unwind.Frame) bool { return MethodOf(frame) != nil }
