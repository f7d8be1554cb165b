package locks

import (
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
)

// A StampedLock records only how many hold it, so its holders are found from the calls of all threads.

const stampedClass = locksPackage + "StampedLock"

// stamp is a StampedLock's state, or a copy of it that a holder has: a version, the writer's bit, and a count of readers.
type stamp int64

const (
	stampWriter  stamp = 1 << 7
	stampReaders       = stampWriter - 1
)

// matches reports whether a stamp can be that of a hold of a lock in this state. Only a writer changes the version.
func (state stamp) matches(held stamp) bool {
	if state&stampWriter != 0 {
		return held == state
	}
	return held&^stampReaders == state&^stampReaders && held&stampReaders != 0
}

// stampSearch is the search for the holders of one lock.
type stampSearch struct {
	*reading
	lock     *contended
	state    stamp
	hasViews bool
	// Each hold that was found is proved by its stamp, by a position between taking and releasing, or less well by one
	// after a view was taken, since a callee may have released that.
	byStamp, byPosition, unreleased []vm.LockUse
	// running says that a thread which runs may hold the lock, so that it can't be known and need not be.
	running bool
}

func (l *reading) stampHolders(lock *contended) holders {
	r := l.Memory.Metadata().Reader()
	object := l.Objects.Instance(r, lock.id.Address).As(stampedClass)
	search := &stampSearch{reading: l, lock: lock, state: stamp(object.Int("state"))}
	if search.state&(stampWriter|stampReaders) == 0 && r.Err() == nil {
		return holders{}
	}
	count := search.countHolds(object)
	search.hasViews = object.Ref("readLockView").Addr != 0 || object.Ref("writeLockView").Addr != 0
	found := holders{reading: search.state&stampWriter == 0, missing: "a StampedLock does not record who holds it, and no call has its stamp"}
	if r.Err() != nil {
		found.missing = l.whyUnread()
		return found
	}
	for i := 0; i < len(l.all) && len(search.byStamp) < count; i++ {
		search.searchThread(l.all[i])
	}
	if search.running {
		search.unreleased = nil
	}
	for _, holds := range [...][]vm.LockUse{search.byStamp, search.byPosition, search.unreleased} {
		if len(found.holds)+len(holds) > count { // some of them are wrong
			break
		}
		found.holds = append(found.holds, holds...)
	}
	if len(found.holds) == count || search.running {
		found.missing = ""
	}
	return found
}

func (s *stampSearch) countHolds(lock oop.Instance) int {
	const full = stampReaders - 1
	switch readers := s.state & stampReaders; {
	case s.state&stampWriter != 0:
		return 1
	case readers >= full:
		return int(full) + int(lock.Int("readerOverflow"))
	default:
		return int(readers)
	}
}

// youngerCalls is what a thread's calls have shown so far.
type youngerCalls struct {
	// stamps have been counted. An older call with one of them has passed it on.
	stamps []stamp
	// gaveUp says that one may have released the hold of an older call.
	gaveUp bool
}

func (s *stampSearch) searchThread(t *thread) {
	runs := t.runs() && s.awaited[t] == nil
	var younger youngerCalls
	for _, in := range memo.Get(s.lockingCalls, t, func() []call { return s.findLockingCalls(t) }) {
		s.searchCall(t, in, &younger, runs)
	}
	s.running = s.running || runs && s.mayRun(t, s.usesLock)
}

func (l *reading) findLockingCalls(t *thread) (calls []call) {
	for in := range l.callsOf(t.stack, t.top) {
		if in.exact && !isPlumbing(in.Method) && len(l.codeOf(in.Method).sites) > 0 {
			calls = append(calls, in)
		}
	}
	return calls
}

// waitsAt reports whether a call is the one that has asked for the lock.
func (s *stampSearch) waitsAt(t *thread, in call) bool {
	for youngest := range s.callsOf(t.stack, t.top) {
		if !isPlumbing(youngest.Method) {
			return youngest == in && s.awaited[t] == s.lock
		}
	}
	return false
}

// searchCall notes the holds of a call.
func (s *stampSearch) searchCall(t *thread, in call, younger *youngerCalls, runs bool) {
	method := s.codeOf(in.Method)
	here := method.at[in.BCI]
	isOurs := func(used *site) bool {
		if lock := s.lockAt(in, used); lock != 0 {
			return lock == s.lock.id.Address
		}
		// Compiled code drops a variable after its last use, but that use may be the wait.
		return here != nil && here.key == used.key && here.isVariable() && s.waitsAt(t, in)
	}
	hold := vm.LockUse{
		Lock: s.lock.id, Relation: model.LockHeld, Stack: t.stack, Frame: in.frame, Call: in.inlined,
		LockAccess: model.LockAccess{Shared: s.state&stampWriter == 0},
	}
	hasStamp := false
	for _, used := range method.sites {
		for _, local := range [...]*bytecode.Origin{used.stamp, used.result} {
			if held, ok := s.stampIn(in, method, local); ok && !younger.gaveUp && isOurs(used) {
				if hasStamp = true; !slices.Contains(younger.stamps, held) {
					younger.stamps, s.byStamp = append(younger.stamps, held), append(s.byStamp, hold)
				}
			}
		}
	}
	for _, claimed := range method.claimsAt(in.BCI) {
		switch {
		case hasStamp, len(younger.stamps) > 0 && !hold.Shared:
		case claimed.proof == possible || younger.gaveUp || !isOurs(claimed.site):
			s.running = s.running || runs && s.mayBeOurs(in, claimed.site)
		case claimed.proof == bracketed || claimed.stamped:
			s.byPosition = append(s.byPosition, hold)
		default:
			s.unreleased = append(s.unreleased, hold)
		}
	}
	younger.gaveUp = younger.gaveUp || slices.ContainsFunc(method.sites, func(used *site) bool {
		return method.givesUp(used, in.BCI) && s.mayBeOurs(in, used)
	})
	s.running = s.running || runs && here != nil && s.mayBeOurs(in, here)
}

// stampIn returns the value of a local, if that is the stamp of a hold that is still in force.
func (s *stampSearch) stampIn(in call, method *lockCode, local *bytecode.Origin) (stamp, bool) {
	if !method.carries(local, in.BCI) {
		return 0, false
	}
	value, ok := s.local(in, local.Index, bytecode.Long)
	// A reader's stamp goes on matching for as long as there are other readers.
	if !ok || !s.state.matches(stamp(value.Bits)) || s.state&stampWriter == 0 && method.maySpend(local.Index, in.BCI) {
		return 0, false
	}
	if value.Slot != 0 {
		s.Memory.KeepWhole(mem.Span(value.Slot, 8))
	}
	return stamp(value.Bits), true
}

func (s *stampSearch) mayBeOurs(in call, used *site) bool {
	lock := s.lockAt(in, used)
	return lock == s.lock.id.Address || lock == 0 && s.mayUse(used)
}

// mayUse reports whether a site calls a method through which the lock can be taken or released.
func (s *stampSearch) mayUse(used *site) bool {
	return used.action != enters && used.action != validates && (used.stamped || s.hasViews)
}

func (s *stampSearch) usesLock(method *meta.Method) bool {
	if strings.HasPrefix(method.Class.Name, stampedClass) {
		return method.Name != "validate" && method.Name != "tryOptimisticRead"
	}
	return !isPlumbing(method) && slices.ContainsFunc(s.codeOf(method).sites, s.mayUse)
}
