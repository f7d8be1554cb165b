package heap

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

const (
	// MostSuspects is the most that Leaks can list.
	MostSuspects = math.MaxUint8
	// mostContents is the number of classes listed for each suspect.
	mostContents = 5

	// Shares of all reachable bytes: a suspect has at least the first. Objects with less than the
	// second that only the roots dominate are suspected together with the others of their class.
	leastShare = 0.01
	ownShare   = 0.05
)

// Leaks says what retains a heap.
type Leaks struct {
	Reachable Amount
	// Suspects is sorted by retained bytes, the largest first. No object counts for two of them.
	Suspects []Suspect
	Gaps     []model.Gap
}

// suspect is an object, or a group of objects of one class.
type suspect struct {
	example  node
	members  []vertex
	retained uint64
}

// Leaks finds up to limit objects, or groups of objects, in which most of the heap has piled up.
func (g *Graph) Leaks(ctx context.Context, limit int, progress model.Progress) (*Leaks, error) {
	tree, err := g.dominators(ctx, NewMeter(progress, "Finding what retains what", mem.Offset(g.Summary.Bytes)))
	if err != nil {
		return nil, err
	}
	leaks := &Leaks{
		Reachable: Amount{Count: int64(len(tree.dominator) - 1), Bytes: int64(tree.retained[0])},
		Suspects:  []Suspect{},
		Gaps:      danglingGaps(tree.dangling),
	}
	runtime.GC() // so that the next step reuses the memory of the last
	suspects := g.findSuspects(tree)
	if suspects = suspects[:min(len(suspects), limit, MostSuspects)]; len(suspects) == 0 {
		return leaks, nil
	}
	var examples []node
	for i, contents := range g.contents(tree, suspects) {
		leaks.Suspects = append(leaks.Suspects, g.describe(suspects[i], contents))
		examples = append(examples, suspects[i].example)
	}
	runtime.GC()
	paths, err := g.shortestPaths(ctx, examples...)
	if err != nil {
		return nil, err
	}
	for i, example := range examples {
		leaks.Suspects[i].Path = paths.path(example)
	}
	return leaks, nil
}

func (g *Graph) describe(s suspect, contents tally) Suspect {
	described := Suspect{
		Class: g.class(s.example).Name, Address: g.addr(s.example), Count: int64(len(s.members)), Retained: int64(s.retained),
	}
	rows := contents.rows(g.classes)
	for _, row := range rows {
		described.Objects += row.Count
	}
	described.Contents = rows[:min(len(rows), mostContents)]
	for class := range contents {
		if !g.classes[class].Loader {
			contents[class] = amount{}
		}
	}
	if rows = contents.rows(g.classes); len(rows) > 0 {
		described.Loaders = rows[:min(len(rows), mostContents)]
	}
	return described
}

// findSuspects looks at the objects that only the roots dominate.
func (g *Graph) findSuspects(tree *dominatorTree) []suspect {
	least, own := uint64(float64(tree.retained[0])*leastShare), uint64(float64(tree.retained[0])*ownShare)
	large := g.largeVertices(tree, least)
	tops := slices.Concat(overNodes(g, func(from, to node) (tops []node) {
		for n := from; n < to; n++ {
			if v := tree.vertexOf[n]; v != 0 && tree.dominator[v] == 0 && tree.retained[v] < own {
				tops = append(tops, n)
			}
		}
		return tops
	})...)
	together := g.retainedByClass(tree, tops)
	var suspects []suspect
	for _, top := range large.children {
		if top.retained < own {
			if top.retained*2 <= together[g.classOf[top.node]] {
				continue
			}
			// It is most of its group.
			together[g.classOf[top.node]] -= top.retained
			tops = slices.DeleteFunc(tops, func(n node) bool { return n == top.node })
		}
		for _, pile := range g.piles(top) {
			suspects = append(suspects, suspect{pile.node, []vertex{pile.vertex}, pile.retained})
		}
	}
	tops = slices.DeleteFunc(tops, func(n node) bool { return together[g.classOf[n]] < least })
	for _, group := range g.groups(tree, tops, together) {
		suspects = append(suspects, g.narrow(tree, group))
	}
	slices.SortFunc(suspects, func(a, b suspect) int {
		return cmp.Or(cmp.Compare(b.retained, a.retained), cmp.Compare(a.example, b.example))
	})
	return suspects
}

// retainedByClass adds up what some objects retain, none of which dominates another.
func (g *Graph) retainedByClass(tree *dominatorTree, nodes []node) []uint64 {
	together := make([]uint64, len(g.classes))
	for _, n := range nodes {
		together[g.classOf[n]] += tree.retained[tree.vertexOf[n]]
	}
	return together
}

// groups joins objects by class. The example of each is the member in the middle of the bytes that they retain together.
func (g *Graph) groups(tree *dominatorTree, members []node, together []uint64) []suspect {
	groups := make([]suspect, len(g.classes))
	for _, n := range members {
		group, v := &groups[g.classOf[n]], tree.vertexOf[n]
		if group.retained*2 < together[g.classOf[n]] {
			group.example = n
		}
		group.members, group.retained = append(group.members, v), group.retained+tree.retained[v]
	}
	return slices.DeleteFunc(groups, func(group suspect) bool { return group.members == nil })
}

// contents counts, by class, the objects that each suspect retains.
func (g *Graph) contents(tree *dominatorTree, suspects []suspect) []tally {
	owner := make([]uint8, len(tree.dominator)) // a suspect's index plus one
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
				contents[index-1].add(g.classOf[n], amount{1, int64(g.size(n))})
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
