package report

// HeapObject is an object with its sizes.
type HeapObject struct {
	Address Addr   `json:"address"`
	Class   string `json:"class"`
	// Display is the class as a programmer writes it or, for an object that stands for a class, "class com.acme.Shop".
	Display string `json:"-"`
	// Bytes is its own size. Retained is what would be freed with it, its own included.
	Bytes    int64 `json:"bytes"`
	Retained int64 `json:"retained"`
	// Unreachable says that no strong path leads to it. It then retains nothing.
	Unreachable bool `json:"unreachable,omitempty"`
}

// HeapTop is the answer of heap top.
type HeapTop struct {
	Header
	Target    Target      `json:"target"`
	Heap      HeapSummary `json:"heap"`
	Reachable Amount      `json:"reachable"`
	// Object is the one that was asked about. It is absent for the top of the dominator tree.
	Object *HeapObject `json:"object,omitempty"`
	// Dominators are the objects that retain it, the nearest first. Of very many, only the nearest are listed.
	Dominators []HeapObject `json:"dominators,omitempty"`
	TreeChildren
}

// TreeChildren is a page of what an object retains. With the object's own bytes, the Nodes, Others and Hidden add up to that.
type TreeChildren struct {
	// Nodes is sorted by retained bytes, the largest first.
	Nodes []TreeNode `json:"nodes"`
	// Others counts the children that are not listed, and the bytes that they retain. OtherClasses has the largest classes of them.
	Others       Amount       `json:"others,omitzero"`
	OtherClasses []ClassCount `json:"other_classes,omitempty"`
	// Hidden is a collection's own arrays, nodes and wrappers.
	Hidden Amount `json:"hidden,omitzero"`
}

// TreeNode is a child in the dominator tree. For an entry of a map it is the value, and Retained includes the Key's.
type TreeNode struct {
	HeapObject
	// Label is the root, field, index or key by which it is held. It is empty for an object that other children share.
	Label string `json:"label"`
	// Key is the entry's key, if the entry retains both that and the value. IsKey says that it retains only the key, which this is.
	Key   *TreeNode `json:"key,omitempty"`
	IsKey bool      `json:"is_key,omitempty"`
	// Children is set if the answer goes on below it.
	Children *TreeChildren `json:"children,omitempty"`
}

// HeapReferrers is a page of the references to an object.
type HeapReferrers struct {
	Header
	Object HeapObject `json:"object"`
	// Count is the number of all of them.
	Count int64 `json:"count"`
	// Referrers has the roots first, then the reachable objects by address, and then the others.
	// A static field of Java that is a root is listed again with the object of its class.
	Referrers []Referrer `json:"referrers"`
}

// Referrer is a reference from a root or from an object.
type Referrer struct {
	// Object is absent for a root.
	Object *HeapObject `json:"object,omitempty"`
	// Label names the root, or the object's field or element.
	Label string `json:"label"`
	// Repeats counts the roots that have this Label.
	Repeats int `json:"-"`
	// Strength is empty for a strong reference.
	Strength Strength `json:"strength,omitempty"`
}

// ObjectPath is a shortest chain of strong references from a root to an object.
type ObjectPath struct {
	Header
	Object HeapObject `json:"object"`
	// Hops begins with the root, and ends at the object. It is empty if that is unreachable.
	Hops []Hop `json:"hops"`
}

// Hop is a reference on a path, with the object that it leads to.
type Hop struct {
	// Label names the root, or the field or element of the object before.
	Label  string     `json:"label"`
	Object HeapObject `json:"object"`
	// Repeats is set for a run of the same field in objects of one class. Object is then the last.
	Repeats int `json:"repeats,omitempty"`
	// Omitted counts the references that are left out before this one.
	Omitted int `json:"omitted,omitempty"`
}
