package heapgraph

import (
	"iter"
	"math/bits"
	"slices"

	"corewalk/internal/spill"
)

// vertex numbers the reachable nodes in the order of a depth-first search, from one.
// Vertex zero stands for all the roots, and in vertexOf for a node that is not reachable.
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

// searchTree is the result of a depth-first search from the roots.
type searchTree struct {
	vertexOf []vertex
	last     vertex
	maxDepth depth
	outline  outline
	others   *otherEdges
	// dangling counts the references of reachable objects that lead to no object.
	dangling int
}

// searcher makes a searchTree, with no recursion.
type searcher struct {
	searchTree
	graph   *Graph
	ticker  *ticker
	visited bitset[node]
	// pending has the targets that are still to be tried, and frames a pair of words for each vertex that has some:
	// its number and depth, and where they start.
	pending []node
	frames  []uint64
	// sorting is empty between uses.
	sorting bitset[node]
	// warmed keeps the compiler from dropping reads that only fill the cache.
	warmed uint32
}

func (g *Graph) search(ticker *ticker) *searchTree {
	space := g.space
	s := &searcher{graph: g, ticker: ticker, visited: newBitset[node](space, g.count), sorting: newBitset[node](space, g.count)}
	s.vertexOf, s.outline, s.dangling = spill.Make[vertex](space, g.count), spill.Make[uint64](space, 2*g.count/wordBits+1), g.danglingRoots
	s.others = newOtherEdges(space, s.vertexOf)
	for _, roots := range g.roots {
		// Edges to what more lasting roots have reached are ignored.
		first := s.last + 1
		for _, root := range roots {
			if !s.visited.has(root.target) && !ticker.cancelled {
				s.others.beginTree(first, s.last+1)
				s.searchFrom(root.target)
			}
			if v := s.vertexOf[root.target]; v >= first {
				s.others.addFromRoot(v)
			}
		}
	}
	s.others.flush()
	spill.Free(space, s.visited)
	spill.Free(space, s.sorting)
	freeList(space, s.pending)
	freeList(space, s.frames)
	return new(s.searchTree)
}

func (s *searcher) searchFrom(start node) {
	s.visit(start, 1)
	for len(s.frames) > 0 {
		top, left := len(s.frames)-2, len(s.pending)-1
		v, d := halves[vertex](s.frames[top])
		target := s.pending[left]
		if s.pending = s.pending[:left]; uint64(left) == s.frames[top+1] {
			s.frames = s.frames[:top]
		}
		if s.visited.has(target) {
			s.others.add(v, target)
		} else if s.visit(target, depth(d)+1); s.last%tickEvery == 0 && s.ticker.tick() {
			return
		}
	}
}

// visit numbers a node, and adds its targets to pending.
func (s *searcher) visit(n node, d depth) {
	s.last++
	v, start := s.last, len(s.pending)
	s.vertexOf[n], s.maxDepth = v, max(s.maxDepth, d)
	s.visited.add(n)
	s.outline.add(v, d)
	for _, target := range s.graph.slots(n) {
		switch {
		case target == dangling:
			s.dangling++
		case s.visited.has(target):
			s.others.add(v, target)
		default:
			if len(s.pending) == cap(s.pending) {
				s.pending = grow(s.graph.space, s.pending, 1)
			}
			s.pending = append(s.pending, target)
			s.warmed += s.graph.head(target)
		}
	}
	if count := len(s.pending) - start; count > 0 {
		if len(s.frames) == cap(s.frames) {
			s.frames = grow(s.graph.space, s.frames, 2)
		}
		s.frames = append(s.frames, pair(v, d), uint64(start))
		if count >= minSorted && count*maxWordsPerSorted >= len(s.sorting) {
			s.sortPending(start)
		}
	}
}

// The elements of a large array are visited in the order of their addresses, which spares most cache misses,
// and most reads of the disk if the graph is in files. They are sorted through a bitset if that is not too sparse.
const (
	minSorted         = 1 << 10
	maxWordsPerSorted = 16
)

func (s *searcher) sortPending(start int) {
	for _, target := range s.pending[start:] {
		s.sorting.add(target)
	}
	s.pending = s.pending[:start]
	for target := range s.sorting.all() {
		s.pending = append(s.pending, target)
	}
	slices.Reverse(s.pending[start:])
	clear(s.sorting)
}
