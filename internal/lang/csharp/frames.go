// Package csharp knows C# and its class library: how it spells things, and what its own classes are for.
// It knows nothing of how a runtime lays them out.
package csharp

import (
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/prefix"
)

// IsFrameworkClass reports whether a class comes with the runtime.
func IsFrameworkClass(name string) bool {
	return prefix.Any(name, "System.", "Mono.", "Internal.Runtime.")
}

// Classify sets the origin and role of a managed method's frame.
func Classify(f *model.Frame) {
	if !IsFrameworkClass(f.Class) {
		return
	}
	f.Origin, f.Primitive = model.OriginLibrary, f.NativeMethod
	switch {
	case f.Class == "System.Threading.ThreadHelper", f.Class == "System.Threading.ExecutionContext":
		f.Role = model.RoleStartsThread
	case awaitsWork(f.Class, strings.ToLower(f.Function)):
		f.Role = model.RoleAwaitsWork
	default:
		f.Role = model.RoleAwaitsResult
	}
}

// awaitsWork includes monitors, since a program's own queues are built on those.
func awaitsWork(class, method string) bool {
	return strings.Contains(method, "sleep") || prefix.Any(method, "take", "trytake", "poll", "accept", "select") ||
		strings.Contains(class, "Console") || class == "System.Threading.Monitor"
}
