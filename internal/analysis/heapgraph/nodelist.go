package heapgraph

import (
	"encoding/binary"
	"math/bits"

	"corewalk/internal/spill"
)

// nodeList holds the node of each vertex, in about two bytes: a search mostly steps to an object nearby.
//
// A block of vertices has a word with two bits of length for each, and then, in that many bytes plus
// one, each node less the one before it, in zigzag form.
type nodeList struct {
	space *spill.Space
	bytes []byte
	// starts has the offset of each block.
	starts []uint64
	// open is the block that is not full yet.
	open  nodeBlock
	count int
}

const (
	blockNodes   = wordBits / 2
	maxBlockSize = wordSize + 4*blockNodes
)

type nodeBlock [blockNodes]node

func newNodeList(space *spill.Space, bound int) *nodeList {
	blocks := bound/blockNodes + 1
	return &nodeList{space: space, bytes: spill.Make[byte](space, blocks*maxBlockSize)[:0], starts: spill.Make[uint64](space, blocks)}
}

func (l *nodeList) add(nodes ...node) {
	for len(nodes) > 0 {
		taken := copy(l.open[l.count%blockNodes:], nodes)
		if l.count, nodes = l.count+taken, nodes[taken:]; l.count%blockNodes == 0 {
			l.closeBlock()
		}
	}
}

func (l *nodeList) closeBlock() {
	start := len(l.bytes)
	block, end := l.bytes[start:start+maxBlockSize], wordSize
	var lengths uint64
	var last node
	for _, n := range &l.open {
		step := uint32(n-last)<<1 ^ uint32(int32(n-last)>>31)
		length := uint(bits.Len32(step|1)-1) / 8
		binary.LittleEndian.PutUint32(block[end:], step)
		lengths, end, last = lengths>>2|uint64(length)<<(wordBits-2), end+int(length)+1, n
	}
	binary.LittleEndian.PutUint64(block, lengths)
	l.starts[l.count/blockNodes-1], l.bytes = uint64(start), l.bytes[:start+end]
}

// read gives the nodes of a block's vertices.
func (l *nodeList) read(index vertex, into *nodeBlock) {
	if int(index) == l.count/blockNodes {
		*into = l.open
		return
	}
	block := l.bytes[l.starts[index]:][:maxBlockSize]
	lengths, at := binary.LittleEndian.Uint64(block), uint64(wordSize)
	var n node
	for i := range into {
		step := binary.LittleEndian.Uint32(block[at:]) & (^uint32(0) >> (24 - lengths%4*8))
		n += node(step>>1) ^ -node(step&1)
		into[i], at, lengths = n, at+lengths%4+1, lengths>>2
	}
}

func (l *nodeList) at(v vertex) node {
	var block nodeBlock
	l.read(v/blockNodes, &block)
	return block[v%blockNodes]
}

func (l *nodeList) free() {
	spill.Free(l.space, l.bytes)
	spill.Free(l.space, l.starts)
}
