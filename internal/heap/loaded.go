package heap

import (
	"context"
	"errors"

	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// ErrNoMetadata is the MetadataErr of a heap dump.
var ErrNoMetadata = errors.New("a heap dump does not have the metadata of classes; a core or the running process does")

// Loading is a Heap that knows what has loaded its code.
type Loading interface {
	Loaded(ctx context.Context, progress model.Progress) (*Loaded, error)
}

// Loaded is a runtime's class loaders or, if it has none, its domains.
type Loaded struct {
	// Loaders has those that have defined a class, garbage included.
	Loaders []Loader
	Domains []Domain
	// MetadataErr says why no Metadata is known.
	MetadataErr error

	// These are set with Loaders. IsPermanent takes the class of a loader, UseOf reads a loader's fields, and
	// CauseOf takes the names on a path. That returns zero for a path that it does not know.
	IsPermanent func(class string) bool
	UseOf       func(values *lang.Expander, loader mem.Addr) (model.LoaderUse, error)
	CauseOf     func(path []string) model.LeakCause
}

// Loader is a class loader with the classes that it has defined.
type Loader struct {
	model.ClassLoader
	// Permanent ones are never unloaded. Internal ones are made by the runtime, each for a class that it generates.
	Permanent, Internal bool
	Classes             []Definition
	// Metadata is the bytes that those use outside the heap.
	Metadata int64
}

// Definition is a class that a loader has defined.
type Definition struct {
	Name string
	// Object stands for it in the heap.
	Object mem.Addr
	Array  bool
	// Generated ones have no file, and a name that means nothing to another loader: lambdas and proxies, for example.
	Generated bool
}

// Domain is an AppDomain.
type Domain struct {
	ID         int
	Name       string
	Address    mem.Addr
	Assemblies []Assembly
	Objects    Amount
	// Metadata is the bytes of its own records outside the heap.
	Metadata int64
}

// Assembly is a loaded assembly. Domains share those that come from one file.
type Assembly struct {
	Name    string
	Address mem.Addr
	// Library marks the platform's own, and InMemory those that were loaded from bytes or emitted.
	Library, InMemory bool
	// Metadata is the bytes of its records outside the heap, with its image if that has no file.
	Metadata int64
}
