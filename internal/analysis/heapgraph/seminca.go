package heapgraph

import (
	"math"

	"corewalk/internal/spill"
)

// Dominators are found by the Semi-NCA algorithm of Georgiadis and Tarjan, with no recursion. A semidominator is an
// ancestor of its vertex, so it is told by its depth, and the second step needs only the path from vertex zero.
//
// Most of a heap is trees, in which an object's dominator is the one that refers to it. So the algorithm runs only on
// the kernel: the vertices at either end of an edge outside the search tree, and their ancestors.

// joinSemis is the result of the first step.
type joinSemis struct {
	kernel bitset[vertex]
	// semis has the semidominator of each join, in their order.
	semis []depth
}

// semiFinder takes the members of the kernel from the last down, and links each to its children in a forest.
type semiFinder struct {
	*searchTree
	joinSemis
	space  *spill.Space
	ticker *ticker

	members ranking[vertex]
	// forest pairs, for each member that was taken, an ancestor with the least semidominator below that on the way there.
	// A root has its own semidominator, and its next sibling or zero in place of an ancestor.
	forest []uint64
	// firstRoot has, for each depth, the first of the roots there.
	firstRoot []member
	// taken is the member that was taken last, and joinsLeft counts the joins before it.
	taken     member
	joinsLeft int
	// warming has the members that warm is on its way through.
	warming [warmAhead]member
}

// member numbers the vertices of the kernel in their order. Vertex zero is member zero.
type member uint32

// findSemidominators frees the other edges, but for the set of joins.
func (t *searchTree) findSemidominators(space *spill.Space, ticker *ticker) joinSemis {
	others := t.others
	sources, err := others.dropRooted(ticker.ctx)
	if err != nil {
		return joinSemis{}
	}
	f := &semiFinder{searchTree: t, space: space, ticker: ticker}
	f.findKernel(sources)
	f.forest, f.firstRoot = spill.Make[uint64](space, f.members.count), spill.Make[member](space, int(t.maxDepth)+2)
	f.semis = spill.Make[depth](space, others.joins.count())

	buffers, depths := make([]sortedBucket, 3), t.outline.cursor(t.last)
	f.taken, f.joinsLeft = member(f.members.count), len(f.semis)
	pipeline(buffers, func(b *sortedBucket, handOver func(*sortedBucket) *sortedBucket) {
		for index := int(t.last >> others.bucketShift); index >= 0; index-- {
			f.sortBucket(index, b)
			others.freeFrom(index)
			f.listMembers(b, &depths)
			b = handOver(b)
		}
	}, func(b *sortedBucket) {
		if !ticker.tick(b.last - b.first) {
			f.takeMembers(b)
		}
	})
	for _, b := range buffers {
		spill.Free(space, b.sources)
	}
	spill.Free(space, f.forest)
	spill.Free(space, f.firstRoot)
	f.members.free(space)
	spill.Free(space, others.rooted)
	return f.joinSemis
}

func (f *semiFinder) findKernel(sources bitset[vertex]) {
	f.kernel = sources
	for i, word := range f.others.joins {
		f.kernel[i] |= word
	}
	f.outline.addAncestors(f.kernel, f.last)
	f.kernel.add(0)
	f.members = f.kernel.ranked(f.space)
}

// sortedBucket has the edges to the vertices from first to last. Its arrays are indexed by a vertex less first.
type sortedBucket struct {
	first, last vertex
	// highest has the least depth of an ancestor that refers to a vertex.
	highest []depth
	// The later members that refer to vertex i lie in sources, from starts[i] up to starts[i+1].
	starts  []int
	sources []member
	// members descend.
	members []bucketMember
}

type bucketMember struct {
	depth depth
	// join is its vertex less the bucket's first, or noJoin.
	join vertex
}

const noJoin vertex = math.MaxUint32

// listMembers does for takeMembers what need not wait for the forest.
func (f *semiFinder) listMembers(b *sortedBucket, depths *outlineCursor) {
	members, joins := b.members[:0], f.others.joins
	for v := range f.kernel.descending(max(b.first, 1), b.last) {
		members = append(members, bucketMember{depths.depthOf(v), (v - b.first) | vertex(joins.bit(v)-1)})
	}
	b.members = members
}

func (f *semiFinder) takeMembers(b *sortedBucket) {
	for _, m := range b.members {
		f.taken--
		sibling := f.linkChildren(f.taken, m.depth)
		if m.join != noJoin {
			semi := f.semidominator(b, m.join, m.depth-1)
			f.joinsLeft--
			f.semis[f.joinsLeft], f.forest[f.taken] = semi, pair(sibling, semi)
		}
	}
}

// sortBucket sorts a bucket's edges by counting.
func (f *semiFinder) sortBucket(index int, b *sortedBucket) {
	others, shift := f.others, f.others.bucketShift
	b.first = vertex(index) << shift
	b.last = b.first + min(1<<shift-1, f.last-b.first)
	if !others.joins.hasAny(b.first, b.last) {
		return
	}
	edges := &others.buckets[index]
	if b.starts == nil {
		b.starts, b.highest = make([]int, 1<<shift+1), make([]depth, 1<<shift)
	}
	starts, highest := b.starts, b.highest
	clear(starts)
	for i := range highest {
		highest[i] = math.MaxUint32
	}
	for d, low := range edges.fromAncestor.all(shift) {
		highest[low] = min(highest[low], d)
	}
	for _, low := range edges.fromLater.all(shift) {
		starts[low]++
	}
	for v := range others.rooted.descending(b.first, b.last) {
		highest[v-b.first] = 0
	}
	count := 0
	for i, more := range starts {
		count += more
		starts[i] = count
	}
	sources := grow(f.space, b.sources[:0], count)[:count]
	for v, low := range edges.fromLater.all(shift) {
		starts[low]--
		sources[starts[low]] = member(f.members.rank(v))
	}
	b.sources = sources
}

// linkChildren makes w a root in place of its children, and returns its next sibling.
func (f *semiFinder) linkChildren(w member, d depth) (sibling member) {
	for child := f.firstRoot[d+1]; child != 0; {
		next, semi := halves[member](f.forest[child])
		f.forest[child], child = pair(w, semi), next
	}
	sibling = f.firstRoot[d]
	f.firstRoot[d], f.firstRoot[d+1], f.forest[w] = w, 0, pair(sibling, d-1)
	return sibling
}

// semidominator returns that of a bucket's vertex, given the depth of its parent.
func (f *semiFinder) semidominator(b *sortedBucket, index vertex, parent depth) depth {
	semi := min(parent, b.highest[index])
	for i := b.starts[index+1] - 1; i >= b.starts[index]; i-- {
		if i%warmAhead == warmAhead-1 {
			f.warm(b.sources[i+1-warmAhead:])
		}
		semi = min(semi, f.leastSemi(b.sources[i]))
	}
	return semi
}

const warmAhead = 64

// warm reads the first steps from some sources to their roots, side by side, so that the cache misses overlap.
func (f *semiFinder) warm(sources []member) {
	const steps = 4
	count := copy(f.warming[:], sources)
	for range steps {
		next := 0
		for _, v := range f.warming[:count] {
			ancestor, _ := halves[member](f.forest[v])
			f.warming[next%warmAhead] = ancestor
			next += int((uint64(ancestor-1) - uint64(v)) >> 63) // without a branch, if v is no root
		}
		count = next
	}
}

// leastSemi returns the least semidominator of v and its ancestors in the forest, and shortens their paths.
func (f *semiFinder) leastSemi(v member) depth {
	// The way up is remembered by turning the links around, since it can be millions long.
	var below member
	ancestor, ofRoot := halves[member](f.forest[v])
	for ancestor-1 < v { // neither zero nor a sibling
		f.forest[v], below, v = pair(below, ofRoot), v, ancestor
		ancestor, ofRoot = halves[member](f.forest[v])
	}
	least := member(math.MaxUint32)
	for below != 0 {
		next, own := halves[member](f.forest[below])
		least = min(least, own)
		f.forest[below], below = pair(v, least), next
	}
	return depth(min(least, ofRoot))
}

// findDominators climbs from each join's parent to the first dominator that is not below its
// semidominator. Skew-binary jump pointers keep a climb logarithmic in a tree that is millions deep.
func (t *searchTree) findDominators(space *spill.Space, joins joinSemis, dominator []vertex) {
	// These describe the present path, by depth. A link pairs a dominator with a jump, and a jump of order k passes 2^k-1 dominators.
	path, links, orders := spill.Make[vertex](space, int(t.maxDepth)+1), spill.Make[uint64](space, int(t.maxDepth)+1), spill.Make[uint8](space, int(t.maxDepth)+1)
	semis := joins.semis
	for v, d := range t.outline.ascending() {
		above := d - 1
		if joins.kernel.has(v) {
			if t.others.joins.has(v) {
				above, semis = climb(links, above, semis[0]), semis[1:]
			}
			if _, jump := halves[depth](links[above]); orders[above] == orders[jump] {
				_, further := halves[depth](links[jump])
				links[d], orders[d] = pair(above, further), orders[above]+1
			} else {
				links[d], orders[d] = pair(above, above), 1
			}
		}
		path[d], dominator[v] = v, path[above]
	}
	spill.Free(space, path)
	spill.Free(space, links)
	spill.Free(space, orders)
	spill.Free(space, joins.kernel)
	spill.Free(space, joins.semis)
	spill.Free(space, t.others.joins)
	spill.Free(space, t.outline)
}

func climb(links []uint64, from, semi depth) depth {
	if semi == 0 {
		return 0
	}
	for from > semi {
		dominator, jump := halves[depth](links[from])
		if from = dominator; jump > semi {
			from = jump
		}
	}
	return from
}
