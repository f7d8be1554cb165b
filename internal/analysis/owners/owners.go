// Package owners charges native memory to the managed objects that hold it. It finds them by their pointers, so it
// needs to know no library. What it does know of one, from package lang, tells which objects are closed, and
// which of several with one address is to be named.
package owners

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Claims are the objects that have the address of some native memory. They need the target no more.
type Claims struct {
	Gaps []model.Gap

	blocks  *blocks
	claims  []claim
	classes []heap.Class
	statics []heap.StaticPointer
	known   map[heap.ClassID]*lang.NativeOwner
}

// claim is one object's address of one block.
type claim struct {
	block
	// object is zero for a static field, of which class is then the index.
	object mem.Addr
	class  heap.ClassID
	// weight settles a tie: of an array and its earlier, smaller copies, the largest is in use.
	weight   uint32
	rank     lang.Rank
	stale    bool
	zlib     bool
	disposal model.Disposal
}

// Find walks a heap once. It belongs inside the pause in which the evidence was read.
func Find(ctx context.Context, h heap.Readable, evidence *model.MemoryMap, progress model.Progress) (*Claims, error) {
	pointers, ok := h.Heap.(heap.Pointers)
	if !ok {
		return nil, errors.New("the heap is not that of a process")
	}
	values := h.NewValues()
	c := &Claims{blocks: newBlocks(evidence), known: map[heap.ClassID]*lang.NativeOwner{}}
	start := func() *scanner { return newScanner(pointers, c.blocks, values.NativeMemory()) }
	scanners, lost, err := heap.Walk(ctx, h.Heap, heap.Pass{Step: "Searching the heap for owners", Progress: progress}, start)
	if err != nil {
		return nil, err
	}
	own := start()
	var unread heap.Unread
	tallies := sumTallies(scanners)
	for _, s := range scanners {
		unread.Merge(s.unread)
		c.claims = s.appendBelieved(c.claims, tallies)
		for _, o := range s.known {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			unread.Add(o.Addr, c.addKnown(own, values, o))
		}
	}
	c.addStatics(own, pointers.StaticPointers())
	c.addMergedMappings(scanners)
	c.addZlibBlocks(own)
	c.classes, c.Gaps = h.Classes(), slices.Concat(lost.Gaps(), unread.Gaps())
	slices.SortFunc(c.claims, func(a, b claim) int { return cmp.Compare(a.Start, b.Start) })
	return c, nil
}

// addKnown asks the language what an object of a known class holds.
func (c *Claims) addKnown(s *scanner, values *lang.Expander, o knownObject) error {
	object, failure := values.Read(model.Reference(model.Ref(o.Addr)))
	c.known[o.Class] = o.owner
	o.owner.Holds(object, func(hold lang.Hold) {
		if found, ok := s.blockOf(hold); ok && !object.Failed() {
			c.claims = append(c.claims, claim{
				block: found, object: o.Addr, class: o.Class, weight: weightOf(hold.Size), rank: hold.Rank, stale: hold.Stale, zlib: hold.Zlib, disposal: hold.IfGarbage,
			})
		}
	})
	return failure()
}

func weightOf(size mem.Offset) uint32 { return uint32(min(size/heap.Unit, 1<<32-1)) }

func (c *Claims) addStatics(s *scanner, statics []heap.StaticPointer) {
	for _, static := range statics {
		if found, match := s.blockAt(static.Value); match == exact && (static.IsPointer || static.Value >= lowestUnmistakable) {
			c.claims, c.statics = append(c.claims, claim{block: found, class: heap.ClassID(len(c.statics)), rank: lang.Points}), append(c.statics, static)
		}
	}
}

// Claimed returns the most bytes that owners can be charged with.
func (c *Claims) Claimed() (bytes int64) {
	var end mem.Addr
	for _, claim := range c.claims {
		if claim.End > end {
			claim.Start = max(claim.Start, end)
			bytes, end = bytes+c.blocks.bytes(claim.block), claim.End
		}
	}
	return bytes
}
