package pressure

import (
	"slices"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/prefix"
)

// inVM returns the calls that a Java thread has made inside the VM, and the Java frame that it came from. That is nil
// unless the thread is there now.
func inVM(thread *model.Thread) (calls []*model.Frame, from *model.Frame) {
	if thread.State != model.StateRuntime || thread.Carrying != nil {
		return nil, nil
	}
	first := slices.IndexFunc(thread.Frames, (*model.Frame).Managed)
	if first < 0 {
		return nil, nil
	}
	return thread.Frames[:first], thread.Frames[first]
}

// waitsToAllocate reports whether a thread waits for a collection to make room for an object.
func waitsToAllocate(thread *model.Thread) bool {
	calls, from := inVM(thread)
	has := func(prefixes ...string) bool {
		return slices.ContainsFunc(calls, func(call *model.Frame) bool { return prefix.Any(call.Function, prefixes...) })
	}
	switch {
	case from == nil || !thread.InSystemCall && !has("GCLocker::block"): // which spins
		return false
	case has("MemAllocator::", "CollectedHeap::", "TypeArrayKlass::allocate", "ObjArrayKlass::allocate", "InstanceKlass::allocate_",
		"GCLocker::stall_until_clear", "GC_locker::stall_until_clear", "ZPageAllocator::", "XPageAllocator::", "Metaspace::allocate"):
		return true
	default:
		// A stripped libjvm does not show why bytecode has called it and sleeps. Seldom is it for anything else.
		return !from.NativeMethod && slices.ContainsFunc(calls, func(call *model.Frame) bool { return call.Origin == model.OriginRuntime && call.Function == "" }) &&
			!slices.ContainsFunc(calls, func(call *model.Frame) bool { return strings.Contains(call.Function, "::") })
	}
}

func requestsCollection(thread *model.Thread) bool {
	_, from := inVM(thread)
	return from != nil && from.Class == "java.lang.Runtime" && from.Function == "gc"
}

// mayAllocate reports whether a thread runs Java code, or has called the VM from it.
func mayAllocate(thread *model.Thread) bool {
	_, from := inVM(thread)
	return !thread.Internal && (thread.State == model.StateRunning || from != nil)
}
