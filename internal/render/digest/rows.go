package digest

import (
	"fmt"
	"slices"

	"corewalk/internal/report"
)

// View says how much of a stack to show. The zero value shows all but repeats.
type View struct {
	// FoldHandler leaves out the frames that only reported a crash.
	FoldHandler bool
	// SkipWaiting leaves out the native frames in which the runtime made a managed thread wait.
	SkipWaiting bool
	// Most, if set, is the number of rows past which the middle of the stack is left out.
	Most int
	// NoTiers leaves out how each method was compiled.
	NoTiers bool
}

// Row is a frame, or a remark that stands for the given number of frames.
type Row struct {
	Index, Frames int
	Remark        string
}

// Rows lays out a thread's stack.
func (view View) Rows(thread *report.Thread) []Row {
	var rows []Row
	start := 0
	if fault := thread.FrameAtFault(); view.FoldHandler && fault > 0 {
		rows, start = handlerRows(thread.Frames[:fault])
	} else if view.SkipWaiting && ActivityOf(thread) != Running {
		if first := slices.IndexFunc(thread.Frames, func(f report.Frame) bool { return f.Managed() }); first > 2 && thread.State != report.StateNative {
			rows, start = []Row{{Frames: first, Remark: "… " + Counted(first, "native frame")}}, first
		}
	}
	for _, run := range Runs(thread.Frames[start:]) {
		for i := range run.Length {
			rows = append(rows, Row{Index: start + run.Start + i, Frames: 1})
		}
		if run.Times > 1 {
			rows = append(rows, Row{Frames: run.Length * (run.Times - 1), Remark: recursionRemark(run)})
		}
	}
	return shorten(rows, view.Most)
}

// handlerRows folds the frames above the oldest signal frame, and returns the index at which to go on.
func handlerRows(aboveFault []report.Frame) (rows []Row, next int) {
	for i := range aboveFault {
		if aboveFault[i].Kind == report.FrameSignal {
			next = i
		}
	}
	if next < 3 {
		return nil, 0
	}
	return []Row{{Frames: next, Remark: "… " + Counted(next, "frame") + " of the crash handler"}}, next
}

func recursionRemark(run Run) string {
	if run.Length == 1 {
		return fmt.Sprintf("… the frame above, %s more times", Count(run.Times-1))
	}
	return fmt.Sprintf("… the %d frames above, %s more times", run.Length, Count(run.Times-1))
}

// shorten keeps the young end of a long stack, and a little of the old end, which tells whose work it is.
func shorten(rows []Row, most int) []Row {
	if most == 0 || len(rows) <= most+2 {
		return rows
	}
	head, tail, left := most-most/4, len(rows)-most/4, 0
	for _, row := range rows[head:tail] {
		left += row.Frames
	}
	return slices.Replace(rows, head, tail, Row{Frames: left, Remark: "… " + Counted(left, "more frame")})
}
