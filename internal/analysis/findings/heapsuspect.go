package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/model"
)

func (e *Evidence) topSuspect() *heapgraph.Suspect {
	if e.heap == nil || len(e.heap.merged) == 0 {
		return nil
	}
	return &e.heap.merged[0]
}

// HeapClause says how much of a dump's heap is alive, and what retains most. It is empty for any other target.
func (e *Evidence) HeapClause() string {
	switch {
	case e.heap == nil:
		return ""
	case e.lacksPaths():
		return "the dump does not show what holds most of the heap, but its " + model.ByteSize(e.heap.Bytes) + " of objects include " + largestClasses(e.heap.Classes[:1])
	case e.isOrdinary():
		return e.aliveClause() + ", and nothing stands out in it"
	case !e.hasLargeSuspect():
		return e.aliveClause()
	default:
		return e.aliveClause() + ", and " + e.retention()
	}
}

// aliveClause returns such as "9.0 MB of the heap's 64.0 MB is alive".
func (e *Evidence) aliveClause() string {
	alive := model.ByteSize(e.heap.Reachable.Bytes)
	if e.isPartial() {
		alive = "at least " + alive
	}
	if limit := e.Dumped.HeapLimit; limit > 0 {
		return alive + " of the heap's " + model.ByteSize(limit) + " is alive"
	}
	return alive + " of the heap is alive"
}

// retention returns such as "a HashMap in static Shop.carts retains 8.1 MB (90%)". The share is of what is alive.
func (e *Evidence) retention() string {
	top := e.topSuspect()
	holder, more := top.Holder.Display, ""
	if keeper := e.Dumped.KeeperOn(top.Holder.Via); keeper != nil && keeper.Kind == model.KeeperFinalizer {
		return "objects that wait for their finalizers retain " + e.retained(top)
	} else if keeper != nil {
		if holder += ", through " + keeperPhrase(keeper); top.Holder.IsRoot || top.Holder.Display == "static "+keeper.Field {
			holder = keeperPhrase(keeper)
		}
	} else if call, isLocal := e.holdingCall(top); isLocal {
		if holder += ", reached from " + localOf(call); top.Holder.IsRoot {
			holder = localOf(call)
		}
	}
	if len(top.Loaders) > 0 && top.Loaders[0].Count >= heapgraph.SeveralLoaders && top.Loaders[0].Name != top.Class.Name {
		more = fmt.Sprintf(", with %d class loaders (%s)", top.Loaders[0].Count, top.Loaders[0].Display)
	}
	if few := top.Outliers; few != nil {
		more += fmt.Sprintf(", %d%% of it in %d of %d %s", 100*int64(few.Retained)/top.Retained.Bytes, few.Count, few.Of, cmp.Or(few.Class.Display, "entries"))
	}
	if top.Count > 1 {
		return fmt.Sprintf("%d instances of %s, one of them held by %s, retain %s%s", top.Count, top.Class.Display, holder, e.retained(top), more)
	}
	return fmt.Sprintf("one %s, held by %s, retains %s%s", top.Class.Display, holder, e.retained(top), more)
}

func localOf(call model.FrameRef) string {
	return "a local of " + call.Thread.Frames[call.Frame].ShortName() + " on " + call.Thread.Ref().Label()
}

// keeperPhrase returns such as `the thread-local Shop.AUDIT of "http-1"`.
func keeperPhrase(keeper *model.Keeper) string {
	owner := ""
	if threads := keeper.Threads; len(threads) > 1 {
		owner = fmt.Sprintf(" of %s and %s", threads[0].Ref().Label(), model.Counted(len(threads)-1, "other worker"))
	} else if len(threads) == 1 {
		owner = " of " + threads[0].Ref().Label()
	}
	named := func(noun string) string { return strings.TrimSpace("the "+noun+" "+keeper.Field) + owner }
	switch keeper.Kind {
	case model.KeeperThreadLocals:
		return named("thread-locals")
	case model.KeeperThreadLocal:
		if keeper.Field == "" {
			return "a thread-local" + owner
		}
		return named("thread-local")
	case model.KeeperQueue:
		return "the queue of " + named("executor")
	default:
		return named("executor")
	}
}

func (e *Evidence) retained(suspect *heapgraph.Suspect) string {
	return fmt.Sprintf("%s (%.0f%%)", model.ByteSize(suspect.Retained.Bytes), 100*float64(suspect.Retained.Bytes)/float64(max(e.heap.Reachable.Bytes, 1)))
}

// holdingCall returns the program's call that keeps a suspect alive, if only frames do.
func (e *Evidence) holdingCall(suspect *heapgraph.Suspect) (model.FrameRef, bool) {
	calls := slices.DeleteFunc(slices.Clone(e.Dumped.Referrers[suspect.Holder.Local]), func(call model.FrameRef) bool {
		return !call.Thread.Frames[call.Frame].InProgram()
	})
	if len(calls) == 0 {
		return model.FrameRef{}, false
	}
	return calls[max(0, slices.IndexFunc(calls, e.ranOutIn))], true
}

// addSuspect adds the evidence on the top suspect, and the thread that holds it.
func (e *Evidence) addSuspect(finding *Finding) {
	top := e.topSuspect()
	if top == nil {
		return
	}
	finding.Evidence = append(finding.Evidence, e.SuspectLines()...)
	if keeper := e.Dumped.KeeperOn(top.Holder.Via); keeper != nil {
		e.addWorker(finding, keeper)
	} else if call, isLocal := e.holdingCall(top); isLocal && !e.ranOutIn(call) {
		finding.Threads, finding.Culprits = append(finding.Threads, call.Thread), append(finding.Culprits, call.Thread)
		if e.Crash != nil && top.Count == 1 && top.Dominant {
			finding.Evidence = append(finding.Evidence, e.Crash.Thread.Ref().Label()+" was only the one to find no room: "+
				call.Thread.Ref().Label()+" holds that memory, and "+e.doing(call.Thread))
		}
	}
}

// addWorker shows a thread that should be emptying a queue.
func (e *Evidence) addWorker(finding *Finding, keeper *model.Keeper) {
	if !keeper.Kind.HasWorkers() || len(keeper.Threads) == 0 || slices.Contains(finding.Threads, keeper.Threads[0]) {
		return
	}
	worker := keeper.Threads[0]
	// A timer's worker waits in no task until one is due.
	if keeper.Kind != model.KeeperFinalizer && e.Activities.Of(worker).Waits() && !slices.ContainsFunc(worker.Frames, (*model.Frame).InProgram) {
		return
	}
	finding.Threads, finding.Culprits = append(finding.Threads, worker), append(finding.Culprits, worker)
	finding.Evidence = append(finding.Evidence, worker.Ref().Label()+", which should empty that queue, "+e.doing(worker))
}

// SuspectLines says what is in a dump's top suspect and how it is held, and names the next if that is large too.
func (e *Evidence) SuspectLines() (lines []string) {
	const nextShare = 5 // one in so many of the live bytes
	top := e.topSuspect()
	if top == nil || e.lacksPaths() || e.isOrdinary() || e.Crash == nil && !e.hasLargeSuspect() {
		return nil
	}
	lines = []string{"What piles up: " + largestClasses(top.Contents)}
	if few := top.Outliers; few != nil {
		var largest []string
		for _, outlier := range few.Largest {
			largest = append(largest, fmt.Sprintf("%s at %v", model.ByteSize(int64(outlier.Retained)), outlier.Address))
		}
		lines = append(lines, "The few that hold most of it: "+strings.Join(largest, ", "))
	}
	if path := top.Path; len(path.Steps) > 0 {
		if call, isLocal := e.holdingCall(top); isLocal { // of the calls that hold it, name the one that the summary does
			path.Root.Display = localOf(call)
		}
		lines = append(lines, "Path from a root: "+pathLine(path))
	}
	if all := e.heap.merged; len(all) > 1 && nextShare*all[1].Retained.Bytes >= e.heap.Reachable.Bytes {
		lines = append(lines, fmt.Sprintf("The next largest: %s in %d × %s, held by %s", e.retained(&all[1]), all[1].Count, all[1].Class.Display, all[1].Holder.Display))
	}
	return lines
}

// largestClasses lists the first few.
func largestClasses(classes []heapgraph.ClassCount) string {
	const most = 3
	var parts []string
	for _, class := range classes[:min(len(classes), most)] {
		parts = append(parts, fmt.Sprintf("%s in %d × %s", model.ByteSize(class.Bytes), class.Count, class.Display))
	}
	return strings.Join(parts, ", ")
}

// pathLine keeps the root and the last few references.
func pathLine(path heapgraph.Path) string {
	const mostSteps = 4
	names, steps := []string{path.Root.Display}, path.Steps
	if len(steps) > mostSteps {
		names, steps = append(names, "…"), steps[len(steps)-mostSteps+1:]
	}
	for _, step := range steps {
		names = append(names, step.Display)
	}
	return strings.Join(names, " → ")
}
