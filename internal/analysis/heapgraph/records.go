package heapgraph

import (
	"encoding/binary"
	"iter"
	"math/bits"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// Each node has a record of its shape and its edges, in little-endian bit fields, the lowest first:
//
//	header  16 bits: 0, whether there are entries, a shapeCode
//	        after rareShape, 32 bits of class and 48 of size
//	entry   2 bits of length less two, whether it is the last, 3 bits of skip, and the rest a signed operand
//
// An entry's operand is its target less the node, and its skip is its slot less that of the entry before. With
// the skip controlSkip, the operand is a control and its argument instead.
//
// Each node also has a head of four bytes. That is its record if the record fits, and else 1 and the record's position.
const (
	headSize = 4
	// outOfLine marks a head that has a position.
	outOfLine = 1

	headerSize     = 2
	rareHeaderSize = headerSize + 4 + 6
	hasEntries     = 2
	shapeShift     = 2
	shapeBits      = 14

	lengthMask   = 3
	minEntrySize = 2
	maxEntrySize = minEntrySize + lengthMask
	lastEntry    = 4
	skipShift    = 3
	controlSkip  = 7
	operandShift = 6

	// wordSize is what is read or written at once, so a chunk has as many spare bytes at its end.
	wordSize = 8
)

// control is the meaning of an entry that is no edge.
type control int64

const (
	// skipSlots adds its argument to the slot.
	skipSlots control = iota
	// nextChunk says that the entries go on at the start of the chunk that its argument numbers.
	nextChunk
	// danglingEdge is a reference to an address at which the walk found no object.
	danglingEdge

	controlBits = 2
)

// position is a chunk's number, and an offset in it.
type position uint64

const (
	chunkShift = 23
	chunkSize  = 1 << chunkShift
)

// records holds the record of each node.
type records struct {
	heads []byte
	// chunks begins with those of heads.
	chunks [][]byte
	// alignShift is what the position in a head is shifted by. It is zero unless there are gigabytes of records.
	alignShift uint
	shapes     *[rareShape + 1]shape
}

func (r *records) word(at position) uint64 {
	return wordAt(r.chunks[at>>chunkShift], at%chunkSize)
}

func wordAt(chunk []byte, offset position) uint64 {
	return binary.LittleEndian.Uint64(chunk[offset : offset+wordSize : offset+wordSize])
}

func (r *records) head(n node) uint32 {
	at := int(n) * headSize
	return binary.LittleEndian.Uint32(r.heads[at : at+headSize : at+headSize])
}

func (r *records) positionOf(n node) position {
	// A branch here would be mispredicted after a cache miss, which keeps the misses of a loop from overlapping.
	own, head := position(n)*headSize, position(r.head(n))
	return own ^ (own^head>>1<<(r.alignShift%64))&-(head&outOfLine)
}

func codeIn(header uint64) shapeCode { return shapeCode(header) >> shapeShift }

// shapeOf returns a node's class and size.
func (r *records) shapeOf(n node) (heap.ClassID, mem.Offset) {
	at := r.positionOf(n)
	header := r.word(at)
	if code := codeIn(header); code != rareShape {
		return r.shapes[code].class, mem.Offset(r.shapes[code].units) * heap.Unit
	}
	return heap.ClassID(header >> (8 * headerSize)), mem.Offset(r.word(at+rareHeaderSize-wordSize) >> 16)
}

// firstEntry returns the position of a node's first entry, or zero if it has none.
func (r *records) firstEntry(n node) position {
	at := r.positionOf(n)
	return entriesAfter(at, r.word(at))
}

// firstEntries is firstEntry for many nodes, whose cache misses overlap.
func (r *records) firstEntries(nodes []node, into []position) {
	for i, n := range nodes {
		into[i] = r.positionOf(n)
	}
	for i, at := range into[:len(nodes)] {
		into[i] = entriesAfter(at, r.word(at))
	}
}

func entriesAfter(record position, header uint64) position {
	if codeIn(header) == rareShape {
		record += rareHeaderSize - headerSize
	}
	return (record + headerSize) & -position(header&hasEntries/hasEntries)
}

// entry is the bytes of an entry, followed by any others.
type entry uint64

func (e entry) size() position { return position(e&lengthMask) + minEntrySize }

func (e entry) isLast() bool { return e&lastEntry != 0 }

func (e entry) skip() heap.Slot { return heap.Slot(e >> skipShift & controlSkip) }

func (e entry) operand() int64 {
	unused := (64 - 8*e.size()) % 64
	return int64(e<<unused) >> unused >> operandShift
}

func (e entry) control() (c control, argument int64) {
	return control(e.operand() & (1<<controlBits - 1)), e.operand() >> controlBits
}

// newEntry returns the shortest entry that holds an operand.
func newEntry(skip heap.Slot, operand int64) entry {
	length := max(bits.Len64(uint64(operand^operand>>63))+operandShift, 8)/8 + 1
	return entry(operand<<operandShift) | entry(skip)<<skipShift | entry(length-minEntrySize)
}

func newControl(c control, argument int64) entry {
	return newEntry(controlSkip, argument<<controlBits|int64(c))
}

// dangling is the target of a danglingEdge.
const dangling node = heap.NoObject

// edgeInHead returns the target of a node whose head holds its only edge, as most do.
func edgeInHead(n node, head uint32) (target node, ok bool) {
	const skipMask = controlSkip << (8*headerSize + skipShift)
	return n + node(int32(head)>>(8*headerSize+operandShift)), head&(outOfLine|hasEntries) == hasEntries && head&skipMask != skipMask
}

// isLeaf says whether a head tells that its node has no edges.
func isLeaf(head uint32) bool { return head&(outOfLine|hasEntries) == 0 }

// readTargets fills a buffer with the targets, which may be dangling, of a node's entries from a position on.
// It returns their number, and the position of the next entry or zero.
func (r *records) readTargets(n node, at position, buffer []node) (count int, next position) {
	base, chunk := at&^(chunkSize-1), r.chunks[at>>chunkShift]
	for at %= chunkSize; count < len(buffer); {
		e := entry(wordAt(chunk, at))
		at += e.size()
		if e.skip() != controlSkip {
			buffer[count] = n + node(e.operand())
			count++
		} else if c, argument := e.control(); c == nextChunk {
			return count, position(argument) << chunkShift
		} else if c == danglingEdge {
			buffer[count] = dangling
			count++
		}
		if e.isLast() {
			return count, 0
		}
	}
	return count, base + at
}

// slots gives the slot and the target of each of a node's edges, which may be dangling.
func (r *records) slots(n node) iter.Seq2[heap.Slot, node] {
	return func(yield func(heap.Slot, node) bool) {
		var slot heap.Slot
		for at := r.firstEntry(n); at != 0; {
			e := entry(r.word(at))
			at += e.size()
			target := n + node(e.operand())
			if e.isLast() {
				at = 0
			}
			if e.skip() != controlSkip {
				slot += e.skip()
			} else if c, argument := e.control(); c == skipSlots {
				slot += heap.Slot(argument)
				continue
			} else if target = dangling; c == nextChunk {
				at = position(argument) << chunkShift
				continue
			}
			if !yield(slot, target) {
				return
			}
		}
	}
}
