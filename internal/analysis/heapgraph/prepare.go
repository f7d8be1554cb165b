package heapgraph

import (
	"context"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// slowListing is the number of references, parts and children from which the listing of an object is kept.
const slowListing = 1 << 14

// Prepare builds every index, so that the time of no later question grows with the heap.
func (t *Tree) Prepare(ctx context.Context) error { return t.prepare(ctx, slowListing) }

func (t *Tree) prepare(ctx context.Context, slow int64) error {
	if _, err := t.referrerIndex(ctx); err != nil {
		return err
	}
	if _, err := t.pathIndex(ctx); err != nil || t.listings != nil {
		return err
	}
	for _, by := range []Grouping{ByClass, ByPackage, ByLoader} {
		if _, err := t.RetainedGroups(ctx, by); err != nil {
			return err
		}
	}
	const checkEvery, leastReference = 1 << 16, 4
	listings := map[vertex]*listing{}
	for v := range vertex(len(t.dominator)) {
		if v%checkEvery == 0 {
			if t.progress.Update("Sorting large collections", int64(v), int64(len(t.dominator))); ctx.Err() != nil {
				return context.Cause(ctx)
			}
		}
		if v != 0 && (t.retained(v) < mem.Offset(slow*leastReference) || !t.mayBeSlow(v, slow)) {
			continue
		}
		// A large array may have few children, and a small collection many parts.
		if sums := t.lister.list(v, 0); v == 0 || sums.all.Count+sums.hidden.Count >= slow || t.bytesSearched(v, sums) >= slow*leastReference {
			listings[v] = t.lister.listInto(v, &listing{keep: int(sums.all.Count), largest: make([]child, 0, sums.all.Count)})
		}
	}
	t.listings = listings
	return nil
}

// mayBeSlow spares the millions of nodes of a list, each of which retains the rest, a listing.
func (t *Tree) mayBeSlow(v vertex, slow int64) bool {
	class := t.classOf(v)
	if t.graph.classes[class].Kind != heap.Ordinary || t.lister.slotsOf(class).structure != nil {
		return true
	}
	siblings := t.lister.indexSiblings()
	for c := siblings.first[v]; c != 0 && slow > 0; c = siblings.next[c] {
		slow--
	}
	return slow == 0
}

func (t *Tree) bytesSearched(v vertex, found *listing) int64 {
	_, size := t.shapeOf(v)
	return int64(size) + found.hidden.Bytes
}
