package heap

import "corewalk/internal/lang"

// Slots says which fields the slots of a class's objects are. Only Heap.SlotName knows the others.
type Slots struct {
	// Fields have the slots from First on. An array has them again for each element, and an array of references
	// has one field with no name.
	First  Slot
	Fields []lang.DeclaredField
	// Referent names the field of a reference that is not strong.
	Referent string
	// Structures describes the collections of the class's platform.
	Structures *lang.Structures
}
