package jstack

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"

	"corewalk/internal/model"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func writeLock(w *bytes.Buffer, lock *report.FrameLock) {
	switch {
	case lock.Kind == model.LockClassInit && lock.Relation != model.LockHeld:
		fmt.Fprintf(w, "\t- waiting on the Class initialization monitor for %s\n", text.Escape(lock.Class))
	case lock.Kind.IsThread(), lock.Kind != model.LockMonitor && lock.Relation == model.LockHeld:
	case lock.Address == 0 && lock.Relation != model.LockEliminated:
		fmt.Fprintf(w, "\t- %s <no object reference available> (a %s)\n", lockVerb(lock), lockClass(lock.LockID))
	case lock.Address == 0:
		fmt.Fprintf(w, "\t- eliminated <owner is scalar replaced> (a %s)\n", text.Escape(lock.Class))
	default:
		fmt.Fprintf(w, "\t- %s <0x%016x> (a %s)\n", lockVerb(lock), uint64(lock.Address), lockClass(lock.LockID))
	}
}

func lockVerb(lock *report.FrameLock) string {
	if lock.Kind != model.LockMonitor {
		return "parking to wait for "
	}
	switch lock.Relation {
	case model.LockEliminated:
		return "eliminated"
	case model.LockAcquiring, model.LockAcquiringTimed:
		return "waiting to lock"
	case model.LockReacquiring:
		return "waiting to re-lock in wait()"
	case model.LockWaiting:
		return "waiting on"
	case model.LockHeld, model.LockReleased:
	}
	return "locked"
}

func lockClass(lock report.LockID) string {
	if lock.MirrorOf != "" {
		return text.Escape(lock.Class + " for " + lock.MirrorOf)
	}
	return text.Escape(lock.Class)
}

// writeDeadlocks ends the dump with the section in which analysers look for deadlocks.
func writeDeadlocks(w *bufio.Writer, answer *report.Stacks) {
	if len(answer.Deadlocks) == 0 {
		return
	}
	byKey := map[report.ThreadKey]*report.Thread{}
	for i := range answer.Threads {
		byKey[answer.Threads[i].Ref().Key()] = &answer.Threads[i]
	}
	for _, cycle := range answer.Deadlocks {
		members := make([]*report.Thread, len(cycle.IDs))
		for i := range cycle.IDs {
			ref := cycle.Thread(i) // for a thread that was not chosen
			members[i] = cmp.Or(byKey[ref.Key()], &report.Thread{Name: ref.Name, ID: ref.ID, TID: ref.TID, Main: ref.Main})
		}
		writeCycle(w, cycle.Locks, members)
	}
	if count := len(answer.Deadlocks); count == 1 {
		fmt.Fprint(w, "Found 1 deadlock.\n\n")
	} else {
		fmt.Fprintf(w, "Found %d deadlocks.\n\n", count)
	}
}

func writeCycle(w *bufio.Writer, locks []report.LockID, members []*report.Thread) {
	fmt.Fprint(w, "Found one Java-level deadlock:\n=============================\n")
	for i, lock := range locks {
		wait := fmt.Sprintf("waiting to lock monitor 0x%016[1]x (object 0x%016[1]x, a %s)", uint64(lock.Address), lockClass(lock))
		if lock.Kind == model.LockThread {
			wait = fmt.Sprintf("waiting for the end of thread 0x%016x, (a %s)", uint64(lock.Address), lockClass(lock))
		} else if lock.Kind != model.LockMonitor && lock.Kind != model.LockClassInit {
			wait = fmt.Sprintf("waiting for ownable synchronizer 0x%016x, (a %s)", uint64(lock.Address), lockClass(lock))
		}
		fmt.Fprintf(w, "\"%s\":\n  %s,\n  which is held by \"%s\"\n\n", nameOf(members[i]), wait, nameOf(members[(i+1)%len(members)]))
	}
	fmt.Fprint(w, "Java stack information for the threads listed above:\n===================================================\n")
	var stack stackText
	for _, thread := range members {
		if len(thread.Frames) > 0 {
			fmt.Fprintf(w, "\"%s\":\n%s", nameOf(thread), stack.of(thread.Frames))
		}
	}
	fmt.Fprintln(w)
}
