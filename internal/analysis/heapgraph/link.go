package heapgraph

import (
	"context"
	"encoding/binary"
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
	graph  *Graph
	shapes shapeTable
	// pinned has the targets of lasting roots. No path or dominator depends on an edge to one, so those are left out.
	pinned bitset[node]
	reach  position
	// mutex guards the graph's chunks.
	mutex sync.Mutex
}

// link writes the records. If they are too many for the heads to tell their positions, it starts anew and aligns them more.
func (g *Graph) link(ctx context.Context, shapes shapeTable, objects int64, reach position, progress model.Progress) error {
	const maxAlignShift = 8
	shared := &linking{graph: g, shapes: shapes, pinned: newBitset[node](g.space, g.count), reach: reach}
	defer spill.Free(g.space, shared.pinned)
	for _, root := range g.roots[0] {
		shared.pinned.add(root.target)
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
		g.chunks = g.chunks[:ofHeads]
	}
}

func (s *linking) walk(ctx context.Context, objects int64, progress model.Progress) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	g := s.graph
	linkers, _, err := heap.Walk(ctx, g.heap, heap.Pass{Step: "Linking objects", Progress: progress, WithRefs: true}, func() *linker {
		l := &linker{linking: s, fail: fail}
		l.takeChunk()
		return l
	})
	if err != nil {
		return err
	}
	for _, own := range linkers {
		own.closeRecord()
		objects -= own.objects
		g.weak = append(g.weak, own.weak...)
	}
	if objects != 0 {
		fail(errChanged)
	}
	return context.Cause(ctx)
}

// linker writes the records of the objects that one goroutine walks.
type linker struct {
	*linking
	fail    context.CancelCauseFunc
	objects int64
	weak    []weakEdge
	targets []node

	chunk []byte
	// base is the chunk's position in a head's terms, and end how much of it is used.
	base position
	end  int

	// The open record is that of node. It starts at an offset in the chunk, or before if that is negative.
	open  bool
	node  node
	start int
	// last is the offset of its last entry, or negative if it has none.
	last int
	slot heap.Slot
}

// chunkEnd leaves room for a header, a reference's two entries, and a nextChunk.
const chunkEnd = chunkSize - 64

func (l *linker) takeChunk() (number int) {
	l.chunk, l.end = spill.Make[byte](l.graph.space, chunkSize), 0
	l.mutex.Lock()
	defer l.mutex.Unlock()
	number, l.graph.chunks = len(l.graph.chunks), append(l.graph.chunks, l.chunk)
	l.base = position(number) << chunkShift
	return number
}

func (l *linker) Begin(int) {}

// unwanted stands for a target that no edge is made for.
const unwanted = dangling - 1

func (l *linker) Consume(objects []heap.Object, refs []heap.Reference) {
	// The targets are looked up in a loop of their own, so that the cache misses overlap.
	l.targets = l.targets[:0]
	for i := range refs {
		target, found := l.graph.nodeAt(refs[i].Target)
		if !found {
			target = dangling
		} else if l.pinned.has(target) {
			target = unwanted
		}
		l.targets = append(l.targets, target)
	}
	from := uint32(0)
	for i := range objects {
		o := &objects[i]
		if o.FirstRef > from {
			l.addEdges(refs[from:o.FirstRef], l.targets[from:o.FirstRef])
		}
		l.closeRecord()
		l.openRecord(o)
		from = o.FirstRef
	}
	l.addEdges(refs[from:], l.targets[from:])
	l.objects += int64(len(objects))
}

func (l *linker) openRecord(o *heap.Object) {
	if l.node, l.open = l.graph.nodeAt(o.Addr); !l.open {
		l.fail(errChanged)
		return
	}
	if l.end >= chunkEnd {
		l.takeChunk()
	}
	l.start, l.last, l.slot = l.end, -1, 0
	code := l.shapes.codeOf(o)
	l.put(uint64(code)<<shapeShift, headerSize)
	if code == rareShape {
		l.put(uint64(o.Class), 4)
		l.put(uint64(o.Size), 6)
	}
}

func (l *linker) put(word uint64, size int) {
	binary.LittleEndian.PutUint64(l.chunk[l.end:], word)
	l.end += size
}

func (l *linker) putEntry(e entry) {
	l.last = l.end
	l.put(uint64(e), int(e.size()))
}

func (l *linker) addEdges(refs []heap.Reference, targets []node) {
	if !l.open {
		return
	}
	for i, target := range targets {
		ref := &refs[i]
		if target == unwanted || target == l.node {
			continue
		}
		if ref.Strength != heap.Strong {
			if target != dangling {
				l.weak = append(l.weak, weakEdge{l.node, target, ref.Strength})
			}
			continue
		}
		if l.end >= chunkEnd {
			l.continueInNextChunk()
		}
		if target == dangling {
			l.putEntry(newControl(danglingEdge, 0))
			continue
		}
		skip := ref.Slot - l.slot
		if skip >= controlSkip {
			l.putEntry(newControl(skipSlots, int64(skip)))
			skip = 0
		}
		l.putEntry(newEntry(skip, int64(target)-int64(l.node)))
		l.slot = ref.Slot
	}
}

func (l *linker) continueInNextChunk() {
	if l.start >= 0 {
		l.chunk[l.start] |= hasEntries
		l.pointHead()
	}
	rest := l.chunk[l.end:]
	binary.LittleEndian.PutUint64(rest, uint64(newControl(nextChunk, int64(l.takeChunk()))))
	l.start = -1
}

func (l *linker) setHead(head uint32) {
	binary.LittleEndian.PutUint32(l.graph.heads[int(l.node)*headSize:], head)
}

func (l *linker) pointHead() {
	at := (l.base + position(l.start)) >> l.graph.alignShift
	if at > l.reach {
		l.fail(errOutOfReach)
	}
	l.setHead(uint32(at)<<1 | outOfLine)
}

func (l *linker) closeRecord() {
	if !l.open {
		return
	}
	l.open = false
	if l.start >= 0 && l.end-l.start <= headSize {
		// The flags are added here, since a read of bytes that were just written one by one stalls.
		head := uint32(binary.LittleEndian.Uint16(l.chunk[l.start:]))
		if l.last >= 0 {
			head |= hasEntries | uint32(binary.LittleEndian.Uint16(l.chunk[l.last:])|lastEntry)<<(8*headerSize)
		}
		l.setHead(head)
		l.end = l.start
		return
	}
	if l.last >= 0 {
		l.chunk[l.last] |= lastEntry
	}
	if l.start >= 0 {
		if l.last >= 0 {
			l.chunk[l.start] |= hasEntries
		}
		l.pointHead()
	}
	alignment := 1 << l.graph.alignShift
	l.end = (l.end + alignment - 1) &^ (alignment - 1)
}
