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
	MaxCycles       = 5
	MaxRowsAtFault  = 60
	maxRowsOfOthers = 16
	maxBusyThreads  = 5
	maxOtherStacks  = 4
	maxSummaryLines = 12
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
	// Likely is set if there is no culprit. It has the first few of the threads that the analysis suspects.
	Likely []Excerpt
	Others []Summary
}

// Excerpt is a group, and how much of its stack to show.
type Excerpt struct {
	Group *Group
	View  View
}

// Summary is one line about the threads that stand at one place.
type Summary struct {
	Threads, Activity string
	// Idle marks the line of the runtime's own threads that were seen waiting for work.
	Idle bool
}

// OverviewOf picks the threads that matter, and sums up the rest.
func OverviewOf(answer *report.Triage) Overview {
	overview := Overview{Cycles: answer.Deadlocks[:min(len(answer.Deadlocks), MaxCycles)], Busy: busyThreads(answer.Threads)}
	culprits, rest := Culprits(answer)
	for _, thread := range culprits {
		view := View{Brief: true, MaxRows: max(MaxRowsAtFault/len(culprits), maxRowsOfOthers), Thrown: len(answer.Verdict.Thrown) > 0}
		overview.Culprits = append(overview.Culprits, Excerpt{Single(thread), view})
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
	return busy[:min(len(busy), maxBusyThreads)]
}

// likelyThreads shows the first few suspects, those that await a result last, and failing any the main thread.
func likelyThreads(groups []*Group, pid int) (excerpts []Excerpt, others []*Group) {
	slices.SortStableFunc(groups, func(a, b *Group) int {
		return cmp.Compare(int(maxCPU(b)/cpuStep), int(maxCPU(a)/cpuStep))
	})
	var active, awaiting []*Group
	for _, group := range groups {
		switch first := group.First(); {
		case !slices.ContainsFunc(group.Threads, func(thread *report.Thread) bool { return thread.Suspect }):
		case first.Activity == model.ActivityAwaitingResult && !group.BlocksOthers && !first.Duty.ServesProgram() && maxCPU(group) < cpuStep:
			awaiting = append(awaiting, group)
		default:
			active = append(active, group)
		}
	}
	slices.SortStableFunc(awaiting, LargestFirst)
	likely := slices.Concat(active, awaiting)
	likely = likely[:min(len(likely), maxOtherStacks)]
	if main := mainGroup(groups, pid); main != nil && len(likely) == 0 {
		likely = append(likely, main)
	}
	for _, group := range likely {
		excerpts = append(excerpts, Excerpt{group, View{Brief: true, MaxRows: maxRowsOfOthers}})
	}
	return excerpts, slices.DeleteFunc(groups, func(group *Group) bool { return slices.Contains(likely, group) })
}

func maxCPU(group *Group) (percent float64) {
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
func otherThreads(groups []*Group, runtime *report.Runtime) (lines []Summary) {
	var idle, more int
	var places [][]*report.Thread
	for _, same := range Partition(groups, func(group *Group) string { return summaryOf(group.First()) }) {
		if threads := ThreadsOf(same); threads[0].Duty == model.DutyIdle {
			idle = len(threads)
		} else {
			places = append(places, threads)
		}
	}
	if len(places) > maxSummaryLines { // so that the largest groups are the ones that are kept
		slices.SortStableFunc(places, func(a, b []*report.Thread) int { return cmp.Compare(len(b), len(a)) })
	}
	for i, threads := range places {
		if i < maxSummaryLines {
			lines = append(lines, Summary{Threads: Title(threads), Activity: summaryOf(threads[0])})
		} else {
			more += len(threads)
		}
	}
	if more > 0 {
		lines = append(lines, Summary{Threads: Counted(more, "more thread"), Activity: "elsewhere"})
	}
	if idle > 0 {
		lines = append(lines, Summary{Threads: Counted(idle, runtime.Noun+" thread"), Activity: "idle", Idle: true})
	}
	return lines
}

// summaryOf returns such as `blocked by "main" in Shop.sell (Shop.java:12)`.
func summaryOf(thread *report.Thread) string {
	if thread.Duty == model.DutyIdle {
		return "idle"
	}
	if thread.Carrying != nil {
		return "carrying virtual threads"
	}
	summary := activityOf(thread)
	if duty := dutyOf(thread); duty != "" {
		summary = duty + ", " + summary
	}
	if !thread.Complete && len(thread.Frames) > 0 {
		summary += "; the rest of the stack is lost"
	}
	return summary
}

func activityOf(thread *report.Thread) string {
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
