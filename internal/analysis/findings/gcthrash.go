package findings

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"corewalk/internal/model"
)

const (
	// leastThrash is how much time must have gone into pauses. Many programs collect a few times in a row as they start.
	leastThrash = time.Second
	// longThrash is a run of pauses that counts by itself, whatever came before it.
	longThrash = 3 * time.Second
	// clockSlack covers the steps of a runtime's clock, and the time that it takes to look.
	clockSlack = 250 * time.Millisecond
	// crowdedShare is the share of the heap in live objects from which a concurrent collector lacks the room to keep up.
	crowdedShare = 0.75
	// leastFulls is how many full collections in a row are no accident.
	leastFulls = 3
)

// thrash says in what way collections take most of the time.
type thrash struct {
	summary string
	// requested says that the program asks for them.
	requested bool
}

// gcThrash finds a process that does little but collect.
func gcThrash(evidence *Evidence) []Finding {
	thrash, thrashes := evidence.thrash()
	if !thrashes {
		return nil
	}
	pressure := evidence.Pressure
	finding := Finding{Kind: model.FindingGCThrash, Summary: thrash.summary, Threads: pressure.Allocating}
	if paused, uptime := evidence.lifetime(); !pressure.Concurrent && paused > 0 && uptime > paused && !strings.Contains(thrash.summary, spent(paused, uptime)) {
		finding.Evidence = []string{"Pauses for collections have taken " + spent(paused, uptime)}
	}
	left, share := evidence.heapLeft()
	switch {
	case thrash.requested:
		finding.Threads, finding.Next = pressure.Requesting, "Remove those calls"
		if pressure.RequestOption != "" {
			finding.Next += ", or have them ignored with " + pressure.RequestOption
		}
		if callers := pressure.Requesting; len(callers) > 0 {
			finding.Culprits, finding.Evidence = callers[:1], append(finding.Evidence, evidence.placeOf(callers, agreeing(len(callers), "calls it", "call it")))
		}
	case pressure.Trigger == model.TriggerMetadata && share < tightShare:
		finding.Summary += ", for want of room for classes"
		finding.Next = "See the space for classes, and its limit: corewalk vm TARGET"
	case share >= tightShare: // the finding of a full heap has the command
		finding.Next = "If all of that is needed, raise " + pressure.HeapOption
	default:
		if left > 0 {
			finding.Summary += fmt.Sprintf(", with %s of the heap's %s still in use", model.ByteSize(left), model.ByteSize(evidence.Program.Heap.Max))
		}
		if callers := pressure.Allocating; len(callers) > 0 && pressure.Fulls != nil {
			finding.Culprits, finding.Evidence = callers[:1], append(finding.Evidence, evidence.placeOf(callers, agreeing(len(callers), "allocates", "allocate")))
		}
		finding.Next = evidence.heapCommand("Raise " + pressure.HeapOption + ", or see what fills the heap")
	}
	return []Finding{finding}
}

func (e *Evidence) thrash() (_ thrash, thrashes bool) {
	pressure := e.Pressure
	switch {
	case pressure == nil || e.isHeldOff():
		return thrash{}, false
	case pressure.Concurrent: // with room to spare, a stall only means that the program is quicker than the collector
		stalled := len(pressure.Allocating)
		_, share := e.heapLeft()
		summary := model.Counted(stalled, "thread") + agreeing(stalled, " is", " are") + " stalled until the collector frees memory"
		return thrash{summary: summary}, stalled > 0 && share >= crowdedShare
	}
	requested := pressure.Trigger == model.TriggerRequest || pressure.Trigger == "" && len(pressure.Requesting) > 0
	found, fulls := thrash{requested: requested}, pressure.Fulls
	now, known := e.now(requested)
	switch {
	case isThrashing(fulls):
		found.summary = took(fmt.Sprint(fulls.Count, " full collections"), fulls.Paused, fulls.Span)
	case known:
		found.summary = e.recentThrash(now, requested)
	}
	if watched := pressure.Watched; found.summary == "" && isThrashing(watched) {
		found.summary = took("collections", watched.Paused, watched.Span)
	}
	if found.summary == "" {
		return thrash{}, false
	}
	if requested {
		found.summary += ", because of calls of " + pressure.RequestCall
	}
	return found, true
}

func isThrashing(stretch *model.Stretch) bool {
	return stretch != nil && stretch.Count >= leastFulls && stretch.Span >= leastThrash && 2*stretch.Paused > stretch.Span
}

// recentThrash goes by the collections that the runtime lists. It is empty if they leave the program enough time.
func (e *Evidence) recentThrash(now time.Duration, requested bool) (summary string) {
	recent := e.Pressure.Recent
	paused, uptime := e.lifetime()
	allAlong := paused >= leastThrash && uptime > paused && 3*paused > 2*uptime && e.Program.Collections.Full >= leastFulls
	mostOfLife := allAlong && paused >= longThrash
	run, whole := costliestRun(recent, now), runOf(recent, now)
	_, share := e.heapLeft()
	last := recent[len(recent)-1]
	isBrief := whole.span < longThrash && (last.End == 0 || now-last.End < leastThrash)

	// Young collections are costly too while a program builds up its data or allocates flat out.
	var repeats bool
	lasts := run.paused >= longThrash || whole.surplus() > 0 && e.hasPausedForLong(whole)
	switch {
	case len(recent) == 1: // the runtime has kept only its last collection, and its totals
		repeats, lasts = run.fulls > 0 && mostOfLife, true
	case share >= tightShare, requested: // young ones may fill most of the list
		// A brief list does not show where trouble began. With no room left, the next full collection is due at once.
		if isBrief && whole.surplus() > 0 && (whole.fulls > 1 || share >= fullShare) {
			run = whole
		}
		repeats = run.fulls >= leastFulls || run.fulls > 0 && len(run.collections) > leastFulls
	default:
		hasCause := share >= 0.5 || e.Pressure.Trigger == model.TriggerMetadata
		repeats = run.fulls >= leastFulls && (hasCause || run.paused >= longThrash) || run.fulls > 0 && mostOfLife
	}
	switch {
	case repeats && lasts && run.isSteady() && !mostOfLife:
		return took("collections", run.paused, run.span)
	case repeats && lasts && run.isSteady(),
		// One delay on a busy machine outweighs a list of brief collections, but not the totals.
		allAlong && (share >= tightShare || requested) && isBrief && whole.fulls > 0 && whole.isSteady():
		return "collections have taken " + spent(paused, uptime)
	// The list may span only the moment between two full collections, so that its share of pauses says nothing.
	case share >= fullShare && e.Pressure.OftenFull && len(recent) > leastFulls && whole.span < leastThrash && (paused == 0 || paused >= leastThrash):
		return fmt.Sprintf("%d collections in the last %s freed next to nothing", len(recent), model.Duration(whole.span))
	default:
		return ""
	}
}

func took(collections string, paused, span time.Duration) string {
	return fmt.Sprintf("%s took %.0f%% of the last %s", collections, 100*min(paused.Seconds()/span.Seconds(), 1), model.Duration(span))
}

func spent(paused, uptime time.Duration) string {
	return fmt.Sprintf("%s of the %s since it started", model.Duration(paused), model.Duration(uptime))
}

func (e *Evidence) isTight() bool {
	_, share := e.heapLeft()
	return share >= tightShare
}

// now returns the runtime's age. With no clock that is the time of the last collection, if something shows that it was just now.
func (e *Evidence) now(requested bool) (age time.Duration, known bool) {
	pressure := e.Pressure
	if len(pressure.Recent) == 0 {
		return 0, false
	}
	last := pressure.Recent[len(pressure.Recent)-1]
	logged := max(last.Start, last.End)
	switch {
	case last.End == 0:
		return max(logged, pressure.Age), true
	case pressure.Age != 0:
		return max(logged, pressure.Age-clockSlack), true
	case pressure.Collecting, pressure.LatestAge != 0 && (pressure.LatestAge-logged).Abs() < clockSlack:
		return logged, true
	case requested:
		return logged, len(pressure.Requesting) > 0
	default: // with no clock: had the program gone on for long, it would have needed another collection
		return logged, len(pressure.Allocating) > 0 && e.isTight() ||
			slices.ContainsFunc(e.Threads, func(thread *model.Thread) bool { return thread.State == model.StateRunning })
	}
}

// lifetime returns for how long collections have stopped the program, and how long it has run. Either is zero if it is not known.
func (e *Evidence) lifetime() (paused, uptime time.Duration) {
	if e.Program == nil || e.Program.Collections == nil {
		return 0, 0
	}
	uptime = e.Pressure.Age
	if recent := e.Pressure.Recent; len(recent) > 0 {
		uptime = max(uptime, recent[len(recent)-1].Start, recent[len(recent)-1].End)
	}
	return e.Program.Collections.Paused, uptime
}

// hasPausedForLong is for a heap so small that all the collections which are on record took but a moment.
func (e *Evidence) hasPausedForLong(recent run) bool {
	paused, _ := e.lifetime()
	if paused == 0 && e.Program != nil && e.Program.Collections != nil { // then go by their number
		paused = recent.paused / time.Duration(len(recent.collections)) * time.Duration(e.Program.Collections.Count)
	}
	return max(paused, recent.paused) >= leastThrash
}
