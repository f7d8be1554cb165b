package inspect

import (
	"context"

	"corewalk/internal/analysis/findings"
	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/model"
)

const (
	// weighedSuspects is how many suspects a verdict goes by, and the number of tiles in a page's treemap.
	weighedSuspects = 40
	// triageSuspects is how many of them the triage of a heap dump lists.
	triageSuspects = 3
)

// weighedHeap is a heap's graph with its suspects.
type weighedHeap struct {
	graph *heapgraph.Graph
	leaks *heapgraph.Leaks
}

// weighHeap finds the suspects. A heap that can't be read is a gap of the snapshot, and gives nil.
func (t *Target) weighHeap(ctx context.Context, evidence *findings.Evidence) (*weighedHeap, error) {
	graph, leaks, err := t.findLeaks(ctx, weighedSuspects)
	return addHeap(ctx, evidence, graph, leaks, err)
}

// addHeap adds to the evidence what a heap tells, or the error with which it could not be read.
func addHeap(ctx context.Context, evidence *findings.Evidence, graph *heapgraph.Graph, leaks *heapgraph.Leaks, err error) (*weighedHeap, error) {
	if err != nil {
		evidence.Gaps = append(evidence.Gaps, model.Gap{What: "the heap", Why: err})
		return nil, ctx.Err()
	}
	if evidence.Dumped != nil {
		dumped := &findings.DumpedHeap{Leaks: leaks, Bytes: graph.Summary.Bytes, Classes: graph.Classes}
		if evidence.Crash != nil { // otherwise no collection need have come first
			dumped.Slack = graph.Slack()
		}
		if many := evidence.ManyLoaders(); many != nil {
			// Without a path, the finding still names the loaders.
			if paths, err := graph.PathsTo(ctx, many.Class, 1); err == nil && len(paths.Groups) > 0 {
				dumped.LoaderPath = &paths.Groups[0].Path
			}
		}
		evidence.AddHeap(dumped)
	}
	var gaps model.Gaps // the threads and the heap may lack the same part of a file
	gaps.Merge(evidence.Gaps...)
	gaps.Merge(leaks.Gaps...)
	evidence.Gaps = gaps.List()
	return &weighedHeap{graph, leaks}, ctx.Err()
}
