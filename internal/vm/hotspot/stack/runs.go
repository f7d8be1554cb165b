package stack

import (
	"slices"

	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
)

// Runs reports whether a frame runs a method of that class and name, inlined or not.
func Runs(frame unwind.Frame, class, name string) bool {
	return RunsAny(frame, func(c, n string) bool { return n == name && c == class })
}

// RunsAny is Runs for any method that is wanted.
func RunsAny(frame unwind.Frame, wanted func(class, name string) bool) bool {
	is := func(method *meta.Method) bool { return wanted(method.Class.Name, method.Name) }
	switch running := frame.Code.(type) {
	case *Interpreted:
		return is(running.Method)
	case *Compiled:
		return slices.ContainsFunc(running.Scopes, func(scope code.Scope) bool { return is(scope.Method) })
	default:
		return false
	}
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
