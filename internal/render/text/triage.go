package text

import (
	"cmp"
	"slices"
	"strings"

	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// Triage fits on a screen or two. These bound what it shows; the stacks command has the rest.
const (
	mostCycles       = 5
	mostRowsAtFault  = 60
	mostRowsOfOthers = 16
	mostBusyThreads  = 5
	mostOtherStacks  = 4
	mostSummaryLines = 12
	// busyPercent is the share of a CPU from which a thread's whole stack is of interest.
	busyPercent = 10
)

// Triage prints the verdict, the threads that matter in full, and a line for each group of the rest.
// The operand is the target as the user typed it, for the command that shows more.
func (p *Printer) Triage(answer *report.Triage, operand string) {
	p.target(answer.Target, counted(len(answer.Threads), "thread"))
	p.program(answer.Program)
	p.verdict(answer)
	p.deadlocks(answer.Deadlocks[:min(len(answer.Deadlocks), mostCycles)])
	if more := len(answer.Deadlocks) - mostCycles; more > 0 {
		p.line(faint.f("  … and %s: corewalk locks %s", counted(more, "more cycle"), operand))
	}

	culprits, rest := digest.Culprits(answer)
	for _, thread := range culprits {
		view := digest.View{Brief: true, Most: max(mostRowsAtFault/len(culprits), mostRowsOfOthers), Thrown: len(answer.Verdict.Thrown) > 0}
		p.group(&digest.Group{Threads: []*report.Thread{thread}}, view)
	}
	p.busyThreads(answer.Threads)
	groups := digest.BriefGroups(rest)
	digest.SortByInterest(groups)
	if len(culprits) == 0 {
		groups = p.likelyThreads(groups, answer.Target.PID)
	}
	p.otherThreads(groups, answer.Target.Runtime)
	p.paragraph()
	p.line(faint.of("Every thread in full: corewalk stacks " + operand))
}

func (p *Printer) program(program *report.Program) {
	if program == nil {
		return
	}
	if facts := digest.ProgramFacts(program); len(facts) > 0 {
		p.line(plain.of(strings.Join(facts, ", ")))
	}
	if len(program.Flags) > 0 {
		p.line(faint.of(strings.Join(program.Flags, " ")))
	}
}

func (p *Printer) verdict(answer *report.Triage) {
	verdict, tone := &answer.Verdict, alarm
	switch {
	case verdict.Kind == report.VerdictNone && !verdict.Stopped:
		tone = good
	case verdict.Kind == report.VerdictNone, verdict.Kind == report.VerdictUnknown:
		tone = warning
	}
	p.paragraph()
	p.line(tone.of(digest.Headline(verdict.Kind)+": "), strong.of(verdict.Summary))
	if fault := digest.Fault(answer); fault != "" {
		p.line(plain.of("  " + fault))
	}
	for line := range strings.Lines(verdict.Assertion) {
		p.line(warning.of("  " + strings.TrimRight(line, "\r\n")))
	}
	p.problems(answer.Problems)
}

func (p *Printer) busyThreads(threads []report.Thread) {
	var busy []*report.Thread
	for i := range threads {
		if threads[i].CPUPercent > 0 {
			busy = append(busy, &threads[i])
		}
	}
	if len(busy) == 0 {
		return
	}
	slices.SortStableFunc(busy, func(a, b *report.Thread) int { return cmp.Compare(b.CPUPercent, a.CPUPercent) })
	rows := table{indent: "  ", right: map[int]bool{0: true}, widest: widestName}
	for _, thread := range busy[:min(len(busy), mostBusyThreads)] {
		rows.row(strong.f("%.0f%%", thread.CPUPercent), plain.of(thread.Label()+digest.IDs(thread)), plain.of(digest.Where(thread)))
	}
	p.titledTable("Using the most CPU now", &rows)
}

// likelyThreads stands in for a culprit where there is none. It prints the stacks that most often
// explain a hang, and returns the other groups.
func (p *Printer) likelyThreads(groups []*digest.Group, pid int) (others []*digest.Group) {
	busiest := func(group *digest.Group) (percent float64) {
		for _, thread := range group.Threads {
			percent = max(percent, thread.CPUPercent)
		}
		return percent
	}
	slices.SortStableFunc(groups, func(a, b *digest.Group) int {
		return cmp.Compare(int(busiest(b)/busyPercent), int(busiest(a)/busyPercent))
	})
	shown := 0
	for _, group := range groups {
		first := group.First()
		active := busiest(group) >= busyPercent || group.BlocksOthers ||
			!digest.BelongsToRuntime(first) && digest.ActivityOf(first) <= digest.Blocked
		main := !digest.BelongsToRuntime(first) && (first.Name == "main" || first.TID == pid && !hasThread(groups, "main"))
		if main || active && shown < mostOtherStacks {
			p.group(group, digest.View{Brief: true, Most: mostRowsOfOthers})
			shown++
		} else {
			others = append(others, group)
		}
	}
	return others
}

func hasThread(groups []*digest.Group, name string) bool {
	return slices.ContainsFunc(groups, func(group *digest.Group) bool { return group.First().Name == name })
}

// otherThreads prints a line for each place at which threads stand, and one for the runtime's idle threads.
func (p *Printer) otherThreads(groups []*digest.Group, runtime *report.Runtime) {
	var doings []string
	idle, byDoing := 0, map[string][]*report.Thread{}
	for _, group := range groups {
		first := group.First()
		if digest.BelongsToRuntime(first) && digest.ActivityOf(first) == digest.Waiting {
			idle += len(group.Threads)
			continue
		}
		doing := doingOf(first)
		if byDoing[doing] == nil {
			doings = append(doings, doing)
		}
		byDoing[doing] = append(byDoing[doing], group.Threads...)
	}
	if len(doings) > mostSummaryLines { // what most threads do must not fall off the end
		slices.SortStableFunc(doings, func(a, b string) int { return cmp.Compare(len(byDoing[b]), len(byDoing[a])) })
	}
	rows, more := table{indent: "  ", widest: 52}, 0
	for i, doing := range doings {
		if i < mostSummaryLines {
			rows.row(plain.of(digest.Title(byDoing[doing])), plain.of(doing))
		} else {
			more += len(byDoing[doing])
		}
	}
	if more > 0 {
		rows.row(plain.of(counted(more, "more thread")), plain.of("elsewhere"))
	}
	if idle > 0 {
		rows.row(faint.of(counted(idle, digest.RuntimeNoun(runtime)+" thread")), faint.of("idle"))
	}
	p.titledTable("Other threads", &rows)
}

// doingOf returns such as `blocked by "main" in Shop.sell (Shop.java:12)`.
func doingOf(thread *report.Thread) string {
	if thread.Carrying != nil {
		return "carrying virtual threads"
	}
	var verb string
	switch digest.ActivityOf(thread) {
	case digest.Running:
		verb = "running"
	case digest.Blocked:
		if verb = "blocked"; digest.Blocker(thread) != nil {
			verb += " by " + digest.Blocker(thread).Label()
		}
	case digest.Waiting:
		verb = "waiting"
	case digest.Unknown:
	}
	if where := digest.Where(thread); where != "" {
		return strings.TrimSpace(verb + " " + where)
	}
	return cmp.Or(digest.State(thread), "not readable")
}
