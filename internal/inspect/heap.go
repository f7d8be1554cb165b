package inspect

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/report"
	"corewalk/internal/vm"
)

// observeHeap is observeStacks for readers of the heap. It waits for a live process to finish a collection.
func (t *Target) observeHeap(ctx context.Context, readers ...func(*instant) error) (now *instant, err error) {
	err = t.betweenCollections(ctx, func(acceptable vm.Collection) error {
		ready := func(now *instant) error {
			reader, err := now.heapReader()
			if err == nil && acceptable != vm.Moving && reader.Collection() > acceptable {
				return errCollecting
			}
			return err
		}
		now, err = t.observeStacks(ctx, slices.Insert(slices.Clone(readers), 0, ready)...)
		return err
	})
	return now, err
}

// economize keeps down the pages that are cached of a live process, for work that passes over all its stack chunks.
func (t *Target) economize() {
	const mostCached = 32 << 20
	if running, ok := t.process.Backend.(process.Live); ok {
		running.LimitCache(mostCached)
	}
}

func (now *instant) heapReader() (vm.HeapReader, error) {
	reader, ok := now.snapshot.(vm.HeapReader)
	switch {
	case now.process.Kind == report.TargetPack:
		return nil, errors.New("a pack holds no heap: use the core or the process that it was made from")
	case now.runtimeErr != nil:
		return nil, withFix(fmt.Errorf("the heap can't be read: %w", now.runtimeErr))
	case !ok:
		return nil, errors.New("the target has no managed heap: it runs neither HotSpot nor Mono")
	default:
		return reader, nil
	}
}

func withFix(err error) error {
	if fix := fixFor(err); fix != "" {
		return fmt.Errorf("%w; %s", err, fix)
	}
	return err
}

func (now *instant) heapRequest() vm.HeapRequest {
	return vm.HeapRequest{Stacks: now.stacks, Walker: now.walker, Progress: now.progress}
}

// heapReading is what one pause read of the heap.
type heapReading struct {
	census *heap.Census
	// graph is nil unless readGraph made the reading.
	graph *heap.Graph
	gaps  []report.Gap
}

// readCensus returns the reader that counts the heap's objects.
func (into *heapReading) readCensus(ctx context.Context) func(*instant) error {
	return into.reader(ctx, func(h heap.Heap, progress report.Progress) (err error) {
		into.census, err = heap.Count(ctx, h, progress)
		return err
	})
}

// readGraph returns the reader that counts the objects, and copies their references for analysis after the pause.
func (into *heapReading) readGraph(ctx context.Context) func(*instant) error {
	return into.reader(ctx, func(h heap.Heap, progress report.Progress) (err error) {
		if into.graph, err = heap.Build(ctx, h, progress); err == nil {
			into.census = into.graph.Census
		}
		return err
	})
}

func (into *heapReading) reader(ctx context.Context, walk func(heap.Heap, report.Progress) error) func(*instant) error {
	return func(now *instant) error {
		reader, err := now.heapReader()
		if err != nil {
			return err
		}
		h, err := reader.Heap(ctx, now.heapRequest())
		if err != nil {
			return withFix(err)
		}
		if err := walk(h, now.progress); err != nil {
			return err
		}
		into.gaps = slices.Concat(lossGaps(into.census.Lost), h.Gaps())
		return nil
	}
}

func lossGaps(lost heap.Loss) []report.Gap {
	if lost.Places == 0 {
		return nil
	}
	gap := lost.Gap()
	gap.Fix = fixFor(lost.Why)
	return []report.Gap{gap}
}

// heapHeader returns the header of an answer about the heap. One that needs the roots also lacks
// what the stacks of the runtime's threads lack.
func (now *instant) heapHeader(needsRoots bool, own ...[]report.Gap) report.Header {
	if !needsRoots {
		return newHeader(slices.Concat(now.openingGaps(), slices.Concat(own...)))
	}
	managed := slices.DeleteFunc(slices.Clone(now.threads), func(th *thread) bool { return th.ID == 0 })
	return newHeader(slices.Concat(now.openingGaps(), slices.Concat(own...), incompleteStacks(managed)))
}

// HeapClasses counts the objects and bytes of each class.
func (t *Target) HeapClasses(ctx context.Context) (*report.HeapClasses, error) {
	t.economize()
	var read heapReading
	now, err := t.observeHeap(ctx, read.readCensus(ctx))
	if err != nil {
		return nil, err
	}
	return now.heapClasses(&read), nil
}

func (now *instant) heapClasses(read *heapReading) *report.HeapClasses {
	summary := read.census.Summary
	return &report.HeapClasses{Header: now.heapHeader(summary.Traced, read.gaps), Target: now.info(), Heap: summary, Classes: read.census.Classes}
}

// HeapLeaks finds up to limit places in which most of the heap has piled up.
func (t *Target) HeapLeaks(ctx context.Context, limit int) (*report.HeapLeaks, error) {
	var read heapReading
	now, err := t.observeHeap(ctx, read.readGraph(ctx))
	if err != nil {
		return nil, err
	}
	return now.heapLeaks(ctx, &read, limit)
}

func (now *instant) heapLeaks(ctx context.Context, read *heapReading, limit int) (*report.HeapLeaks, error) {
	leaks, err := read.graph.Leaks(ctx, limit, now.progress)
	if err != nil {
		return nil, err
	}
	return &report.HeapLeaks{
		Header: now.heapHeader(true, read.gaps, leaks.Gaps), Target: now.info(), Heap: read.census.Summary,
		Reachable: leaks.Reachable, Suspects: leaks.Suspects,
	}, nil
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
	var read heapReading
	now, err := t.observeHeap(ctx, read.readGraph(ctx))
	if err != nil {
		return nil, err
	}
	t.progress.Update("Finding paths", 0, 0)
	var paths *heap.Paths
	if query.Class == "" {
		paths, err = read.graph.PathTo(ctx, query.Address)
	} else {
		paths, err = read.graph.PathsTo(ctx, query.Class, query.Limit)
	}
	if err != nil && len(read.gaps) > 0 && ctx.Err() == nil {
		return nil, fmt.Errorf("%w (the walk lacks %s: %s)", err, read.gaps[0].What, read.gaps[0].Why)
	} else if err != nil {
		return nil, err
	}
	return &report.HeapPath{
		Header: now.heapHeader(true, read.gaps, paths.Gaps), Target: t.info(), Heap: read.census.Summary,
		Paths: paths.Reached, Others: paths.Others, Unreachable: paths.Unreachable,
	}, nil
}

// AllLocks is Locks, with those that only a search of the heap finds.
func (t *Target) AllLocks(ctx context.Context) (*report.Locks, error) {
	search := func(now *instant) error {
		if finder, ok := now.snapshot.(vm.LockFinder); ok {
			return withFix(finder.FindLocks(ctx, now.heapRequest()))
		}
		return nil
	}
	now, err := t.observeHeap(ctx, (*instant).interpret, search, (*instant).readLocks)
	if err != nil {
		return nil, err
	}
	return now.locksAnswer(), nil
}

// DiffHeaps says which classes grew between two counts.
func DiffHeaps(before, after *report.HeapClasses) *report.HeapDiff {
	var gaps []report.Gap
	for i, side := range []*report.HeapClasses{before, after} {
		for _, gap := range side.Gaps {
			gap.What = []string{"before, ", "after, "}[i] + gap.What
			gaps = append(gaps, gap)
		}
	}
	earlier, later := before.Classes, after.Classes
	if before.Target.PID != after.Target.PID {
		earlier, later = withoutAddresses(earlier), withoutAddresses(later)
	}
	return &report.HeapDiff{
		Header: report.NewHeader(gaps), Classes: heap.Diff(earlier, later),
		Before: report.HeapSide{Target: before.Target, Heap: before.Heap}, After: report.HeapSide{Target: after.Target, Heap: after.Heap},
	}
}

// withoutAddresses renames a JVM's lambda, "Shop$$Lambda/0x1800", so that it is the same in another process.
func withoutAddresses(classes []report.ClassCount) []report.ClassCount {
	address := regexp.MustCompile(`/(0x[0-9a-f]+|[0-9]+)\b`)
	classes = slices.Clone(classes)
	for i := range classes {
		classes[i].Name = address.ReplaceAllString(classes[i].Name, "")
	}
	return classes
}
