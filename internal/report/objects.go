package report

// HeapObjects is the answer of heap objects.
type HeapObjects struct {
	Header
	Target Target      `json:"target"`
	Heap   HeapSummary `json:"heap"`
	// Class is the whole name of the one that was asked for.
	Class   string `json:"class"`
	Display string `json:"-"`
	// Count is the number of objects that match, however many are listed, and Bytes is their own size.
	Count int64 `json:"count"`
	Bytes int64 `json:"bytes"`
	// Tested counts all the objects of the class, and Where is the condition.
	Tested int64  `json:"tested"`
	Where  string `json:"where,omitempty"`
	// Undecided counts those for which the condition has no value, as when a path meets null. They do not match.
	Undecided    int64  `json:"undecided,omitempty"`
	UndecidedWhy string `json:"undecided_why,omitempty"`
	// OfSubclasses counts the objects that --subclasses would add.
	OfSubclasses int64 `json:"of_subclasses,omitempty"`
	// MayBeInterface says that the class has no objects, and may be one that others only implement.
	MayBeInterface bool `json:"may_be_interface,omitempty"`
	// Columns has the keys of each object's Values, in order.
	Columns []string       `json:"columns,omitempty"`
	Objects []ListedObject `json:"objects"`
}

// ListedObject is an object that matches.
type ListedObject struct {
	Address Addr   `json:"address"`
	Class   string `json:"class"`
	Display string `json:"-"`
	// Size is its own, in bytes.
	Size int64 `json:"size"`
	// Values has each expression's value in one line, and Unavailable the reason for each that has none.
	Values      map[string]string `json:"values,omitempty"`
	Unavailable map[string]string `json:"unavailable,omitempty"`
	// Addresses has those of the values that are objects.
	Addresses map[string]Addr `json:"addresses,omitempty"`
}
