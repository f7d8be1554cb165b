package heapgraph

import (
	"context"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Tree is a graph's dominator tree, kept for many questions. It is valid as long as the graph.
// Only Retained is safe for concurrent use.
type Tree struct {
	graph *Graph
	*dominatorTree
}

// Tree finds what retains what.
func (g *Graph) Tree(ctx context.Context, progress model.Progress) (*Tree, error) {
	dominators, err := g.dominators(ctx, progress, true)
	if err != nil {
		return nil, err
	}
	return &Tree{graph: g, dominatorTree: dominators}, nil
}

// Reachable is what strong references keep alive.
func (t *dominatorTree) Reachable() heap.Amount {
	return heap.Amount{Count: int64(len(t.dominator) - 1), Bytes: int64(t.retained(0))}
}

// Gaps says what the tree lacks that its graph does not.
func (t *dominatorTree) Gaps() []model.Gap { return danglingGaps(t.dangling) }

// Retained returns the bytes that would be freed with the object at an address, its own included.
// It reports false if no strong path reaches the object, or if none starts there.
func (t *Tree) Retained(addr mem.Addr) (bytes mem.Offset, reachable bool) {
	n, found := t.graph.nodeAt(addr)
	if !found || t.vertexOf[n] == 0 {
		return 0, false
	}
	return t.retained(t.vertexOf[n]), true
}
