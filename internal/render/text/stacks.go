package text

import (
	"fmt"
	"strconv"
	"strings"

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
	p.notes(answer.Notes)
}

// target prints the first line of an answer, such as "HotSpot 21.0.10 on linux/amd64, pid 4711, 23 threads".
func (p *Printer) target(target report.Target, more ...string) {
	facts := append([]string{fmt.Sprintf(" on %s/%s", target.OS, target.Arch), fmt.Sprintf("pid %d", target.PID)}, more...)
	if target.Kind == report.TargetProcess {
		facts[1] = "live " + facts[1]
	}
	p.line(strong.of(target.Title()), plain.of(strings.Join(facts, ", ")))
}

// group prints a heading that names the threads, and their stack.
func (p *Printer) group(group *digest.Group, view digest.View) {
	first := group.First()
	p.paragraph()
	switch {
	case view.Thrown:
		p.line(strong.of(first.Label()), plain.of(digest.IDs(first)+", where the exception came through"))
	case len(group.Threads) == 1:
		p.ThreadHeading(first)
	default:
		title := digest.Title(group.Threads)
		p.line(strong.of(title), faint.of(groupIDs(group.Threads)), plain.of(strings.TrimSuffix(", "+digest.State(first), ", ")+stillness(first)))
	}
	view.NoTiers, view.Grouped = group.MixedTiers, len(group.Threads) > 1
	p.stack(first, view)
}

// ThreadHeading names a thread, and says what it was doing.
func (p *Printer) ThreadHeading(thread *report.Thread) {
	p.line(strong.of(thread.Label()), plain.of(digest.IDs(thread)+threadFacts(thread)))
}

func threadFacts(thread *report.Thread) string {
	var facts string
	if thread.Virtual {
		facts += ", virtual"
	} else if thread.Daemon {
		facts += ", daemon"
	}
	if state := digest.State(thread); state != "" {
		facts += ", " + state
	}
	if thread.Carrier != nil {
		facts += ", on " + thread.Carrier.Label()
	}
	if thread.Carrying != nil {
		facts += ", carrying " + thread.Carrying.Label()
	}
	facts += stillness(thread)
	if thread.CPUPercent > 0 {
		facts += fmt.Sprintf(", %.0f%% CPU", thread.CPUPercent)
	}
	return facts
}

// groupIDs lists enough ids to go on with --thread.
func groupIDs(threads []*report.Thread) string {
	const most = 4
	var ids []string
	for _, thread := range threads[:min(len(threads), most)] {
		if thread.TID != 0 {
			ids = append(ids, strconv.Itoa(thread.TID))
		} else {
			ids = append(ids, fmt.Sprintf("#%d", thread.ID))
		}
	}
	if len(threads) > most {
		ids = append(ids, "…")
	}
	if threads[0].TID == 0 {
		return " (" + strings.Join(ids, ", ") + ")"
	}
	return " (tids " + strings.Join(ids, ", ") + ")"
}

func stillness(thread *report.Thread) string {
	if thread.StoodStill() {
		return ", did not move"
	}
	return ""
}
