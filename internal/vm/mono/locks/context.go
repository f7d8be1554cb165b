package locks

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/sgen"
	"corewalk/internal/vm/mono/threads"
)

// awaitsOwnContext reports whether a thread waits for a task whose next step was posted to a
// SynchronizationContext that no other thread has.
func (rd *reading) awaitsOwnContext(w *waiter) bool {
	own := rd.threads.ByTID(w.stack.Thread.TID)
	context := rd.contextOf(own)
	if context == 0 {
		return false
	}
	if rd.contextUsers == nil {
		rd.contextUsers = map[mem.Addr]int{}
		for _, t := range rd.threads.All {
			rd.contextUsers[rd.contextOf(t)]++
		}
	}
	return rd.contextUsers[context] == 1 &&
		slices.ContainsFunc(rd.postedTo(context), func(task mem.Addr) bool { return slices.Contains(rd.monitorsAfter(task), w.signal.object) })
}

// contextOf returns a thread's SynchronizationContext in the root domain, or zero.
func (rd *reading) contextOf(t *threads.Thread) mem.Addr {
	return rd.object(t.Address).ref("root_domain_thread").ref("m_ExecutionContext").ref("_syncContext").addr
}

// postedTo lists the tasks that go on when a context runs what it holds. Each context has a queue of its own making,
// so the objects nearest to it are searched. What lies behind a task still waits for that, and has not been posted.
func (rd *reading) postedTo(context mem.Addr) (tasks []mem.Addr) {
	const mostObjects = 2048
	seen := map[mem.Addr]bool{0: true, context: true}
	for pending := []mem.Addr{context}; len(pending) > 0; pending = pending[1:] {
		next := rd.object(pending[0])
		switch class, err := rd.loader.ClassOf(next.addr); {
		case err != nil, class.Is(threading + "Thread"):
		case class.Is(moveNextRunnerClass):
			tasks = append(tasks, next.ref("m_stateMachine").taskOfMachine())
		case rd.loader.DerivesFrom(class, taskClass):
			if next.int("m_stateFlags")&(taskStarted|taskInvoked|taskCompletedBits) == taskStarted &&
				next.ref("m_taskScheduler").ref("m_synchronizationContext").addr == context {
				tasks = append(tasks, next.addr)
			}
		default:
			for _, target := range next.references(class) {
				if !seen[target] && len(seen) < mostObjects {
					seen[target], pending = true, append(pending, target)
				}
			}
		}
	}
	return tasks
}

// references reads nothing else of an object, which may be the program's.
func (o object) references(class *loader.Class) (targets []mem.Addr) {
	const mostElements = 1024
	fields, _ := sgen.ReferencesOf(o.rd.loader, class) // those that are known will do
	start, count := o.addr, 1
	if class.IsArray() && len(fields) > 0 {
		start, count = o.addr.Add(loader.ArrayData), int(min(o.U32(o.addr.Add(loader.ArrayLength)), mostElements))
	}
	for i := range count {
		for _, field := range fields {
			targets = append(targets, o.at(o.Ptr(start.Add(mem.Offset(i)*class.ElementSize+field.Offset))).addr)
		}
	}
	return targets
}
