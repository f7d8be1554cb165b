package heapgraph

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// maxSteps bounds a Path. Of a longer one, only the ends are kept.
const maxSteps = 60

// Path is a shortest chain of references from a root to an object.
type Path struct {
	Root  heap.Spelling
	Steps []Step
}

// Step is a reference, or a run of the same field in objects of one class.
type Step struct {
	// Spelling names the field or element.
	heap.Spelling
	Repeats int
	// Omitted counts the references that are left out after this step.
	Omitted int
}

// path returns the path to a reached node.
func (t *pathTree) path(n node) Path {
	type run struct {
		from    node
		slot    heap.Slot
		repeats int
	}
	const middle = maxSteps / 2
	g := t.graph
	var runs []run // backwards
	omitted := 0
	for ; t.parent[n]-1 != n; n = t.parent[n] - 1 {
		from := t.parent[n] - 1
		slot := g.slotTo(from, n)
		if last := len(runs) - 1; last >= 0 && runs[last].slot == slot && g.classOf(runs[last].from) == g.classOf(from) && g.class(from).Kind != heap.Scope {
			runs[last].repeats++
			continue
		}
		if len(runs) == maxSteps {
			omitted += runs[middle].repeats
			runs = slices.Delete(runs, middle, middle+1)
		}
		runs = append(runs, run{from, slot, 1})
	}
	path := Path{Root: t.roots[n].name}
	for i, r := range slices.Backward(runs) {
		step := Step{Spelling: g.heap.SlotName(g.addr(r.from), g.classOf(r.from), r.slot), Repeats: r.repeats}
		if i == middle {
			step.Omitted = omitted
		}
		path.Steps = append(path.Steps, step)
	}
	return path
}

// PathGroup is the objects that roots of one family hold through the same fields, with the path to one of them.
type PathGroup struct {
	Class   heap.Spelling
	Address mem.Addr
	heap.Amount
	Path Path
	// Roots counts those roots, if there are several.
	Roots int
}

// Paths says why some objects are alive.
type Paths struct {
	// Groups is sorted by bytes, the largest first.
	Groups []PathGroup
	// Others are in the groups that are not listed.
	Others heap.Amount
	// Unreachable ones have no strong path, and NotStrong divides them.
	Unreachable heap.Amount
	NotStrong   NotStrong
	Gaps        []model.Gap
}

// PathTo finds the shortest path to the object that holds an address.
func (g *Graph) PathTo(ctx context.Context, addr mem.Addr) (*Paths, error) {
	n, found := g.nodeAround(addr)
	if !found {
		return nil, fmt.Errorf("the walk of the heap found no object at %v", addr)
	}
	tree, err := g.shortestPaths(ctx, n)
	if err != nil {
		return nil, err
	}
	defer tree.free()
	one := g.amount(n)
	if tree.parent[n] == 0 {
		rest, err := tree.notStrong(ctx, holderQuery{counts: func(other node) bool { return other == n }, total: one, limit: 1})
		return &Paths{Unreachable: one, NotStrong: rest, Gaps: danglingGaps(tree.dangling)}, err
	}
	return &Paths{Groups: []PathGroup{tree.describe(n, one)}}, nil
}

func (t *pathTree) describe(example node, held heap.Amount) PathGroup {
	g := t.graph
	return PathGroup{Class: g.class(example).Spelling, Address: g.addr(example), Amount: held, Path: t.path(example)}
}

// PathsTo groups the objects of a class by their paths, and finds paths for the
// largest groups. The name may lack its package.
func (g *Graph) PathsTo(ctx context.Context, className string, groups int) (*Paths, error) {
	wanted, err := g.classesNamed(className)
	if err != nil {
		return nil, err
	}
	tree, err := g.shortestPaths(ctx)
	if err != nil {
		return nil, err
	}
	defer tree.free()
	paths := &Paths{Gaps: danglingGaps(tree.dangling)}
	for n := range node(g.count) {
		if tree.parent[n] == 0 && wanted[g.classOf(n)] {
			paths.Unreachable.Add(g.amount(n))
		}
	}
	for i, group := range tree.groupByPath(wanted) {
		if i >= groups {
			paths.Others.Add(group.held)
		} else {
			held := tree.describe(group.example, group.held)
			if group.roots > 1 {
				held.Roots = group.roots
			}
			paths.Groups = append(paths.Groups, held)
		}
	}
	query := holderQuery{counts: func(n node) bool { return wanted[g.classOf(n)] }, total: paths.Unreachable, limit: groups}
	paths.NotStrong, err = tree.notStrong(ctx, query)
	return paths, err
}

// ErrNoSuchClass begins the error for a name that fits no class.
var ErrNoSuchClass = errors.New("the heap has no objects of a class")

// classesNamed marks the classes of a name: the whole name if any has it, or else its last part, in any case.
func (g *Graph) classesNamed(name string) ([]bool, error) {
	name = strings.TrimSpace(name)
	fold := strings.NewReplacer("/", ".", "$", ".", "+", ".")
	loose := func(text string) string { return "." + strings.ToLower(fold.Replace(text)) }
	present := map[string]bool{}
	for _, row := range g.Classes {
		present[row.Name] = true
	}
	for _, matches := range []func(string) bool{
		func(full string) bool { return full == name },
		func(full string) bool { return loose(full) == loose(name) },
		func(full string) bool { return strings.HasSuffix(loose(full), loose(name)) },
	} {
		wanted := make([]bool, len(g.classes))
		found := map[string]string{} // Display by Name
		for id, class := range g.classes {
			if present[class.Name] && (matches(class.Name) || matches(class.Display)) {
				wanted[id], found[class.Name] = true, class.Display
			}
		}
		if names := slices.Sorted(maps.Values(found)); len(names) == 1 {
			return wanted, nil
		} else if len(names) > 1 {
			const maxNames = 5
			return nil, fmt.Errorf("%q fits %d classes, such as %s: give the whole name", name, len(names), strings.Join(names[:min(len(names), maxNames)], ", "))
		}
	}
	return nil, fmt.Errorf("%w %q; `corewalk heap classes` lists the classes", ErrNoSuchClass, name)
}
