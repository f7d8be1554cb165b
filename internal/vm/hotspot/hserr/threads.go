package hserr

import (
	"cmp"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
)

// loggedThread is a thread as one line describes it.
type loggedThread struct {
	*model.Thread
	isJava bool
	stack  mem.Range
}

// currentThread describes the one that wrote the log. It has no name if the JVM did not know it.
func (l *Log) currentThread() *loggedThread {
	thread := &loggedThread{Thread: &model.Thread{State: model.StateUnknown}}
	if rest, _, found := l.lines.find("Current thread (0x"); found {
		addr, rest, _ := cutHex(rest)
		thread = readThread(addr, strings.TrimLeft(rest, "): \t"))
	} else if _, _, found := l.lines.find("Current thread is native thread"); found {
		thread.State = model.StateNative
	}
	thread.TID = cmp.Or(thread.TID, l.header.tid)
	if bounds, _, ok := cutRange(l.lines.value("Stack: [")); ok {
		thread.stack = bounds
	}
	return thread
}

// readThread reads such as `JavaThread "main" daemon [_thread_in_native, id=7, stack(0x1000,0x2000)]`
// and `GCTaskThread "GC Thread#0" [stack: 0x1000,0x2000] [id=8]`.
func readThread(addr mem.Addr, text string) *loggedThread {
	kind, rest := cutField(strings.TrimSpace(strings.TrimPrefix(text, "(exited)")))
	thread := &loggedThread{Thread: &model.Thread{Address: addr, Name: kind, State: model.StateRuntime, Internal: true}, isJava: kind == "JavaThread"}
	if end := strings.LastIndexByte(rest, '"'); end > 0 && rest[0] == '"' {
		thread.Name, rest = rest[1:end], rest[end+1:]
	} else if name, known := unnamedThreads[kind]; known {
		thread.Name = name
	}
	tid, _ := intAfter(rest, "id=")
	bounds, _ := afterWords(rest, "stack")
	thread.TID = int(tid)
	thread.stack, _, _ = cutRange(strings.TrimLeft(bounds, "(: \t"))
	if thread.isJava {
		state, _ := afterWords(rest, "[_thread_")
		thread.Daemon, thread.State = strings.Contains(rest, "daemon"), stateOf(state)
		thread.Internal = thread.Daemon && isJDKThread(thread.Name)
	}
	return thread
}

// unnamedThreads has the names of those that older releases list only by their class.
var unnamedThreads = map[string]string{"VMThread": "VM Thread", "WatcherThread": "VM Periodic Task Thread"}

// stateOf takes what follows "_thread_". The VM calls a thread blocked whenever it sleeps, for whatever reason.
func stateOf(state string) model.ThreadState {
	switch {
	case strings.HasPrefix(state, "in_Java"):
		return model.StateRunning
	case strings.HasPrefix(state, "in_native"):
		return model.StateNative
	case strings.HasPrefix(state, "in_vm"):
		return model.StateRuntime
	case strings.HasPrefix(state, "blocked"):
		return model.StateWaiting
	case strings.HasPrefix(state, "new"):
		return model.StateNew
	default:
		return model.StateUnknown
	}
}

// isJDKThread goes by the name, since a log does not have a thread's group.
func isJDKThread(name string) bool {
	return prefix.Any(name, "C1 CompilerThread", "C2 CompilerThread", "JVMCI CompilerThread", "JVMCI-native CompilerThread", "Surrogate Locker Thread") ||
		slices.Contains([]string{
			"Reference Handler", "Finalizer", "Signal Dispatcher", "Service Thread", "Monitor Deflation Thread", "Sweeper thread",
			"Notification Thread", "Common-Cleaner", "Attach Listener", "StringDedupThread",
		}, name)
}

// Threads implements vm.Log.
func (l *Log) Threads(reporter *model.Thread) (threads []*model.Thread) {
	for _, heading := range []string{"Java Threads:", "Other Threads:"} {
		for _, line := range l.lines.after(heading) {
			addr, rest, ok := cutHex(strings.TrimLeft(line, "=> \t"))
			if !ok || !strings.Contains(rest, "Thread") {
				break
			}
			if thread := readThread(addr, strings.TrimSpace(rest)).Thread; reporter == nil || addr != reporter.Address {
				thread.Unrecorded, thread.Err = true, errOtherStack
				threads = append(threads, thread)
			} else if !slices.Contains(threads, reporter) {
				threads = append(threads, reporter)
			}
		}
	}
	if reporter != nil && !slices.Contains(threads, reporter) {
		threads = append(threads, reporter)
	}
	return threads
}

// methodBeingCompiled reads such as "C2:   93    1 %  b   4   shop.Shop::serve @ 5 (27 bytes)".
func (l *Log) methodBeingCompiled() string {
	if task := l.lines.after("Current CompileTask:"); len(task) > 0 {
		for word := range strings.FieldsSeq(task[0]) {
			if class, method, found := strings.Cut(word, "::"); found {
				return class + "." + method
			}
		}
	}
	return ""
}
