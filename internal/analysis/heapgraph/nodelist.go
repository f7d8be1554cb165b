package heapgraph

import (
	"encoding/binary"

	"corewalk/internal/spill"
)

// nodeList holds the node of each vertex, in under two bytes: a search mostly steps to an object nearby.
type nodeList struct {
	space *spill.Space
	// steps has, as varints, each node less the one before it in its block.
	steps []byte
	// starts has the offset of each block's steps.
	starts []uint64
	count  int
	last   node
}

const nodeBlock = 64

func newNodeList(space *spill.Space, bound int) *nodeList {
	return &nodeList{
		space: space, steps: spill.Make[byte](space, (bound+nodeBlock)*binary.MaxVarintLen32)[:0],
		starts: spill.Make[uint64](space, bound/nodeBlock+1),
	}
}

func (l *nodeList) add(nodes ...node) {
	steps, last := l.steps, l.last
	for i, n := range nodes {
		if at := uint(l.count + i); at%nodeBlock == 0 {
			l.starts[at/nodeBlock], last = uint64(len(steps)), 0
		}
		steps, last = binary.AppendVarint(steps, int64(int32(n-last))), n
	}
	l.steps, l.last, l.count = steps, last, l.count+len(nodes)
}

func (l *nodeList) free() {
	freeList(l.space, l.steps)
	spill.Free(l.space, l.starts)
}

// nodeReader reads a nodeList for one goroutine. It is quick for vertices that ascend.
type nodeReader struct {
	list  *nodeList
	block vertex
	nodes [nodeBlock]node
}

func (l *nodeList) reader() *nodeReader { return &nodeReader{list: l, block: ^vertex(0)} }

func (r *nodeReader) at(v vertex) node {
	if v/nodeBlock != r.block {
		r.load(v / nodeBlock)
	}
	return r.nodes[v%nodeBlock]
}

func (r *nodeReader) load(block vertex) {
	steps := r.list.steps[r.list.starts[block]:cap(r.list.steps)]
	var n node
	for i := range r.nodes {
		step, size := binary.Uvarint(steps)
		n += node(step>>1) ^ -node(step&1)
		r.nodes[i], steps = n, steps[size:]
	}
	r.block = block
}
