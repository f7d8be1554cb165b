package text

import (
	"fmt"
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
	p.notes(answer.Notes)
}

// target prints the first line of an answer, such as "HotSpot 21.0.10 on linux/amd64, pid 4711, 23 threads".
func (p *Printer) target(target report.Target, more ...string) {
	facts := append([]string{fmt.Sprintf(" on %s/%s", target.OS, target.Arch), fmt.Sprintf("pid %d", target.PID)}, more...)
	if target.Kind == model.TargetProcess {
		facts[1] = "live " + facts[1]
	}
	p.line(strong.of(target.Title()), plain.of(strings.Join(facts, ", ")))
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
