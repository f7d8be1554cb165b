package report

// HeapWaste is the answer of heap waste.
type HeapWaste struct {
	Header
	Target Target      `json:"target"`
	Heap   HeapSummary `json:"heap"`
	// Reachable is what strong references keep alive. Nothing else counts.
	Reachable Amount `json:"reachable"`
	// Wasted is the bytes that could be saved. No byte counts twice.
	Wasted int64 `json:"wasted"`
	// Kinds divides them, and Groups has the largest parts of those. Both are sorted by wasted bytes, the most first.
	Kinds  []WasteTotal `json:"kinds"`
	Groups []WasteGroup `json:"groups"`
	// MoreGroups counts those that are not listed.
	MoreGroups int `json:"more_groups,omitempty"`
}

// WasteKind is a way to waste memory.
type WasteKind string

// The kinds of waste.
const (
	DuplicateStrings  WasteKind = "duplicate_strings"
	DuplicateArrays   WasteKind = "duplicate_arrays"
	EmptyCollections  WasteKind = "empty_collections"
	SparseCollections WasteKind = "sparse_collections"
	SparseArrays      WasteKind = "sparse_arrays"
)

// WasteTotal is some waste of one kind.
type WasteTotal struct {
	Kind WasteKind `json:"kind"`
	// Count is the number of objects. Of duplicates, it leaves out the one copy of each value that would stay.
	Count  int64 `json:"count"`
	Wasted int64 `json:"wasted"`
	// Advice says what to do about it.
	Advice string `json:"advice"`
}

// WasteGroup is the waste of one kind, in objects of one class, that one field owns.
type WasteGroup struct {
	Kind WasteKind `json:"kind"`
	// Field is one of the program's own, a static field or another root, spelled as a step of a path.
	Field        string `json:"field"`
	DisplayField string `json:"-"`
	// InThreads says that the field is a root in one thread, and that the same root in others counts too.
	InThreads bool   `json:"in_threads,omitempty"`
	Class     string `json:"class"`
	Display   string `json:"-"`
	// Address is that of the object that wastes the most.
	Address Addr  `json:"address"`
	Count   int64 `json:"count"`
	Wasted  int64 `json:"wasted"`
	// Used and Capacity add up the elements of sparse collections and arrays.
	Used     int64 `json:"used,omitempty"`
	Capacity int64 `json:"capacity,omitempty"`
	// Distinct counts the different values among duplicates, and Values has those with the most bytes in copies.
	Distinct int64            `json:"distinct,omitempty"`
	Values   []DuplicateValue `json:"values,omitempty"`
}

// DuplicateValue is a string or an array of which a field owns copies.
type DuplicateValue struct {
	// Address is that of the copy that would stay.
	Address Addr `json:"address"`
	// Count is the number of other copies.
	Count int64 `json:"count"`
	// Length counts characters or elements.
	Length int `json:"length"`
	// Text is the start of a string, with "…" if it is cut. The elements of arrays are not shown.
	Text *string `json:"text,omitempty"`
}
