package model

import "corewalk/internal/mem"

// RuntimeState is the runtime's account of itself. What a runtime does not keep is absent.
type RuntimeState struct {
	Program     Program
	Flags       []Flag
	Spaces      []HeapSpace
	RegionSize  int64
	Generations []Generation
	Collections *Collections
	Metadata    []MetadataSpace
	Code        []CodeSpace
	Mutexes     []RuntimeMutex
	Counters    []Counter
	Properties  map[string]string
	// ObjectFormat and HeapLimit stand in for the flags that a heap dump lacks.
	ObjectFormat *ObjectFormat
	HeapLimit    int64
}

// ObjectFormat is how the runtime stores objects, in bytes.
type ObjectFormat struct {
	Header, Reference, Alignment int
}

// FlagOrigin says who set a flag last.
type FlagOrigin string

// The origins of a flag.
const (
	FlagDefault     FlagOrigin = "default"
	FlagCommandLine FlagOrigin = "command_line"
	FlagEnvironment FlagOrigin = "environment"
	FlagConfigFile  FlagOrigin = "config_file"
	FlagManagement  FlagOrigin = "management"
	FlagErgonomic   FlagOrigin = "ergonomic" // the runtime chose it, as by the machine's size
	FlagAttach      FlagOrigin = "attach"
	FlagInternal    FlagOrigin = "internal"
	FlagImage       FlagOrigin = "jimage"
	FlagUnknown     FlagOrigin = "unknown"
)

// Flag is an option of the runtime, with the value that is in effect.
type Flag struct {
	Name, Type, Value string
	Origin            FlagOrigin
	OnCommandLine     bool
}

// HeapSpace is a part of the heap, in bytes.
type HeapSpace struct {
	Name           string
	Used, Capacity int64
	Regions        int
}

// Generation is the young or the old part of the heap, in bytes.
type Generation struct {
	Name                string
	Used, Capacity, Max int64
}

// Collections says what the collector has done.
type Collections struct {
	Kinds                   []CollectionKind
	LastCause, CurrentCause string
	// Recent has the last few, the oldest first. Only a log has them.
	Recent []RecentCollection
}

// RecentCollection is one collection, by the runtime's age and the bytes in use at its start and its end.
type RecentCollection struct {
	StartSeconds, EndSeconds float64
	UsedBefore, UsedAfter    int64
}

// CollectionKind counts the collections, or the pauses, of one kind.
type CollectionKind struct {
	Name    string
	Count   int64
	Seconds float64
}

// MetadataSpace holds loaded classes. Its sizes are in bytes.
type MetadataSpace struct {
	Name    string
	Used    *int64
	Counted *MetadataCount
	Limit   int64
}

// MetadataCount is a count of a MetadataSpace.
type MetadataCount struct {
	Used, Committed int64
}

// CodeSpace holds generated code. Its sizes are in bytes.
type CodeSpace struct {
	Name        string
	Used, Limit int64
}

// RuntimeMutex is a mutex of the runtime's own that a thread holds.
type RuntimeMutex struct {
	Name    string
	Address mem.Addr
	Owner   *ThreadRef
}

// Counter is one of the runtime's performance counters. It has a Value, a Ratio or a Text.
type Counter struct {
	Name  string
	Value *int64
	Ratio *float64
	Text  *string
	Unit  string
}
