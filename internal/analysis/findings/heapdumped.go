package findings

import (
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/analysis/activity"
	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/heap"
	"corewalk/internal/model"
)

const (
	crampedShare = heapgraph.CrampedShare
	// roomyShare is the share of the heap's limit below which its objects don't explain a lack of memory. Above it,
	// large objects can leave the rest in pieces that are of no use.
	roomyShare = 0.5
	// growingShare is enough for what the thread that ran out was working on: an array grows by being copied.
	growingShare = 0.1
)

// DumpedHeap is what the analysis of a heap dump's objects has found.
type DumpedHeap struct {
	*heapgraph.Leaks
	// Bytes counts all objects, garbage included.
	Bytes int64
	// Classes divides those, the largest first.
	Classes []heapgraph.ClassCount
	// Slack is what large objects leave unused of their regions.
	Slack heap.Amount
	// LoaderPath leads to one of ManyLoaders, or is nil.
	LoaderPath *heapgraph.Path

	// merged has the suspects, with those that are held alike as one.
	merged []heapgraph.Suspect
}

// AddHeap completes the evidence of a heap dump.
func (e *Evidence) AddHeap(dumped *DumpedHeap) {
	e.heap, e.Program.Heap = dumped, &model.HeapUsage{Used: dumped.Bytes, Max: e.Dumped.HeapLimit}
	dumped.merged = e.mergeAlike(dumped.Suspects)
	if e.Crash != nil {
		e.Crash.HeapFull = e.isFull()
	}
}

// isFull reports whether the live objects explain a lack of memory.
func (e *Evidence) isFull() bool {
	return e.isAlive(tightShare) || e.isAlive(crampedShare) && !e.Dumped.DefiningClass
}

// ManyLoaders returns the kind of class loader that has several instances and much of the classes, or nil.
func (e *Evidence) ManyLoaders() *model.LoaderKind {
	share := 0.5
	if e.Dumped.DefiningClass { // so the classes are under suspicion already
		share = 0.2
	}
	for i, kind := range e.Dumped.Loaders {
		if e.Crash != nil && kind.Loaders >= heapgraph.SeveralLoaders && float64(kind.Classes) > share*float64(e.Dumped.Classes) {
			return &e.Dumped.Loaders[i]
		}
	}
	return nil
}

// dumpRules leaves out those that need native frames, the code of methods, or the state of the runtime.
func dumpRules() []rule { return []rule{heapOfDump, lockAbandoned, lockContended} }

// isAlive reports whether live objects are known to take a share of the heap's limit.
func (e *Evidence) isAlive(share float64) bool {
	return e.Dumped.HeapLimit > 0 && float64(e.heap.Reachable.Bytes+e.heap.Slack.Bytes) >= share*float64(e.Dumped.HeapLimit)
}

// isBelow is the opposite of isAlive, where the dump is whole enough to prove that.
func (e *Evidence) isBelow(share float64) bool {
	return e.Dumped.HeapLimit > 0 && !e.isAlive(share) && !e.isPartial()
}

// isPartial reports whether much more may be alive than was found to be.
func (e *Evidence) isPartial() bool {
	const slight = 0.1
	unreached := float64(e.heap.Bytes - e.heap.Reachable.Bytes)
	return e.Dumped.Damaged || len(e.Gaps)+len(e.heap.Gaps) > 0 && unreached > slight*float64(max(e.Dumped.HeapLimit, e.heap.Bytes))
}

// lacksPaths reports whether most objects may be held by what the dump lacks, so that the suspects mean little.
func (e *Evidence) lacksPaths() bool {
	return (e.Dumped.Damaged || len(e.heap.Gaps) > 0) && len(e.heap.Classes) > 0 && 2*e.heap.Reachable.Bytes < e.heap.Bytes
}

// heapOfDump says what a dump shows of why memory ran out, and finds a heap that is full though it has not run out yet.
func heapOfDump(e *Evidence) []Finding {
	if e.heap == nil || e.Crash == nil && !e.isAlive(fullShare) {
		return nil
	}
	finding := Finding{Kind: model.FindingOutOfMemory, Next: e.heapCommand("See what fills the heap")}
	if e.Crash != nil {
		thread := e.Crash.Thread
		finding.Threads, finding.Culprits = []*model.Thread{thread}, []*model.Thread{thread}
		if at := slices.IndexFunc(thread.Frames, (*model.Frame).InProgram); at >= 0 {
			finding.Frame = thread.Frames[activity.OwnCall(thread.Frames, at)]
		}
	}
	switch {
	case e.isFull():
		e.explainFull(&finding)
	case e.Dumped.DefiningClass:
		e.explainClasses(&finding)
	case e.lacksPaths():
		finding.Summary, finding.Next = e.HeapClause(), "See what the file has: corewalk heap classes TARGET"
		finding.Evidence = []string{"The largest classes: " + largestClasses(e.heap.Classes), e.messageLine()}
	case e.isBelow(roomyShare) && !e.isGrowing():
		e.explainRoomy(&finding)
	default:
		e.explainUnproven(&finding)
	}
	if slack := e.heap.Slack; e.hasSlack() {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%d large objects each have regions of the heap to themselves, and leave %s of those unused. Smaller objects, or larger regions, avoid that",
			slack.Count, model.ByteSize(slack.Bytes)))
	}
	finding.Evidence = append(finding.Evidence, e.WeakLines()...)
	return []Finding{finding}
}

func (e *Evidence) explainFull(finding *Finding) {
	finding.Kind, finding.Summary = model.FindingHeapFull, "the heap is full"
	if e.isBelow(tightShare) {
		finding.Summary = "the heap is nearly full"
	}
	if e.hasSlack() {
		finding.Summary += ", with " + model.ByteSize(e.heap.Slack.Bytes) + " lost to the regions of large objects"
	}
	if e.topSuspect() != nil {
		finding.Summary += ": " + e.retention()
	}
	e.addSuspect(finding)
	finding.Evidence = append(finding.Evidence, "In all, "+e.aliveClause()+". If that is needed, raise "+e.Dumped.HeapOption)
	if e.isBelow(tightShare) {
		finding.Evidence = append(finding.Evidence, "The rest may be of no use: a collector keeps room to copy into, and a large request needs one piece", e.messageLine())
	}
}

// explainClasses is for a thread that was loading a class, which takes next to nothing of the heap.
func (e *Evidence) explainClasses(finding *Finding) {
	finding.Summary, finding.Next = "it was loading a class: "+e.classesClause(), e.loadersCommand()
	if e.isBelow(tightShare) {
		finding.Kind, finding.Summary = model.FindingMetadataFull, "the space for classes is probably full: "+e.classesClause()
		finding.Evidence = []string{"The thread was loading a class, and the heap has room: " + e.aliveClause()}
	} else {
		finding.Evidence = []string{"That takes the space for classes, and a little of the heap: " + e.aliveClause()}
		if e.hasLargeSuspect() {
			finding.Summary += "; " + e.retention()
		}
	}
	finding.Evidence = slices.Concat(finding.Evidence, e.loaderLines(), []string{"If all those classes are needed, raise " + e.Dumped.ClassOption, e.messageLine()})
}

// explainRoomy blames no suspect, since the largest in a heap with room is innocent.
func (e *Evidence) explainRoomy(finding *Finding) {
	finding.Summary = "the heap is not full: only " + e.aliveClause()
	finding.Next = "Read that message. If it names the space for classes, raise " + e.Dumped.ClassOption +
		". Otherwise see in the source what decides the size that this call asks for: corewalk stacks TARGET"
	finding.Evidence = []string{"Either the call asked for one array that is too large, or the space for classes ran out: " + e.classesClause()}
	if e.ManyLoaders() != nil {
		finding.Summary, finding.Next = finding.Summary+", but "+e.classesClause(), e.loadersCommand()
		finding.Evidence = append([]string{"Either the space for classes ran out, or the call asked for one array that is too large"}, e.loaderLines()...)
	}
	if float64(e.heap.Bytes) >= tightShare*float64(e.Dumped.HeapLimit) {
		finding.Summary = "only " + e.aliveClause() + ", but " + model.ByteSize(e.heap.Bytes-e.heap.Reachable.Bytes) + " more had not been collected"
		finding.Evidence[0] = "The collector may have been off, held off or too slow. Otherwise, " + strings.ToLower(finding.Evidence[0][:1]) + finding.Evidence[0][1:]
		finding.Next = e.heapCommand("See what that is")
	}
	finding.Evidence = append(finding.Evidence, e.messageLine())
}

// explainUnproven is for a heap that may have been too full for the request, or whose fill is not known.
func (e *Evidence) explainUnproven(finding *Finding) {
	if finding.Summary = e.aliveClause(); e.hasLargeSuspect() {
		finding.Summary = e.HeapClause()
		e.addSuspect(finding)
	}
	if e.isBelow(crampedShare) {
		finding.Summary = "the heap has room, though perhaps not for the request: " + finding.Summary
	}
	switch {
	case e.Dumped.HeapLimit == 0:
		finding.Evidence = append(finding.Evidence, "The dump does not show the heap's limit. If "+e.Dumped.HeapOption+" is far more than that, suspect one huge request, or the space for classes")
	case !e.isPartial():
		finding.Evidence = append(finding.Evidence, "The rest of the heap does not help if a request is larger than any free piece, as when an array is copied to grow")
	}
	if e.ManyLoaders() != nil {
		finding.Evidence = slices.Concat(finding.Evidence, []string{"The space for classes may be full too: " + e.classesClause()}, e.loaderLines())
	}
	finding.Evidence = append(finding.Evidence, e.messageLine())
}

func (e *Evidence) hasSlack() bool {
	const notable = 10 // one in so many of the live bytes
	return notable*e.heap.Slack.Bytes > e.heap.Reachable.Bytes
}

func (e *Evidence) hasLargeSuspect() bool {
	return e.topSuspect() != nil && e.topSuspect().Retained.Bytes >= heapgraph.LeastBlamed
}

// isOrdinary reports whether a heap that has not run out looks like a healthy one.
func (e *Evidence) isOrdinary() bool {
	const together = 4 // one in so many of the live bytes, for suspects of several classes that are held alike
	return e.Crash == nil && !e.heap.StandsOut && !e.isAlive(crampedShare) && !e.isPartial() &&
		(!e.hasLargeSuspect() || together*e.topSuspect().Retained.Bytes < e.heap.Reachable.Bytes)
}

func (e *Evidence) messageLine() string {
	return "A dump does not say which memory ran out. The message of the " + e.Dumped.Refusal + " in the program's output does"
}

// isGrowing reports whether the thread that ran out was at work on a large suspect.
func (e *Evidence) isGrowing() bool {
	top := e.topSuspect()
	return top != nil && float64(top.Retained.Bytes) >= growingShare*float64(e.Dumped.HeapLimit) &&
		slices.ContainsFunc(slices.Concat(e.Dumped.Referrers[top.Address], e.Dumped.Referrers[top.Holder.Local]), e.ranOutIn)
}

func (e *Evidence) ranOutIn(call model.FrameRef) bool {
	return e.Crash != nil && call.Thread == e.Crash.Thread
}

// classesClause returns such as "9120 classes are loaded, 8000 of them by 40 instances of PluginLoader".
func (e *Evidence) classesClause() string {
	clause := fmt.Sprintf("%d classes are loaded", e.Dumped.Classes)
	if many := e.ManyLoaders(); many != nil {
		return fmt.Sprintf("%s, %d of them by %d instances of %s", clause, many.Classes, many.Loaders, many.Class)
	}
	return clause
}

func (e *Evidence) loaderLines() []string {
	if e.heap.LoaderPath == nil {
		return nil
	}
	return []string{"Such a loader is held by " + pathLine(*e.heap.LoaderPath)}
}

func (e *Evidence) loadersCommand() string {
	if many := e.ManyLoaders(); many != nil && !strings.ContainsAny(many.Class, `'\`) {
		return "See what keeps class loaders alive: corewalk heap path TARGET '" + many.Class + "'"
	}
	return e.heapCommand("See what keeps class loaders alive")
}
