package locks

import (
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/oop"
)

const (
	futureTaskClass  = "java.util.concurrent.FutureTask"
	forkJoinClass    = "java.util.concurrent.ForkJoinTask"
	completableClass = "java.util.concurrent.CompletableFuture"
	signallerClass   = completableClass + "$Signaller"
	// mostStages bounds the walk from one running task to those that depend on it.
	mostStages = 1 << 12
)

// taskWaits has the threads that wait with no time limit for futures that do not record who runs them.
type taskWaits struct {
	// byObject is keyed by a ForkJoinTask, or by the record of a wait for a CompletableFuture.
	byObject map[mem.Addr][]*thread
	waiting  map[*thread]bool
	// dependents caches the stages and waits that need a CompletableFuture to complete.
	dependents map[mem.Addr][]mem.Addr
}

// readTaskWait notes that a thread which waits on an object with no time limit does so for a future's result.
func (l *reading) readTaskWait(t *thread, object oop.Instance) {
	switch addr := object.Addr; {
	case object.Is(futureTaskClass) && t.waitsIn(futureTaskClass, "awaitDone"):
		const pending = 0
		r := l.Memory.Metadata().Reader() // older packs lack these fields
		task := l.Objects.Instance(r, addr).As(futureTaskClass)
		if runner := l.byObject[task.Ref("runner").Addr]; runner != nil && runner.object != 0 && task.Int("state") == pending && r.Err() == nil {
			l.addTaskWait(t, object, runner)
		}
	case object.Is(signallerClass), object.Is(forkJoinClass) && t.isIn(func(class, _ string) bool { return class == forkJoinClass }):
		l.tasks.byObject[addr], l.tasks.waiting[t] = append(l.tasks.byObject[addr], t), true
	}
}

func (l *reading) addTaskWait(t *thread, task oop.Instance, runner *thread) {
	lock := model.LockID{Kind: model.LockTask, Address: task.Addr, Class: task.Class.Name}
	l.add(vm.LockUse{Lock: lock, Relation: model.LockAcquiring, Stack: t.stack, Frame: t.top, LockAccess: model.LockAccess{AmongOthers: true}})
	l.addOwner(lock, runner)
}

// readRunners ties those waits to the threads whose frames run the tasks. Only a thread that is stuck itself can be
// part of a cycle, so the frames of the others are not read.
func (l *reading) readRunners() {
	if len(l.tasks.waiting) == 0 {
		return
	}
	stuck := map[*vm.Stack]bool{}
	for _, use := range l.Uses {
		if use.Relation.Acquires() && use.Relation != model.LockAcquiringTimed {
			stuck[use.Stack] = true
		}
	}
	for _, runner := range l.all {
		if !stuck[runner.stack] && !l.tasks.waiting[runner] {
			continue
		}
		for in := range l.callsOf(runner.stack, runner.top) {
			r := l.Memory.Metadata().Reader()
			task, needing := l.runBy(r, in)
			for i := 0; i < len(needing) && r.Err() == nil; i++ {
				for _, t := range l.tasks.byObject[needing[i]] {
					l.addTaskWait(t, task, runner)
				}
			}
		}
	}
}

// runBy returns the future whose task a call runs, if any, and the objects whose waiters can't go on before it returns.
func (l *reading) runBy(r *mem.Reader, in call) (task oop.Instance, needing []mem.Addr) {
	switch class, name := in.Method.Class.Name, in.Method.Name; {
	case class == forkJoinClass && name == "doExec":
		task = l.Objects.Instance(r, l.receiver(in))
		return task, completersOf(task)
	case name == "run" && (class == completableClass+"$AsyncSupply" || class == completableClass+"$AsyncRun"):
		future, _ := l.local(in, 1, bytecode.Reference) // the task has cleared its own field
		task = l.Objects.Instance(r, future.Object)
	case name == "tryFire" && strings.HasPrefix(class, completableClass+"$"):
		if stage := l.Objects.Instance(r, l.receiver(in)); stage.Has("dep") {
			task = stage.Ref("dep")
		}
	}
	if !task.Is(completableClass) {
		return task, nil
	}
	needing = []mem.Addr{task.Addr}
	seen := map[mem.Addr]bool{task.Addr: true}
	for i := 0; i < len(needing) && i < mostStages; i++ {
		for _, next := range memo.Get(l.tasks.dependents, needing[i], func() []mem.Addr { return l.dependentsOf(needing[i]) }) {
			if !seen[next] {
				seen[next], needing = true, append(needing, next)
			}
		}
	}
	return task, needing
}

// completersOf lists a ForkJoinTask that is not done, and those that it is a part of. Only the JDK's own, as of a parallel
// stream, are known to wait for all their parts.
func completersOf(task oop.Instance) (pending []mem.Addr) {
	const counted = "java.util.concurrent.CountedCompleter"
	for task.Is(forkJoinClass) && task.As(forkJoinClass).Int("status") >= 0 && len(pending) < mostStages {
		pending = append(pending, task.Addr)
		if !task.Is(counted) || !strings.HasPrefix(task.Class.Name, "java.") {
			break
		}
		task = task.As(counted).Ref("completer")
	}
	return pending
}

// dependentsOf lists the waits and the futures that need a CompletableFuture. It has none once it is done, or if a timer will end it.
func (l *reading) dependentsOf(addr mem.Addr) (dependents []mem.Addr) {
	r := l.Memory.Metadata().Reader()
	future := l.Objects.Instance(r, addr)
	if !future.Is(completableClass) || future.As(completableClass).Ref("result").Addr != 0 {
		return nil
	}
	node := future.As(completableClass).Ref("stack")
	for room := mostStages + len(l.all); node.Class != nil && room > 0; node, room = node.Ref("next"), room-1 {
		stage := node
		if node.Has("base") { // the future is the second of two
			stage = node.Ref("base")
		}
		switch {
		case stage.Is(signallerClass):
			dependents = append(dependents, stage.Addr)
		case !stage.Has("dep") || prefix.Any(stage.Class.Name, completableClass+"$Or", completableClass+"$AnyOf"):
		case stage.Is(completableClass+"$UniWhenComplete") && stage.Ref("fn").Is(completableClass+"$Canceller"):
			return nil
		default:
			dependents = append(dependents, stage.Ref("dep").Addr)
		}
	}
	if r.Err() != nil || node.Class != nil {
		return nil
	}
	return slices.DeleteFunc(dependents, func(addr mem.Addr) bool { return addr == 0 })
}
