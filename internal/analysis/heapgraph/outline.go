package heapgraph

import (
	"iter"
	"math/bits"
	"slices"
)

// vertex numbers the reachable nodes in the order of a depth-first search, from one.
// Vertex zero stands for all the roots.
type vertex uint32

// depth is a vertex's distance from vertex zero in the tree of the search.
type depth uint32

// outline is the shape of a tree in two bits a vertex. It is the tree's balanced parentheses, with the opening ones set.
type outline []uint64

func (o outline) add(v vertex, d depth) {
	at := 2*uint64(v) - uint64(d)
	o[at/wordBits] |= 1 << (at % wordBits)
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

// descending is like ascending, from the last vertex down.
func (o outline) descending(last vertex) iter.Seq2[vertex, depth] {
	return func(yield func(vertex, depth) bool) {
		for i, word := range slices.Backward(o) {
			for word = bits.Reverse64(word); word != 0; word &= word - 1 {
				if !yield(last, depth(2*last)-depth(i*wordBits+wordBits-1-bits.TrailingZeros64(word))) {
					return
				}
				last--
			}
		}
	}
}
