// Package java knows the Java platform: how it spells things, and what its own classes are for.
// It knows nothing of how a JVM lays them out.
package java

import (
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/prefix"
)

// IsPlatformClass reports whether a class comes with the JDK.
func IsPlatformClass(name string) bool {
	return prefix.Any(name, "java.", "javax.", "jdk.", "sun.", "com.sun.") && !strings.HasPrefix(name, "com.sun.tools.")
}

// Classify sets the origin and role of a Java method's frame.
func Classify(f *model.Frame) {
	if IsPlatformClass(f.Class) {
		f.Origin, f.Role = model.OriginLibrary, model.RoleAwaitsResult
		f.Primitive = f.NativeMethod || strings.HasSuffix(f.Function, "anagedBlock") || prefix.Any(f.Class,
			"java.lang.Object", "java.lang.VirtualThread", "java.lang.System$", "java.util.concurrent.locks.", "jdk.internal.misc.", "jdk.internal.vm.")
		if awaitsWork(f.Class, strings.ToLower(f.Function)) {
			f.Role = model.RoleAwaitsWork
		}
	}
	if strings.Contains(f.Class, "$$Lambda") {
		f.Role = model.RoleGlue
	}
}

// awaitsWork includes monitors and conditions, since a program's own queues are built on those.
func awaitsWork(class, method string) bool {
	return strings.Contains(method, "sleep") || prefix.Any(method, "take", "poll", "remove", "accept", "select", "epoll", "park") ||
		strings.Contains(class, "Console") || strings.Contains(class, "Selector") ||
		class == "java.lang.Object" || strings.HasSuffix(class, "$ConditionObject")
}
