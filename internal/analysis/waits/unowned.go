package waits

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/model"
)

// UnownedWaits is the threads that wait with no time limit for locks of one class whose owners are not known.
type UnownedWaits struct {
	// Lock has no address if there are several.
	Lock    model.LockID
	Why     error
	Threads []*model.Thread
}

var errOwnerNotRecorded = errors.New("such a lock does not record who holds it")

func (g *Graph) findUnowned() (found []*UnownedWaits) {
	byClass := map[[2]string]*UnownedWaits{}
	for _, lock := range slices.Concat(g.Locks, g.unownedJoins()) {
		for _, use := range lock.Blocked {
			if lock.Holders() != nil && !use.MoreHolders || use.Free || g.stuck[use.Thread] != use && !slices.Contains(g.several[use.Thread], use) {
				continue
			}
			why := cmp.Or(use.NoOwner, errOwnerNotRecorded)
			key := [2]string{lock.Class, why.Error()}
			waits := byClass[key]
			if waits == nil {
				waits = &UnownedWaits{Lock: lock.LockID, Why: why}
				byClass[key], found = waits, append(found, waits)
			}
			waits.Threads = append(waits.Threads, use.Thread)
			if waits.Lock != lock.LockID {
				waits.Lock.Address = 0
			}
		}
	}
	return found
}

// DropEndedWaits takes from Unowned the threads that were seen to move: a wait that ends was no deadlock.
func (g *Graph) DropEndedWaits() {
	g.Unowned = slices.DeleteFunc(g.Unowned, func(waits *UnownedWaits) bool {
		waits.Threads = slices.DeleteFunc(waits.Threads, func(thread *model.Thread) bool { return thread.Motion == model.MotionMoving })
		return len(waits.Threads) == 0
	})
}

// unownedJoins returns the waits for threads that can't be named, unless nobody waits for their waiters.
func (g *Graph) unownedJoins() (unowned []*Lock) {
	waiters := 0
	for _, join := range g.joins {
		if stuck := len(join.Stuck()); join.Owner == nil && stuck > 0 {
			unowned, waiters = append(unowned, join), waiters+stuck
		}
	}
	awaited := func(lock *Lock) bool {
		return len(lock.Stuck()) > 0 && slices.ContainsFunc(lock.Holders(), func(holder *model.LockUse) bool { return g.AwaitedBy(holder.Thread) == unowned[0] })
	}
	if waiters == 1 && !slices.ContainsFunc(slices.Concat(g.Locks, g.joins), awaited) {
		return nil
	}
	return unowned
}

// UnownedGaps has a gap for each of Unowned.
func (g *Graph) UnownedGaps() (gaps []model.Gap) {
	for _, waits := range g.Unowned {
		what, who := "the owner of "+waits.Lock.Name(), waits.Threads[0].Label()+" waits"
		if waits.Lock.Kind.IsThread() {
			what = "which thread is awaited"
		}
		if len(waits.Threads) > 1 {
			who = fmt.Sprintf("%d threads (%s) wait", len(waits.Threads), model.SomeLabels(waits.Threads))
		}
		why := fmt.Errorf("%s for it with no time limit, and %w", who, waits.Why)
		if _, known := model.FixOf(why); !known {
			why = model.WithFix(why, "look for the holder in the other stacks; on a running process, `corewalk stacks PID --samples 5` tells whether the wait lasts")
		}
		gaps = append(gaps, model.Gap{What: what + ", which may hide a deadlock", Why: why})
	}
	return gaps
}
