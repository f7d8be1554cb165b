package locks

import (
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/callstack"
)

// goesOn reports whether a thread is at work under managed code, and so in no cycle. That includes a system call
// which is no wait for a lock, and the runtime's own short waits, as for a collection to end.
func (rd *reading) goesOn(stack *vm.Stack) bool {
	if stack == nil {
		return false
	}
	frames := stack.Frames
	wait, asleep := rd.waitOf(frames)
	switch {
	case wait.managed < 0 || pausingSpinner(managedCalls(frames)) != nil:
		return false
	case !asleep:
		return true
	case rd.threads.ByTID(stack.Thread.TID).Waiting || rd.awaitsClass[stack] || callstack.AnyRuns(frames[:wait.managed+1], "System.GC", "WaitForPendingFinalizers"):
		return false
	}
	native := frames[wait.frame:wait.managed]
	return wait.Word == 0 || rd.InRuntime(&native[len(native)-1]) && !slices.ContainsFunc(native, rd.isForeign)
}

// willGoOn is goesOn, but includes a wait that has a time limit.
func (rd *reading) willGoOn(stack *vm.Stack) bool {
	wait, _ := rd.waitOf(stack.Frames)
	return rd.goesOn(stack) || wait.Timed && pausingSpinner(managedCalls(stack.Frames)) == nil
}

// excuseDoubts spares a gap to the waits for a lock whose holder is in doubt, if no cycle can lead through the thread that may be it.
func (rd *reading) excuseDoubts(uses []vm.LockUse) {
	if len(rd.doubted) == 0 {
		return
	}
	chains := waitChains{reading: rd, wanted: map[*vm.Stack][]vm.LockUse{}, held: map[model.LockID][]*vm.Stack{}, ends: map[*vm.Stack]bool{nil: false}}
	for _, use := range uses {
		if use.Relation == model.LockHeld {
			chains.held[use.Lock] = append(chains.held[use.Lock], use.Stack)
		} else if use.Relation.Acquires() {
			chains.wanted[use.Stack] = append(chains.wanted[use.Stack], use)
		}
	}
	for i := range uses {
		use := &uses[i]
		if candidates := rd.doubted[use.Lock]; candidates != nil && use.NoOwner == whyNoOwner && chains.allEnd(candidates) {
			use.MoreHolders, use.Free = false, chains.held[use.Lock] == nil
		}
	}
}

// waitChains follows threads to those that they wait for, or may.
type waitChains struct {
	*reading
	wanted map[*vm.Stack][]vm.LockUse
	held   map[model.LockID][]*vm.Stack
	// ends says of a thread that every chain from it ends at one that will go on.
	ends map[*vm.Stack]bool
}

func (chains *waitChains) allEnd(stacks []*vm.Stack) bool {
	for _, stack := range stacks {
		if _, seen := chains.ends[stack]; !seen {
			chains.ends[stack] = false // which stands if a chain leads back here
			waits := chains.wanted[stack]
			chains.ends[stack] = chains.willGoOn(stack) || waits != nil && !slices.ContainsFunc(waits, chains.mayLast)
		}
		if !chains.ends[stack] {
			return false
		}
	}
	return true
}

func (chains *waitChains) mayLast(wait vm.LockUse) bool {
	if wait.Free || wait.Relation == model.LockAcquiringTimed {
		return false
	}
	holders := slices.Concat(chains.held[wait.Lock], chains.doubted[wait.Lock])
	if wait.Upgrades {
		holders = slices.DeleteFunc(holders, func(holder *vm.Stack) bool { return holder == wait.Stack })
	}
	return len(holders) == 0 || wait.MoreHolders && wait.NoOwner != whyNoOwner || !chains.allEnd(holders)
}
