// Package origin says whose code a JVM's frame runs, and what for. It serves a process and a crash log alike.
package origin

import (
	"strings"

	"corewalk/internal/lang/java"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
)

// Home says which part of a JVM's process a native library is.
type Home uint8

// The homes of a native call.
const (
	Elsewhere Home = iota
	// InVM is the VM or its launcher.
	InVM
	// InJDK is any other of the JDK's native libraries, such as libzip.so.
	InJDK
)

// Classify sets the origin and role of a call that the C library has not claimed, if the JVM knows them.
func Classify(call *model.Frame, home Home) {
	switch {
	case call.Managed():
		java.Classify(call)
		if call.Class == "java.lang.Shutdown" && (call.Function == "runHooks" || call.Function == "halt") {
			call.Role = model.RoleExits
		}
	case call.Kind == model.FrameStub && isForeignStub(call.Function), call.Kind == model.FrameNative && java.IsNativeGlue(call):
		call.Role = model.RoleGlue
	case home == InVM:
		call.Origin = model.OriginRuntime
		if strings.Contains(call.Function, "jni_") {
			call.Role = model.RoleRuntimeEntry
		} else if call.Function == "JvmtiExport::post_vm_death" {
			call.Role = model.RoleExits
		}
	case home == InJDK && call.Origin == model.OriginApplication:
		call.Origin = model.OriginLibrary
	}
}

// The names of the stubs of the foreign function API.
const (
	DowncallStub = "nep_invoker_blob"
	UpcallStub   = "upcall_stub"
)

// IsEnvFunction reports whether a function of the VM is one that native code calls through a JNIEnv, and not through a JavaVM.
func IsEnvFunction(name string) bool {
	function, ok := strings.CutPrefix(strings.TrimPrefix(name, "checked_"), "jni_")
	return ok && function != "" && 'A' <= function[0] && function[0] <= 'Z' &&
		!prefix.Any(function, "AttachCurrentThread", "DetachCurrentThread", "DestroyJavaVM", "GetEnv")
}

func isForeignStub(name string) bool {
	return strings.Contains(name, DowncallStub) || strings.Contains(name, UpcallStub)
}
