package inspect

import (
	"slices"

	"corewalk/internal/report"
)

// describe names the frames of threads, and returns the threads as an answer lists them.
// It belongs after the pause.
func (now *instant) describe(threads []*thread) []report.Thread {
	described := make([]report.Thread, len(threads))
	names := newDescriber(now.walker)
	var fresh []*thread
	for _, th := range threads {
		if th.Frames == nil {
			names.describe(th)
			if err := th.problem(); err != nil {
				th.Problem = err.Error()
			}
			th.Complete = th.Problem == ""
			th.InSystemCall = th.stack != nil && now.process.CPU.InSystemCall(now.process.Memory, th.stack.Thread.Regs.PC)
			th.Duty = now.dutyOf(th)
			fresh = append(fresh, th)
		}
	}
	markAllLocks(fresh) // only now, since until here threads take their frames from each other
	for i, th := range threads {
		now.markFault(th)
		described[i] = th.Thread
	}
	return described
}

// callsOf returns the described calls of one physical frame, the innermost inlined one first.
// They are this thread's own to change; describe then returns them as changed.
func (th *thread) callsOf(frame int) []report.Frame {
	th.ownFrames()
	return th.Frames[th.calls[frame]:th.calls[frame+1]]
}

// ownFrames makes the thread's Frames safe to change.
func (th *thread) ownFrames() {
	if th.shared {
		th.Frames, th.shared = slices.Clone(th.Frames), false
	}
}

// frameOf returns the index of the physical frame that holds a described call.
func (th *thread) frameOf(call int) int {
	next, _ := slices.BinarySearch(th.calls, int32(call+1))
	return next - 1
}

// crashed reports whether the crash, if there is one, happened on this thread.
func (now *instant) crashed(th *thread) bool {
	return now.crash != nil && now.crash.Stack != nil && th.stack != nil && th.Carrying == nil && now.crash.Stack.Thread.TID == th.TID
}

func (now *instant) markFault(th *thread) {
	if !now.crashed(th) || now.crash.Frame < 0 || now.crash.Frame >= len(th.stack.Frames) {
		return
	}
	if calls := th.callsOf(now.crash.Frame); len(calls) > 0 {
		calls[0].AtFault = true
	}
}
