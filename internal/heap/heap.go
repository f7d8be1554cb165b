// Package heap declares what a runtime or source supplies of a managed heap, and holds the parallel walk that
// they share. Nothing here knows how objects are laid out. Package heapgraph draws the conclusions.
package heap

import (
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Unit is the least alignment of objects. Addresses and sizes are multiples of it.
const Unit = 8

// ClassID is an index into Heap.Classes.
type ClassID uint32

// Slot numbers the references of an object from zero. For an array it is the element's index, and
// for other objects whatever Heap.SlotName understands. Gaps in the numbers cost memory.
type Slot uint32

// Strength says how firmly a reference holds its target.
type Strength uint8

// The strengths, the firmest first.
const (
	Strong Strength = iota
	// Soft holds until memory is short.
	Soft
	// Weak holds until the next collection.
	Weak
	// Final holds until the object's finalizer has run.
	Final
	// Phantom holds until a collection has told the program that the object is dead.
	Phantom
)

// Heap is a runtime's objects at one instant. Its methods run inside the pause, except where they
// say otherwise. Each walk of a part must give the same objects and references.
type Heap interface {
	// Parts divides the memory or file that holds the objects. Each part is walked by one goroutine: a few
	// megabytes is a good size.
	Parts() []mem.Range
	// Ranges ascend and don't overlap. The address of each object lies in one of them.
	Ranges() []mem.Range
	// NewWalker returns a walker for one goroutine. It and the walkers are called concurrently.
	NewWalker() Walker
	// NewContents returns a reader of arrays and strings for one goroutine.
	NewContents() Contents
	// Classes describes at least the classes that the walks so far have met.
	Classes() []Class
	// Roots lists the roots. Of two equally short paths, the one from the earlier root is
	// shown, so static fields should come first. A walk with references may add to them.
	Roots() []Root
	// SlotName names a reference for a path: "com.acme.Cart.items", "com.acme.Item[7]" or
	// "static com.acme.Shop.CACHE". It is called after the pause.
	SlotName(object mem.Addr, class ClassID, slot Slot) Spelling
	// Slots describes those of a class. It is called after the pause too.
	Slots(class ClassID) Slots
	// Summary gives the collector's own account. The counts of objects are left to the caller.
	Summary() Summary
	// Gaps lists what the calls so far could not read, besides what the walkers told their Batch.
	Gaps() []model.Gap
}

// Counted is a Heap that may know its amounts without a walk.
type Counted interface {
	// Amounts is indexed by ClassID. It is what a walk would find, or nil.
	Amounts() []Amount
}

// Walker adds the objects of a part to a batch, in any order. Ascending is the quickest.
type Walker func(part int, into *Batch)

// Class describes the objects of one class.
type Class struct {
	Spelling
	// Stable is the name without what differs between two processes, such as an address. It is zero if nothing does.
	Stable Spelling
	Kind   ClassKind
	// Library marks the platform's own classes, whose fields say little about why a program keeps something.
	Library bool
	// Loader marks class loaders, each of which keeps classes and their static fields alive.
	Loader bool
	// Definer is the loader that defined the class, or BootLoader. Where a runtime has no loaders it is the class's
	// assembly, which has a Name, the Address of the runtime's record, and no Class. It is zero if it can't be read.
	Definer model.ClassLoader
}

// BootLoader is the Definer of the classes that the runtime loads by itself. It is no object.
var BootLoader = model.ClassLoader{Name: "bootstrap"}

// Spelling is the name of a class or a reference, in both forms. A user may type either.
type Spelling struct {
	// Name is as the runtime's own tools print it, such as "[B".
	Name string
	// Display is as a programmer writes it, such as "byte[]".
	Display string
}

// ClassKind says what part a class's objects can play in a leak.
type ClassKind uint8

// The kinds of class.
const (
	Ordinary ClassKind = iota
	// Array is blamed on the object that owns it.
	Array
	// Scope holds unrelated things, as a class loader holds classes and a class its static fields.
	Scope
)

// Root is a reference from outside the heap.
type Root struct {
	Object mem.Addr
	// Name is the first step of a path, such as "static com.acme.Shop.CACHE".
	Name string
	// Display is set if a programmer writes Name otherwise.
	Display string
	// Family, if set, is what Name has in common with the same root in other threads.
	Family string
	// Thread is set if Name and Display end in its label.
	Thread model.RootThread
	// Handle marks one that native code or a library has made, and whose name does not say who that was.
	Handle bool
	// Local marks a frame's variable or handle. It counts only for objects that no other root keeps
	// alive: a thread that is adding to a leak refers to its insides, but is not why it is there.
	Local bool
	// Guess marks a Local that a conservative scan found. It may point into an object, or at none.
	Guess bool
	// Optional says that nothing is lost if no object is there.
	Optional bool
	Strength Strength
}

// Summary says what a walk of the heap found, beside the collector's own account.
type Summary struct {
	Collector                 string
	Objects, Bytes, Used, Max int64
	Traced                    bool
	NotWalked                 int64
}

// Amount is a number of objects and their own bytes.
type Amount struct {
	Count, Bytes int64
}

// Add adds more objects.
func (a *Amount) Add(more Amount) {
	a.Count += more.Count
	a.Bytes += more.Bytes
}

// Dump says what went into a heap dump.
type Dump struct {
	Summary Summary
	Lost    Loss
	Gaps    []model.Gap
}
