package lang

import "corewalk/internal/model"

// Storage says where the objects of a library's class keep their items or their text.
type Storage struct {
	// Arrays reads those that grow with a collection or a text. Any may be null. A collection of linked nodes has none.
	Arrays func(Object) []Object
	// Used, if set, reads how much of each array is taken, where that is not the number of items.
	Used func(Object) int
	// Fit, if set, gives the length of the arrays that so many items need, where that is more than their number.
	Fit func(items int) int
	// Wraps marks a collection that keeps all its items in another.
	Wraps bool
	// Runs reads where a text is, from its start to its end.
	Runs func(Object) []Run
}

// Run is the elements of an array that hold a text, or a piece of it.
type Run struct {
	Array model.Ref
	// Wide says that a character takes two bytes, and not one. Start and Len count characters.
	Wide       bool
	Start, Len int
}

// InArrays returns the storage of a collection whose arrays are in some fields.
func InArrays(fit func(items int) int, fields ...string) Storage {
	return Storage{Fit: fit, Arrays: func(o Object) (arrays []Object) {
		for _, field := range fields {
			arrays = append(arrays, o.Field(field))
		}
		return arrays
	}}
}

// Storage returns what the language knows of the value's class. It is zero for most.
func (n Node) Storage() Storage {
	if n.base == nil {
		return Storage{}
	}
	return n.e.language.Storage[n.base.Definition]
}

// Runs reads a value whose Storage has them.
func (n Node) Runs() ([]Run, error) {
	o := n.object(pageSteps)
	runs := n.Storage().Runs(o)
	return runs, o.r.err
}

// Usage is how much of its arrays a collection or a builder of text uses.
type Usage struct {
	// Arrays leaves out the null ones.
	Arrays []model.Ref
	// Used counts the elements of each that are taken, and Needed those that a snug one would have.
	Used, Needed int
}

// Usage reads a value whose Storage has Arrays. After a failure it still has those, if they could be read.
func (n Node) Usage() (usage Usage, _ error) {
	o, storage := n.object(pageSteps), n.Storage()
	for _, array := range storage.Arrays(o) {
		if !array.Null() {
			usage.Arrays = append(usage.Arrays, array.Ref)
		}
	}
	if storage.Used != nil {
		usage.Used = storage.Used(o)
	} else {
		usage.Used = o.Collection().Len
	}
	if usage.Needed = usage.Used; storage.Fit != nil {
		usage.Needed = storage.Fit(usage.Used)
	}
	return usage, o.r.err
}
