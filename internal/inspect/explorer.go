package inspect

import (
	"context"
	"runtime/debug"
	"slices"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/guard"
	"corewalk/internal/lang"
	"corewalk/internal/lang/expr"
	"corewalk/internal/mem/filemap"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

// Explorer answers questions about the objects of one heap. What they share is built once, when it is first
// needed. It is not safe for concurrent use.
type Explorer struct {
	target  *Target
	heap    *source.OpenHeap
	values  *lang.Expander
	classes *expr.Classes
	// built is nil until graph is called.
	built *heapgraph.Graph
	// builtTree is nil until tree is called.
	builtTree *heapgraph.Tree
	// groups has the results of retainedGroups so far.
	groups map[report.Grouping][]heapgraph.ClassGroup
	// largest is set only by an Exploration.
	largest map[string]*heapgraph.Largest
}

// Explorer opens the heap of a target that does not change: a file, or a process that was opened with Still.
// It is valid until the target is closed.
func (t *Target) Explorer(ctx context.Context) (*Explorer, error) {
	h, err := t.source.OpenHeap(ctx)
	if err != nil {
		return nil, withFix(err)
	}
	values := h.NewValues()
	return &Explorer{groups: map[report.Grouping][]heapgraph.ClassGroup{}, target: t, heap: h, values: values, classes: expr.NewClasses(values)}, nil
}

func (e *Explorer) graph(ctx context.Context) (_ *heapgraph.Graph, err error) {
	if e.built == nil {
		if e.built, err = heapgraph.Build(ctx, e.heap.Heap, e.target.space, e.target.progress); err != nil {
			return nil, withFix(err)
		}
		releaseWalk()
	}
	return e.built, nil
}

func (e *Explorer) tree(ctx context.Context) (*heapgraph.Tree, error) {
	graph, err := e.graph(ctx)
	if err == nil && e.builtTree == nil {
		e.builtTree, err = graph.Tree(ctx, e.values, e.target.progress)
	}
	return e.builtTree, err
}

// releaseWalk drops the garbage of a walk and the target's pages, which would add to the peak that is still to come.
func releaseWalk() {
	debug.FreeOSMemory()
	guard.Go(filemap.UnmapPages)
}

// header has what the walks so far have lacked, and more gaps. Those of the roots count only once there is a graph.
func (e *Explorer) header(more ...[]model.Gap) report.Header {
	gaps := e.heap.Gaps()
	if e.built == nil {
		return report.NewHeader(gaps.Objects, slices.Concat(more...))
	}
	return report.NewHeader(e.built.Lost.Gaps(), gaps.Objects, gaps.Roots, slices.Concat(more...))
}
