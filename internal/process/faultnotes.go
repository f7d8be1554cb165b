package process

import (
	"corewalk/internal/model"
)

// FaultNotes holds what was learned of a fault from evidence that a pack must not or can't hold.
type FaultNotes struct {
	Pointer model.BadPointer
	Signs   model.FaultSigns
	// BufferHeld says that the crashed thread's frames referred to the freed buffer.
	BufferHeld bool
	// Chunk is the damage that was found in malloc's arenas.
	Chunk *model.ChunkDamage
	// FileSize is that of the mapped file in which the fault lies.
	FileSize *int64
	// SizeOf looks for that file. It is nil in a pack.
	SizeOf func(path string) *int64
}

// NoteFileSize returns the size of the file in which a fault lies, or nil if it is not known.
func (n *FaultNotes) NoteFileSize(path string) *int64 {
	if n.SizeOf != nil {
		n.FileSize = n.SizeOf(path)
	}
	return n.FileSize
}
