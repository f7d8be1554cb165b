package report

import "corewalk/internal/model"

// MemoryDiff is the answer of `corewalk memory diff`. Sizes are in bytes, and count swap too.
type MemoryDiff struct {
	Header
	Summary string `json:"summary"`
	// Cause is the kind of the part that grew the most. It is absent if none grew much.
	Cause  model.MemoryKind `json:"cause,omitempty"`
	Before MemorySide       `json:"before"`
	After  MemorySide       `json:"after"`
	Change int64            `json:"change"`
	Bound  model.Bound      `json:"bound"`
	// Parts has what grew the most first.
	Parts []MemoryPartChange `json:"parts"`
	// Tracked has the categories of the runtime's own tracking whose committed bytes changed, if both sides have it.
	Tracked []MemoryItemChange `json:"tracked,omitempty"`
}

// MemorySide is one of two compared accounts.
type MemorySide struct {
	Target Target               `json:"target"`
	Bytes  int64                `json:"bytes"`
	Basis  model.ResidencyBasis `json:"basis"`
}

// MemoryPartChange is one kind of memory in the later account, and how it differs from the earlier.
type MemoryPartChange struct {
	Kind   model.MemoryKind `json:"kind"`
	Title  string           `json:"title"`
	Bytes  int64            `json:"bytes"`
	Change int64            `json:"change"`
	Bound  model.Bound      `json:"bound"`
	// Items are those that changed the most, with what grew the most first. They count no swap.
	Items []MemoryItemChange `json:"items,omitempty"`
	// Next says what to do about the part that is the cause.
	Next string `json:"next,omitempty"`
}

// MemoryItemChange is a file, a group of threads, the chunks of one size, or the like.
type MemoryItemChange struct {
	// Name is as in the later account, unless the item is gone.
	Name        string `json:"name"`
	Bytes       int64  `json:"bytes"`
	Change      int64  `json:"change"`
	Count       int64  `json:"count,omitempty"`
	CountChange int64  `json:"count_change,omitempty"`
	// Owner is the class of the managed objects that hold it, if the item is those.
	Owner string `json:"owner,omitempty"`
	// Address is that of one to look at in the later target.
	Address Addr `json:"address,omitempty"`
}

// OutsideHeap says that most of a process's memory, or of its growth, is not in the heap.
type OutsideHeap struct {
	Summary string `json:"summary"`
	// Bytes is the anonymous memory outside the heap, resident or swapped. Change is its growth, in a comparison.
	Bytes  int64 `json:"bytes"`
	Change int64 `json:"change,omitempty"`
	// Next is the command that tells more.
	Next string `json:"next"`
}
