package heapgraph

import (
	"math/bits"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// Slack counts the large objects to which a collector has given regions of their own, and the bytes that they leave
// unused there. Only addresses tell it: such an object starts a region, and no other follows it in its last.
func (g *Graph) Slack() (slack heap.Amount) {
	const (
		leastRegion = 256 << 10
		// Fewer may be aligned by chance, to more than a region.
		leastObjects = 4
	)
	var tails []mem.Range
	var starts mem.Addr
	for _, r := range g.heap.Ranges() {
		for addr := r.Start.AlignUp(leastRegion); r.Contains(addr); addr += leastRegion {
			n, found := g.nodeAt(addr)
			if !found || g.size(n) < leastRegion/2 || int(n)+1 == g.count {
				continue
			}
			if tail := (mem.Range{Start: addr.Add(g.size(n)), End: g.addr(n + 1)}); tail.End > tail.Start && tail.End%leastRegion == 0 {
				tails, starts = append(tails, tail), starts|addr
			}
		}
	}
	if len(tails) < leastObjects {
		return slack
	}
	region := mem.Offset(1) << bits.TrailingZeros64(uint64(starts))
	for _, tail := range tails {
		slack.Add(heap.Amount{Count: 1, Bytes: int64(min(tail.End, tail.Start.AlignUp(region)).Sub(tail.Start))})
	}
	return slack
}
