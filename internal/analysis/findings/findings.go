// Package findings says what is wrong with a process, besides a crash, a deadlock or a stall.
// Each kind of finding is a rule in a file of its own, and is listed in rules.
package findings

import (
	"slices"
	"time"

	"corewalk/internal/analysis/activity"
	"corewalk/internal/analysis/waits"
	"corewalk/internal/model"
)

// Finding is one thing that is wrong.
type Finding struct {
	Kind model.FindingKind
	// Summary names the cause in one clause, with no capital and no full stop.
	Summary string
	// Evidence has a line for each further fact that it rests on.
	Evidence []string
	// Threads are those that it is about. Culprits are the few whose stacks show the cause.
	Threads, Culprits []*model.Thread
	// Frame is the application's own call. Find takes it from the first culprit, unless the rule has set it.
	Frame *model.Frame
	// Next is the step to take. The word TARGET in it stands for the target.
	Next string
	// Bearing says how it bears on a crash. It is empty for a finding that does not explain one.
	Bearing Bearing
	// Callers are the frames that led to a place which it clears, if the summary is to name them.
	Callers []*model.Frame

	// watch has the threads whose motion the rule goes by, if the process is running.
	watch []*model.Thread
	// dismissedBy is how many of those must move for the watch to end early, and provedBy how many must be still
	// for the rest not to matter. Zero stands for the majority that motionOf goes by.
	dismissedBy, provedBy int
	// mayPoll is as in a model.WatchSet.
	mayPoll bool
	// follows has the threads at its root. It is left out if a graver finding is about one of them.
	follows []*model.Thread
	// followsCollector leaves it out after a finding about the collector, which slows every thread that runs.
	followsCollector bool
	// lastResort leaves it out after another finding that explains the crash.
	lastResort bool
	// alsoWatch has further threads, which matter only while none of them moves.
	alsoWatch []*model.Thread
	// patience is for how long they must be still, if that is more than usual. WantsLater asks for a second snapshot.
	patience   time.Duration
	wantsLater bool
	// unproven marks what is a finding only once those have been watched.
	unproven bool
}

// Bearing says what a finding makes of the place where a process crashed.
type Bearing string

// The bearings of a finding. Its summary leads the verdict's with both.
const (
	// ExplainsFault says why the code at that place failed, which the verdict goes on to name.
	ExplainsFault Bearing = "explains_fault"
	// ClearsPlace says that the code at that place did nothing wrong, so the verdict does not blame it.
	ClearsPlace Bearing = "clears_place"
)

// Evidence is what a rule reads.
type Evidence struct {
	*model.Snapshot
	Waits      *waits.Graph
	Activities *activity.Table
	// Later is a second snapshot of a running process, if WantsLater has asked for one.
	Later *Evidence

	pools map[*model.Thread]*model.Pool
	// heap is set by AddHeap.
	heap *DumpedHeap
}

// Gather needs a snapshot with every thread's frames.
func Gather(snapshot *model.Snapshot) *Evidence {
	locks := waits.New(snapshot.Locks)
	evidence := &Evidence{Snapshot: snapshot, Waits: locks, Activities: activity.NewTable(locks), pools: map[*model.Thread]*model.Pool{}}
	for i, pool := range snapshot.Pools {
		for _, worker := range pool.Workers {
			evidence.pools[worker] = &snapshot.Pools[i]
		}
	}
	return evidence
}

// poolOf returns nil for a thread that is in none of the snapshot's pools.
func (e *Evidence) poolOf(thread *model.Thread) *model.Pool {
	return e.pools[thread]
}

// rule returns what it finds, the gravest first.
type rule func(*Evidence) []Finding

// rules lists the gravest first, and causes before what follows from them.
func rules() []rule {
	return []rule{
		collectorBlocked,
		heapFull,
		metadataFull,
		gcThrash,
		lockAbandoned,
		exiting,
		carriersPinned,
		contextStarved,
		poolStarved,
		lockContended,
		poolExhausted,
		finalizerStuck,
		spinning,
		// These two can last for long while all is well, so whatever else is found leads.
		nearMemoryLimit,
		offHeap,
	}
}

func applyRules(evidence *Evidence) (found []Finding) {
	all := rules()
	if evidence.Target.Kind == model.TargetHPROF {
		all = dumpRules()
	} else if evidence.Crash != nil {
		all = append(crashRules(), all...)
	}
	for _, rule := range all {
		found = append(found, rule(evidence)...)
	}
	return found
}

// Find applies every rule.
func Find(evidence *Evidence) []Finding {
	found := slices.DeleteFunc(applyRules(evidence), func(finding Finding) bool { return finding.unproven })
	found = dropConsequences(found)
	for i, finding := range found {
		if finding.Frame == nil && len(finding.Culprits) > 0 {
			found[i].Frame = evidence.ownFrame(finding.Culprits[0])
		}
	}
	return found
}

// dropConsequences keeps the order.
func dropConsequences(all []Finding) (found []Finding) {
	told, collectorTold := map[*model.Thread]bool{}, false
	for _, finding := range all {
		if finding.followsCollector && collectorTold || slices.ContainsFunc(finding.follows, func(thread *model.Thread) bool { return told[thread] }) {
			continue
		}
		if finding.lastResort && slices.ContainsFunc(found, func(earlier Finding) bool { return earlier.Bearing != "" }) {
			continue
		}
		found = append(found, finding)
		switch finding.Kind {
		case model.FindingCollectorBlocked, model.FindingHeapFull, model.FindingMetadataFull, model.FindingGCThrash:
			collectorTold = true
		}
		for _, thread := range slices.Concat(finding.Threads, finding.Culprits) {
			told[thread] = true
		}
	}
	return found
}
