package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// widestName keeps one long name from pushing a whole stack's other columns off the screen.
const widestName = 64

// stackView says how much of a stack to show. The zero value shows all but repeats.
type stackView struct {
	// foldHandler leaves out the frames that only reported a crash.
	foldHandler bool
	// skipWaiting leaves out the native frames in which the runtime made a managed thread wait.
	skipWaiting bool
	// most, if set, is the number of rows past which the middle of the stack is left out.
	most int
	// noTiers leaves out how each method was compiled.
	noTiers bool
}

// stackRow is a frame, or a remark that stands for the given number of frames.
type stackRow struct {
	index, frames int
	remark        string
}

// Stack prints one thread's frames.
func (p *Printer) Stack(thread *report.Thread) { p.stack(thread, stackView{}) }

func (p *Printer) stack(thread *report.Thread, view stackView) {
	rows := table{indent: "  ", right: map[int]bool{0: true}, widest: widestName}
	digits := len(strconv.Itoa(len(thread.Frames) - 1))
	for _, row := range view.rows(thread) {
		if row.remark != "" {
			rows.row(span{}, faint.of(row.remark))
			continue
		}
		frame := &thread.Frames[row.index]
		number := faint.f("  %*d", digits, row.index)
		if frame.AtFault {
			number = alarm.f("▶ %*d", digits, row.index)
		}
		rows.row(append([]span{number}, frameCells(frame, view.noTiers)...)...)
		for _, detail := range frameDetails(frame) {
			rows.row(span{}, detail.style.of("    "+detail.text))
		}
	}
	if !thread.Complete {
		rows.row(warning.f("  %*s", digits, "!"), warning.of("incomplete: "+thread.Problem))
	}
	p.table(&rows)
}

func (view stackView) rows(thread *report.Thread) []stackRow {
	var rows []stackRow
	start := 0
	if fault := thread.FrameAtFault(); view.foldHandler && fault > 0 {
		rows, start = handlerRows(thread.Frames[:fault])
	} else if view.skipWaiting && digest.ActivityOf(thread) != digest.Running {
		if first := slices.IndexFunc(thread.Frames, func(f report.Frame) bool { return f.Managed() }); first > 2 && thread.State != report.StateNative {
			rows, start = []stackRow{{frames: first, remark: "… " + counted(first, "native frame")}}, first
		}
	}
	for _, run := range digest.Runs(thread.Frames[start:]) {
		for i := range run.Length {
			rows = append(rows, stackRow{index: start + run.Start + i, frames: 1})
		}
		if run.Times > 1 {
			rows = append(rows, stackRow{frames: run.Length * (run.Times - 1), remark: recursionRemark(run)})
		}
	}
	return shorten(rows, view.most)
}

// handlerRows folds the frames above the oldest signal frame, and returns the index at which to go on.
func handlerRows(aboveFault []report.Frame) (rows []stackRow, next int) {
	for i := range aboveFault {
		if aboveFault[i].Kind == report.FrameSignal {
			next = i
		}
	}
	if next < 3 {
		return nil, 0
	}
	return []stackRow{{frames: next, remark: "… " + counted(next, "frame") + " of the crash handler"}}, next
}

func recursionRemark(run digest.Run) string {
	if run.Length == 1 {
		return fmt.Sprintf("… the frame above, %s more times", count(run.Times-1))
	}
	return fmt.Sprintf("… the %d frames above, %s more times", run.Length, count(run.Times-1))
}

// shorten keeps the young end of a long stack, and a little of the old end, which tells whose work it is.
func shorten(rows []stackRow, most int) []stackRow {
	if most == 0 || len(rows) <= most+2 {
		return rows
	}
	head, tail, left := most-most/4, len(rows)-most/4, 0
	for _, row := range rows[head:tail] {
		left += row.frames
	}
	return slices.Replace(rows, head, tail, stackRow{frames: left, remark: "… " + counted(left, "more frame")})
}

// frameCells returns a frame's name, its place, and remarks.
func frameCells(f *report.Frame, noTiers bool) []span {
	name, place, remarks := plain.of(f.Name()), plain.of(f.Source()), digest.Remarks(f, !noTiers)
	switch {
	case f.Kind == report.FrameSignal:
		return []span{warning.of("── " + f.Name() + " ──")}
	case f.Managed():
		name, place = managed.of(digest.FullName(f)), plain.of(digest.Place(f))
	case f.Kind == report.FrameStub:
		name.style = faint
	default:
		if f.InSystemLibrary() {
			name.style = faint
		}
		if place.text != "" {
			remarks = append([]string{place.text}, remarks...)
		}
		place = faint.of(f.Module)
	}
	if f.AtFault {
		name.style = alarm
	}
	last := faint.of(strings.Join(remarks, ", "))
	if f.Kind == report.FrameNative && !f.InSystemLibrary() {
		last.style = plain
	}
	return []span{name, place, last}
}

// frameDetails returns the lines that stand under a frame.
func frameDetails(f *report.Frame) []span {
	var lines []span
	for _, local := range f.Locals {
		lines = append(lines, variable(local))
	}
	return lines
}

func variable(v report.Variable) span {
	name := strings.TrimSpace(v.Type + " " + v.Name)
	if v.Unavailable != "" {
		return faint.f("%s: %s", name, v.Unavailable)
	}
	return plain.f("%s = %s", name, v.Value)
}
