package lang

import (
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// NativeMemory says how a library's classes hold memory outside the heap. Of a class that it does not list,
// any field may hold an address.
type NativeMemory struct {
	// Owners is keyed by model.Type's Definition. An entry also covers subclasses that have none of their own.
	Owners map[string]*NativeOwner
	// Repeaters are parts of the names of classes, or of their base classes, that mostly repeat the address of another object.
	Repeaters []string
}

// NativeOwner describes one class.
type NativeOwner struct {
	// Holds yields what an object holds, which is nothing once it is closed. It is nil for a class that only borrows.
	Holds func(o Object, yield func(Hold))
	// Next says in whole sentences what to do if such objects hold much.
	Next string
}

// Hold is memory that an object holds.
type Hold struct {
	Address mem.Addr
	// Size is zero if it is not known. The address must then be exactly that of a chunk or a mapping.
	Size mem.Offset
	Rank Rank
	// IfGarbage says what it means if the object is garbage.
	IfGarbage model.Disposal
	// Stale says that an object that is garbage has given the memory up, though it does not show that.
	Stale bool
	// Zlib says that the address is that of a z_stream.
	Zlib bool
}

// Rank says which of the objects that have one address is charged with it: the highest.
type Rank uint8

// The ranks.
const (
	// Repeats is a copy of an address, which may outlive the memory. It counts only if it is proved to be reachable.
	Repeats Rank = iota
	// Points is a field of which nothing is known.
	Points
	// Frees is an object that frees the memory.
	Frees
	// Wraps is one for whose sake that exists.
	Wraps
	// Leases is one that has a part of a pool's memory.
	Leases
)

// NativeMemory returns that of the language.
func (e *Expander) NativeMemory() *NativeMemory { return e.language.NativeMemory }

// OwnerOf takes the names of a class and its base classes. It returns nil if none of them is listed.
func (n *NativeMemory) OwnerOf(lineage []string) *NativeOwner {
	for _, class := range lineage {
		if owner := n.Owners[class]; owner != nil {
			return owner
		}
	}
	return nil
}

// RankOf returns the rank of the fields of a class that has no NativeOwner.
func (n *NativeMemory) RankOf(lineage []string) Rank {
	for _, class := range lineage {
		if slices.ContainsFunc(n.Repeaters, func(part string) bool { return strings.Contains(class, part) }) {
			return Repeats
		}
	}
	return Points
}

// MeansClosed reports whether a truth value of that name says that its object has given up what it held.
func MeansClosed(field string) bool {
	name := strings.ToLower(strings.Trim(strings.TrimPrefix(field, "m_"), "_"))
	for _, prefix := range []string{"is", "was", "has", "already"} {
		name = strings.TrimPrefix(name, prefix)
	}
	return slices.Contains([]string{"closed", "disposed", "disposedvalue", "freed", "released", "destroyed", "deallocated", "deleted"}, name)
}

// Address reads a field that holds one, as a number or as a pointer.
func (o Object) Address(name string) mem.Addr { return mem.Addr(o.Field(name).Bits) }
