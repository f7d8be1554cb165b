// Package csharp knows C# and its class library: how it spells things, and what its own classes are for.
// It knows nothing of how a runtime lays them out.
package csharp

import (
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/prefix"
)

// IsFrameworkClass reports whether a class is in a namespace of the class library.
func IsFrameworkClass(name string) bool {
	return prefix.Any(name, "System.", "Mono.", "Internal.Runtime.")
}

// Classify sets the origin and role of a managed method's frame.
func Classify(f *model.Frame) {
	if !InFramework(f) {
		return
	}
	f.Origin, f.Primitive = model.OriginLibrary, f.NativeMethod
	class, _, _ := strings.Cut(f.Class, "[") // without its generic arguments
	switch class {
	case threading + "ThreadHelper", threading + "ExecutionContext":
		f.Role = model.RoleStartsThread
	case threading + "ThreadPoolWorkQueue":
		if f.Role = model.RoleAwaitsResult; f.Function == "Dispatch" {
			f.Role, f.Loop = model.RoleRunsTasks, model.LoopDispatches
		}
	default:
		f.Role = roleOfWait(class, f.Function)
	}
	if f.Role == model.RoleAwaitsTask && f.Function == "get_Result" {
		f.Alias = "Task.Result"
	}
}

const threading = "System.Threading."

// roleOfWait says what it means if a thread sleeps in a method of the class library.
func roleOfWait(class, method string) model.FrameRole {
	simple := class[strings.LastIndexByte(class, '.')+1:]
	switch {
	case strings.Contains(method, "Sleep"):
		return model.RoleSleeps
	case prefix.Any(method, "Accept", "EndAccept", "Poll", "Select", "ReceiveFrom", "WaitForConnection"), strings.Contains(simple, "Console"),
		simple == "HttpListener", simple == "UdpClient":
		return model.RoleAwaitsWork
	case class == threading+"Monitor" && strings.Contains(strings.ToLower(method), "enter"):
		return model.RoleTakesLock
	case simple == "BlockingCollection`1" && prefix.Any(method, "Add", "TryAdd"):
		return model.RoleAwaitsRoom
	case strings.HasPrefix(simple, "BlockingCollection`1"), class == threading+"Monitor":
		return model.RoleAwaitsItem
	case (simple == "Task" || simple == "Task`1") && prefix.Any(method, "Wait", "InternalWait", "get_Result", "GetResult"),
		strings.Contains(simple, "TaskAwaiter") && method == "GetResult", class == threading+"Thread" && method == "Join", simple == "Parallel":
		return model.RoleAwaitsTask
	case simple == "ServicePointScheduler+AsyncManualResetEvent":
		return model.RoleAwaitsPool
	case simple == "SQLite3" && prefix.Any(method, "Prepare", "Step"):
		return model.RoleRetriesDatabase
	case prefix.Any(class, "System.Net.", "Mono.Net."), simple == "Process" && method == "WaitForExit":
		return model.RoleAwaitsReply
	case simple == "FileStream", simple == "MonoIO":
		return model.RoleAwaitsFile
	case simple == "SemaphoreSlim":
		return model.RoleAwaitsPermit
	case simple == "WaitHandle", simple == "ManualResetEventSlim", simple == "CountdownEvent", simple == "Barrier":
		return model.RoleAwaitsSignal
	default:
		return model.RoleAwaitsResult
	}
}

// TakesNextTask reports whether a method's name says that it fetches work, or waits for some.
func TakesNextTask(method string) bool {
	return prefix.Any(strings.TrimPrefix(method, "Try"), "Take", "Dequeue", "Poll", "Accept", "Receive", "GetContext", "GetTask", "NextTask", "NextJob") ||
		strings.Contains(method, "Wait")
}

// EnumeratesTasks reports whether a method returns a sequence whose enumerator waits for work.
func EnumeratesTasks(method string) bool { return method == "GetConsumingEnumerable" }

// WaitsOnCondition reports whether a method is a wait which its caller must repeat until a condition holds.
func WaitsOnCondition(class, method string) bool {
	return class == threading+"Monitor" && method == "Wait"
}
