package digest

import (
	"cmp"
	"slices"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// An overview fits on a screen or two. These bound what it shows.
const (
	MostCycles       = 5
	MostRowsAtFault  = 60
	mostRowsOfOthers = 16
	mostBusyThreads  = 5
	mostOtherStacks  = 4
	mostSummaryLines = 12
	// cpuStep is the difference in the share of a CPU that changes the order of threads.
	cpuStep = 10
)

// Overview is what follows a verdict, in the order in which it is shown.
type Overview struct {
	// Cycles are the first of the deadlocks.
	Cycles []report.Deadlock
	// Culprits are the threads that the verdict is about.
	Culprits []Excerpt
	// Busy are the threads that use the most CPU, the busiest first.
	Busy []*report.Thread
	// Likely stands in where there is no culprit: the stacks that most often explain a hang.
	Likely []Excerpt
	Others []Doing
}

// Excerpt is a group, and how much of its stack to show.
type Excerpt struct {
	Group *Group
	View  View
}

// Doing is a line for the threads that stand at one place.
type Doing struct {
	Who, What string
	// Idle marks the line of the runtime's own threads that were seen waiting for work.
	Idle bool
}

// OverviewOf picks the threads that matter, and sums up the rest.
func OverviewOf(answer *report.Triage) Overview {
	overview := Overview{Cycles: answer.Deadlocks[:min(len(answer.Deadlocks), MostCycles)], Busy: busyThreads(answer.Threads)}
	culprits, rest := Culprits(answer)
	for _, thread := range culprits {
		view := View{Brief: true, Most: max(MostRowsAtFault/len(culprits), mostRowsOfOthers), Thrown: len(answer.Verdict.Thrown) > 0}
		overview.Culprits = append(overview.Culprits, Excerpt{&Group{Threads: []*report.Thread{thread}}, view})
	}
	groups := BriefGroups(rest)
	SortByInterest(groups)
	if len(culprits) == 0 {
		overview.Likely, groups = likelyThreads(groups, answer.Target.PID)
	}
	overview.Others = otherThreads(groups, answer.Target.Runtime)
	return overview
}

func busyThreads(threads []report.Thread) (busy []*report.Thread) {
	for i := range threads {
		if threads[i].CPUPercent > 0 {
			busy = append(busy, &threads[i])
		}
	}
	slices.SortStableFunc(busy, func(a, b *report.Thread) int { return cmp.Compare(b.CPUPercent, a.CPUPercent) })
	return busy[:min(len(busy), mostBusyThreads)]
}

// likelyThreads shows the first few suspects, those that await a result last, and failing any the main thread.
func likelyThreads(groups []*Group, pid int) (excerpts []Excerpt, others []*Group) {
	slices.SortStableFunc(groups, func(a, b *Group) int {
		return cmp.Compare(int(busiest(b)/cpuStep), int(busiest(a)/cpuStep))
	})
	var active, awaiting []*Group
	for _, group := range groups {
		switch first := group.First(); {
		case !slices.ContainsFunc(group.Threads, func(thread *report.Thread) bool { return thread.Suspect }):
		case first.Activity == model.ActivityAwaitingResult && !group.BlocksOthers && !first.Duty.ServesProgram() && busiest(group) < cpuStep:
			awaiting = append(awaiting, group)
		default:
			active = append(active, group)
		}
	}
	slices.SortStableFunc(awaiting, func(a, b *Group) int { return cmp.Compare(len(b.Threads), len(a.Threads)) })
	likely := slices.Concat(active, awaiting)
	likely = likely[:min(len(likely), mostOtherStacks)]
	if main := mainGroup(groups, pid); main != nil && len(likely) == 0 {
		likely = append(likely, main)
	}
	for _, group := range likely {
		excerpts = append(excerpts, Excerpt{group, View{Brief: true, Most: mostRowsOfOthers}})
	}
	return excerpts, slices.DeleteFunc(groups, func(group *Group) bool { return slices.Contains(likely, group) })
}

func busiest(group *Group) (percent float64) {
	for _, thread := range group.Threads {
		percent = max(percent, thread.CPUPercent)
	}
	return percent
}

func mainGroup(groups []*Group, pid int) (main *Group) {
	for _, group := range groups {
		switch first := group.First(); {
		case first.ForRuntime:
		case first.Name == "main":
			return group
		case first.Main || first.TID == pid:
			main = group
		}
	}
	return main
}

// otherThreads returns a line for each place at which threads stand, and one for the runtime's idle threads.
func otherThreads(groups []*Group, runtime *report.Runtime) (lines []Doing) {
	var doings []string
	idle, byDoing := 0, map[string][]*report.Thread{}
	for _, group := range groups {
		first := group.First()
		if first.Duty == model.DutyIdle {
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
	more := 0
	for i, doing := range doings {
		if i < mostSummaryLines {
			lines = append(lines, Doing{Who: Title(byDoing[doing]), What: doing})
		} else {
			more += len(byDoing[doing])
		}
	}
	if more > 0 {
		lines = append(lines, Doing{Who: Counted(more, "more thread"), What: "elsewhere"})
	}
	if idle > 0 {
		lines = append(lines, Doing{Who: Counted(idle, runtime.Noun+" thread"), What: "idle", Idle: true})
	}
	return lines
}

// doingOf returns such as `blocked by "main" in Shop.sell (Shop.java:12)`.
func doingOf(thread *report.Thread) string {
	if thread.Carrying != nil {
		return "carrying virtual threads"
	}
	doing := placeOf(thread)
	if duty := dutyOf(thread); duty != "" {
		doing = duty + ", " + doing
	}
	if !thread.Complete && len(thread.Frames) > 0 {
		doing += "; the rest of the stack is lost"
	}
	return doing
}

func placeOf(thread *report.Thread) string {
	if !thread.Complete && len(thread.Frames) == 0 {
		return "not readable"
	}
	var verb string
	switch thread.Activity {
	case model.ActivityRunning:
		verb = "running"
		if awaitsCarrier(thread) {
			verb = readyToRun
		}
	case model.ActivityBlocked:
		verb = "blocked"
		if owner := Blocker(thread); owner != nil && owner.Ended {
			verb += " by an ended thread"
		} else if owner != nil {
			verb += " by " + owner.Label()
		}
	case model.ActivityWaiting, model.ActivityAwaitingResult:
		verb = "waiting"
	}
	if where := Where(thread); where != "" {
		return strings.TrimSpace(verb + " " + where)
	}
	return cmp.Or(State(thread), "not readable")
}
