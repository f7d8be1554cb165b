package model

import "corewalk/internal/mem"

// Disposal says what becomes of the native memory of an object that is garbage. It is empty if that is not known.
type Disposal string

// The disposals.
const (
	FreedByCollection Disposal = "freed_by_collection"
	NeverFreed        Disposal = "never_freed"
)

// Retention says why objects are in the heap. It is empty if that was not looked into.
type Retention string

// The kinds of retention.
const (
	Reachable  Retention = "reachable"
	SoftlyHeld Retention = "soft" // until the heap is nearly full
	Garbage    Retention = "garbage"
)

// NativeOwner is managed objects of one class that are held alike, with the native memory that is charged to them.
type NativeOwner struct {
	// Class and Path are as the runtime's own tools spell them. Display and DisplayPath are as a programmer does.
	Class, Display string
	// Count is that of the objects, and Address that of one. That is zero for a static field.
	Count   int64
	Address mem.Addr
	// Bytes is the size of their chunks, and the resident size of their mappings. Resident is what is in memory of both.
	Bytes, Resident int64
	// Part is where that memory is counted.
	Part      MemoryKind
	Retention Retention
	// Disposal is set only for garbage.
	Disposal          Disposal
	Path, DisplayPath []string
	// Holder is the one step of the path that a programmer would look for.
	Holder string
	// Threads is set if that is a root which each thread has of its own. Holder is then its String.
	Threads ThreadHolders
	// Next says in whole sentences what to do if they hold much. It may be empty.
	Next string
}

// Ownership is what managed objects hold of a process's native memory. No byte has two owners.
type Ownership struct {
	// Owners has the most Bytes first.
	Owners []NativeOwner
	Owned  mem.Ranges
}
