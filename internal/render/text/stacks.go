package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// Stacks prints every thread. Threads whose stacks read the same are printed once.
func (p *Printer) Stacks(answer *report.Stacks) {
	p.target(answer.Target, counted(len(answer.Threads), "thread"))
	groups := digest.Groups(answer.Threads)
	digest.SortByInterest(groups)
	for _, group := range groups {
		p.group(group, digest.View{})
	}
	p.notes(slices.Concat(answer.Notes, digest.LogLimits(answer.Target, answer.Threads)))
}

// target prints the first line of an answer, such as "HotSpot 21.0.10 on linux/amd64, pid 4711, 23 threads".
func (p *Printer) target(target report.Target, more ...string) {
	facts := []string{""} // a log may say neither where it is from nor of which process
	if platform := strings.Trim(target.OS+"/"+target.Arch, "/"); platform != "" {
		facts[0] = " on " + platform
	}
	switch {
	case target.Kind == model.TargetProcess:
		facts = append(facts, fmt.Sprintf("live pid %d", target.PID))
	case target.Kind == model.TargetHPROF:
		facts = append(facts, digest.DumpFact(target))
	case target.PID != 0 || target.Kind != model.TargetLog:
		facts = append(facts, fmt.Sprintf("pid %d", target.PID))
	}
	p.line(strong.of(target.Title()), plain.of(strings.Join(append(facts, more...), ", ")))
}

// group prints a heading that names the threads, and their stack.
func (p *Printer) group(group *digest.Group, view digest.View) {
	p.paragraph()
	heading := digest.HeadingOf(group, view)
	ids := plain
	if len(group.Threads) > 1 {
		ids = faint
	}
	p.line(strong.of(heading.Title), ids.of(heading.IDs), plain.of(heading.Facts))
	view.NoTiers, view.Grouped = group.MixedTiers, len(group.Threads) > 1
	p.stack(group.First(), view)
}

// ThreadHeading names a thread, and says what it was doing.
func (p *Printer) ThreadHeading(thread *report.Thread) {
	heading := digest.HeadingOf(digest.Single(thread), digest.View{})
	p.line(strong.of(heading.Title), plain.of(heading.IDs+heading.Facts))
}

// widestName keeps one long name from pushing a whole stack's other columns off the screen.
const widestName = 88

// Stack prints one thread's frames.
func (p *Printer) Stack(thread *report.Thread) { p.stack(thread, digest.View{}) }

func (p *Printer) stack(thread *report.Thread, view digest.View) {
	rows := table{indent: "  ", right: map[int]bool{0: true}}
	digits := len(strconv.Itoa(len(thread.Frames) - 1))
	for _, row := range view.Rows(thread) {
		if row.Remark != "" {
			rows.row(span{}, faint.of(row.Remark))
			continue
		}
		frame := &thread.Frames[row.Index]
		index := strconv.Itoa(row.Index)
		if view.Thrown { // the frame command could not show it
			index = ""
		}
		number := faint.f("  %*s", digits, index)
		if frame.AtFault {
			number = alarm.f("▶ %*s", digits, index)
		}
		rows.row(append([]span{number}, frameCells(frame, view.NoTiers)...)...)
		for _, detail := range frameDetails(frame, view) {
			rows.row(span{}, detail.style.of("    "+detail.text))
		}
	}
	if !thread.Complete && !thread.Unrecorded {
		rows.row(warning.f("  %*s", digits, "!"), warning.of("incomplete: "+thread.Problem))
	}
	rows.widest = nameWidth(rows.rows)
	p.table(&rows)
}

// nameWidth returns a width that fits most names of a stack. A few far longer ones would put
// too much space between the others and their places.
func nameWidth(rows [][]span) int {
	const minWidth = 56
	widths := []int{0}
	for _, row := range rows {
		if len(row) > 2 {
			widths = append(widths, width(row[1].text))
		}
	}
	slices.Sort(widths)
	return min(max(widths[len(widths)*3/4]*3/2, minWidth), widestName)
}

// frameCells returns a frame's name, its place, and remarks.
func frameCells(f *report.Frame, noTiers bool) []span {
	name, place, remarks := plain.of(f.Name()), plain.of(f.Source()), digest.Remarks(f, !noTiers)
	switch {
	case f.Kind == model.FrameSignal:
		return []span{warning.of("── " + f.Name() + " ──")}
	case f.Managed():
		name, place = managed.of(digest.FullName(f)), plain.of(digest.Place(f))
	case f.Kind == model.FrameStub:
		name.style = faint
	default:
		if f.Origin == model.OriginSystem {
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
	if f.Kind == model.FrameNative && f.Origin != model.OriginSystem {
		last.style = plain
	}
	return []span{name, place, last}
}

// frameDetails returns the lines that stand under a frame.
func frameDetails(f *report.Frame, view digest.View) []span {
	var lines []span
	for i := range f.Locks {
		lines = append(lines, warning.of(digest.LockLine(&f.Locks[i], view.Grouped)))
	}
	return append(lines, localLines(f.Locals)...)
}
