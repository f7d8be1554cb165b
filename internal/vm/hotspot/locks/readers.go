package locks

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
)

// A ReentrantReadWriteLock counts its read holds in its state. Each reader counts its own after it has added to the
// state, and before it takes from it: the first in fields of the lock, and the others in a thread-local.

const readWriteClass = locksPackage + "ReentrantReadWriteLock"

// readersOf finds the readers of a ReentrantReadWriteLock that names no writer.
func (l *reading) readersOf(lock *contended) holders {
	r := l.Memory.Metadata().Reader()
	sync := l.Objects.Instance(r, lock.id.Address)
	left := readHolds(sync)
	if left == 0 && r.Err() == nil {
		return holders{}
	}
	found := holders{reading: true}
	counted := map[*thread]bool{}
	for _, waiter := range lock.waiters { // a wait on a condition gives up the holds, but leaves their counts
		counted[waiter.thread] = waiter.isIn(func(class, _ string) bool { return isCondition(class) })
	}
	var ended *model.ThreadRef
	count := func(t *thread, holds int64, absent func() model.ThreadRef) {
		switch {
		case holds <= 0 || counted[t] || r.Err() != nil:
			return
		case t != nil:
			counted[t], found.holds = true, append(found.holds, l.holdOf(t, lock.id, true))
		case ended == nil:
			ended = new(absent())
		}
		left -= holds
	}
	if first := sync.Ref("firstReader"); first.Class != nil {
		count(l.byObject[first.Addr], sync.Int("firstReaderHoldCount"), func() model.ThreadRef { return absentOwner(first) })
	}
	if last := sync.Ref("cachedHoldCounter"); last.Class != nil {
		id := last.Int("tid")
		count(l.byID[id], last.Int("count"), func() model.ThreadRef { return model.ThreadRef{ID: id, Ended: l.allListed()} })
	}
	var unread error
	for key, i := sync.Ref("readHolds"), 0; left > 0 && i < len(l.all) && r.Err() == nil; i++ {
		holds, err := l.threadLocalHolds(l.all[i], key)
		if count(l.all[i], holds, nil); err != nil {
			unread = err
		}
	}
	switch {
	case r.Err() != nil:
		return holders{reading: true, missing: l.whyUnread()}
	case left <= 0 || l.readerMayBeMidway():
	case unread != nil || !l.allListed():
		found.missing = "some of the threads that may read it can't be read"
	case ended == nil && l.Collecting:
		found.missing = "the collector was moving the objects that tell its readers"
	case ended == nil && slices.ContainsFunc(l.all, l.dropsThreadLocals):
		found.missing = "a reader has ended, or is a worker of a ForkJoinPool that has cleared its thread-locals"
	case ended == nil:
		ended = &model.ThreadRef{Ended: true}
	}
	if ended != nil {
		found.holds = append(found.holds, vm.LockUse{
			Lock: lock.id, Relation: model.LockHeld, Frame: model.NoFrame, EndedOwner: *ended, LockAccess: model.LockAccess{Shared: true},
		})
	}
	return found
}

// readHolds returns the upper half of a lock's state, which is a long from JDK 25.
func readHolds(sync oop.Instance) int64 {
	if sync.Is(locksPackage + "AbstractQueuedLongSynchronizer") {
		return sync.Int("state") >> 32
	}
	return int64(uint32(sync.Int("state")) >> 16)
}

// whyUnread is the reason for a lock's missing holders after a failed read.
func (l *reading) whyUnread() string {
	if l.Process.Kind == model.TargetPack {
		return "the pack lacks what tells its holders"
	}
	return "what tells its holders can't be read"
}

func (l *reading) allListed() bool { return l.Threads.Err == nil && !l.Threads.LacksVirtual }

// threadLocalHolds looks a lock's counter up in a thread's ThreadLocalMap, which probes linearly.
func (l *reading) threadLocalHolds(t *thread, key oop.Instance) (int64, error) {
	const longestRun = 1 << 12
	r := l.Memory.Metadata().Reader()
	table, err := memo.Try(l.threadLocals, t, func() (table mem.Addr, err error) {
		if t.object == 0 {
			return 0, nil
		}
		if locals := l.Objects.Instance(r, t.object).As("java.lang.Thread").Ref("threadLocals"); locals.Has("table") {
			table = locals.Ref("table").Addr
		}
		return table, r.Err()
	})
	if table == 0 {
		return 0, err
	}
	entries, hash := l.Objects.Instance(r, table), int(key.Int("threadLocalHashCode"))
	length := entries.Length()
	for probe := range min(length, longestRun) {
		entry := l.Objects.Instance(r, l.Objects.Ref(r, entries.Element((hash+probe)&(length-1))))
		if entry.Class == nil {
			break
		}
		if entry.Ref("referent").Addr != key.Addr {
			continue
		}
		if counter := entry.Ref("value"); counter.Class != nil {
			return counter.Int("count"), r.Err()
		}
	}
	return 0, r.Err()
}

// readerMayBeMidway reports whether some thread may be between a change of a lock's state and that of its own count,
// or may be moving the entries of its thread-locals.
func (l *reading) readerMayBeMidway() bool {
	counts := func(method *meta.Method) bool {
		return prefix.Any(method.Class.Name, readWriteClass+"$Sync", "java.lang.ThreadLocal$ThreadLocalMap")
	}
	return slices.ContainsFunc(l.all, func(t *thread) bool { return l.mayRun(t, counts) })
}

func (l *reading) dropsThreadLocals(t *thread) bool {
	object := l.Objects.Instance(l.Memory.Reader(), t.object)
	return object.Is("java.util.concurrent.ForkJoinWorkerThread") && !object.Is(carrierClass)
}
