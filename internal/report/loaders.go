package report

// HeapLoaders is the answer of heap loaders.
type HeapLoaders struct {
	Header
	Target Target `json:"target"`
	// Summary names what keeps old copies of classes loaded, or says that none stay.
	Summary string `json:"summary"`
	// Leaks has the loaders that should have gone, the largest set first.
	Leaks []LoaderLeak `json:"leaks"`
	// Kinds has all loaders by their class, the one with the most classes first. Mono has Domains in their place.
	Kinds   []LoaderKind `json:"kinds,omitempty"`
	Domains []DomainUse  `json:"domains,omitempty"`
	// DuplicateCount counts the classes that several live loaders define, or on Mono the assemblies that one domain has
	// loaded several times. Duplicates has those with the most copies.
	DuplicateCount int         `json:"duplicate_count"`
	Duplicates     []Duplicate `json:"duplicates,omitempty"`
	// Notes say what this kind of target can't tell.
	Notes []string `json:"notes,omitempty"`
}

// LoaderTotals adds up some loaders.
type LoaderTotals struct {
	Count int `json:"count"`
	// Classes counts those that they define, without the classes of arrays. Generated counts the lambdas, proxies and such among them.
	Classes   int `json:"classes"`
	Generated int `json:"generated,omitempty"`
	// Instances are the strongly reachable objects of those classes.
	Instances Amount `json:"instances"`
	// Retained is the bytes that each loader's classes and instances alone keep alive. It is absent for loaders that are never unloaded.
	Retained *int64 `json:"retained,omitempty"`
	// Metadata is the bytes that they use outside the heap. It is absent where the target does not tell.
	Metadata *int64 `json:"metadata,omitempty"`
}

// LoaderLeak is loaders of the same code that stay. On Mono it is domains, or the copies of an assembly, and has only a Count and Metadata.
type LoaderLeak struct {
	// Name is that of the application, its file, or one of its classes.
	Name string `json:"name"`
	// Class and Address are those of one of the loaders, and Origin is the first place from which that loads.
	Class   string `json:"class,omitempty"`
	Address Addr   `json:"address"`
	Origin  string `json:"origin,omitempty"`
	LoaderTotals
	// Stopped says that the program has stopped or closed them all. Otherwise only their number speaks against them.
	Stopped bool `json:"stopped"`
	// InUse lists the other loaders of the same code, which are not counted here.
	InUse []Addr `json:"in_use,omitempty"`
	// Summary says all that in a sentence, and Next how to end the leak, if that is known.
	Summary string `json:"summary"`
	Next    string `json:"next,omitempty"`
	// HeldBy has the references that lead to them from outside, the one that keeps the most first.
	HeldBy []LoaderHolding `json:"held_by,omitempty"`
}

// LoaderHolding is like references that each keep a loader alive, with the path through one of them.
type LoaderHolding struct {
	// Loaders counts those that are held in this way.
	Loaders int      `json:"loaders"`
	Path    []string `json:"path"`
	// Class and Address are those of the object at the path's end: the loader, a class of it, or an instance.
	Class   string `json:"class"`
	Address Addr   `json:"address"`
}

// LoaderKind is the loaders of one class. Its totals are those of the strongly reachable ones.
type LoaderKind struct {
	// Class is "bootstrap" for the runtime's own loader.
	Class string `json:"class"`
	LoaderTotals
	// Permanent ones are never unloaded.
	Permanent bool `json:"permanent,omitempty"`
	// Leaked counts those among them that are in the answer's Leaks.
	Leaked int `json:"leaked,omitempty"`
	// Unreachable counts more, to which no strong path leads. Of those, SoftlyHeld stay until memory is short, and Garbage
	// until a collection unloads them. A heap dump lacks some soft references, so it has neither of the two.
	Unreachable int `json:"unreachable,omitempty"`
	SoftlyHeld  int `json:"softly_held,omitempty"`
	Garbage     int `json:"garbage,omitempty"`
	// HeldBy says what keeps those alive that are not leaked.
	HeldBy []LoaderHolding `json:"held_by,omitempty"`
}

// DomainUse is what an AppDomain holds.
type DomainUse struct {
	ID      int    `json:"id"`
	Name    string `json:"name"`
	Address Addr   `json:"address"`
	// Assemblies counts those that it has loaded, and InMemory those of them that have no file.
	Assemblies int `json:"assemblies"`
	InMemory   int `json:"in_memory,omitempty"`
	// Objects are those that it has made, garbage included.
	Objects Amount `json:"objects"`
	// Metadata is the bytes outside the heap of the domain, and of the assemblies that no earlier domain has, without their compiled code.
	Metadata *int64 `json:"metadata,omitempty"`
}

// Duplicate is a class, or on Mono an assembly, that is loaded several times.
type Duplicate struct {
	Name   string `json:"name"`
	Copies int    `json:"copies"`
}
