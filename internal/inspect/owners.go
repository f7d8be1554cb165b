package inspect

import (
	"cmp"
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/report"
)

// unownedWaits is the threads that wait with no time limit for locks of one class whose owners are not known.
type unownedWaits struct {
	lock report.LockID
	why  string
	// first is the address of the first of the locks, or zero.
	first   mem.Addr
	threads []*thread
}

// findUnowned lists the waits that may be part of a cycle, since the search could not follow them.
func (table *lockTable) findUnowned() (found []*unownedWaits) {
	byClass := map[[2]string]*unownedWaits{}
	for _, lock := range slices.Concat(table.list, table.awaitedBlindJoins()) {
		for _, use := range lock.blocked {
			if lock.owner != nil || use.Free || use.thread == nil || use.thread.blockedOn != lock {
				continue
			}
			key := [2]string{lock.id.Class, use.NoOwner}
			if byClass[key] == nil {
				byClass[key] = &unownedWaits{lock: lock.id, first: mem.Addr(lock.id.Address), why: cmp.Or(use.NoOwner, "such a lock does not record who holds it")}
				found = append(found, byClass[key])
			}
			waits := byClass[key]
			if waits.threads = append(waits.threads, use.thread); waits.lock != lock.id {
				waits.lock.Address = 0
			}
		}
	}
	return found
}

// awaitedBlindJoins returns the waits for threads that can't be named, unless nobody waits for their waiters.
func (table *lockTable) awaitedBlindJoins() []*lock {
	var blind []*lock
	waiters := 0
	for _, join := range table.joins {
		if untimed := join.untimed(); join.owner == nil && untimed > 0 {
			blind, waiters = append(blind, join), waiters+untimed
		}
	}
	if waiters != 1 {
		return blind
	}
	for _, lock := range slices.Concat(table.list, table.joins) {
		if lock.owner != nil && lock.owner.thread != nil && lock.owner.thread.blockedOn == blind[0] && lock.untimed() > 0 {
			return blind
		}
	}
	return nil
}

// untimed counts the threads that wait to take the lock with no time limit.
func (l *lock) untimed() (count int) {
	for _, use := range l.blocked {
		if use.Relation != report.LockAcquiringTimed {
			count++
		}
	}
	return count
}

func (now *instant) unownedGaps() (gaps []report.Gap) {
	for _, waits := range now.locks.unowned {
		gap := waits.gap()
		if now.packLacks(waits) {
			if now.crash != nil { // such a pack was whole when it was made, and no deadlock ended its process
				continue
			}
			gap.Why, gap.Fix = waits.waiters()+" for it with no time limit, and the pack does not hold it", "make a new pack from the core or the process"
		}
		gaps = append(gaps, gap)
	}
	return gaps
}

// packLacks reports whether the target is a pack from before the locks of native code were read.
func (now *instant) packLacks(waits *unownedWaits) bool {
	if now.process.Kind != report.TargetPack || waits.lock.Kind != report.LockNative || waits.first == 0 {
		return false
	}
	_, err := now.process.Memory.Bytes(waits.first, 1)
	return err != nil
}

func (waits *unownedWaits) waiters() string {
	if len(waits.threads) > 1 {
		return fmt.Sprintf("%d threads (%s) wait", len(waits.threads), someLabels(waits.threads))
	}
	return waits.threads[0].Label() + " waits"
}

func (waits *unownedWaits) gap() report.Gap {
	what := "the owner of " + waits.lock.Name()
	if waits.lock.Kind.IsThread() {
		what = "which thread is awaited"
	}
	return report.Gap{
		What: what + ", which may hide a deadlock",
		Why:  waits.waiters() + " for it with no time limit, and " + waits.why,
		Fix:  "look for the holder in the other stacks; on a running process, `corewalk stacks PID --samples 5` tells whether the wait lasts",
	}
}

// summarizeUnowned completes a sentence of the verdict.
func summarizeUnowned(unowned []*unownedWaits) string {
	var threads []*thread
	for _, waits := range unowned {
		threads = append(threads, waits.threads...)
	}
	if len(threads) == 1 {
		return threads[0].Label() + " waits for a lock whose owner is not known"
	}
	return fmt.Sprintf("%d threads wait for locks whose owners are not known", len(threads))
}
