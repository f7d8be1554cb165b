package model

import (
	"fmt"

	"corewalk/internal/mem"
)

// ChunkState says what a piece of malloc's memory is for.
type ChunkState uint8

// The states of malloc's memory.
const (
	ChunkUsed ChunkState = iota
	// ChunkCached is freed, and waits in a thread's tcache. mallinfo counts it as used.
	ChunkCached
	// ChunkFast is freed, and waits in a fastbin.
	ChunkFast
	ChunkFree
	// ChunkTop is the free end of an arena.
	ChunkTop
	// ChunkOverhead is an arena's own records. mallinfo counts them as used.
	ChunkOverhead
	// ChunkForeign is what others took with sbrk between two parts of the main arena. mallinfo counts it as used.
	ChunkForeign
	// ChunkUnread is what damage or a hole in the target hides.
	ChunkUnread
	ChunkStateCount
)

// IsFree reports whether malloc may hand the memory out again.
func (s ChunkState) IsFree() bool { return ChunkCached <= s && s <= ChunkTop }

func (s ChunkState) String() string {
	return [...]string{"used", "tcache", "fastbin", "free", "top", "overhead", "foreign", "unread"}[s%ChunkStateCount]
}

// Chunk is a block of malloc's. Its range includes the header.
type Chunk struct {
	mem.Range
	// Data is the address that malloc returned.
	Data  mem.Addr
	State ChunkState
	// Mapped says that the chunk has a mapping of its own, and lies in no arena.
	Mapped bool
}

// ChunkDamageKind says what is wrong with a chunk.
type ChunkDamageKind string

// The kinds of damage.
const (
	// ChunkHeaderDamaged is a size that can't be right.
	ChunkHeaderDamaged ChunkDamageKind = "header"
	// ChunkLinkDamaged is a freed chunk whose link to the next in its list is wrong.
	ChunkLinkDamaged ChunkDamageKind = "link"
	ChunkFreedTwice  ChunkDamageKind = "freed_twice"
)

// ChunkDamage locates damage in an arena. It never holds what was written there, which could be private.
type ChunkDamage struct {
	Kind ChunkDamageKind
	// Data is the address by which the program knows the damaged chunk.
	Data mem.Addr
	// Size is zero if the header is damaged.
	Size int64
	// Before is the address of the nearest used chunk before it, or zero. Adjacent says that no free chunk lies between.
	Before     mem.Addr
	BeforeSize int64
	Adjacent   bool
}

func (d ChunkDamage) String() string {
	var text string
	switch d.Kind {
	case ChunkFreedTwice:
		return fmt.Sprintf("the chunk at %v, of %s, was freed twice", d.Data, Counted(d.Size, "byte"))
	case ChunkLinkDamaged:
		text = fmt.Sprintf("the chunk at %v, of %s, was written to after it was freed", d.Data, Counted(d.Size, "byte"))
	default:
		text = fmt.Sprintf("the header of the chunk at %v is overwritten", d.Data)
	}
	switch {
	case d.Before == 0:
		return text
	case d.Adjacent:
		return fmt.Sprintf("%s; it follows the used chunk at %v, of %s", text, d.Before, Counted(d.BeforeSize, "byte"))
	default:
		return fmt.Sprintf("%s; the nearest used chunk before it is at %v, of %s", text, d.Before, Counted(d.BeforeSize, "byte"))
	}
}
