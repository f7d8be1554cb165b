package locks

import (
	"cmp"
	"errors"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/threads"
)

const (
	slimClass         = threading + "ReaderWriterLockSlim"
	readerWriterClass = threading + "ReaderWriterLock"
)

// holders is who has a read-write lock.
type holders struct {
	known []vm.LockUse
	// unknown says why there may be more.
	unknown string
}

const whyUnread = "its holders can't be read"

// withHolders returns a wait, and after a lock's first the holds.
func (rd *reading) withHolders(wait vm.LockUse, read func() holders) []vm.LockUse {
	held := memo.Get(rd.holders, wait.Lock, read)
	wait.MoreHolders, wait.NoOwner, wait.Free = held.unknown != "", held.unknown, held.unknown == "" && held.known == nil
	if !rd.isFirstWaitFor(wait.Lock) {
		return []vm.LockUse{wait}
	}
	return append([]vm.LockUse{wait}, held.known...)
}

// add lists a holder. If no thread is that one, it has ended.
func (held *holders) add(rd *reading, lock model.LockID, holder *threads.Thread, access model.LockAccess) {
	if rd.stackOf[holder] == nil && (holder != nil || rd.threads.Err != nil || rd.threadWithID(0) != nil) {
		held.unknown = "some threads are not known"
		return
	}
	held.known = append(held.known, hold(lock, rd.stackOf[holder], access))
}

// slimWait finds the ReaderWriterLockSlim that has the event on which a thread sleeps. It has one for each kind of waiter.
func (rd *reading) slimWait(w *waiter) []vm.LockUse {
	id, read := model.LockID{Kind: model.LockLibrary, Class: slimClass}, false
	for _, addr := range rd.instancesIn(w.stack.Frames, slimClass, func(class, method string) bool { return class == slimClass && method == "WaitOnEvent" }) {
		lock := rd.object(addr)
		for _, event := range slimEvents {
			if handle := lock.ref(event.field).handle(); handle != 0 && rd.conditionOf(handle).Contains(w.Word) {
				id.Address = addr
				use := w.wants(id)
				use.LockAccess = event.access
				return rd.withHolders(use, func() holders { return rd.slimHolders(id) })
			}
		}
		read = read || lock.Err() == nil
	}
	if read { // it is on its way to that sleep, or from it
		return nil
	}
	use := w.wants(id)
	use.NoOwner = whyUnread
	return []vm.LockUse{use}
}

var slimEvents = []struct {
	field  string
	access model.LockAccess
}{
	{"writeEvent", model.LockAccess{}},
	{"readEvent", model.LockAccess{Shared: true}},
	{"upgradeEvent", model.LockAccess{Shared: true, Upgradeable: true}},
	{"waitUpgradeEvent", model.LockAccess{Upgrades: true}},
}

// slimHolders reads a lock that names its writer and its upgradeable reader by their managed ids, which Mono never uses again.
// Of other readers it has only a count.
func (rd *reading) slimHolders(id model.LockID) (held holders) {
	const nobody, readerBits = -1, 1<<28 - 1
	lock := rd.object(id.Address)
	writer, upgrader, readers := lock.int("writeLockOwnerId"), lock.int("upgradeLockOwnerId"), lock.int("owners")&readerBits
	// A thread that is changing the lock is running, so the counts need not add up.
	changing, serial := lock.int("myLock") != 0, lock.I64(lock.field("lockID"))
	if lock.Err() != nil {
		return holders{unknown: whyUnread}
	}
	if writer != nobody {
		held.add(rd, id, rd.threadWithID(writer), model.LockAccess{})
		return held
	}
	var upgrading *threads.Thread
	if upgrader != nobody {
		upgrading, readers = rd.threadWithID(upgrader), readers-1
		held.add(rd, id, upgrading, model.LockAccess{Shared: true, Upgradeable: true})
	}
	if readers <= 0 {
		return held
	}
	lists := rd.slimReaders(id.Address)
	for _, reader := range lists.bySerial[serial] {
		if readers--; reader != upgrading {
			held.add(rd, id, reader, model.LockAccess{Shared: true})
		}
	}
	switch {
	case readers <= 0 || changing:
	case lists.err != nil:
		held.unknown = whyUnread
	default:
		held.add(rd, id, nil, model.LockAccess{Shared: true})
	}
	return held
}

func (rd *reading) threadWithID(id int32) *threads.Thread {
	return rd.threads.Find(func(t *threads.Thread) bool { return t.ID == int64(id) })
}

// readerLists has the readers of a domain's slim locks, by the serial numbers of the locks.
type readerLists struct {
	bySerial map[int64][]*threads.Thread
	err      error
}

// slimReaders reads the list in which each thread counts its holds, for all locks of one lock's domain.
func (rd *reading) slimReaders(lock mem.Addr) readerLists {
	const mostLocks = 1 << 16
	return memo.Get(rd.readers, rd.loader.DomainOf(rd.Memory, lock), func() readerLists {
		lists := readerLists{bySerial: map[int64][]*threads.Thread{}}
		first := rd.threadStatic(lock, slimClass, "t_rwc")
		for _, t := range rd.threads.All {
			count := first(t)
			for seen := 0; count.addr != 0; count, seen = count.ref("next"), seen+1 {
				if seen == mostLocks {
					count.Fail(errors.New("the list has no end"))
				}
				if count.int("readercount") > 0 {
					serial := count.I64(count.field("lockID"))
					lists.bySerial[serial] = append(lists.bySerial[serial], t)
				}
			}
			lists.err = cmp.Or(lists.err, count.Err())
		}
		return lists
	})
}

// threadStatic returns what reads each thread's value of a [ThreadStatic] field. The instance gives the class and the domain.
func (rd *reading) threadStatic(instance mem.Addr, class, name string) func(*threads.Thread) object {
	slot, err := rd.loader.ThreadSlotNamed(instance, class, name)
	return func(t *threads.Thread) object {
		thread := rd.object(t.Address)
		thread.Fail(err)
		if variable := slot.In(thread.Reader, thread.ref("static_data").addr); variable != 0 {
			return thread.at(thread.Ptr(variable))
		}
		return thread.at(0)
	}
}

// readerWriterWait finds a wait for a ReaderWriterLock. Readers wait on its own monitor, and writers on that of its queue.
func (rd *reading) readerWriterWait(w *waiter) []vm.LockUse {
	if w.signal == nil { // it has been pulsed
		return nil
	}
	lock, reads := rd.object(w.signal.object), !w.runs(threading+"LockQueue", "Wait")
	if !reads {
		lock = lock.ref("rwlock")
	}
	id := model.LockID{Kind: model.LockLibrary, Class: readerWriterClass, Address: lock.addr}
	use := w.wants(id)
	use.Shared = reads
	return rd.withHolders(use, func() holders { return rd.readerWriterHolders(id) })
}

// readerWriterHolders reads a lock whose state is negative under a writer, and otherwise counts the holds in its table of readers.
func (rd *reading) readerWriterHolders(id model.LockID) (held holders) {
	lock := rd.object(id.Address)
	// A thread that has its monitor may be changing it.
	if m := rd.monitorOf(id.Address); m != nil && m.owner != 0 {
		return held
	}
	var numbers []int32
	state := lock.int("state")
	if state < 0 {
		numbers = []int32{lock.int("writer_lock_owner")}
	} else if state > 0 {
		numbers = lock.ref("reader_locks").intKeys()
	}
	if lock.Err() != nil || state != 0 && numbers == nil {
		return holders{unknown: whyUnread}
	}
	// A thread's number is the low half of its pthread_t, which a new thread is apt to get once it has ended.
	for _, number := range numbers {
		candidate, entered := rd.threads.Find(func(t *threads.Thread) bool { return int32(t.Pthread) == number }), entersNone
		if stack := rd.stackOf[candidate]; stack != nil {
			entered = rd.enteringBy(candidate, stack.Frames, takesReaderWriterLock)
		} else if candidate != nil {
			entered = mayEnter
		}
		switch entered {
		case enters, leftBehind:
			held.add(rd, id, candidate, model.LockAccess{Shared: state > 0, MayBeHeir: entered == leftBehind})
		case entersNone:
			held.add(rd, id, nil, model.LockAccess{Shared: state > 0})
		default:
			held.unknown, rd.doubted[id] = whyNoOwner, append(rd.doubted[id], rd.stackOf[candidate])
		}
	}
	return held
}

// intKeys lists the keys of a Hashtable that are boxed ints. A bucket has a key, a value and a hash, and a removed key is the array itself.
func (o object) intKeys() (keys []int32) {
	const bucketSize, mostBuckets = 3 * word, 1 << 20
	buckets := o.ref("buckets", "_buckets").addr
	for i := range mem.Offset(min(o.U32(buckets.Add(loader.ArrayLength)), mostBuckets)) {
		if key := o.at(o.Ptr(buckets.Add(loader.ArrayData + i*bucketSize))).addr; key != 0 && key != buckets {
			keys = append(keys, o.I32(key.Add(loader.ObjectHeader)))
		}
	}
	return keys
}
