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
		f.Origin, f.Role = model.OriginLibrary, roleOfWait(f.Class, f.Function)
		f.Primitive = f.NativeMethod || strings.HasSuffix(f.Function, "anagedBlock") || prefix.Any(f.Class,
			"java.lang.Object", "java.lang.VirtualThread", "java.lang.System$", "java.util.concurrent.locks.", "jdk.internal.misc.", "jdk.internal.vm.")
	}
	if isGlue(f.Class, f.Function) {
		f.Role = model.RoleGlue
	}
	f.Callee = calleeOf(f.Class, f.Function)
}

// roleOfWait says what it means if a thread sleeps in a method of the platform's.
func roleOfWait(class, method string) model.FrameRole {
	simple := class[strings.LastIndexByte(class, '.')+1:]
	method = strings.ToLower(method)
	switch {
	case method == "runworker", simple == "TimerThread" && method == "mainloop":
		return model.RoleRunsTasks
	case strings.HasPrefix(class, "java.util.concurrent.locks.") && prefix.Any(method, "lock", "readlock", "writelock"):
		return model.RoleTakesLock
	case strings.Contains(method, "sleep"):
		return model.RoleSleeps
	case prefix.Any(method, "accept", "select", "epoll"), prefix.Any(simple, "ReferenceQueue", "AbstractWatchService", "Datagram", "AbstractPlainDatagram"),
		strings.Contains(simple, "Console"), strings.Contains(simple, "Selector"):
		return model.RoleAwaitsWork
	case prefix.Any(simple, "FutureTask", "CompletableFuture", "ForkJoinTask", "ExecutorCompletionService", "StructuredTaskScope"),
		strings.HasSuffix(simple, "Thread") && strings.HasPrefix(method, "join"), prefix.Any(method, "invokeall", "invokeany", "awaittermination"):
		return model.RoleAwaitsTask
	case prefix.Any(class, "java.net.", "sun.net.", "javax.net.", "sun.security.ssl.", "jdk.internal.net.", "sun.rmi.transport.StreamRemoteCall", "com.sun.jndi."),
		prefix.Any(simple, "SocketChannel", "NioSocket", "SocketAdaptor", "SocketInputStream", "SocketOutputStream"), method == "waitfor":
		return model.RoleAwaitsReply
	case prefix.Any(simple, "FileInputStream", "FileOutputStream", "RandomAccessFile", "FileDescriptor", "FileChannel", "UnixFileSystem", "UnixNativeDispatcher", "Mapped"):
		return model.RoleAwaitsFile
	case simple == "Semaphore":
		return model.RoleAwaitsPermit
	case prefix.Any(simple, "CountDownLatch", "CyclicBarrier", "Phaser", "Exchanger"), simple == "AbstractQueuedSynchronizer" && strings.Contains(method, "shared"):
		return model.RoleAwaitsSignal
	case strings.HasPrefix(class, "java.util.concurrent.") && prefix.Any(method, "put", "offer"):
		return model.RoleAwaitsRoom
	case prefix.Any(method, "take", "poll", "remove", "park"), class == "java.lang.Object", strings.HasSuffix(class, "$ConditionObject"):
		return model.RoleAwaitsItem
	default:
		return model.RoleAwaitsResult
	}
}

// TakesNextTask reports whether a method's name says that it fetches work, or waits for some.
func TakesNextTask(method string) bool {
	lower := strings.ToLower(method)
	return prefix.Any(lower, "take", "poll", "accept", "select", "park", "receive", "dequeue", "gettask", "nexttask", "nextjob", "deactivate") ||
		strings.HasSuffix(lower, "poll") || strings.Contains(lower, "wait")
}

// WaitsOnCondition reports whether a method's name is that of a wait which its caller must repeat until a condition holds.
func WaitsOnCondition(method string) bool {
	return method == "wait" || method == "timedWait" || strings.HasPrefix(method, "await")
}
