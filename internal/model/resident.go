package model

import (
	"cmp"
	"iter"
	"time"

	"corewalk/internal/mem"
)

// MemoryKind is what memory is used for.
type MemoryKind string

// The kinds of memory.
const (
	MemoryHeap       MemoryKind = "heap"      // the managed heap
	MemoryCollector  MemoryKind = "collector" // its card tables, mark bitmaps and the like
	MemoryMetadata   MemoryKind = "metadata"  // classes and methods
	MemoryCode       MemoryKind = "code"      // what the runtime has generated
	MemoryStacks     MemoryKind = "stacks"
	MemoryMallocUsed MemoryKind = "malloc_used"
	MemoryMallocFree MemoryKind = "malloc_free"
	MemoryFiles      MemoryKind = "files"
	MemoryRepeated   MemoryKind = "repeated" // further mappings of shared pages, which the kernel counts again
	MemoryOther      MemoryKind = "other"
)

// Region is a range of addresses with one use.
type Region struct {
	mem.Range
	Kind MemoryKind
	// Name is shared by the regions that are listed as one, such as "code cache" or a file's path.
	Name string
	// Inferred says that the bounds are a guess, which yields to every other claim.
	Inferred bool
	// InMalloc says that the runtime has the memory from malloc.
	InMalloc bool
	// Deleted says that the region's file has been deleted.
	Deleted bool
}

// ResidencyBasis says how it is known which pages were in memory.
type ResidencyBasis string

// The bases. All but the first lack the unchanged pages of mapped files, and count swapped pages as resident.
const (
	ResidencyMeasured ResidencyBasis = "measured"     // the page tables of a running process, now or at a capture
	ResidencyExtents  ResidencyBasis = "core_extents" // the pages that the kernel wrote to a core
	ResidencyContents ResidencyBasis = "lower_bound"  // the pages of a core that are not all zeros
)

// Residency says which pages of a process were in memory.
type Residency struct {
	Basis             ResidencyBasis
	Resident, Swapped mem.Ranges
	// Repeated is the part of Resident whose pages are also resident at another address.
	Repeated mem.Ranges
	// Droppable is the part of Resident that the kernel can give back to a file. It is empty if that is not known.
	// SharedMemory is the part that is in tmpfs or shared memory.
	Droppable, SharedMemory mem.Ranges
	// HugeTLB is the bytes of Resident that come from the pool of huge pages, which the kernel's RSS leaves out.
	HugeTLB int64
	// Cgroup is nil if no limit is known.
	Cgroup *Cgroup
}

// Cgroup is the control group with the lowest limit on a process's memory. The figures are bytes, and cover all its processes.
type Cgroup struct {
	// Limit is where the kernel kills, and High where it begins to throttle. One of them may be zero, for none.
	Limit, High int64
	// Used includes Cache, which the kernel can reclaim without swap, Shared, which is tmpfs and shared memory, and Kernel.
	Used, Cache, Shared, Kernel int64
	// Kills counts the processes that were killed for memory.
	Kills int64
}

// Ceiling returns the lower of the limits, or zero if there is none.
func (c *Cgroup) Ceiling() int64 { return min(cmp.Or(c.Limit, c.High), cmp.Or(c.High, c.Limit)) }

// RuntimeMemory is what a runtime knows of its own memory.
type RuntimeMemory struct {
	Regions []Region
	Notes   map[MemoryKind]MemoryNote
	// HeapLimit is the bytes that the heap may grow to, or zero. HeapOption names what sets it.
	HeapLimit  int64
	HeapOption string
	// IsArena, if set, reports whether a used chunk is one of those that the runtime's own arenas are made of. It reads the target.
	IsArena func(Chunk) bool
}

// MemoryNote is what a runtime says of one kind of memory. Any of it may be empty.
type MemoryNote struct {
	// Title is the runtime's own name for it, such as "Java heap".
	Title string
	// Facts is a phrase, such as "21 MB in use, of at most 64 MB".
	Facts string
	// Next says in whole sentences what to do if it is large.
	Next string
}

// StackRegion is the stack of a thread.
type StackRegion struct {
	mem.Range
	// Thread is its name, if it has one.
	Thread string
	// Ended says that the thread has exited, and that the C library still keeps the stack.
	Ended bool
}

// MallocHeap is the memory of the process's allocator.
type MallocHeap struct {
	// Allocator is its name, such as "glibc" or "jemalloc". It is empty if none is known.
	Allocator string
	Arenas    int
	// Chunks yields them by address. It is nil if malloc was never called, or if Unread is set.
	Chunks iter.Seq[Chunk]
	// ChunkAt finds the one that holds an address, and is nil if Chunks is. Extent has the addresses of all.
	ChunkAt func(mem.Addr) (Chunk, bool)
	Extent  mem.Ranges
	Unread  bool
	// RuntimeArenas has the chunks for which RuntimeMemory.IsArena holds.
	RuntimeArenas mem.Ranges
}

// MemoryMap is the evidence of where the memory of a process is. Its claims may overlap.
type MemoryMap struct {
	Residency
	// Time is when the process was so, and Main is its main class or assembly. Either is zero if it is not known.
	Time    time.Time
	Main    string
	Runtime RuntimeMemory
	Stacks  []StackRegion
	Malloc  MallocHeap
	// Tracking is nil unless the runtime keeps an account of its own.
	Tracking *Tracking
	// Ownership is filled in by an analysis of the managed heap.
	Ownership Ownership
	// Files has the mapped files, with the variables of libraries.
	Files []Region
	// Mappings has every mapping, by address.
	Mappings []mem.Range
}
