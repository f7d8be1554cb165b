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
	// KeeperOn looks at the objects of a path, from the root on. It returns nil if they have no Keeper among them.
	KeeperOn func(path []mem.Addr) *Keeper
}

// Keeper is a structure of the class library that holds objects for the program, and whose own fields would tell a reader little.
type Keeper struct {
	Kind KeeperKind
	// Field is a static field that refers to the thread-local or the executor, or is empty.
	Field string
	// Threads has the owner of a thread-local, or the workers of a queue, as far as they are known.
	Threads []*Thread
}

// KeeperKind says what a Keeper is.
type KeeperKind uint8

// The kinds of Keeper.
const (
	// KeeperThreadLocal is one variable of a thread, and KeeperThreadLocals all of them.
	KeeperThreadLocal KeeperKind = iota + 1
	KeeperThreadLocals
	// KeeperQueue has the tasks that wait for an executor's workers. KeeperExecutor is for a path that ends at that queue.
	KeeperQueue
	KeeperExecutor
	// KeeperFinalizer has the dead objects whose finalizers have yet to run.
	KeeperFinalizer
)

// HasWorkers reports whether a keeper's threads are there to empty it.
func (k KeeperKind) HasWorkers() bool {
	return k == KeeperQueue || k == KeeperExecutor || k == KeeperFinalizer
}

// LoaderKind counts the class loaders of one class, and the classes that they have defined.
type LoaderKind struct {
	Class            string
	Loaders, Classes int
}
