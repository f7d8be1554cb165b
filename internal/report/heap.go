package report

// HeapSummary says what a walk of the heap found, beside the collector's own account.
type HeapSummary struct {
	// Collector is empty for a heap dump.
	Collector string `json:"collector"`
	// Objects and Bytes count what was walked.
	Objects int64 `json:"objects"`
	Bytes   int64 `json:"bytes"`
	// Used is the collector's figure, which includes unfilled buffers and dead space. For a heap dump it equals Bytes.
	Used int64 `json:"used"`
	Max  int64 `json:"max,omitempty"`
	// Traced says that only reachable objects were found. Otherwise garbage counts too.
	Traced    bool  `json:"traced"`
	NotWalked int64 `json:"not_walked,omitempty"`
}

// Amount is a number of objects and their own bytes.
type Amount struct {
	Count int64 `json:"count"`
	Bytes int64 `json:"bytes"`
}

// ClassCount is the objects of one class. Classes of different loaders can have one name.
type ClassCount struct {
	Name string `json:"name"`
	// Display is the name as a programmer writes it, such as "byte[]" for "[B". Text and the page show it.
	Display string `json:"-"`
	Count   int64  `json:"count"`
	Bytes   int64  `json:"bytes"`
	// Retained is set by heap classes --retained. It adds up what the objects retain, but for those that another of them retains.
	Retained *int64 `json:"retained,omitempty"`
}

// Grouping says which classes are taken together.
type Grouping string

// The groupings.
const (
	ByPackage Grouping = "package"
	ByLoader  Grouping = "loader"
)

// ClassGroup is the objects of the classes of one package, or of one loader.
type ClassGroup struct {
	ClassCount
	// Classes counts those that have objects.
	Classes int `json:"classes"`
	// Loader has only a name for the bootstrap loader. On Mono it is an assembly. It is empty if it could not be read.
	Loader *ClassLoader `json:"loader,omitempty"`
}

// HeapClasses is the answer of heap classes.
type HeapClasses struct {
	Header
	Target Target      `json:"target"`
	Heap   HeapSummary `json:"heap"`
	// Reachable is set if the answer has retained sizes.
	Reachable *Amount `json:"reachable,omitempty"`
	// Classes and Groups are sorted by retained bytes if they have those, and else by bytes, the largest first.
	Classes   []ClassCount `json:"classes"`
	GroupedBy Grouping     `json:"grouped_by,omitempty"`
	Groups    []ClassGroup `json:"groups,omitempty"`
}

// HeapLeaks is the answer of heap leaks.
type HeapLeaks struct {
	Header
	Target Target      `json:"target"`
	Heap   HeapSummary `json:"heap"`
	// Reachable is what strong references keep alive.
	Reachable Amount `json:"reachable"`
	// Suspects is sorted by retained bytes, the largest first. No object counts for two of them.
	Suspects []Suspect `json:"suspects"`
	// Conclusion says what to make of them. With any but "suspect" they are only the largest holders, which every heap has.
	Conclusion HeapConclusion `json:"conclusion"`
	NotStrong
	// OutsideHeap is present if most of the memory is not in the heap.
	OutsideHeap *OutsideHeap `json:"outside_heap,omitempty"`
}

// HeapConclusion says whether a suspect stands out. If none does, the heap may still be full, or too incomplete to tell.
type HeapConclusion string

// The conclusions.
const (
	SuspectStandsOut HeapConclusion = "suspect"
	NothingStandsOut HeapConclusion = "nothing_stands_out"
	HeapIsFull       HeapConclusion = "full"
	TooMuchIsLost    HeapConclusion = "incomplete"
)

// Suspect is an object that retains much of the heap, or many of one class that do so together.
type Suspect struct {
	Class   string `json:"class"`
	Display string `json:"-"`
	// Address and Path are those of one of the Count objects.
	Address Addr  `json:"address"`
	Count   int64 `json:"count"`
	// Retained is the bytes that would be freed with it, its own included, and Objects their number.
	Retained int64 `json:"retained"`
	Objects  int64 `json:"objects"`
	// Dominant says that it retains more than half of all that is reachable.
	Dominant bool `json:"dominant,omitempty"`
	// Path is a shortest one: a root, and then each field or element on the way.
	Path        []string `json:"path"`
	DisplayPath []string `json:"-"`
	// Contents has the largest classes of what it retains.
	Contents []ClassCount `json:"contents"`
	// Loaders has the class loaders among that, whose classes can't be unloaded.
	Loaders  []ClassCount `json:"loaders,omitempty"`
	Outliers *Outliers    `json:"outliers,omitempty"`
}

// Outliers is a few entries of a suspect, or a few of its objects, that hold more than half of it.
type Outliers struct {
	// Class is set if they have one, and Of then counts the entries of that class. Otherwise it counts all.
	Class   string `json:"class,omitempty"`
	Display string `json:"-"`
	Count   int64  `json:"count"`
	Of      int64  `json:"of"`
	// Retained is what they retain together, and Largest has the first few.
	Retained int64     `json:"retained"`
	Largest  []Outlier `json:"largest"`
}

// Outlier is an element, or the value of an entry with what that and its key retain.
type Outlier struct {
	Address  Addr  `json:"address"`
	Retained int64 `json:"retained"`
}

// HeapPath is the answer of heap path.
type HeapPath struct {
	Header
	Target Target      `json:"target"`
	Heap   HeapSummary `json:"heap"`
	// Paths has one entry for each way in which the objects are held, the one with the most bytes first.
	Paths []Holding `json:"paths"`
	// Others are held in ways that are not listed. Unreachable ones have no strong path: WeaklyHeld and Garbage divide them.
	Others      Amount `json:"others,omitzero"`
	Unreachable Amount `json:"unreachable,omitzero"`
	NotStrong
}

// Holding is the objects that roots of one kind hold through the same fields, with the path to one of them.
type Holding struct {
	Class   string `json:"class"`
	Display string `json:"-"`
	Address Addr   `json:"address"`
	Amount
	Path        []string `json:"path"`
	DisplayPath []string `json:"-"`
	// Roots counts those roots, if there are several: the same variable in many threads, for example.
	Roots int `json:"roots,omitempty"`
}

// HeapDiff is the answer of heap diff.
type HeapDiff struct {
	Header
	Before HeapSide `json:"before"`
	After  HeapSide `json:"after"`
	// Classes lists those that changed, the most grown first.
	Classes []ClassChange `json:"classes"`
	// OutsideHeap is present if most of the growth is not in the heap.
	OutsideHeap *OutsideHeap `json:"outside_heap,omitempty"`
}

// HeapSide is one of two compared heaps.
type HeapSide struct {
	Target Target      `json:"target"`
	Heap   HeapSummary `json:"heap"`
}

// ClassChange is a class in the later heap, and how it differs from the earlier.
type ClassChange struct {
	ClassCount
	CountChange int64 `json:"count_change"`
	BytesChange int64 `json:"bytes_change"`
}

// HeapDump is the answer of heap dump.
type HeapDump struct {
	Header
	Target    Target      `json:"target"`
	Heap      HeapSummary `json:"heap"`
	File      string      `json:"file"`
	FileBytes int64       `json:"file_bytes"`
}
