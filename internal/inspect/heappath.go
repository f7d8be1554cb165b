package inspect

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/report"
)

// PathQuery names the objects of a class or, if Class is empty, the object that holds Address.
type PathQuery struct {
	// Class is taken for a static field, or a path from one or from an address, if no class with objects has the name.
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
	var paths *heapgraph.Paths
	if query.Class != "" {
		paths, err = graph.PathsTo(ctx, query.Class, query.Limit)
	}
	if errors.Is(err, heapgraph.ErrNoSuchClass) && strings.Contains(query.Class, ".") {
		expression := strings.TrimPrefix(query.Class, "static ") // as a path spells a root
		if query.Address, err = t.addressOf(ctx, expression, err); err == nil && t.source.Target().Kind == model.TargetProcess {
			return t.pathInCopy(ctx, expression)
		}
	}
	if paths == nil && err == nil {
		paths, err = graph.PathTo(ctx, query.Address)
	}
	if err != nil && len(gaps) > 0 && ctx.Err() == nil {
		return nil, fmt.Errorf("%w (the walk lacks %s: %w)", err, gaps[0].What, gaps[0].Why)
	} else if err != nil {
		return nil, err
	}
	return &report.HeapPath{
		Header: report.NewHeader(gaps, paths.Gaps), Target: t.info(), Heap: reportSummary(graph.Summary),
		Paths: report.Each(paths.Groups, reportPathGroup), Others: report.Amount(paths.Others), Unreachable: report.Amount(paths.Unreachable),
		NotStrong: reportNotStrong(paths.NotStrong),
	}, nil
}

// addressOf evaluates a text that has failed as the name of a class. Of a running process, it only tells that there is such an object.
func (t *Target) addressOf(ctx context.Context, text string, asClass error) (mem.Addr, error) {
	explorer, err := t.Explorer(ctx)
	if err != nil {
		return 0, err
	}
	readings, err := explorer.Evaluate(ctx, text)
	switch {
	case err == nil && readings[0].Classes != nil:
		return 0, asClass
	case err != nil && !strings.ContainsAny(strings.ReplaceAll(text, "[]", ""), "[("): // it may have been meant as either
		return 0, fmt.Errorf("%w; nor is it a path to an object: %w", asClass, err)
	default:
		return explorer.AddressOf(ctx, text)
	}
}

// pathInCopy reads an expression and the graph at one instant, since the objects of a running process move.
func (t *Target) pathInCopy(ctx context.Context, expression string) (*report.HeapPath, error) {
	t.space.Close()
	spec := t.spec
	spec.Still = true
	still, err := Open(ctx, spec)
	if err != nil {
		return nil, err
	}
	defer still.Close()
	explorer, err := still.Explorer(ctx)
	if err != nil {
		return nil, err
	}
	address, err := explorer.AddressOf(ctx, expression)
	if err != nil {
		return nil, err
	}
	answer, err := still.HeapPath(ctx, PathQuery{Address: address})
	if pauses, gaps := still.source.Paused(); err == nil && pauses != nil {
		answer.AddPauses(*pauses)
		answer.AddGaps(gaps)
	}
	return answer, err
}
