package report

import "corewalk/internal/model"

// Memory is the answer of `corewalk memory`.
type Memory struct {
	Header
	Target Target        `json:"target"`
	Memory MemoryAccount `json:"memory"`
}

// MemoryAccount says where the resident memory of a process went. Sizes are in bytes.
type MemoryAccount struct {
	Summary string `json:"summary"`
	// Cause is the kind of the part that is out of proportion. It is absent if none is.
	Cause model.MemoryKind `json:"cause,omitempty"`
	// Resident is the sum of the Parts. Unless Basis is "measured", it is a lower bound.
	Resident int64                `json:"resident"`
	Basis    model.ResidencyBasis `json:"basis"`
	Swap     int64                `json:"swap"`
	// HugeTLB is what Resident has from the pool of huge pages, which the kernel's RSS leaves out.
	HugeTLB int64 `json:"hugetlb,omitempty"`
	// Cgroup is absent if no limit is known.
	Cgroup *Cgroup `json:"cgroup,omitempty"`
	// Allocator names the malloc in use, such as "glibc" or "jemalloc". The memory of any but the first is in the part "other".
	Allocator string `json:"allocator,omitempty"`
	// Parts has the largest first. No byte is in two.
	Parts []MemoryPart `json:"parts"`
	// Owners are the managed objects that hold native memory, with the most Bytes first. No byte has two.
	Owners []MemoryOwner `json:"owners,omitempty"`
	// Tracking is absent unless the runtime keeps an account of its own.
	Tracking *Tracking `json:"tracking,omitempty"`
}

// Cgroup is the control group with the lowest limit on a process's memory. The figures cover all its processes.
type Cgroup struct {
	// Limit is where the kernel kills, and High where it begins to throttle.
	Limit int64 `json:"limit,omitempty"`
	High  int64 `json:"high,omitempty"`
	// Used includes Cache, which the kernel can reclaim without swap, Shared, which is tmpfs and shared memory, and Kernel.
	Used   int64 `json:"used"`
	Cache  int64 `json:"cache"`
	Shared int64 `json:"shared"`
	Kernel int64 `json:"kernel,omitempty"`
	// Kills counts the processes that were killed for memory.
	Kills int64 `json:"kills"`
}

// MemoryPart is the memory of one kind.
type MemoryPart struct {
	Kind     model.MemoryKind `json:"kind"`
	Resident int64            `json:"resident"`
	Swap     int64            `json:"swap,omitempty"`
	Title    string           `json:"title"`
	Facts    string           `json:"facts,omitempty"`
	// Items are the largest that the part is made of, in that order.
	Items []MemoryItem `json:"items,omitempty"`
	// Next says what to do about a part that is large.
	Next string `json:"next,omitempty"`
}

// MemoryItem is a file, a group of threads, the chunks of one size, or the like.
type MemoryItem struct {
	Name     string `json:"name"`
	Resident int64  `json:"resident"`
	// Count is that of the threads, chunks or mappings, and Size that of each, where they have one.
	Count int64 `json:"count,omitempty"`
	Size  int64 `json:"size,omitempty"`
	// Address is that of one to look at.
	Address Addr `json:"address,omitempty"`
}
