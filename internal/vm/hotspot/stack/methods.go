package stack

import (
	"slices"

	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/meta"
)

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
