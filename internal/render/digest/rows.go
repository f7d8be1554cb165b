package digest

import (
	"fmt"
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// View says how much of a stack to show. The zero value shows all but repeats.
type View struct {
	// Brief leaves out frames that are the same in every program: those that report a crash, those in
	// which the runtime makes a thread wait, and those in which it started the thread. It folds those of dependencies.
	Brief bool
	// MaxRows, if set, is the number of rows past which the middle of the stack is left out.
	MaxRows int
	// Thrown says that the frames are those that an exception came through, and no longer on the stack.
	Thrown bool
	// NoTiers leaves out how each method was compiled.
	NoTiers bool
	// Grouped says that the stack stands for several threads.
	Grouped bool
}

// Row is a frame, or a remark that stands for the given number of frames.
type Row struct {
	Index, Frames int
	Remark        string
}

// Rows lays out a thread's stack.
func (view View) Rows(thread *report.Thread) []Row {
	var top, rows []Row
	start, end := 0, len(thread.Frames)
	if view.Brief {
		var remark string
		if start, remark = boilerplateTop(thread); start < minBoilerplate {
			start = 0
		} else {
			top = []Row{{Frames: start, Remark: "… " + Counted(start, "frame") + remark}}
		}
		end = boilerplateBottom(thread.Frames, start)
	}
	runs := Runs(thread.Frames[start:end])
	for i := range runs {
		runs[i].Start += start
		run := runs[i]
		for n := range run.Length {
			rows = append(rows, Row{Index: run.Start + n, Frames: 1})
		}
		if run.Times > 1 {
			rows = append(rows, Row{Index: run.Start, Frames: run.Length * (run.Times - 1), Remark: recursionRemark(run)})
		}
	}
	if !view.Brief && view.MaxRows == 0 {
		return rows
	}
	kept := landmarks(thread)
	if view.Brief && thread.FrameAtFault() < 0 { // a crash may be any frame's doing
		rows = foldLibraries(rows, thread, runs, kept)
	}
	if view.Brief {
		rows = foldUnnamed(rows, thread.Frames)
	}
	rows = shorten(append(top, rows...), view.MaxRows, kept)
	if left := len(thread.Frames) - end; left > 0 {
		rows = append(rows, Row{Frames: left, Remark: "… " + Counted(left, "frame") + " that started the thread"})
	}
	return rows
}

// minBoilerplate is the fewest frames at either end of a stack that are worth folding.
const minBoilerplate = 3

// boilerplateTop returns the number of young frames that only report a crash or wait, and what to call them.
func boilerplateTop(thread *report.Thread) (frames int, remark string) {
	fault := thread.FrameAtFault()
	if fault < 0 {
		first := slices.IndexFunc(thread.Frames, func(f report.Frame) bool { return !f.Model().InPlatform() })
		if first < 0 || !thread.Frames[first].Managed() || thread.Activity == model.ActivityRunning {
			return 0, ""
		}
		return first, " of waiting in the runtime"
	}
	// After a call to a bad address, the frame at fault is the second below the signal.
	for signal := fault - 1; signal >= max(fault-2, 0); signal-- {
		if thread.Frames[signal].Kind == model.FrameSignal {
			return signal, " of the crash handler"
		}
	}
	return fault - 1, " that report the crash" // what the frame at fault called stays: free, or assert
}

// boilerplateBottom returns the index of the first of the frames in which the runtime started a managed thread.
func boilerplateBottom(frames []report.Frame, start int) int {
	end := len(frames)
	for end > start && startsThreads(&frames[end-1]) {
		end--
	}
	if end == start || !frames[end-1].Managed() || len(frames)-end < minBoilerplate {
		return len(frames)
	}
	return end
}

func startsThreads(f *report.Frame) bool {
	return !f.AtFault && len(f.Locks) == 0 && (f.Model().InPlatform() || f.Wrapper != "" || f.Role == model.RoleStartsThread)
}

// foldUnnamed folds each run of a stripped runtime's frames that have only an address.
func foldUnnamed(rows []Row, frames []report.Frame) []Row {
	unnamed := func(row Row) bool {
		frame := &frames[row.Index]
		return row.Remark == "" && frame.Function == "" && frame.Origin == model.OriginRuntime && !frame.AtFault
	}
	return fold(rows, minBoilerplate, unnamed, func(hidden []Row, count int) string {
		return Counted(count, "unnamed frame") + " in " + frames[hidden[0].Index].Module
	})
}

// fold puts a remark in place of each run of at least so many rows that may be hidden.
func fold(rows []Row, least int, mayHide func(Row) bool, remark func(hidden []Row, frames int) string) (folded []Row) {
	for len(rows) > 0 {
		run, frames := 0, 0
		for ; run < len(rows) && mayHide(rows[run]); run++ {
			frames += rows[run].Frames
		}
		if run < least {
			run = max(run, 1)
			folded = append(folded, rows[:run]...)
		} else {
			folded = append(folded, Row{Frames: frames, Remark: "… " + remark(rows[:run], frames)})
		}
		rows = rows[run:]
	}
	return folded
}

func recursionRemark(run Run) string {
	if run.Length == 1 {
		return fmt.Sprintf("… the frame above, %s more times", Count(run.Times-1))
	}
	return fmt.Sprintf("… the %d frames above, %s more times", run.Length, Count(run.Times-1))
}

// shorten keeps the young end of a long stack, its landmarks, and a little of the old end, which tells whose work it is.
func shorten(rows []Row, limit int, landmarks []bool) []Row {
	if limit == 0 || len(rows) <= limit+2 {
		return rows
	}
	head, tail := limit-limit/4, len(rows)-limit/4
	middle := fold(rows[head:tail], 2, func(row Row) bool { return row.Remark != "" || !landmarks[row.Index] },
		func(_ []Row, frames int) string { return Counted(frames, "more frame") })
	return slices.Concat(rows[:head], middle, rows[tail:])
}

const (
	// maxCycle is the most frames that one turn of a recursion may have and still be folded.
	maxCycle = 128
	// minFolded is the fewest frames that are worth a line saying that they are left out.
	minFolded = 4
)

// Run is Length frames from Start, which occur Times times in a row.
type Run struct {
	Start, Length, Times int
}

// End returns the index after the run's last frame.
func (r Run) End() int { return r.Start + r.Length*r.Times }

// Runs cuts a stack into runs, so that recursion can be shown once. It takes time linear in the depth.
func Runs(frames []report.Frame) []Run {
	seen, numbers := placeNumbers{}, make([]int32, len(frames))
	for i := range frames {
		if numbers[i] = seen.number(&frames[i]); hasOwnValues(&frames[i]) || blocksOthers(&frames[i]) {
			numbers[i] = int32(-1 - i)
		}
	}
	return runsOf(numbers)
}

func runsOf(numbers []int32) []Run {
	var runs []Run
	// For each cycle length, how far every frame is known to equal the one a cycle later. These only grow.
	var matched [maxCycle + 1]int
	for at := 0; at < len(numbers); {
		best := Run{Start: at, Length: 1, Times: 1}
		for length := 1; length <= min(maxCycle, (len(numbers)-at)/2); length++ {
			end := max(matched[length], at)
			for end+length < len(numbers) && numbers[end] == numbers[end+length] {
				end++
			}
			matched[length] = end
			run := Run{Start: at, Length: length, Times: 1 + (end-at)/length}
			if run.Times >= 3 && length*(run.Times-1) >= minFolded && run.End() > best.End() {
				best = run
			}
		}
		if last := len(runs) - 1; best.Times == 1 && last >= 0 && runs[last].Times == 1 {
			runs[last].Length++
		} else {
			runs = append(runs, best)
		}
		at = best.End()
	}
	return runs
}
