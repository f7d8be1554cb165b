package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/heap"
	"corewalk/internal/report"
)

var groupings = map[report.Grouping]heapgraph.Grouping{report.ByPackage: heapgraph.ByPackage, report.ByLoader: heapgraph.ByLoader}

// HeapGroups is HeapClasses with the classes also grouped, unless by is empty.
func (t *Target) HeapGroups(ctx context.Context, by report.Grouping) (*report.HeapClasses, error) {
	answer, err := t.HeapClasses(ctx)
	if err != nil {
		return nil, err
	}
	if by != "" {
		answer.GroupedBy, answer.Groups = by, report.Each(answer.census.Groups(groupings[by]), reportClassGroup)
	}
	return answer.HeapClasses, nil
}

// RetainedClasses is HeapGroups with retained sizes. A running process is paused only while its heap is walked.
func (t *Target) RetainedClasses(ctx context.Context, by report.Grouping) (*report.HeapClasses, error) {
	var loaded *heap.Loaded
	graph, gaps, err := t.readGraph(ctx, func(h heap.Heap) (err error) {
		if by == report.ByLoader {
			loaded, err = t.classLoaders(ctx, h)
		}
		return err
	})
	if err != nil {
		return nil, withFix(err)
	}
	tree, err := graph.Tree(ctx, nil, t.progress)
	if err != nil {
		return nil, err
	}
	groups, err := retainedGroups(ctx, graph, tree, by, loaded)
	if err != nil {
		return nil, err
	}
	return t.retainedClasses(ctx, graph, tree, by, groups, report.NewHeader(gaps, tree.Gaps()))
}

// classLoaders returns nil for a heap that has none.
func (t *Target) classLoaders(ctx context.Context, h heap.Heap) (*heap.Loaded, error) {
	if loading, ok := h.(heap.Loading); ok && slices.ContainsFunc(h.Classes(), func(class heap.Class) bool { return class.Loader }) {
		return loading.Loaded(ctx, t.progress)
	}
	return nil, nil
}

// retainedGroups gives the loaders, if any are given, the sizes that they have in heap loaders.
func retainedGroups(ctx context.Context, graph *heapgraph.Graph, tree *heapgraph.Tree, by report.Grouping, loaded *heap.Loaded) ([]heapgraph.ClassGroup, error) {
	groups, err := tree.RetainedGroups(ctx, groupings[by])
	if err != nil || loaded == nil {
		return groups, err
	}
	census, err := graph.Loaders(ctx, loaded)
	if err != nil {
		return nil, err
	}
	defer census.Free()
	return heapgraph.WithLoaders(groups, census), nil
}

// RetainedClasses is the target's.
func (e *Explorer) RetainedClasses(ctx context.Context, by report.Grouping) (*report.HeapClasses, error) {
	tree, err := e.tree(ctx)
	if err != nil {
		return nil, err
	}
	if e.groups[by] == nil {
		var loaded *heap.Loaded
		if by == report.ByLoader {
			if loaded, err = e.target.classLoaders(ctx, e.heap.Heap); err != nil {
				return nil, withFix(err)
			}
		}
		if e.groups[by], err = retainedGroups(ctx, e.built, tree, by, loaded); err != nil {
			return nil, err
		}
	}
	return e.target.retainedClasses(ctx, e.built, tree, by, e.groups[by], e.header(tree.Gaps()))
}

// ClassesIn is RetainedClasses with only the group that has an index, and its classes.
func (e *Explorer) ClassesIn(ctx context.Context, by report.Grouping, index int) (*report.HeapClasses, error) {
	answer, err := e.RetainedClasses(ctx, by)
	if err != nil {
		return nil, err
	}
	classes, err := e.builtTree.RetainedGroups(ctx, heapgraph.ByClass)
	if err != nil || index >= len(answer.Groups) {
		return nil, cmp.Or(err, fmt.Errorf("the heap has no such %s", by))
	}
	group := answer.Groups[index]
	answer.Classes, answer.Groups = nil, []report.ClassGroup{group}
	for _, class := range classes {
		if group.Loader == nil && class.Package == group.Name || group.Loader != nil && *group.Loader == report.ClassLoader(class.Loader) {
			answer.Classes = append(answer.Classes, reportRetainedGroup(class).ClassCount)
		}
	}
	return answer, nil
}

func (t *Target) retainedClasses(
	ctx context.Context, graph *heapgraph.Graph, tree *heapgraph.Tree, by report.Grouping, groups []heapgraph.ClassGroup, header report.Header,
) (*report.HeapClasses, error) {
	classes, err := tree.RetainedGroups(ctx, heapgraph.ByClass)
	if err != nil {
		return nil, err
	}
	answer := &report.HeapClasses{
		Header: header, Target: t.info(), Heap: reportSummary(graph.Summary), Reachable: new(report.Amount(tree.Reachable())), GroupedBy: by,
		Classes: report.Each(classes, func(c heapgraph.ClassGroup) report.ClassCount { return reportRetainedGroup(c).ClassCount }),
	}
	if by != "" {
		answer.Groups = report.Each(groups, reportRetainedGroup)
	}
	return answer, nil
}

func reportClassGroup(g heapgraph.ClassGroup) report.ClassGroup {
	group := report.ClassGroup{Classes: g.Classes, ClassCount: report.ClassCount{Name: g.Name, Display: g.Display, Count: g.Count, Bytes: g.Bytes}}
	if g.Name == "" {
		group.Loader = new(report.ClassLoader(g.Loader))
		group.Name = cmp.Or(g.Loader.Class, g.Loader.Name)
	}
	return group
}

func reportRetainedGroup(g heapgraph.ClassGroup) report.ClassGroup {
	group := reportClassGroup(g)
	group.Retained = &g.Retained
	return group
}
