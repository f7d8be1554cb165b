package heapgraph

import (
	"iter"
	"math/bits"
)

// vertex numbers the reachable nodes in the order of a depth-first search, from one.
// Vertex zero stands for all the roots.
type vertex uint32

// depth is a vertex's distance from vertex zero in the tree of the search.
type depth uint32

// outline is the shape of a tree in two bits a vertex. It is the tree's balanced parentheses, with the opening ones set.
type outline []uint64

// add adds the vertices from first on, and returns their greatest depth.
func (o outline) add(first vertex, depths []depth) (deepest depth) {
	for i, d := range depths {
		at := 2*(uint64(first)+uint64(i)) - uint64(d)
		o[at/wordBits] |= 1 << (at % wordBits)
		deepest = max(deepest, d)
	}
	return deepest
}

// ascending gives the depth of each vertex but zero.
func (o outline) ascending() iter.Seq2[vertex, depth] {
	return func(yield func(vertex, depth) bool) {
		var v vertex
		for i, word := range o {
			for ; word != 0; word &= word - 1 {
				if v++; !yield(v, depth(2*v)-depth(i*wordBits+bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// outlineCursor goes down the vertices of an outline.
type outlineCursor struct {
	outline outline
	// word has, reversed, the parentheses of vertex next and those before it in the outline's word at index.
	word  uint64
	index int
	next  vertex
}

func (o outline) cursor(last vertex) outlineCursor {
	return outlineCursor{outline: o, index: len(o), next: last}
}

// depthOf returns the depth of a vertex that is not zero, and lies before those of the earlier calls.
func (c *outlineCursor) depthOf(v vertex) depth {
	for left := vertex(bits.OnesCount64(c.word)); c.next-left >= v; left = vertex(bits.OnesCount64(c.word)) {
		c.next, c.index = c.next-left, c.index-1
		c.word = bits.Reverse64(c.outline[c.index])
	}
	for ; c.next > v; c.next-- {
		c.word &= c.word - 1
	}
	return depth(2*v) - depth(c.index*wordBits+wordBits-1-bits.TrailingZeros64(c.word))
}

// addAncestors adds to a set the ancestors of its members, but for vertex zero.
func (o outline) addAncestors(set bitset[vertex], last vertex) {
	var below depth // of the member before
	for i := len(o) - 1; i >= 0; i-- {
		word := bits.Reverse64(o[i])
		first := last + 1 - vertex(bits.OnesCount64(word))
		if first > last || !set.hasAny(first, last) && int(2*(last+1))-(i+1)*wordBits+lowestRise(word) >= int(below) {
			last = first - 1
			continue
		}
		for ; word != 0; word, last = word&(word-1), last-1 {
			if d := depth(2*last) - depth(i*wordBits+wordBits-1-bits.TrailingZeros64(word)); d < below || set.has(last) {
				set.add(last)
				below = d
			}
		}
	}
}

// lowestRise returns the least depth that a reversed word passes, less the depth at which it begins.
func lowestRise(word uint64) (lowest int) {
	for rise := 0; word != 0; word >>= 8 {
		lowest = min(lowest, rise+int(lowestRiseOfByte[uint8(word)]))
		rise += 8 - 2*bits.OnesCount8(uint8(word))
	}
	return lowest
}

var lowestRiseOfByte = func() (lowest [1 << 8]int8) {
	for b := range lowest {
		var rise int8
		for bit := range 8 {
			rise += int8(1 - 2*(b>>bit&1))
			lowest[b] = min(lowest[b], rise)
		}
	}
	return lowest
}()
