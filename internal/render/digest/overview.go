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
	// A busy server always has threads that run, or await a reply.
	maxStacksOfBusyProgram = 2
	// Beside a finding, the other threads get fewer.
	maxLinesBesideFinding = 6
	// fewPlaces is the most at which a program's threads may stand for one that merely rests to get its stack shown.
	fewPlaces = 3
	// cpuStep is the difference in the share of a CPU that changes the order of threads.
	cpuStep = 10
)

// Overview is what follows a verdict, in the order in which it is shown.
type Overview struct {
	// Cycles are the first of the deadlocks.
	Cycles []report.Deadlock
	// CyclesTitle is set if there are some, and the verdict is about something else.
	CyclesTitle string
	// Culprits are the threads that the verdict is about.
	Culprits []Excerpt
	// Busy are the threads that use the most CPU, the busiest first.
	Busy []Load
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
	// Members are the threads that the line stands for.
	Members []*report.Thread
}

// Load is the share of one CPU that a thread uses, or the sum of those of a pool's threads at one place.
type Load struct {
	Percent        float64
	Threads, Where string
	Members        []*report.Thread
}

// OverviewOf picks the threads that matter, and sums up the rest.
func OverviewOf(answer *report.Triage) Overview {
	overview := Overview{Cycles: answer.Deadlocks[:min(len(answer.Deadlocks), MaxCycles)], Busy: busyThreads(answer.Threads)}
	if len(answer.Deadlocks) > 0 && answer.Verdict.Kind != model.VerdictDeadlock {
		overview.CyclesTitle = "Besides, there is a deadlock:"
	}
	culprits, rest := Culprits(answer)
	lines := maxSummaryLines
	if LeadsWithFinding(answer) && len(culprits) > 0 {
		overview.Culprits, rest = culpritGroups(answer.Findings, culprits, rest)
		lines = maxLinesBesideFinding
	} else {
		for _, thread := range culprits {
			view := View{Brief: true, MaxRows: max(MaxRowsAtFault/len(culprits), maxRowsOfOthers), Thrown: len(answer.Verdict.Thrown) > 0}
			overview.Culprits = append(overview.Culprits, Excerpt{Single(thread), view})
		}
	}
	groups := BriefGroups(rest)
	SortByInterest(groups)
	if len(culprits) == 0 && !LeadsWithFinding(answer) {
		overview.Likely, groups = likelyThreads(groups, answer)
	}
	overview.Others = otherThreads(groups, answer.Target.Runtime, lines)
	return overview
}

// culpritGroups joins each of the first few culprits with the threads that stand at its place, in the order of the findings.
func culpritGroups(findings []report.Finding, culprits []*report.Thread, rest []report.Thread) (excerpts []Excerpt, left []report.Thread) {
	ranks := map[report.ThreadRef]int{}
	for _, finding := range findings {
		for _, culprit := range finding.Culprits {
			ranks[culprit] = cmp.Or(ranks[culprit], len(ranks)+1)
		}
	}
	slices.SortStableFunc(culprits, func(a, b *report.Thread) int { return cmp.Compare(ranks[a.Ref()], ranks[b.Ref()]) })
	all := append(report.Each(culprits, func(thread *report.Thread) report.Thread { return *thread }), rest...)
	for _, same := range Partition(BriefGroups(all), placeOf) {
		if ranks[same[0].First().Ref()] != 0 && len(excerpts) < maxOtherStacks {
			excerpts = append(excerpts, Excerpt{joined(same), View{Brief: true, MaxRows: maxRowsOfOthers}})
			continue
		}
		for _, thread := range ThreadsOf(same) {
			left = append(left, *thread)
		}
	}
	return excerpts, left
}

type placeKey struct {
	calls string
	// alone is set for a stack with no dependency, which equals no other.
	alone *Group
}

// placeOf is equal for groups that do the same in the same calls of the program's, by whichever way a dependency got there.
func placeOf(group *Group) placeKey {
	first := group.First()
	place := []string{summaryOf(first), State(first)}
	if !slices.ContainsFunc(first.Frames, func(frame report.Frame) bool { return inDependency(first, &frame) }) {
		return placeKey{alone: group}
	}
	for i := range first.Frames {
		if frame := &first.Frames[i]; blocksOthers(frame) || isWritten(frame) && !inDependency(first, frame) {
			place = append(place, frame.Name(), frame.Source(), string(appendLockKey(nil, frame)))
		}
	}
	return placeKey{calls: strings.Join(place, "\n")}
}

func busyThreads(threads []report.Thread) (loads []Load) {
	var busy []*report.Thread
	for i := range threads {
		if threads[i].CPUPercent > 0 {
			busy = append(busy, &threads[i])
		}
	}
	// The runtime's workers share one job, in whichever of its functions each is.
	for _, like := range Partition(busy, func(thread *report.Thread) [2]string {
		if thread.ForRuntime {
			return [2]string{model.NameShape(thread.Name)}
		}
		return [2]string{model.NameShape(thread.Name), Where(thread)}
	}) {
		load := Load{Threads: like[0].Label() + IDs(like[0]), Where: Where(like[0]), Members: like}
		if len(like) > 1 {
			load.Threads = Title(like)
		}
		for _, thread := range like {
			if load.Percent += thread.CPUPercent; Where(thread) != load.Where {
				load.Where = ""
			}
		}
		loads = append(loads, load)
	}
	slices.SortStableFunc(loads, func(a, b Load) int { return cmp.Compare(b.Percent, a.Percent) })
	return loads[:min(len(loads), maxBusyThreads)]
}

// likelyThreads shows the first few suspects, those that await a result last, and failing any the main thread.
// Every server has a lone thread or two that rest in such a wait, so those are shown only of a small program.
func likelyThreads(groups []*Group, answer *report.Triage) (excerpts []Excerpt, others []*Group) {
	slices.SortStableFunc(groups, func(a, b *Group) int {
		return cmp.Compare(int(maxCPU(b)/cpuStep), int(maxCPU(a)/cpuStep))
	})
	small := len(Partition(slices.DeleteFunc(slices.Clone(groups), func(group *Group) bool { return group.First().ForRuntime }), summaryOfGroup)) <= fewPlaces
	groups = report.Each(Partition(groups, placeOf), joined)
	var active, awaiting []*Group
	for _, group := range groups {
		switch first := group.First(); {
		case !slices.ContainsFunc(group.Threads, isSuspect):
		case first.Activity == model.ActivityAwaitingResult && !group.BlocksOthers && !first.Duty.ServesProgram() && maxCPU(group) < cpuStep:
			if small || len(group.Threads) > 1 {
				awaiting = append(awaiting, group)
			}
		default:
			active = append(active, group)
		}
	}
	slices.SortStableFunc(awaiting, LargestFirst)
	likely := slices.Concat(active, awaiting)
	most := maxOtherStacks
	if answer.Verdict.Kind == model.VerdictNone && !slices.ContainsFunc(likely, func(group *Group) bool { return group.First().Duty.ServesProgram() }) {
		// With nothing wrong, a line says enough of a thread that is not held up.
		heldUp := slices.DeleteFunc(slices.Clone(likely), func(group *Group) bool {
			return !slices.ContainsFunc(group.Threads, func(thread *report.Thread) bool { return slices.Contains(answer.Verdict.HeldUp, thread.Ref()) })
		})
		if most = maxStacksOfBusyProgram; len(heldUp) > 0 || !small {
			likely = heldUp
		}
	}
	likely = likely[:min(len(likely), most)]
	if main := mainGroup(groups, answer.Target.PID); main != nil && len(likely) == 0 && small {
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

// otherThreads returns a line for each place at which threads stand, one for the libraries' threads that rest, and one
// for the runtime's idle threads.
func otherThreads(groups []*Group, runtime *report.Runtime, most int) (lines []Summary) {
	var idle, more []*report.Thread
	var places, resting [][]*report.Thread
	for _, same := range Partition(groups, summaryOfGroup) {
		if threads := ThreadsOf(same); threads[0].Duty == model.DutyIdle {
			idle = threads
		} else if restsInLibrary(threads) {
			resting = append(resting, threads)
		} else {
			places = append(places, threads)
		}
	}
	largestFirst := func(a, b []*report.Thread) int { return cmp.Compare(len(b), len(a)) }
	slices.SortStableFunc(resting, largestFirst)
	if len(resting) <= fewPlaces {
		places, resting = append(places, resting...), nil
	} else if len(resting[0]) > 1 { // that the largest pool has no work is worth a line
		places, resting = append(places, resting[0]), resting[1:]
	}
	if len(places) == most+1 { // a line that counted the last would be no shorter
		most++
	}
	if len(places) > most { // so that the suspects and the largest groups are the ones that are kept
		slices.SortStableFunc(places, largestFirst)
		calm := func(threads []*report.Thread) int {
			return slices.Index([]bool{slices.ContainsFunc(threads, isSuspect), true}, true)
		}
		slices.SortStableFunc(places, func(a, b []*report.Thread) int { return cmp.Compare(calm(a), calm(b)) })
	}
	for i, threads := range places {
		if i < most {
			lines = append(lines, Summary{Threads: Title(threads), Activity: summaryOf(threads[0]), Members: threads})
		} else {
			more = append(more, threads...)
		}
	}
	if threads := slices.Concat(resting...); len(threads) > 0 {
		lines = append(lines, Summary{Threads: Counted(len(threads), "library thread"), Activity: "waiting for work: " + Names(threads), Members: threads})
	}
	if len(more) > 0 {
		lines = append(lines, Summary{Threads: Counted(len(more), "more thread"), Activity: "elsewhere", Members: more})
	}
	if len(idle) > 0 {
		lines = append(lines, Summary{Threads: Counted(len(idle), runtime.Noun+" thread"), Activity: "idle", Idle: true, Members: idle})
	}
	return lines
}

func isSuspect(thread *report.Thread) bool { return thread.Suspect }

// restsInLibrary reports whether threads wait for work or time, and run none of the program's own code.
func restsInLibrary(threads []*report.Thread) bool {
	return !slices.ContainsFunc(threads, func(thread *report.Thread) bool {
		return thread.Suspect || thread.Activity != model.ActivityWaiting || !thread.Complete || thread.ID == 0 || thread.Virtual ||
			thread.ForRuntime || thread.Carrying != nil || thread.OwnFrame != nil && thread.Frames[*thread.OwnFrame].Provenance != model.ProvenanceDependency
	})
}

func summaryOfGroup(group *Group) string { return summaryOf(group.First()) }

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
	if thread.Unrecorded {
		return State(thread)
	}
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
	if thread.Complete && len(thread.Frames) == 0 && thread.TID == 0 {
		return cmp.Or(State(thread), "no frames")
	}
	return cmp.Or(State(thread), "not readable")
}
