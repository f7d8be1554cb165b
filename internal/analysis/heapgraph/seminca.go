package heapgraph

import (
	"math/bits"

	"corewalk/internal/spill"
)

// semiNCA finds dominators by the Semi-NCA algorithm of Georgiadis and Tarjan, with no recursion.
//
// Most of a heap is trees, in which an object's dominator is the one that refers to it. So the algorithm runs only on
// the kernel: the vertices at either end of an edge outside the search tree, and their ancestors.
type semiNCA struct {
	*searchTree
	space  *spill.Space
	ticker *ticker

	kernel bitset[vertex]
	// ranks holds, for each word of kernel, the number of members before it.
	ranks []member
	// pairs holds two halves for each member: first its ancestor in the forest and the least semidominator on the
	// way there, and then its dominator and a jump pointer.
	pairs []uint64
	// found holds, for each of the targets of other edges in turn, its semidominator, and at last its dominator's vertex.
	found []uint32
	// warmed keeps the compiler from dropping reads that only fill the cache.
	warmed uint64
}

// member numbers the vertices of the kernel in their order. Vertex zero is member zero.
type member uint32

// joinDominators returns the dominator of each of the targets of other edges, in their order. It frees those edges.
func (t *searchTree) joinDominators(space *spill.Space, ticker *ticker) []uint32 {
	d := &semiNCA{searchTree: t, space: space, ticker: ticker, kernel: t.others.sources}
	d.findKernel()
	d.found = spill.Make[uint32](space, t.others.targets.count())
	d.findSemidominators()
	if !ticker.cancelled {
		d.findDominators()
	}
	spill.Free(space, d.pairs)
	spill.Free(space, d.ranks)
	spill.Free(space, d.kernel)
	spill.Free(space, t.others.rooted)
	return d.found
}

// findKernel numbers the members, and gives each its parent as its ancestor.
func (d *semiNCA) findKernel() {
	for i, word := range d.others.targets {
		d.kernel[i] |= word
	}
	d.kernel.add(0)
	var below depth // of the member before
	for v, depth := range d.outline.descending(d.last) {
		if depth < below || d.kernel.has(v) {
			d.kernel.add(v)
			below = depth
		}
	}
	d.ranks = spill.Make[member](d.space, len(d.kernel))
	count := 0
	for i, word := range d.kernel {
		d.ranks[i] = member(count)
		count += bits.OnesCount64(word)
	}
	d.pairs = spill.Make[uint64](d.space, count)
	d.eachMember(func(_ vertex, w, parent member) { d.pairs[w] = pair(parent, parent) })
}

// eachMember visits the members but zero, in order.
func (d *semiNCA) eachMember(visit func(v vertex, w, parent member)) {
	ancestors := spill.Make[member](d.space, int(d.maxDepth)+1)
	defer spill.Free(d.space, ancestors)
	var w member
	for v, depth := range d.outline.ascending() {
		if d.kernel.has(v) {
			w++
			ancestors[depth] = w
			visit(v, w, ancestors[depth-1])
		}
	}
}

func (d *semiNCA) memberOf(v vertex) member {
	return d.ranks[v/wordBits] + member(bits.OnesCount64(d.kernel[v/wordBits]&(1<<(v%wordBits)-1)))
}

// sortedBucket has the sources of a bucket's edges. Those of the edges to its vertex i lie from starts[i] up to starts[i+1].
type sortedBucket struct {
	first   vertex
	starts  []int
	sources []member
}

func (d *semiNCA) findSemidominators() {
	others := d.others
	size := vertex(1) << others.bucketShift
	buffers := make([]sortedBucket, 3)
	next := len(d.found)
	pipeline(buffers, func(b *sortedBucket, handOver func(*sortedBucket) *sortedBucket) {
		for index := int(d.last / size); index >= 0; index-- {
			d.sortBucket(index, b)
			others.freeFrom(index)
			b = handOver(b)
		}
	}, func(b *sortedBucket) {
		for v := range others.targets.descending(b.first, min(b.first+size-1, d.last)) {
			w := d.memberOf(v)
			parent, semi := halves[member](d.pairs[w])
			if others.rooted.has(v) {
				semi = 0
			} else {
				semi = d.semidominator(w, parent, b.sources, b.starts[v-b.first], b.starts[v-b.first+1])
			}
			next--
			d.pairs[w], d.found[next] = pair(parent, semi), uint32(semi)
			if d.ticker.cancelled || next%tickEvery == 0 && d.ticker.tick() {
				return
			}
		}
	})
	for _, b := range buffers {
		freeList(d.space, b.sources)
	}
}

// sortBucket sorts a bucket's edges by counting, and leaves out those that have turned out not to matter.
func (d *semiNCA) sortBucket(index int, b *sortedBucket) {
	others := d.others
	b.first = vertex(index) << others.bucketShift
	if others.buckets[index].count == 0 {
		return
	}
	starts := append(b.starts[:0], make([]int, 1<<others.bucketShift+1)...)
	for _, low := range others.inBucket(index) {
		starts[low]++
	}
	for v := range others.rooted.descending(b.first, min(b.first+vertex(len(starts)-2), d.last)) {
		starts[v-b.first] = 0
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	count := starts[len(starts)-1]
	sources := grow(d.space, b.sources[:0], count)[:count]
	for v, low := range others.inBucket(index) {
		if !others.rooted.has(b.first + vertex(low)) {
			starts[low]--
			sources[starts[low]] = d.memberOf(v)
		}
	}
	b.starts, b.sources = starts, sources
}

// semidominator is given the sources of w's edges as a part of those of its bucket, which are taken from the last down.
func (d *semiNCA) semidominator(w, parent member, sources []member, from, to int) member {
	const warmAhead = 16
	semi := parent
	for i := to - 1; i >= from; i-- {
		if i%warmAhead == 0 && i >= warmAhead {
			for _, v := range sources[i-warmAhead : i] {
				d.warmed += d.pairs[v]
			}
		}
		v := sources[i]
		if v > w {
			v = d.leastSemi(v, w)
		}
		semi = min(semi, v)
	}
	return semi
}

// leastSemi returns the least semidominator of v and its ancestors that come after w, and shortens their paths.
func (d *semiNCA) leastSemi(v, w member) member {
	// The way up is remembered by turning the links around, since it can be millions long.
	var below member
	ancestor, least := halves[member](d.pairs[v])
	for ancestor > w {
		d.pairs[v], below, v = pair(below, least), v, ancestor
		ancestor, least = halves[member](d.pairs[v])
	}
	for below != 0 {
		next, own := halves[member](d.pairs[below])
		least = min(least, own)
		d.pairs[below], below = pair(ancestor, least), next
	}
	return least
}

// findDominators climbs from each member's parent to the first dominator that is not past its
// semidominator. Skew-binary jump pointers keep a climb logarithmic in a tree that is millions deep.
func (d *semiNCA) findDominators() {
	// A jump of order k passes 2^k-1 dominators.
	orders := spill.Make[uint8](d.space, len(d.pairs))
	next := 0
	d.eachMember(func(v vertex, w, above member) {
		if d.others.targets.has(v) {
			for semi := member(d.found[next]); above > semi; {
				dominator, jump := halves[member](d.pairs[above])
				if above = dominator; jump > semi {
					above = jump
				}
			}
			d.found[next] = uint32(above)
			next++
		}
		if _, jump := halves[member](d.pairs[above]); orders[above] == orders[jump] {
			_, further := halves[member](d.pairs[jump])
			d.pairs[w], orders[w] = pair(above, further), orders[above]+1
		} else {
			d.pairs[w], orders[w] = pair(above, above), 1
		}
	})
	spill.Free(d.space, orders)
	next = 0
	for v := range d.kernel.all() {
		d.pairs[next] = uint64(v)
		next++
	}
	for i, dominator := range d.found {
		d.found[i] = uint32(d.pairs[dominator])
	}
}
