package pack

import (
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

// faultNotes is a process.FaultNotes.
type faultNotes struct {
	Pointer  string   `json:"pointer,omitempty"`
	Pattern  mem.Addr `json:"pattern,omitempty"`
	IsReturn bool     `json:"is_return,omitempty"`
	FileSize *int64   `json:"file_size,omitempty"`

	Arrival     model.Arrival `json:"arrival,omitempty"`
	Hole        model.Hole    `json:"hole,omitempty"`
	PointsBelow bool          `json:"points_below,omitempty"`
	InFreedCode bool          `json:"in_freed_code,omitempty"`
	BufferHeld  bool          `json:"buffer_held,omitempty"`

	Chunk *chunkDamage `json:"chunk,omitempty"`
}

type chunkDamage struct {
	Kind       model.ChunkDamageKind `json:"kind"`
	Data       mem.Addr              `json:"address"`
	Size       int64                 `json:"size,omitempty"`
	Before     mem.Addr              `json:"before,omitempty"`
	BeforeSize int64                 `json:"before_size,omitempty"`
	Adjacent   bool                  `json:"adjacent,omitempty"`
}

func describeFaultNotes(n process.FaultNotes) faultNotes {
	return faultNotes{
		Pointer: string(n.Pointer.Kind), Pattern: n.Pointer.Pattern, IsReturn: n.Pointer.IsReturn, FileSize: n.FileSize, BufferHeld: n.BufferHeld,
		Arrival: n.Signs.Arrival, Hole: n.Signs.Hole, PointsBelow: n.Signs.PointsBelow, InFreedCode: n.Signs.InFreedCode, Chunk: (*chunkDamage)(n.Chunk),
	}
}

func (n faultNotes) restore() process.FaultNotes {
	return process.FaultNotes{
		Pointer: model.BadPointer{Kind: model.PointerKind(n.Pointer), Pattern: n.Pattern, IsReturn: n.IsReturn}, FileSize: n.FileSize, BufferHeld: n.BufferHeld,
		Signs: model.FaultSigns{Arrival: n.Arrival, Hole: n.Hole, PointsBelow: n.PointsBelow, InFreedCode: n.InFreedCode},
		Chunk: (*model.ChunkDamage)(n.Chunk),
	}
}
