// Package waste finds the bytes of a heap that hold nothing, or the same as others, and sums them up by the field that owns them.
//
// One walk reads the collections, and tells their arrays and those of strings from the rest. A second one reads the
// elements of arrays and strings. No byte counts twice: an array is judged with its collection or string, or else by itself.
package waste

import (
	"context"
	"slices"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/spill"
)

// Kind is a way to waste memory.
type Kind uint8

// The kinds of waste.
const (
	DuplicateStrings Kind = iota
	DuplicateArrays
	EmptyCollections
	SparseCollections
	SparseArrays
	kindCount
)

// sparseRatio is how many times larger than it need be a collection or an array is, at least, if it is sparse. None that has only grown is.
const sparseRatio = 4

// Heap is what is analysed.
type Heap struct {
	heap.Readable
	Graph    *heapgraph.Graph
	Space    *spill.Space
	Progress model.Progress
}

// Limits bounds the groups that are listed, and the values of each.
type Limits struct{ Groups, Values int }

// Result is the waste among the strongly reachable objects.
type Result struct {
	Reachable heap.Amount
	// Totals and Groups are sorted by bytes, the most first.
	Totals     []Total
	Groups     []*Group
	MoreGroups int
	Gaps       []model.Gap
}

// Total counts objects of one kind, and the bytes that they could save.
type Total struct {
	Kind Kind
	heap.Amount
}

// Group is the waste of one kind, in objects of one class, that one field owns.
type Group struct {
	Total
	Class heap.Spelling
	// Field owns the Example, which wastes the most. InThreads says that it is a root, and that others like it own some of the rest.
	Field     heap.Spelling
	InThreads bool
	Example   mem.Addr
	// Used and Capacity count the elements of what is sparse.
	Used, Capacity int64
	// Distinct counts the values of duplicates, and Values has those with the most bytes in copies.
	Distinct int64
	Values   []Value

	id           uint32
	exampleBytes int64
}

// Value is a string or an array of which a group has copies.
type Value struct {
	// Kept is the copy that does not count.
	Kept   mem.Addr
	Copies int64

	bytes int64
}

// analysis is what the goroutines share.
type analysis struct {
	Heap
	owners  *heapgraph.Owners
	classes []heap.Class
	ledger  *ledger
	// data has the reachable objects whose form IsData, and strings the reachable SplitStrings.
	data, strings *heap.AddrSet
	// narrow and wide have the arrays of those strings, and backing the arrays of collections and builders.
	narrow, wide, backing *heap.AddrSet
	unread                heap.Unread
}

// Analyze finds the waste.
func Analyze(ctx context.Context, h Heap, limits Limits) (*Result, error) {
	h.Progress.Update("Finding owners", 0, 0)
	owners, err := h.Graph.Owners(ctx)
	if err != nil {
		return nil, err
	}
	defer owners.Free()
	a := &analysis{Heap: h, owners: owners, classes: h.Classes()}
	a.ledger = newLedger(owners, a.classes)
	for _, set := range []**heap.AddrSet{&a.data, &a.strings, &a.narrow, &a.wide, &a.backing} {
		*set = heap.NewAddrSetIn(h.Space, h.Ranges())
		defer (*set).Free(h.Space)
	}
	if err := a.survey(ctx); err != nil {
		return nil, err
	}
	d := newDuplicates(a)
	defer d.free()
	if err := a.readElements(ctx, d); err != nil {
		return nil, err
	}
	h.Progress.Update("Finding duplicates", 0, 0)
	if err := d.charge(ctx); err != nil {
		return nil, err
	}
	result := &Result{Reachable: owners.Reachable, Gaps: slices.Concat(owners.Gaps, a.unread.Gaps())}
	result.Totals, result.Groups = a.ledger.sorted()
	listed := min(len(result.Groups), limits.Groups)
	result.Groups, result.MoreGroups = result.Groups[:listed], len(result.Groups)-listed
	d.listValues(result.Groups, limits.Values)
	return result, nil
}

// reader is what a goroutine of either walk needs.
type reader struct {
	*analysis
	contents  heap.Contents
	layouts   heap.ByClass[heap.Layout]
	referrers heap.Referrers
	unread    heap.Unread
}

func (a *analysis) newReader() reader { return reader{analysis: a, contents: a.NewContents()} }

func (r *reader) Begin(int) {}

func (r *reader) layout(class heap.ClassID) *heap.Layout {
	return r.layouts.Get(class, r.contents.Layout)
}

// spare returns the bytes that an array would shrink by, at least, without so many elements.
func spare(elements, width int) int64 { return int64(max(elements, 0)*width) &^ (heap.Unit - 1) }
