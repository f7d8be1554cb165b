package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"corewalk/internal/analysis/waits"
	"corewalk/internal/model"
)

// carriersPinned finds virtual threads that wait on every carrier, so that those which are ready can't run.
func carriersPinned(evidence *Evidence) []Finding {
	if !evidence.CarriersTaken || evidence.Crash != nil || evidence.Stall != nil {
		return nil
	}
	pinned := model.Filter(evidence.Threads, func(thread *model.Thread) bool { return thread.Carrier != nil })
	slices.SortFunc(pinned, func(a, b *model.Thread) int { return cmp.Compare(a.ID, b.ID) })
	leads, proved, explained := map[*model.Thread]lead{}, true, true
	for _, thread := range pinned {
		status := evidence.Activities.Of(thread)
		if !thread.InSystemCall || !status.Waits() && status.Activity != model.ActivityBlocked || evidence.isPaused(thread) {
			return nil
		}
		root := evidence.follow(thread, leads).root
		proved, explained = proved && (root == nil || evidence.staysPut(root)), explained && root == nil
	}
	if len(pinned) == 0 || explained { // by a deadlock, or an owner that has ended
		return nil
	}
	if anyWatched(pinned) {
		proved = countMotion(pinned, model.MotionStill) == len(pinned)
	}
	finding := evidence.describePinned(pinned, leads)
	finding.watch, finding.dismissedBy, finding.provedBy, finding.unproven = pinned, 1, len(pinned), !proved
	finding.mayPoll = true
	return []Finding{finding}
}

// PinnedCarriers returns the summary of that finding as one instant proves it, or "". It needs the frames of only
// the carriers, their threads and the users of locks.
func PinnedCarriers(evidence *Evidence) string {
	if found := carriersPinned(evidence); len(found) > 0 && !found[0].unproven {
		return found[0].Summary
	}
	return ""
}

// waitsLong reports whether a thread has chosen to wait, and not just for a moment as far as can be seen.
func (e *Evidence) waitsLong(thread *model.Thread) bool {
	return e.choseToWait(thread) && (!thread.Napping || thread.LeastTimeout > time.Second)
}

// staysPut reports whether one instant shows that a thread, which waits for no other that is known, will not go on soon.
func (e *Evidence) staysPut(thread *model.Thread) bool {
	if lock := e.Waits.AwaitedBy(thread); lock != nil {
		// A free lock stays so if the thread whose turn it is has no carrier.
		return nextInTurn(lock) != nil || slices.ContainsFunc(e.Waits.Unowned, func(unowned *waits.UnownedWaits) bool { return slices.Contains(unowned.Threads, thread) })
	}
	return isReady(thread) || e.waitsLong(thread) || thread.Carrier != nil && thread.InSystemCall && !thread.Napping && inOwnNativeCode(thread)
}

// nextInTurn returns a thread that was woken to take a lock and has no carrier, or nil.
func nextInTurn(lock *waits.Lock) *model.Thread {
	if i := slices.IndexFunc(lock.Blocked, func(wait *model.LockUse) bool { return isReady(wait.Thread) }); i >= 0 {
		return lock.Blocked[i].Thread
	}
	return nil
}

func inOwnNativeCode(thread *model.Thread) bool {
	method := slices.IndexFunc(thread.Frames, (*model.Frame).Managed)
	return method > 0 && slices.ContainsFunc(thread.Frames[:method+1], (*model.Frame).InProgram) && thread.State == model.StateNative
}

func (e *Evidence) describePinned(pinned []*model.Thread, leads map[*model.Thread]lead) Finding {
	const mostLines = 4
	ready := model.Filter(e.Threads, isReady)
	groups := largestFirst(pinned, func(thread *model.Thread) [2]string { return [2]string{e.pinOf(thread).why, e.where(thread)} })
	first := e.pinOf(groups[0][0])
	who := fmt.Sprintf("virtual threads pin all %d carriers", len(pinned))
	switch len(pinned) {
	case 1:
		who = "a virtual thread pins the only carrier"
	case 2:
		who = "virtual threads pin both carriers"
	}
	finding := Finding{
		Kind: model.FindingCarriersPinned, Threads: pinned, Next: first.next,
		Summary: fmt.Sprintf("%s while %d more %s ready to run: %s %s", who, len(ready), agreeing(len(ready), "is", "are"), groups[0][0].Ref().Label(), first.why),
	}
	for _, same := range groups[:min(len(groups), mostLines)] {
		thread := same[0]
		line := thread.Ref().Label()
		if len(same) > 1 {
			line += fmt.Sprintf(", like %d more,", len(same)-1)
		}
		if len(groups) > 1 {
			finding.Evidence, line = append(finding.Evidence, line+" "+e.pinOf(thread).why), "It"
		}
		finding.Evidence = append(finding.Evidence, line+" "+e.pinnedWait(thread))
		finding.Culprits = append(finding.Culprits, thread)
		if root := e.follow(thread, leads).root; root != nil && root.Carrier == nil && !slices.Contains(finding.Culprits, root) {
			finding.Culprits, finding.Evidence = append(finding.Culprits, root), append(finding.Evidence, root.Ref().Label()+" "+e.holderDoing(root))
		}
	}
	return finding
}

// pinnedWait completes "It …".
func (e *Evidence) pinnedWait(thread *model.Thread) string {
	lock, hold := e.obstacleOf(thread)
	if lock == nil {
		return e.doing(thread)
	}
	wait := "waits for " + lock.Name() + " in " + e.where(thread)
	if hold != nil {
		return wait + "; " + hold.User().Label() + " holds that"
	}
	if next := nextInTurn(lock); next != nil {
		return wait + "; that is free, but it is the turn of " + next.Ref().Label() + ", which has no carrier"
	}
	return wait
}

// pin is why a virtual thread can't leave its carrier, as a clause about the thread, and what to do about it.
type pin struct{ why, next string }

// pinOf tries first the reasons that hold in every release. A monitor pins only where none of them does.
func (e *Evidence) pinOf(thread *model.Thread) pin {
	const toPlatformThread = "Run that call on a platform thread, in an executor of its own."
	const forMonitor = "Use a ReentrantLock there in place of synchronized, or move to JDK 24 or later, where monitors don't pin."
	frames := thread.Frames[:max(len(thread.Frames)-len(thread.Carrier.Frames), 0)]
	frames = frames[max(slices.IndexFunc(frames, (*model.Frame).Managed), 0):]
	awaited, _ := e.obstacleOf(thread)
	if i := slices.IndexFunc(frames, func(frame *model.Frame) bool { return frame.Function == "<clinit>" }); i >= 0 {
		return pin{"waits inside the class initialiser " + frames[i].ShortNameAndLine(), "Initialise that class on a platform thread at start-up, or move the wait out of its initialiser."}
	}
	if awaited != nil && awaited.Kind == model.LockClassInit {
		return pin{"waits for " + awaited.Name(), "Initialise that class at start-up, before virtual threads need it."}
	}
	if native := slices.IndexFunc(frames, func(frame *model.Frame) bool { return frame.Kind == model.FrameNative }); native >= 0 {
		caller := frames[native]
		if i := slices.IndexFunc(frames[native:], func(frame *model.Frame) bool { return frame.Managed() && (frame.NativeMethod || frame.InProgram()) }); i >= 0 {
			caller = frames[native+i]
		}
		return pin{"waits in a callback from native code, under " + caller.ShortNameAndLine(), toPlatformThread}
	}
	if thread.State == model.StateNative {
		return pin{"is blocked in native code, in " + e.where(thread), toPlatformThread}
	}
	for _, use := range e.Waits.UsesOf(thread) {
		if call := waits.CallOf(use); use.Relation == model.LockHeld && use.Lock.Kind == model.LockMonitor && call != nil {
			return pin{"waits while it holds a monitor, taken in " + call.ShortNameAndLine(), forMonitor}
		}
	}
	if slices.ContainsFunc(e.Waits.UsesOf(thread), func(use *model.LockUse) bool { return use.Lock.Kind == model.LockMonitor }) {
		return pin{"waits on a monitor in " + e.where(thread), forMonitor}
	}
	return pin{"waits in " + e.where(thread), "See what in its stack keeps it from unmounting: corewalk stacks TARGET"}
}
