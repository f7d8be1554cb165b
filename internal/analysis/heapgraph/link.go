package heapgraph

import (
	"context"
	"errors"
	"math"
	"sync"

	"corewalk/internal/heap"
	"corewalk/internal/model"
	"corewalk/internal/spill"
)

var (
	errChanged = errors.New("the heap changed while it was read")
	// errOutOfReach says that a head can't hold the position of a record.
	errOutOfReach = errors.New("the heap has too many objects with references; the limit is 2 billion")
)

// reach is the greatest position that a head holds, before it is shifted.
const reach = math.MaxUint32 >> 1

// linking is what the goroutines of the second walk share.
type linking struct {
	graph   *Graph
	numbers *heap.Numbering
	shapes  shapeTable
	// pinned has the targets of lasting roots other than handles. No path or dominator depends on an edge to one, so those are left out.
	pinned bitset[node]
	reach  position
	// mutex guards the graph's chunks.
	mutex sync.Mutex
}

// link writes the records. If they are too many for the heads to tell their positions, it starts anew and aligns them more.
func (g *Graph) link(ctx context.Context, shapes shapeTable, objects int64, reach position, progress model.Progress) error {
	const maxAlignShift = 8
	numbers, free := g.index.Numbering(g.space)
	defer free()
	shared := &linking{graph: g, numbers: numbers, shapes: shapes, pinned: newBitset[node](g.space, g.count), reach: reach}
	defer spill.Free(g.space, shared.pinned)
	for _, root := range g.heap.Roots() {
		if target, found := g.nodeAt(root.Object); found && isLasting(root) && !root.Handle {
			shared.pinned.add(target)
		}
	}
	g.shapes, g.heads = shapes.shapes, spill.Make[byte](g.space, g.count*headSize+wordSize)
	for at := 0; at < len(g.heads); at += chunkSize {
		g.chunks = append(g.chunks, g.heads[at:])
	}
	for ofHeads := len(g.chunks); ; g.alignShift++ {
		if err := shared.walk(ctx, objects, progress); !errors.Is(err, errOutOfReach) || g.alignShift == maxAlignShift {
			return err
		}
		for _, chunk := range g.chunks[ofHeads:] {
			spill.Free(g.space, chunk)
		}
		for _, edges := range g.weak {
			edges.free(g.space)
		}
		g.chunks, g.weak = g.chunks[:ofHeads], nil
	}
}

func (s *linking) walk(ctx context.Context, objects int64, progress model.Progress) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	g := s.graph
	linkers, _, err := heap.Walk(ctx, g.heap, heap.Pass{Step: "Linking objects", Progress: progress, WithRefs: true}, func() *linker {
		l := &linker{linking: s, fail: fail, open: openRecord{start: -1, last: -1}}
		l.takeChunk(min(1<<10+8*g.count, chunkSize))
		return l
	})
	if err != nil {
		return err
	}
	for _, own := range linkers {
		own.closeRecord()
		objects -= own.objects
		g.weak = append(g.weak, own.weak)
	}
	if objects != 0 {
		fail(errChanged)
	}
	return context.Cause(ctx)
}
