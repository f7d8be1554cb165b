package report

import "corewalk/internal/model"

// Chunk is a block of malloc's.
type Chunk struct {
	// Address is the one that malloc returned, and Size includes the header.
	Address Addr  `json:"address"`
	Size    int64 `json:"size"`
	Free    bool  `json:"free"`
	// State is "used", or else where the free chunk is kept: "tcache", "fastbin", "free" for the other bins, or "top".
	State string `json:"state"`
	// Mapped says that it has a mapping of its own.
	Mapped bool `json:"mapped,omitempty"`
}

func newChunk(c model.Chunk) Chunk {
	return Chunk{Address: c.Data, Size: int64(c.Size()), Free: c.State.IsFree(), State: c.State.String(), Mapped: c.Mapped}
}

// ChunkDamage locates damage in malloc's memory. Addresses are those that malloc returned, and sizes include the header.
type ChunkDamage struct {
	Kind model.ChunkDamageKind `json:"kind"`
	Data Addr                  `json:"address"`
	// Size is absent if the header is damaged.
	Size int64 `json:"size,omitempty"`
	// Before is the nearest used chunk before it. Adjacent says that no free chunk lies between.
	Before     Addr  `json:"before,omitempty"`
	BeforeSize int64 `json:"before_size,omitempty"`
	Adjacent   bool  `json:"adjacent,omitempty"`
}

// MemoryOwner is objects of one class that are held alike, with the native memory that is charged to them.
type MemoryOwner struct {
	Class   string `json:"class"`
	Display string `json:"-"`
	// Summary says who they are and what keeps them, in one phrase.
	Summary string `json:"summary"`
	// Count is that of the objects, and Address that of one. It is absent for a static field, which is then the Path.
	Count   int64 `json:"count"`
	Address Addr  `json:"address,omitempty"`
	// Bytes is the size of their malloc chunks, or the resident size of their mappings. Resident is what the Part has of it.
	Bytes    int64            `json:"bytes"`
	Resident int64            `json:"resident"`
	Part     model.MemoryKind `json:"part"`
	// Retention is absent if no paths were looked for. Disposal says of garbage what becomes of its memory, if that is known.
	Retention model.Retention `json:"retention,omitempty"`
	Disposal  model.Disposal  `json:"disposal,omitempty"`
	// Path leads from a root to the object at Address.
	Path        []string `json:"path,omitempty"`
	DisplayPath []string `json:"-"`
}
