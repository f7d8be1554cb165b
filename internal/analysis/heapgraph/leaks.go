package heapgraph

import (
	"cmp"
	"context"
	"math"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/spill"
)

const (
	// MaxSuspects is the most that Leaks can list.
	MaxSuspects = math.MaxUint8
	// maxContents is the number of classes listed for each suspect.
	maxContents = 5

	// Shares of all reachable bytes: a suspect has at least the first. Objects with less than the
	// second that only the roots dominate are suspected together with the others of their class.
	minShare = 0.01
	ownShare = 0.05
)

// Leaks says what retains a heap.
type Leaks struct {
	Reachable heap.Amount
	// Suspects is sorted by retained bytes, the largest first. No object counts for two of them.
	Suspects []Suspect
	Gaps     []model.Gap
}

// Suspect is an accumulation point: an object that retains much of the heap, or many of one class that do so together.
type Suspect struct {
	Class heap.Spelling
	// Address and Path are those of one of the Count objects.
	Address mem.Addr
	Count   int64
	Path    Path
	Holder  Holder
	// Retained is what would be freed with them.
	Retained heap.Amount
	// Dominant says that this is more than half of all that is reachable.
	Dominant bool
	// Contents has the largest classes of what is retained, and Loaders the class loaders among it.
	Contents, Loaders []ClassCount
}

// Health returns the health of a process with this heap, given what its threads show.
func (l *Leaks) Health(ofThreads model.Health) model.Health {
	if ofThreads == model.HealthGood && len(l.Suspects) > 0 && l.Suspects[0].Dominant {
		return model.HealthWarning
	}
	return ofThreads
}

// candidate is an object, or a group of objects of one class.
type candidate struct {
	example  node
	members  []vertex
	retained mem.Offset
}

// Leaks finds up to limit objects, or groups of objects, that retain most of the heap.
func (g *Graph) Leaks(ctx context.Context, limit int, progress model.Progress) (*Leaks, error) {
	tree, err := g.dominators(ctx, heap.NewMeter(progress, "Finding what retains what", mem.Offset(g.Summary.Bytes)))
	if err != nil {
		return nil, err
	}
	leaks := &Leaks{
		Reachable: heap.Amount{Count: int64(len(tree.dominator) - 1), Bytes: int64(tree.retained(0))},
		Gaps:      danglingGaps(tree.dangling),
	}
	suspects := g.findSuspects(tree)
	tree.freeSizes()
	if suspects = suspects[:min(len(suspects), limit, MaxSuspects)]; len(suspects) == 0 {
		tree.free()
		return leaks, nil
	}
	var examples []node
	for i, contents := range g.contents(tree, suspects) {
		suspect := g.describe(suspects[i], contents)
		suspect.Dominant = 2*suspect.Retained.Bytes > leaks.Reachable.Bytes
		leaks.Suspects = append(leaks.Suspects, suspect)
		examples = append(examples, suspects[i].example)
	}
	tree.free()
	paths, err := g.shortestPaths(ctx, examples...)
	if err != nil {
		return nil, err
	}
	defer paths.free()
	for i, example := range examples {
		leaks.Suspects[i].Path, leaks.Suspects[i].Holder = paths.path(example), paths.holder(example)
	}
	return leaks, nil
}

func (g *Graph) describe(s candidate, contents tally) Suspect {
	rows := contents.rows(g.classes)
	loaders := slices.DeleteFunc(slices.Clone(rows), func(row ClassCount) bool { return !row.Loader })
	suspect := Suspect{
		Class: g.class(s.example).Spelling, Address: g.addr(s.example), Count: int64(len(s.members)),
		Contents: rows[:min(len(rows), maxContents)], Loaders: loaders[:min(len(loaders), maxContents)],
	}
	for _, row := range rows {
		suspect.Retained.Add(row.Amount)
	}
	return suspect
}

// findSuspects looks at the objects that only the roots dominate.
func (g *Graph) findSuspects(tree *dominatorTree) []candidate {
	least, own := mem.Offset(float64(tree.retained(0))*minShare), mem.Offset(float64(tree.retained(0))*ownShare)
	large := g.largeVertices(tree, least)
	tops := slices.Concat(overNodes(g, func(from, to node) (tops []node) {
		for n := from; n < to; n++ {
			if v := tree.vertexOf[n]; v != 0 && tree.dominator[v] == 0 && tree.retained(v) < own {
				tops = append(tops, n)
			}
		}
		return tops
	})...)
	together := g.retainedByClass(tree, tops)
	var suspects []candidate
	for _, top := range large.children {
		if top.retained < own {
			if top.retained*2 <= together[g.classOf(top.node)] {
				continue
			}
			// It is most of its group.
			together[g.classOf(top.node)] -= top.retained
			tops = slices.DeleteFunc(tops, func(n node) bool { return n == top.node })
		}
		for _, point := range g.accumulationPoints(top) {
			suspects = append(suspects, candidate{point.node, []vertex{point.vertex}, point.retained})
		}
	}
	tops = slices.DeleteFunc(tops, func(n node) bool { return together[g.classOf(n)] < least })
	for _, group := range g.groups(tree, tops, together) {
		suspects = append(suspects, g.narrow(tree, group))
	}
	slices.SortFunc(suspects, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.retained, a.retained), cmp.Compare(a.example, b.example))
	})
	return suspects
}

// retainedByClass adds up what some objects retain, none of which dominates another.
func (g *Graph) retainedByClass(tree *dominatorTree, nodes []node) []mem.Offset {
	together := make([]mem.Offset, len(g.classes))
	for _, n := range nodes {
		together[g.classOf(n)] += tree.retained(tree.vertexOf[n])
	}
	return together
}

// groups joins objects by class. The example of each is the member in the middle of the bytes that they retain together.
func (g *Graph) groups(tree *dominatorTree, members []node, together []mem.Offset) []candidate {
	groups := make([]candidate, len(g.classes))
	for _, n := range members {
		group, v := &groups[g.classOf(n)], tree.vertexOf[n]
		if group.retained*2 < together[g.classOf(n)] {
			group.example = n
		}
		group.members, group.retained = append(group.members, v), group.retained+tree.retained(v)
	}
	return slices.DeleteFunc(groups, func(group candidate) bool { return group.members == nil })
}

// contents counts, by class, the objects that each suspect retains.
func (g *Graph) contents(tree *dominatorTree, suspects []candidate) []tally {
	owner := spill.Make[uint8](g.space, len(tree.dominator)) // a suspect's index plus one
	defer spill.Free(g.space, owner)
	for i, s := range suspects {
		for _, member := range s.members {
			owner[member] = uint8(i + 1)
		}
	}
	for v, dominator := range tree.dominator {
		if owner[v] == 0 {
			owner[v] = owner[dominator]
		}
	}
	runs := overNodes(g, func(from, to node) []tally {
		contents := make([]tally, len(suspects))
		for n := from; n < to; n++ {
			if index := owner[tree.vertexOf[n]]; index != 0 {
				class, size := g.shapeOf(n)
				contents[index-1].of(class).Add(heap.Amount{Count: 1, Bytes: int64(size)})
			}
		}
		return contents
	})
	for _, run := range runs[1:] {
		for i, more := range run {
			runs[0][i].merge(more)
		}
	}
	return runs[0]
}
