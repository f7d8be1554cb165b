package model

import "corewalk/internal/mem"

// Footprint is what the kernel counts of a process's memory. Unlike a MemoryMap it costs next to nothing to take.
type Footprint struct {
	// Anonymous has the mappings of no file that have any pages, by address.
	Anonymous []MappingUse
	// Cgroup is nil if no limit is known.
	Cgroup *Cgroup
	// Runtime is nil if there is none, or its heap can't be told from the rest.
	Runtime *RuntimeFootprint
}

// MappingUse is a mapping, with the bytes of it that are in memory or in swap.
type MappingUse struct {
	mem.Range
	Bytes int64
}

// RuntimeFootprint is what a runtime can tell of its memory with no search. Sizes are in bytes.
type RuntimeFootprint struct {
	// Heap and Code are the addresses that are reserved for them.
	Heap, Code mem.Ranges
	// UnplacedHeap is the most that the heap takes of anonymous memory, for a runtime that can't give its addresses.
	UnplacedHeap int64
	// HeapInFiles is the size of a heap that is kept in a file or in shared memory.
	HeapInFiles int64
	// Metadata is zero if it is not known.
	Metadata int64
	Threads  int
}

// Held returns what a group uses that the kernel can't simply drop.
func (c *Cgroup) Held() int64 { return max(c.Used-c.Cache, 0) }

// Bound says how a difference stands to the true one, where either side may be only a lower bound.
type Bound string

// The bounds.
const (
	BoundExact    Bound = "exact"
	BoundAtLeast  Bound = "at_least" // the later side is a lower bound
	BoundAtMost   Bound = "at_most"  // the earlier side is
	BoundEstimate Bound = "estimate" // both are
)

// Qualifier returns the words that go before such a figure, with their space.
func (b Bound) Qualifier() string {
	return map[Bound]string{BoundAtLeast: "at least ", BoundAtMost: "at most ", BoundEstimate: "about "}[b]
}
