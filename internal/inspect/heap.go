package inspect

import (
	"context"
	"fmt"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/report"
)

// HeapClasses counts the objects and bytes of each class.
func (t *Target) HeapClasses(ctx context.Context) (*report.HeapClasses, error) {
	var census *heap.Census
	gaps, err := t.source.Heap(ctx, true, func(h heap.Heap) (err error) {
		census, err = heap.Count(ctx, h, t.progress)
		return err
	})
	if err != nil {
		return nil, withFix(err)
	}
	if !census.Summary.Traced {
		gaps.Roots = nil
	}
	return &report.HeapClasses{
		Header: report.NewHeader(census.Lost.Gaps(), gaps.Objects, gaps.Roots), Target: t.info(),
		Heap: report.HeapSummary(census.Summary), Classes: report.NewClassCounts(census.Classes),
	}, nil
}

// readGraph copies the objects' references, for analysis after the pause.
func (t *Target) readGraph(ctx context.Context) (graph *heap.Graph, _ []model.Gap, err error) {
	gaps, err := t.source.Heap(ctx, false, func(h heap.Heap) (err error) {
		graph, err = heap.Build(ctx, h, t.progress)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return graph, slices.Concat(graph.Lost.Gaps(), gaps.Objects, gaps.Roots), nil
}

// HeapLeaks finds up to limit places in which most of the heap has piled up.
func (t *Target) HeapLeaks(ctx context.Context, limit int) (*report.HeapLeaks, error) {
	graph, gaps, err := t.readGraph(ctx)
	if err != nil {
		return nil, withFix(err)
	}
	answer, _, err := t.findLeaks(ctx, graph, gaps, limit)
	return answer, err
}

// findLeaks also returns the answer's gaps: those of the graph, and its own.
func (t *Target) findLeaks(ctx context.Context, graph *heap.Graph, gaps []model.Gap, limit int) (*report.HeapLeaks, []model.Gap, error) {
	leaks, err := graph.Leaks(ctx, limit, t.progress)
	if err != nil {
		return nil, nil, err
	}
	gaps = append(gaps, leaks.Gaps...)
	return &report.HeapLeaks{
		Header: report.NewHeader(gaps), Target: t.info(), Heap: report.HeapSummary(graph.Summary),
		Reachable: report.Amount(leaks.Reachable), Suspects: report.Each(leaks.Suspects, report.NewSuspect),
	}, gaps, nil
}

// PathQuery names the objects of a class or, if Class is empty, the object that holds Address.
type PathQuery struct {
	Class   string
	Address mem.Addr
	// Limit is the most paths to find for a class.
	Limit int
}

// HeapPath says why objects are alive.
func (t *Target) HeapPath(ctx context.Context, query PathQuery) (*report.HeapPath, error) {
	graph, gaps, err := t.readGraph(ctx)
	if err != nil {
		return nil, withFix(err)
	}
	t.progress.Update("Finding paths", 0, 0)
	var paths *heap.Paths
	if query.Class == "" {
		paths, err = graph.PathTo(ctx, query.Address)
	} else {
		paths, err = graph.PathsTo(ctx, query.Class, query.Limit)
	}
	if err != nil && len(gaps) > 0 && ctx.Err() == nil {
		return nil, fmt.Errorf("%w (the walk lacks %s: %w)", err, gaps[0].What, gaps[0].Why)
	} else if err != nil {
		return nil, err
	}
	return &report.HeapPath{
		Header: report.NewHeader(gaps, paths.Gaps), Target: t.info(), Heap: report.HeapSummary(graph.Summary),
		Paths: report.Each(paths.Reached, report.NewHolding), Others: report.Amount(paths.Others), Unreachable: report.Amount(paths.Unreachable),
	}, nil
}

// DiffHeaps says which classes grew between two counts.
func DiffHeaps(before, after *report.HeapClasses) *report.HeapDiff {
	header := report.NewHeader()
	var counts [2][]heap.ClassCount
	for i, side := range []*report.HeapClasses{before, after} {
		for _, gap := range side.Gaps {
			gap.What = []string{"before, ", "after, "}[i] + gap.What
			header.Gaps = append(header.Gaps, gap)
		}
		for _, class := range side.Classes {
			if before.Target.PID != after.Target.PID {
				class.Name = java.WithoutAddress(class.Name)
			}
			counts[i] = append(counts[i], heap.ClassCount(class))
		}
	}
	return &report.HeapDiff{
		Header: header, Classes: report.Each(heap.Diff(counts[0], counts[1]), report.NewClassChange),
		Before: report.HeapSide{Target: before.Target, Heap: before.Heap}, After: report.HeapSide{Target: after.Target, Heap: after.Heap},
	}
}
