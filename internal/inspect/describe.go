package inspect

import (
	"slices"

	"corewalk/internal/report"
)

// describe names the frames of threads, and returns the threads as an answer lists them.
// It belongs after the pause.
func (now *instant) describe(threads []*thread) []report.Thread {
	described := make([]report.Thread, len(threads))
	var scratch []report.Frame
	for i, th := range threads {
		if th.Frames == nil {
			scratch = now.describeStack(th, scratch[:0])
			th.Frames = append(make([]report.Frame, 0, len(scratch)), scratch...) // never null in JSON
			now.markFault(th)
			if err := th.problem(); err != nil {
				th.Problem = err.Error()
			}
			th.Complete = th.Problem == ""
		}
		described[i] = th.Thread
	}
	return described
}

func (now *instant) describeStack(th *thread, calls []report.Frame) []report.Frame {
	if th.stack == nil {
		return calls
	}
	th.calls = make([]int32, 1, len(th.stack.Frames)+1)
	for i := range th.stack.Frames {
		calls = now.walker.AppendCalls(calls, &th.stack.Frames[i])
		th.calls = append(th.calls, int32(len(calls)))
	}
	return calls
}

// callsOf returns the described calls of one physical frame, the innermost inlined one first.
func (th *thread) callsOf(frame int) []report.Frame {
	return th.Frames[th.calls[frame]:th.calls[frame+1]]
}

// frameOf returns the index of the physical frame that holds a described call.
func (th *thread) frameOf(call int) int {
	next, _ := slices.BinarySearch(th.calls, int32(call+1))
	return next - 1
}

// crashed reports whether the crash, if there is one, happened on this thread.
func (now *instant) crashed(th *thread) bool {
	return now.crash != nil && now.crash.Stack != nil && th.stack != nil && now.crash.Stack.Thread.TID == th.TID
}

func (now *instant) markFault(th *thread) {
	if !now.crashed(th) || now.crash.Frame < 0 || now.crash.Frame >= len(th.stack.Frames) {
		return
	}
	if call := int(th.calls[now.crash.Frame]); call < len(th.Frames) {
		th.Frames[call].AtFault = true
	}
}
