package heap

import (
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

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

// ClassCount is the objects of one class. Classes of different loaders can have one name.
type ClassCount struct {
	Name         string
	Count, Bytes int64
}

// Suspect is an object in which much of the heap has piled up, or many of one class that are large together.
type Suspect struct {
	Class                    string
	Address                  mem.Addr
	Count, Retained, Objects int64
	Path                     []string
	Contents, Loaders        []ClassCount
}

// Holding is the objects that like roots hold through the same fields, with the path to one of them.
type Holding struct {
	Class   string
	Address mem.Addr
	Amount
	Path  []string
	Roots int
}

// ClassChange is a class in the later heap, and how it differs from the earlier.
type ClassChange struct {
	ClassCount
	CountChange, BytesChange int64
}

// Dump says what went into a heap dump.
type Dump struct {
	Summary Summary
	Lost    Loss
	Gaps    []model.Gap
}
