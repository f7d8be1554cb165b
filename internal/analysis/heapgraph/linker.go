package heapgraph

import (
	"context"
	"encoding/binary"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/spill"
)

// linker writes the records of the objects that one goroutine walks.
type linker struct {
	*linking
	fail    context.CancelCauseFunc
	objects int64
	weak    weakEdges
	// nodes and targets are those of a batch's objects and references.
	nodes, targets []uint32

	chunk []byte
	// base is the chunk's position, and end how much of it is used.
	base position
	end  int

	// open is the record that the next batch may add to.
	open openRecord
}

type openRecord struct {
	// start is its offset in the chunk, and last that of its last entry. Each is negative if there is none.
	start, last int
	node        node
	slot        heap.Slot
}

// chunkSlack is room for a header, or for a reference's two entries, and then for a nextChunk.
const chunkSlack = 64

func (l *linker) takeChunk(size int) (number int) {
	l.chunk, l.end = spill.Make[byte](l.graph.space, size), 0
	l.mutex.Lock()
	defer l.mutex.Unlock()
	number, l.graph.chunks = len(l.graph.chunks), append(l.graph.chunks, l.chunk)
	l.base = position(number) << chunkShift
	return number
}

func (l *linker) Begin(int) {}

func (l *linker) Consume(objects []heap.Object, refs []heap.Reference) {
	l.nodes, l.targets = slices.Grow(l.nodes[:0], len(objects))[:len(objects)], slices.Grow(l.targets[:0], len(refs))[:len(refs)]
	l.numbers.NumberObjects(objects, l.nodes)
	l.numbers.NumberTargets(refs, l.targets)
	l.objects += int64(len(objects))
	if len(objects) == 0 {
		l.addEdges(refs, l.targets)
		return
	}
	from := int(objects[0].FirstRef)
	l.addEdges(refs[:from], l.targets)
	l.closeRecord()
	last := len(objects) - 1
	for i := range objects {
		o, n, to := &objects[i], node(l.nodes[i]), len(refs)
		if n == dangling {
			l.fail(errChanged)
			return
		}
		code := l.shapes.codeOf(o)
		if i < last {
			to = int(objects[i+1].FirstRef)
			// Most records fit their head, and are quicker to write there.
			if head := uint32(code) << shapeShift; code != rareShape && to == from {
				l.setHead(n, head)
				continue
			} else if code != rareShape && to == from+1 {
				if e, short := l.shortEntry(n, &refs[from], node(l.targets[from])); short {
					l.setHead(n, head|hasEntries|uint32(e|lastEntry)<<(8*headerSize))
					from = to
					continue
				}
			}
		}
		l.openRecord(o, n, code)
		l.addEdges(refs[from:to], l.targets[from:to])
		if from = to; i < last {
			l.closeRecord()
		}
	}
}

// shortEntry returns the entry of a node's only reference, if that is an edge of the least size.
func (l *linker) shortEntry(n node, ref *heap.Reference, target node) (_ entry, short bool) {
	const limit = 1 << (8*minEntrySize - operandShift - 1)
	step := target - n
	return entry(step)<<operandShift | entry(ref.Slot)<<skipShift, step+limit < 2*limit && target != dangling && ref.Slot < controlSkip && ref.Strength == heap.Strong
}

func (l *linker) openRecord(o *heap.Object, n node, code shapeCode) {
	if l.end+chunkSlack >= len(l.chunk) {
		l.takeChunk(chunkSize)
	}
	l.open = openRecord{start: l.end, last: -1, node: n}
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
	l.open.last = l.end
	l.put(uint64(e), int(e.size()))
}

func (l *linker) addEdges(refs []heap.Reference, targets []uint32) {
	r := &l.open
	for i := range refs {
		ref, target := &refs[i], node(targets[i])
		if l.end+chunkSlack >= len(l.chunk) {
			l.continueInNextChunk()
		}
		switch skip := ref.Slot - r.slot; {
		case target == dangling:
			if ref.Strength == heap.Strong && !ref.Optional {
				l.putEntry(newControl(danglingEdge, 0))
			}
		case l.pinned.has(target):
		case ref.Strength != heap.Strong:
			l.weak.add(l.graph.space, ref.Strength, origin(r.node), target)
		default:
			if skip >= controlSkip {
				l.putEntry(newControl(skipSlots, int64(skip)))
				skip = 0
			}
			l.putEntry(newEntry(skip, int64(target)-int64(r.node)))
			r.slot = ref.Slot
		}
	}
}

func (l *linker) continueInNextChunk() {
	if l.open.start >= 0 {
		l.chunk[l.open.start] |= hasEntries
		l.pointHead()
	}
	rest := l.chunk[l.end:]
	binary.LittleEndian.PutUint64(rest, uint64(newControl(nextChunk, int64(l.takeChunk(chunkSize)))))
	// No edge need follow, so this is there to be the last.
	l.putEntry(newControl(skipSlots, 0))
	l.open.start = -1
}

func (l *linker) setHead(n node, head uint32) {
	binary.LittleEndian.PutUint32(l.graph.heads[int(n)*headSize:], head)
}

func (l *linker) pointHead() {
	at := (l.base + position(l.open.start)) >> (l.graph.alignShift % 64)
	if at > l.reach {
		l.fail(errOutOfReach)
	}
	l.setHead(l.open.node, uint32(at)<<1|outOfLine)
}

func (l *linker) closeRecord() {
	r := &l.open
	if r.last >= 0 {
		l.chunk[r.last] |= lastEntry
	}
	if r.start >= 0 {
		if r.last >= 0 {
			l.chunk[r.start] |= hasEntries
		}
		if l.end-r.start <= headSize {
			l.setHead(r.node, binary.LittleEndian.Uint32(l.chunk[r.start:]))
			l.end = r.start
		} else {
			l.pointHead()
		}
	}
	alignment := 1 << (l.graph.alignShift % 64)
	l.end = (l.end + alignment - 1) &^ (alignment - 1)
	r.start, r.last = -1, -1
}
