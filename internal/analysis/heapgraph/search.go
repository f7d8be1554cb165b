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
	// firstOfTier has the first vertex that no root of an earlier tier reaches.
	firstOfTier [tiers]vertex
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
	depths               [foundAtOnce]depth
	edges                [foundAtOnce + targetsAtOnce]nodeEdge
}

const (
	foundAtOnce   = 1 << 14
	targetsAtOnce = 64
)

// nodeEdge is an edge whose target is still a node. It comes from a root if its source is zero.
type nodeEdge struct {
	source vertex
	depth  depth // of the source
	target node
}

// search also returns the vertex of each node, or zero.
func (g *Graph) search(ticker *ticker) (*searchTree, []vertex) {
	space := g.space
	s := &searcher{graph: g, ticker: ticker, sorting: newBitset[node](space, g.count)}
	s.nodeOf, s.outline, s.dangling = newNodeList(space, g.count+1), spill.Make[uint64](space, 2*g.count/wordBits+1), g.danglingRoots
	s.visited = newBitset[node](space, g.count)
	s.nodeOf.add(0)
	nodeOf, others, vertexOf := s.nodeOf, newOtherEdges(space, g.count+1), spill.Make[vertex](space, g.count)
	buffers, outline, maxDepth := make([]found, 4), s.outline, depth(0)
	for tier, roots := range g.roots {
		// An edge to what a root refers to does not matter, even if it is found before that root is tried.
		direct := newBitset[node](space, g.count)
		for _, root := range roots {
			direct.add(root.target)
		}
		others.first, s.firstOfTier[tier] = s.last+1, s.last+1
		pipeline(buffers, func(empty *found, handOver func(*found) *found) {
			s.found, s.handOver = empty, handOver
			s.searchFromAll(roots)
		}, func(f *found) {
			first := vertex(nodeOf.count)
			for i, n := range f.nodes[:f.nodeCount] {
				vertexOf[n] = first + vertex(i)
			}
			maxDepth = max(maxDepth, outline.add(first, f.depths[:f.nodeCount]))
			nodeOf.add(f.nodes[:f.nodeCount]...)
			others.add(f.edges[:f.edgeCount], vertexOf, direct)
			f.nodeCount, f.edgeCount = 0, 0
		})
		spill.Free(space, direct)
	}
	s.others, s.maxDepth = others, maxDepth
	spill.Free(space, s.sorting)
	spill.Free(space, s.pending)
	spill.Free(space, s.frames)
	return new(s.searchTree), vertexOf
}

func (s *searcher) searchFromAll(roots []rootEdge) {
	for _, root := range roots {
		if s.ticker.cancelled {
			break
		}
		if s.visited.has(root.target) {
			s.addEdge(0, 0, root.target)
		} else {
			s.searchFrom(root.target)
		}
	}
	s.handOver(s.found)
}

// searchFrom is the loop in which a search spends its time.
func (s *searcher) searchFrom(n node) {
	g, visited := s.graph, s.visited
	for d, more := depth(1), true; more; d++ {
		s.last++
		visited.add(n)
		f := s.found
		f.nodes[f.nodeCount%foundAtOnce], f.depths[f.nodeCount%foundAtOnce] = n, d
		if f.nodeCount++; f.nodeCount == foundAtOnce && s.tick() {
			return
		}
		if d == 1 {
			s.addEdge(0, 0, n)
		}
		head := g.head(n)
		if target, ok := edgeInHead(n, head); ok && !visited.has(target) {
			n = target
			continue
		} else if ok {
			s.addEdge(s.last, d, target)
		} else if !isLeaf(head) {
			if n, ok = s.expand(n, d); ok {
				continue
			}
		}
		n, d, more = s.nextPending()
	}
}

func (s *searcher) tick() (cancelled bool) {
	s.found = s.handOver(s.found)
	return s.ticker.tick(foundAtOnce)
}

// nextPending returns the last pending target that is not visited, and the depth of its source.
func (s *searcher) nextPending() (_ node, _ depth, ok bool) {
	for len(s.frames) > 0 {
		top, left := len(s.frames)-2, len(s.pending)-1
		v, d := halves[vertex](s.frames[top])
		target := s.pending[left]
		if s.pending = s.pending[:left]; uint64(left) == s.frames[top+1] {
			s.frames = s.frames[:top]
		}
		if !s.visited.has(target) {
			return target, depth(d), true
		}
		s.addEdge(v, depth(d), target)
	}
	return 0, 0, false
}

func (s *searcher) addEdge(source vertex, d depth, target node) {
	f := s.found
	f.edges[f.edgeCount] = nodeEdge{source, d, target}
	if f.edgeCount++; f.edgeCount >= foundAtOnce {
		s.found = s.handOver(f)
	}
}

// expand returns a target of the newest vertex that is not visited, if there is any, and adds the others to pending.
func (s *searcher) expand(n node, d depth) (next node, ok bool) {
	g, start, edges := s.graph, len(s.pending), 0
	for at := g.firstEntry(n); at != 0; {
		if cap(s.pending)-len(s.pending) < targetsAtOnce {
			s.pending = grow(g.space, s.pending, targetsAtOnce)
		}
		targets := s.pending[len(s.pending):][:targetsAtOnce]
		var count int
		count, at = g.readTargets(n, at, targets)
		s.pending, edges = s.pending[:len(s.pending)+s.keepNew(targets[:count], d)], edges+count
	}
	count := len(s.pending) - start
	if count == 0 {
		return 0, false
	}
	if s.sorting.isWorthSorting(count) {
		// The elements of a large array are visited in the order of their addresses.
		s.pending = s.pending[:start+len(s.sorting.sort(s.pending[start:]))]
		slices.Reverse(s.pending[start:])
	}
	left := len(s.pending) - 1
	next, s.pending = s.pending[left], s.pending[:left]
	if left > start {
		// The cache misses of a few fields can overlap. Of many edges, most are tried too late for that.
		const mostWarmed = 12
		for i := start; i < left && edges <= mostWarmed; i++ {
			s.warmed += g.word(g.positionOf(s.pending[i]))
		}
		if len(s.frames) == cap(s.frames) {
			s.frames = grow(g.space, s.frames, 2)
		}
		s.frames = append(s.frames, pair(s.last, d), uint64(start))
	}
	return next, true
}

// keepNew moves to the front those targets of the newest vertex that are not visited, and adds the edges to the others.
func (s *searcher) keepNew(targets []node, d depth) (kept int) {
	f, visited, v := s.found, s.visited, s.last
	edges := f.edgeCount
	for _, target := range targets {
		if target == dangling {
			s.dangling++
			continue
		}
		// Both are written, since a branch would be mispredicted half of the time.
		old := visited.bit(target)
		targets[kept], f.edges[edges] = target, nodeEdge{v, d, target}
		kept, edges = kept+1-old, edges+old
	}
	if f.edgeCount = edges; edges >= foundAtOnce {
		s.found = s.handOver(f)
	}
	return kept
}
