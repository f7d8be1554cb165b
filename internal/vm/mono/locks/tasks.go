package locks

import (
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/threads"
)

const (
	taskClass           = threading + "Tasks.Task"
	moveNextRunnerClass = compilerServices + "AsyncMethodBuilderCore+MoveNextRunner"
)

// The bits of a task's m_stateFlags.
const (
	taskAttached      = 0x4
	taskDeniesAttach  = 0x8
	taskStarted       = 0x10000
	taskInvoked       = 0x20000
	taskAwaitsOthers  = 0x800000
	taskCompletedBits = 0x1600000
)

// runningTask is a task whose delegate or async method a thread is in.
type runningTask struct {
	task   mem.Addr
	runner *threads.Thread
}

// taskWaits lists the running tasks that must end before a thread's wait for tasks does.
func (rd *reading) taskWaits(w *waiter) (uses []vm.LockUse) {
	if w.Timed || !w.runs(taskClass, "SpinThenBlockingWait") && !w.runs(taskClass, "WaitAllBlockingCore") {
		return nil
	}
	if role := rd.requestWait(w); role != "" {
		rd.awaits[w.stack] = role
	} else if rd.awaitsOwnContext(w) {
		rd.awaits[w.stack] = model.RoleAwaitsOwnThread
	}
	if rd.pulsers == nil {
		rd.pulsers = map[mem.Addr][]runningTask{}
		for _, running := range append(rd.runningTasks(), rd.runningAsyncMethods()...) {
			for _, monitor := range rd.monitorsAfter(running.task) {
				rd.pulsers[monitor] = append(rd.pulsers[monitor], running)
			}
		}
	}
	for _, running := range rd.pulsers[w.signal.object] {
		use := w.wants(model.LockID{Kind: model.LockTask, Class: taskClass, Address: running.task})
		use.AmongOthers = true
		uses = append(uses, rd.withOwner(use, running.runner)...)
	}
	return uses
}

// runningTasks lists those of every thread. A thread records its innermost task. Those that it runs around that one
// are among the words of its frames, which count only where no other thread has the same task.
func (rd *reading) runningTasks() (running []runningTask) {
	var current []func(*threads.Thread) object // one for each domain that was met
	met, claims, isCurrent := map[*loader.Domain]bool{}, map[mem.Addr]int{}, map[mem.Addr]bool{}
	var outer []runningTask
	for _, t := range rd.threads.All {
		var frames []unwind.Frame
		if stack := rd.stackOf[t]; stack != nil {
			frames = stack.Frames
		}
		depth := 0
		for i := range frames {
			if callstack.AnyRuns(frames[i:i+1], taskClass, "ExecuteEntry") {
				depth++
			}
		}
		if depth > 1 || depth == 1 && !slices.ContainsFunc(current, func(of func(*threads.Thread) object) bool { return of(t).addr != 0 }) {
			for _, task := range rd.instancesIn(frames, taskClass, runsTask) {
				if domain := rd.loader.DomainOf(rd.Memory, task); !met[domain] {
					met[domain], current = true, append(current, rd.threadStatic(task, taskClass, "t_currentTask"))
				}
				if claims[task]++; depth > 1 {
					outer = append(outer, runningTask{task, t})
				}
			}
		}
		for i := 0; depth > 0 && i < len(current); i++ {
			if innermost := current[i](t); innermost.Err() != nil {
				return nil
			} else if innermost.addr != 0 {
				isCurrent[innermost.addr], running = true, append(running, runningTask{innermost.addr, t})
			}
		}
	}
	outer = slices.DeleteFunc(outer, func(found runningTask) bool { return isCurrent[found.task] || claims[found.task] > 1 })
	return slices.DeleteFunc(append(running, outer...), func(found runningTask) bool {
		return rd.object(found.task).int("m_stateFlags")&(taskInvoked|taskAwaitsOthers|taskCompletedBits) != taskInvoked
	})
}

func runsTask(class, method string) bool {
	return class == taskClass && (method == "ExecuteEntry" || method == "ExecuteWithThreadLocal")
}

// monitorsAfter lists the monitors of the threads whose waits can't end before a task does. Each such thread has put an
// event among the continuations of that task, or of one that needs it: its parent, an async method that awaits it,
// its ContinueWith, Unwrap or WhenAll.
func (rd *reading) monitorsAfter(task mem.Addr) (monitors []mem.Addr) {
	const mostContinuations = 1 << 16
	seen := map[mem.Addr]bool{0: true}
	for pending := []mem.Addr{task}; len(pending) > 0 && len(seen) < mostContinuations; {
		next := rd.object(pending[0])
		if pending = pending[1:]; seen[next.addr] {
			continue
		}
		seen[next.addr] = true
		class, err := rd.loader.KnownClassOf(next.addr)
		if err != nil {
			continue
		}
		switch name := class.Name.Path.String(); name {
		case taskClass + "+SetOnInvokeMres", taskClass + "+SetOnCountdownMres":
			monitors = append(monitors, next.ref("m_lock").addr)
		case "System.Collections.Generic.LowLevelListWithIList`1", "System.Collections.Generic.List`1":
			pending = append(pending, next.ref("_items").elements(min(int(next.int("_size")), mostContinuations))...)
		case threading + "Tasks.StandardTaskContinuation":
			pending = append(pending, next.ref("m_task").addr)
		case threading + "Tasks.AwaitTaskContinuation", threading + "Tasks.SynchronizationContextAwaitTaskContinuation", threading + "Tasks.TaskSchedulerAwaitTaskContinuation":
			pending = append(pending, next.ref("m_action").addr)
		case "System.Action":
			if runner := next.ref("m_target"); rd.loader.IsInstance(runner.addr, moveNextRunnerClass) {
				pending = append(pending, runner.ref("m_stateMachine").taskOfMachine())
			}
		default:
			// Other promises, such as that of WhenAny, can end without the task.
			if next.addr == task || slices.Contains(followedTasks, name) || strings.HasPrefix(name, threading+"Tasks.Continuation") && rd.loader.DerivesFrom(class, taskClass) {
				pending = append(pending, next.ref("m_continuationObject").addr, next.awaitingParent())
			}
		}
	}
	return monitors
}

var followedTasks = []string{taskClass, taskClass + "`1", taskClass + "+WhenAllPromise", taskClass + "+WhenAllPromise`1", threading + "Tasks.UnwrapPromise`1"}

// awaitingParent returns the task to which one is attached, or zero.
func (o object) awaitingParent() mem.Addr {
	if o.int("m_stateFlags")&taskAttached == 0 {
		return 0
	}
	if parent := o.ref("m_parent"); parent.addr != 0 && parent.int("m_stateFlags")&taskDeniesAttach == 0 {
		return parent.addr
	}
	return 0
}
