package model

import "corewalk/internal/mem"

// FindingOutOfMemory explains a lack of memory of which the evidence does not prove the kind.
const FindingOutOfMemory FindingKind = "out_of_memory"

// Dumped is what a heap dump shows of memory, besides its objects. It never says which kind of memory ran out.
type Dumped struct {
	// Damaged says that a part of the file is lost.
	Damaged bool
	// HeapLimit is the most bytes that the heap could hold, or zero if that is not known.
	HeapLimit int64
	// HeapOption raises that, and ClassOption the limit of the space for classes.
	HeapOption, ClassOption string
	// Refusal is how the runtime tells a program that it is out of memory.
	Refusal string
	// DefiningClass says that the crash's thread was loading a class.
	DefiningClass bool
	// Classes counts those that are loaded. Loaders has the kind that loaded most of them first.
	Classes int
	Loaders []LoaderKind
	// Referrers has, for an object, a call of each thread that refers to it: the program's oldest, or else the oldest.
	Referrers map[mem.Addr][]FrameRef
}

// LoaderKind counts the class loaders of one class, and the classes that they have defined.
type LoaderKind struct {
	Class            string
	Loaders, Classes int
}
