package memory

import (
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Split divides a process's anonymous memory, resident or swapped, between its managed heap and the rest. Sizes are in bytes.
type Split struct {
	// What may be the heap's counts as the heap's, so Outside is a lower bound.
	Heap, Outside int64
	// Usual is how much of Outside a healthy runtime of this size needs for code, classes, stacks and the collector.
	Usual int64
	// loose says that Heap is only what the collector has mapped, so that the bounds may be far from the truth.
	loose bool
}

const (
	usualStack = 128 << 10
	// More metadata than this is no longer what a large application has.
	mostUsualMetadata = 256 << 20
	// A collector's tables take up to this fraction of the heap that is committed, even if that is not yet used.
	collectorShare = 16
)

// SplitOf reports false if there is no footprint, or no heap is known in it.
func SplitOf(footprint *model.Footprint) (Split, bool) {
	if footprint == nil || footprint.Runtime == nil {
		return Split{}, false
	}
	runtime := footprint.Runtime
	var all, heap, committed, code int64
	for _, use := range footprint.Anonymous {
		// The kernel joins neighbouring mappings, and does not say where in one its pages are.
		within := func(set mem.Ranges) int64 { return int64(set.SizeWithin(use.Range)) }
		all, committed = all+use.Bytes, committed+within(runtime.Heap)
		heap, code = heap+min(use.Bytes, within(runtime.Heap)), code+min(use.Bytes, within(runtime.Code))
	}
	heap = min(heap+runtime.UnplacedHeap, all)
	usual := code + min(runtime.Metadata, mostUsualMetadata) + int64(runtime.Threads)*usualStack + (committed+runtime.HeapInFiles)/collectorShare
	return Split{Heap: heap + runtime.HeapInFiles, Outside: all - heap, Usual: min(usual, all-heap), loose: runtime.UnplacedHeap > 0}, true
}

// SpellHeap gives the size of the heap for a sentence.
func (s Split) SpellHeap() string { return s.spell(model.BoundAtMost, s.Heap) }

// SpellOutside does that for the rest.
func (s Split) SpellOutside() string { return s.spell(model.BoundAtLeast, s.Outside) }

func (s Split) spell(bound model.Bound, bytes int64) string {
	if !s.loose {
		bound = model.BoundExact
	}
	return bound.Qualifier() + model.ByteSize(bytes)
}

// Excess is what lies outside the heap, and is not Usual.
func (s Split) Excess() int64 { return s.Outside - s.Usual }

// MostlyOutside reports whether a search for a leak should begin outside the heap.
func (s Split) MostlyOutside() bool { return s.Excess() >= max(s.Heap, 64<<20) }

// FarBeyondHeap is the stricter test, for an alarm that nobody has asked about.
func (s Split) FarBeyondHeap() bool { return s.Excess() >= s.Heap+max(s.Heap, 128<<20) }

// GrewOutside reports whether more has grown outside the heap than in it, and more than a runtime adds as it warms up.
// The heap's growth is that of its objects, since its pages grow with garbage.
func GrewOutside(before, after Split, heapGrowth int64) bool {
	return after.Outside-before.Outside >= max(heapGrowth, 32<<20)
}
