package report

// ObjectPage is an object's fields, with a run of its elements or entries.
type ObjectPage struct {
	// Object has its fields, and what an exception holds. Its Size counts the items, of an array too, and its
	// Elements or Entries are those that were asked for. It is nil for a class of a runtime where that is no object.
	Object *Variable
	// ThreadID is set for the object of a thread, and Thread is then its index in the triage, if it is there.
	ThreadID int64
	Thread   *int
	// Class is set for a class.
	Class *LoadedStatics
	// Dominator is the nearest object that retains it. It is nil if there is none, or if that is not known.
	Dominator *HeapObject
	// Retained has the retained size of each reachable object that the page refers to. It is nil while that is not known.
	Retained map[Addr]int64
}

// LoadedStatics is the static fields of one copy of a class.
type LoadedStatics struct {
	Name string
	// Loader tells it from the others of its name. It may be empty.
	Loader  string
	Statics []Variable
}

// ThreadPage is a run of a thread's frames, with their variables.
type ThreadPage struct {
	// Thread has all its frames, and Frames those that were asked for.
	Thread *Thread
	Frames []Frame
	// Notes say what would have kept the values or names that are lacking.
	Notes []string
	// Retained is as in an ObjectPage.
	Retained map[Addr]int64
}
