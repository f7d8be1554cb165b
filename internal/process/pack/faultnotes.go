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
}

func describeFaultNotes(n process.FaultNotes) faultNotes {
	return faultNotes{string(n.Pointer.Kind), n.Pointer.Pattern, n.Pointer.IsReturn, n.FileSize}
}

func (n faultNotes) restore() process.FaultNotes {
	return process.FaultNotes{Pointer: model.BadPointer{Kind: model.PointerKind(n.Pointer), Pattern: n.Pattern, IsReturn: n.IsReturn}, FileSize: n.FileSize}
}
