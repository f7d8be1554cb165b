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
