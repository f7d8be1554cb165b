package heapgraph

import (
	"slices"

	"corewalk/internal/spill"
)

// searchTree is the result of a depth-first search from the roots.
type searchTree struct {
	nodeOf   *nodeList
	visited  bitset[node]
	last     vertex
	maxDepth depth
	outline  outline
	others   *otherEdges
	// dangling counts the references of reachable objects that lead to no object.
	dangling int
}

// searcher makes a searchTree, with no recursion. It waits for one cache miss after another, so it leaves
// all that it can to a second goroutine.
type searcher struct {
	searchTree
	graph  *Graph
	ticker *ticker
	// pending has the targets that are still to be tried, and frames a pair of words for each vertex that has some:
	// its number and depth, and where they start.
	pending []node
	frames  []uint64
	// sorting is empty between uses.
	sorting bitset[node]

	found    *found
	handOver func(*found) *found
	// warmed keeps the compiler from dropping reads that only fill the cache.
	warmed uint64
}

// found is what a search has found lately: the nodes of its newest vertices, and edges to visited nodes.
type found struct {
	nodeCount, edgeCount int
	nodes                [foundAtOnce]node
	edges                [foundAtOnce]nodeEdge
}

const foundAtOnce = 1 << 14

// nodeEdge is an edge whose target is still a node. It comes from a root if its source is zero.
type nodeEdge struct {
	source vertex
	depth  depth // of the source
	target node
}

func (g *Graph) search(ticker *ticker) *searchTree {
	space := g.space
	s := &searcher{graph: g, ticker: ticker, sorting: newBitset[node](space, g.count)}
	s.nodeOf, s.outline, s.dangling = newNodeList(space, g.count+1), spill.Make[uint64](space, 2*g.count/wordBits+1), g.danglingRoots
	s.visited = newBitset[node](space, g.count)
	s.nodeOf.add(0)
	nodeOf, others, vertexOf := s.nodeOf, newOtherEdges(space, g.count+1), spill.Make[vertex](space, g.count)
	buffers := make([]found, 4)
	for _, roots := range g.roots {
		// An edge to what a root refers to does not matter, even if it is found before that root is tried.
		direct := newBitset[node](space, g.count)
		for _, root := range roots {
			direct.add(root.target)
		}
		others.first = s.last + 1
		pipeline(buffers, func(empty *found, handOver func(*found) *found) {
			s.found, s.handOver = empty, handOver
			s.searchFromAll(roots)
		}, func(f *found) {
			for i, n := range f.nodes[:f.nodeCount] {
				vertexOf[n] = vertex(nodeOf.count + i)
			}
			nodeOf.add(f.nodes[:f.nodeCount]...)
			others.add(f.edges[:f.edgeCount], vertexOf, direct)
			f.nodeCount, f.edgeCount = 0, 0
		})
		spill.Free(space, direct)
	}
	s.others = others
	spill.Free(space, vertexOf)
	spill.Free(space, s.sorting)
	freeList(space, s.pending)
	freeList(space, s.frames)
	return new(s.searchTree)
}

func (s *searcher) searchFromAll(roots []rootEdge) {
	for _, root := range roots {
		if s.ticker.cancelled {
			break
		}
		isNew := !s.visited.has(root.target)
		if isNew {
			s.number(root.target, 1)
		}
		s.addEdge(0, 0, root.target)
		if isNew {
			s.searchFrom(root.target)
		}
	}
	s.handOver(s.found)
}

func (s *searcher) searchFrom(start node) {
	s.expand(start, 1)
	for len(s.frames) > 0 && !s.ticker.cancelled {
		top, left := len(s.frames)-2, len(s.pending)-1
		v, above := halves[vertex](s.frames[top])
		target := s.pending[left]
		if s.pending = s.pending[:left]; uint64(left) == s.frames[top+1] {
			s.frames = s.frames[:top]
		}
		if s.visited.has(target) {
			s.addEdge(v, depth(above), target)
		} else {
			s.number(target, depth(above)+1)
			s.expand(target, depth(above)+1)
		}
	}
}

// number gives a node the next vertex.
func (s *searcher) number(n node, d depth) {
	s.last++
	s.maxDepth = max(s.maxDepth, d)
	s.visited.add(n)
	s.outline.add(s.last, d)
	f := s.found
	f.nodes[f.nodeCount%foundAtOnce] = n
	if f.nodeCount++; f.nodeCount == foundAtOnce {
		s.found = s.handOver(f)
	}
	if s.last%tickEvery == 0 {
		s.ticker.tick()
	}
}

func (s *searcher) addEdge(source vertex, d depth, target node) {
	f := s.found
	f.edges[f.edgeCount%foundAtOnce] = nodeEdge{source, d, target}
	if f.edgeCount++; f.edgeCount == foundAtOnce {
		s.found = s.handOver(f)
	}
}

// expand adds the targets of the newest vertex to pending.
func (s *searcher) expand(n node, d depth) {
	g, v, start := s.graph, s.last, len(s.pending)
	for _, target := range g.slots(n) {
		switch {
		case target == dangling:
			s.dangling++
		case s.visited.has(target):
			s.addEdge(v, d, target)
		default:
			if len(s.pending) == cap(s.pending) {
				s.pending = grow(g.space, s.pending, 1)
			}
			s.pending = append(s.pending, target)
		}
	}
	switch count := len(s.pending) - start; {
	case count == 0:
		return
	case count >= minSorted && count*maxWordsPerSorted >= len(s.sorting):
		s.sortPending(start)
	case count > 1: // so that their cache misses overlap
		const maxWarmed = 4
		for _, target := range s.pending[start+max(count-maxWarmed, 0):] {
			s.warmed += g.word(g.positionOf(target))
		}
	}
	if len(s.frames) == cap(s.frames) {
		s.frames = grow(g.space, s.frames, 2)
	}
	s.frames = append(s.frames, pair(v, d), uint64(start))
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
