package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/model"
)

// The shares of the usable heap from which it counts as full.
const (
	fullShare = 0.95
	// tightShare is enough once the lack of room has shown, in a refusal or in thrashing.
	tightShare = 0.85
)

// heapFull finds a heap that its collector can't empty, and a process that died for want of room in it, and not of other memory.
func heapFull(evidence *Evidence) []Finding {
	finding := Finding{Kind: model.FindingHeapFull, Summary: "the heap is full", Next: evidence.heapCommand("See what fills the heap")}
	if crash := evidence.Crash; crash != nil && crash.HeapFull {
		if crash.Thread != nil {
			finding.Threads = []*model.Thread{crash.Thread}
		}
		finding.Next += evidence.dumpOnError()
		return []Finding{finding}
	}
	pressure := evidence.Pressure
	if pressure == nil {
		return nil
	}
	thrash, thrashes := evidence.thrash()
	left, share := evidence.heapLeft()
	hurts := pressure.Trigger != model.TriggerMetadata && (pressure.RanOut || thrashes && !thrash.requested)
	if share < tightShare || share < fullShare && !hurts {
		return nil
	}
	after := "a full collection"
	if pressure.Concurrent || !slices.ContainsFunc(pressure.Recent, func(c model.Collection) bool { return c.Full }) {
		after = "collecting"
	}
	limit := model.ByteSize(evidence.Program.Heap.Max)
	if usable := max(pressure.Usable, left); float64(usable) < tightShare*float64(evidence.Program.Heap.Max) {
		finding.Evidence = []string{"Its limit is " + limit + ", but the collector reserves the rest, or can't fit these objects into it"}
		limit = "usable " + model.ByteSize(usable)
	}
	finding.Summary = fmt.Sprintf("%s of the heap's %s is still in use after %s", model.ByteSize(left), limit, after)
	if thrashes {
		finding.Summary += ", and " + thrash.summary
	} else if pressure.RanOut {
		finding.Summary += ", and " + pressure.Refusal + " has been thrown"
	}
	if thrashes && pressure.RanOut {
		finding.Evidence = append(finding.Evidence, pressure.Refusal+" has been thrown")
	}
	if last := pressure.Recent[len(pressure.Recent)-1]; !thrashes && last.End != 0 && pressure.Age > last.End+clockSlack {
		finding.Evidence = append(finding.Evidence, "The last collection was "+model.Duration(pressure.Age-last.End)+" ago: what the program has dropped since still counts")
	}
	if finding.Threads = pressure.Allocating; pressure.RanOut {
		finding.Next += evidence.dumpOnError()
	}
	return []Finding{finding}
}

// heapLeft returns the bytes that the collector could not free, and their share of what the heap can hold. They are zero
// if no recent collection has covered the whole heap, so that all of it may be garbage.
func (e *Evidence) heapLeft() (left int64, share float64) {
	pressure := e.Pressure
	if e.Program == nil || e.Program.Heap == nil || pressure.Usable == 0 {
		return 0, 0
	}
	covered := false
	for _, collection := range slices.Backward(pressure.Recent) {
		if collection.Left != 0 {
			left = min(cmp.Or(left, collection.Left), collection.Left)
		}
		if covered = left != 0 && (collection.Full || pressure.Concurrent); covered {
			break
		}
	}
	if !covered && !e.isBetweenFulls(left) {
		return 0, 0
	}
	if !pressure.Collecting && len(pressure.Allocating) == 0 { // a concurrent sweep may have freed more
		left = min(left, e.Program.Heap.Used)
	}
	return left, float64(left) / float64(pressure.Usable)
}

// isBetweenFulls reports whether young collections that follow each other at once, and free nothing, have pushed the last
// full one off the list.
func (e *Evidence) isBetweenFulls(left int64) bool {
	recent := e.Pressure.Recent
	if !e.Pressure.OftenFull || len(recent) <= leastFulls || float64(left) < fullShare*float64(e.Pressure.Usable) {
		return false
	}
	last := recent[len(recent)-1]
	return runOf(recent, max(last.Start, last.End)).span < leastThrash
}

// heapCommand returns the step that shows what keeps memory alive.
func (e *Evidence) heapCommand(purpose string) string {
	if kind := e.Target.Kind; kind == model.TargetPack || kind == model.TargetLog {
		return purpose + ": corewalk heap leaks CORE (a " + string(kind) + " holds no heap)"
	}
	return purpose + ": corewalk heap leaks TARGET"
}

// dumpOnError is a sentence on the heap dump that the flags ask for when memory first runs out, or is empty.
func (e *Evidence) dumpOnError() string {
	if e.Program == nil {
		return ""
	}
	asked, place := false, "java_pidN.hprof in its working folder"
	for _, flag := range e.Program.Flags {
		if strings.HasSuffix(flag, "HeapDumpOnOutOfMemoryError") {
			asked = strings.HasPrefix(flag, "-XX:+")
		} else if strings.HasPrefix(flag, "-XX:HeapDumpPath") {
			place = "at -XX:HeapDumpPath"
		}
	}
	if !asked {
		return ""
	}
	return ". The flags also ask for a heap dump at the first such error (" + place + "): corewalk DUMP"
}
