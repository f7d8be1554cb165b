package model

import "corewalk/internal/mem"

// FaultAddress says what lies, or lay, at the address of a bad access. A source sets what it can tell.
type FaultAddress struct {
	// Unmapped says that nothing was mapped there. Mapping is set instead if something was.
	Unmapped bool
	Mapping  *Mapping
	// Below is the accessible mapping that ends less than a page before the address, and Above the one that adjoins Mapping.
	Below, Above *Mapping
	// Variable is the symbol at the address, if it has one.
	Variable string
	// FileSize is that of the file which now has Mapping's path, if it has not changed since the crash.
	// On another machine, that may be another file.
	FileSize *int64

	Pointer     BadPointer
	Buffer      *FreedBuffer
	Unloaded    *UnloadedLibrary
	Overwritten *OverwrittenLibrary
	// Unresolved is the path of a library that called a function which musl's linker had probably left unresolved.
	Unresolved string
}

// Mapping is a run of pages with the same permissions and origin.
type Mapping struct {
	mem.Range
	Write, Execute bool
	// Path is the mapped file, or empty. Deleted says that the path no longer named it.
	Path       string
	FileOffset int64
	Deleted    bool
	// Library says that it is part of a loaded library or program.
	Library bool
	// StackOf is the thread whose stack it is, or nil.
	StackOf *Thread
}

// PointerKind says what is wrong with the value of a pointer.
type PointerKind string

// The kinds of bad pointer.
const (
	PointerText         PointerKind = "text"
	PointerPattern      PointerKind = "pattern" // a filler, such as allocators leave in freed memory
	PointerNoncanonical PointerKind = "noncanonical"
	PointerMisaligned   PointerKind = "misaligned"
)

// BadPointer is a pointer that could not have been valid. Its value is not kept, since that may be the program's data.
type BadPointer struct {
	Kind PointerKind
	// Pattern is set for a PointerPattern.
	Pattern mem.Addr
	// IsReturn says that the pointer is a return address.
	IsReturn bool
}

// BufferKind says where the memory of a buffer came from.
type BufferKind string

// The kinds of buffer.
const (
	BufferDirect  BufferKind = "direct"
	BufferMapped  BufferKind = "mapped"
	BufferSegment BufferKind = "segment" // of an arena
)

// FreedBuffer is a managed object whose native memory held the address, and is gone.
type FreedBuffer struct {
	// Kind is empty if only the frames tell of the buffer.
	Kind BufferKind
	// Proven says that the object owned the memory. Otherwise it may never have been valid.
	Proven bool
	// Held says that the crashed thread's frames refer to the object. Otherwise the memory may have had another owner since.
	Held bool
	// Object, Class and Memory are set if the object was found.
	Object mem.Addr
	Class  string
	Memory mem.Range
}

// UnloadedLibrary is a library that held the address, or may have.
type UnloadedLibrary struct {
	// Path is empty if nothing tells it.
	Path string
	// Start is set if the dynamic linker's record proves that the library held the address.
	Start mem.Addr
	// Others lists further libraries that the runtime has unloaded, and that may be the one.
	Others []string
}

// OverwrittenLibrary is a loaded library whose file was written anew, which undoes the dynamic linker's work on it.
type OverwrittenLibrary struct {
	Path   string
	Proven bool
}

// The kinds of finding that say what a fault's address or instruction is, besides FindingMappedFile.
const (
	FindingMemoryFreed        FindingKind = "memory_freed"
	FindingLibraryUnloaded    FindingKind = "library_unloaded"
	FindingSymbolUnresolved   FindingKind = "symbol_unresolved"
	FindingBadAddress         FindingKind = "bad_address"
	FindingIllegalInstruction FindingKind = "illegal_instruction"
)
