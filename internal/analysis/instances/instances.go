// Package instances lists the objects of a class that meet a condition.
package instances

import (
	"context"
	"fmt"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/lang/expr"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Query chooses objects. Its expressions may be nil.
type Query struct {
	// Class may lack its package.
	Class       string
	Subclasses  bool
	Where, Sort *expr.Expression
	Show        []*expr.Expression
	// Reverse turns the order round. Without Sort, that is the order of addresses.
	Reverse bool
	// Offset objects are passed over, and up to Limit listed.
	Offset, Limit int
}

// UsesGraph reports whether List needs to know what objects retain.
func (q *Query) UsesGraph() bool {
	return slices.ContainsFunc(append([]*expr.Expression{q.Where, q.Sort}, q.Show...), func(e *expr.Expression) bool { return e != nil && e.UsesGraph() })
}

// Part names a part of a Query by its flag.
type Part string

// The parts that hold expressions.
const (
	PartWhere Part = "where"
	PartSort  Part = "sort"
	PartShow  Part = "show"
)

// QueryError is a mistake in one of a Query's expressions.
type QueryError struct {
	Part Part
	Err  error
}

func (e *QueryError) Error() string { return fmt.Sprintf("--%s: %v", e.Part, e.Err) }

func (e *QueryError) Unwrap() error { return e.Err }

// Listing is the answer to a Query.
type Listing struct {
	// Class is the whole name of the one that was asked for.
	Class heap.Spelling
	// All are the objects that were tested, and Matching those that met the condition.
	All, Matching heap.Amount
	// OfSubclasses counts the objects that only Subclasses would add.
	OfSubclasses int64
	// MayBeInterface is set if there are no objects, and the class may be one that others only implement.
	MayBeInterface bool
	// Undecided counts the objects for which the condition has no value, as when a path meets null, and Why is the first reason.
	Undecided int64
	Why       error
	Columns   []string
	Objects   []Object
	// Walked is all that the walk came across.
	Walked heap.Amount
	Lost   heap.Loss
	Gaps   []model.Gap
}

// Object is a listed object.
type Object struct {
	Address mem.Addr
	Class   heap.Spelling
	Size    mem.Offset
	// Values has one for each of the Columns.
	Values []model.Shown
}

// Heap is what List reads.
type Heap struct {
	heap.Readable
	// Scope is for the calling goroutine. It has Retained if the query UsesGraph.
	Scope    *expr.Recorded
	Progress model.Progress
}

// List walks the heap once.
func List(ctx context.Context, h Heap, query Query) (*Listing, error) {
	named := testOf(query.Class, h.Scope.Classes)
	scanners, lost, err := heap.Walk(ctx, h.Heap, heap.Pass{Step: "Searching the heap", Progress: h.Progress}, func() *scanner {
		return newScanner(h, &query, named)
	})
	if err != nil {
		return nil, err
	}
	listing, classes := &Listing{Lost: lost}, h.Classes()
	if err := listing.name(h, query.Class, named, scanners); err != nil {
		return nil, err
	}
	best, err := listing.add(scanners)
	if err != nil {
		return nil, err
	}
	best = query.keepBest(best)
	for _, found := range best[min(query.Offset, len(best)):] {
		listing.Objects = append(listing.Objects, Object{Address: found.addr, Class: classes[found.class].Spelling, Size: found.size})
	}
	return listing, listing.Show(ctx, h.Scope, &query)
}

// add sums up what the scanners found, and returns the best objects of each.
func (l *Listing) add(scanners []*scanner) (best []candidate, _ error) {
	var wheres, sorts []*expr.Evaluator
	var undecided, unread, unsorted heap.Unread
	for _, s := range scanners {
		l.Walked.Add(s.walked)
		l.All.Add(s.all)
		l.Matching.Add(s.matching)
		l.OfSubclasses += s.ofSubclasses
		undecided.Merge(s.undecided)
		unread.Merge(s.unread)
		unsorted.Merge(s.unsorted)
		if best = append(best, s.best...); s.where != nil {
			wheres = append(wheres, s.where)
		}
		if s.sort != nil {
			sorts = append(sorts, s.sort)
		}
	}
	if mistake := expr.Mistaken(wheres...); mistake != nil {
		return nil, &QueryError{PartWhere, mistake}
	} else if mistake := expr.Mistaken(sorts...); mistake != nil {
		return nil, &QueryError{PartSort, mistake}
	}
	l.Undecided, l.Why = undecided.Count()
	l.Gaps = slices.Concat(unread.GapsAs("whether %d of the objects match"), unsorted.GapsAs("the place of %d of the objects in the order"))
	return best, nil
}
