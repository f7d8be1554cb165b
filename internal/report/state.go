package report

import "corewalk/internal/model"

// RuntimeState is the answer of vm. What a runtime does not keep is absent.
type RuntimeState struct {
	Header
	Target  Target  `json:"target"`
	Program Program `json:"program"`
	Flags   []Flag  `json:"flags,omitempty"`
	// Spaces are the parts of the heap as they are now.
	Spaces []HeapSpace `json:"spaces,omitempty"`
	// RegionSize is that of a collector whose regions are all alike.
	RegionSize int64 `json:"region_size,omitempty"`
	// Generations are as the runtime last counted them for jstat, which most collectors do at each collection.
	Generations []Generation `json:"generations,omitempty"`
	Collections *Collections `json:"collections,omitempty"`
	// Metadata lists the spaces of loaded classes.
	Metadata []MetadataSpace `json:"metadata,omitempty"`
	Code     []CodeSpace     `json:"code,omitempty"`
	// Mutexes lists those of the runtime's own named mutexes that are held.
	Mutexes  []RuntimeMutex `json:"mutexes,omitempty"`
	Counters []Counter      `json:"counters,omitempty"`
	// Properties are present only when asked for.
	Properties map[string]string `json:"properties,omitempty"`
	// ObjectFormat is present only for a heap dump, whose objects tell it.
	ObjectFormat *ObjectFormat `json:"object_format,omitempty"`
	// HeapLimit is present only for a heap dump that shows it.
	HeapLimit int64 `json:"heap_limit,omitempty"`
}

// ObjectFormat has the bytes of an object's header and of a reference, and those to which objects are aligned.
type ObjectFormat struct {
	Header    int `json:"header"`
	Reference int `json:"reference"`
	Alignment int `json:"alignment"`
}

// Flag is an option of the runtime, with the value that is in effect.
type Flag struct {
	Name string `json:"name"`
	// Type is the runtime's own name for it, such as "bool" or "size_t".
	Type   string           `json:"type"`
	Value  string           `json:"value"`
	Origin model.FlagOrigin `json:"origin"`
	// OnCommandLine says that it was given there, even if it was changed since.
	OnCommandLine bool `json:"on_command_line,omitempty"`
}

// HeapSpace is a part of the heap, in bytes.
type HeapSpace struct {
	Name string `json:"name"`
	// Used includes garbage, and the unused ends of the threads' allocation buffers.
	Used     int64 `json:"used"`
	Capacity int64 `json:"capacity,omitempty"`
	Regions  int   `json:"regions,omitempty"`
}

// Generation is the young or the old part of the heap, in bytes.
type Generation struct {
	Name     string `json:"name"`
	Used     int64  `json:"used"`
	Capacity int64  `json:"capacity"`
	Max      int64  `json:"max"`
}

// Collections says what the collector has done.
type Collections struct {
	Kinds     []CollectionKind `json:"kinds"`
	LastCause string           `json:"last_cause,omitempty"`
	// CurrentCause is set while a collection is under way.
	CurrentCause string `json:"current_cause,omitempty"`
	// Recent has the last few, the oldest first. Only a log has them, and it has no Kinds.
	Recent []RecentCollection `json:"recent,omitempty"`
}

// RecentCollection is one collection, by the runtime's age and the bytes in use at its start and its end.
type RecentCollection struct {
	StartSeconds float64 `json:"start_seconds"`
	EndSeconds   float64 `json:"end_seconds"`
	UsedBefore   int64   `json:"used_before"`
	UsedAfter    int64   `json:"used_after"`
}

// CollectionKind counts the collections, or the pauses, of one kind.
type CollectionKind struct {
	Name    string  `json:"name"`
	Count   int64   `json:"count"`
	Seconds float64 `json:"seconds"`
}

// MetadataSpace holds loaded classes. Its sizes are in bytes.
type MetadataSpace struct {
	Name string `json:"name"`
	// Used is absent if the runtime has no symbols that tell it.
	Used *int64 `json:"used,omitempty"`
	// Counted is the space as the runtime last counted it for jstat. It is absent if it never has.
	Counted *MetadataCount `json:"counted,omitempty"`
	// Limit is absent if there is none.
	Limit int64 `json:"limit,omitempty"`
}

// MetadataCount is a count of a MetadataSpace.
type MetadataCount struct {
	Used      int64 `json:"used"`
	Committed int64 `json:"committed"`
}

// CodeSpace holds generated code. Its sizes are in bytes.
type CodeSpace struct {
	Name  string `json:"name"`
	Used  int64  `json:"used"`
	Limit int64  `json:"limit,omitempty"`
}

// RuntimeMutex is a mutex of the runtime's own that a thread holds.
type RuntimeMutex struct {
	Name    string `json:"name"`
	Address Addr   `json:"address"`
	// Owner is absent if the mutex names no thread that is known.
	Owner *ThreadRef `json:"owner,omitempty"`
}

// Counter is one of the runtime's performance counters. It has a Value, a Ratio or a Text.
type Counter struct {
	Name  string   `json:"name"`
	Value *int64   `json:"value,omitempty"`
	Ratio *float64 `json:"ratio,omitempty"`
	Text  *string  `json:"text,omitempty"`
	// Unit is such as "bytes" or "ticks".
	Unit string `json:"unit,omitempty"`
}

// NewRuntimeState converts all but the Header and the Target.
func NewRuntimeState(s model.RuntimeState) *RuntimeState {
	return &RuntimeState{
		Program: NewProgram(s.Program), RegionSize: s.RegionSize, Properties: s.Properties, ObjectFormat: (*ObjectFormat)(s.ObjectFormat),
		HeapLimit:   s.HeapLimit,
		Flags:       Each(s.Flags, func(f model.Flag) Flag { return Flag(f) }),
		Spaces:      Each(s.Spaces, func(h model.HeapSpace) HeapSpace { return HeapSpace(h) }),
		Generations: Each(s.Generations, func(g model.Generation) Generation { return Generation(g) }),
		Code:        Each(s.Code, func(c model.CodeSpace) CodeSpace { return CodeSpace(c) }),
		Counters:    Each(s.Counters, func(c model.Counter) Counter { return Counter(c) }),
		Mutexes:     Each(s.Mutexes, func(m model.RuntimeMutex) RuntimeMutex { return RuntimeMutex{m.Name, m.Address, (*ThreadRef)(m.Owner)} }),
		Metadata: Each(s.Metadata, func(m model.MetadataSpace) MetadataSpace {
			return MetadataSpace{m.Name, m.Used, (*MetadataCount)(m.Counted), m.Limit}
		}),
		Collections: optional(s.Collections, func(c model.Collections) Collections {
			return Collections{
				Each(c.Kinds, func(k model.CollectionKind) CollectionKind { return CollectionKind(k) }), c.LastCause, c.CurrentCause,
				Each(c.Recent, func(r model.RecentCollection) RecentCollection { return RecentCollection(r) }),
			}
		}),
	}
}
