package heapgraph

import (
	"cmp"
	"context"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// Largest is the objects that retain the most, among those of the classes of one name.
type Largest struct {
	Class heap.Spelling
	// Amount counts all the objects.
	heap.Amount

	tree *Tree
	// ranked may have twice the limit until it is trimmed. None that retains less than floor can join it.
	ranked []rankedNode
	floor  mem.Offset
}

type rankedNode struct {
	retained mem.Offset
	node     node
}

// LargestByClass finds up to limit objects for each class, by its name for display.
func (t *Tree) LargestByClass(ctx context.Context, limit int) (map[string]*Largest, error) {
	const checkEvery = 1 << 20
	g, byName := t.graph, map[string]*Largest{}
	byID := make([]*Largest, len(g.amounts))
	for id, amount := range g.amounts {
		if class := g.classes[id].Spelling; amount.Count > 0 {
			byName[class.Display] = cmp.Or(byName[class.Display], &Largest{Class: class, tree: t})
			byID[id] = byName[class.Display]
			byID[id].Add(amount)
		}
	}
	for n := range node(g.count) {
		if n%checkEvery == 0 && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		var retained mem.Offset
		if v := t.vertexOf[n]; v != 0 {
			retained = t.retained(v)
		}
		if l := byID[g.classOf(n)]; l != nil && retained >= l.floor {
			if l.ranked = append(l.ranked, rankedNode{retained, n}); len(l.ranked) == 2*limit {
				l.trim(limit)
				l.floor = l.ranked[limit-1].retained + 1
			}
		}
	}
	for _, l := range byName {
		l.trim(limit)
	}
	return byName, nil
}

func (l *Largest) trim(limit int) {
	slices.SortFunc(l.ranked, func(a, b rankedNode) int {
		return cmp.Or(cmp.Compare(b.retained, a.retained), cmp.Compare(a.node, b.node))
	})
	l.ranked = l.ranked[:min(len(l.ranked), limit)]
}

// Objects lists them, the largest first, and equal ones by address.
func (l *Largest) Objects() []Object {
	objects := make([]Object, len(l.ranked))
	for i, ranked := range l.ranked {
		objects[i] = l.tree.object(ranked.node)
	}
	return objects
}
