package inspect

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"corewalk/internal/analysis/instances"
	"corewalk/internal/lang/expr"
	"corewalk/internal/model"
	"corewalk/internal/report"
)

// MaxObjects is the most objects that one answer lists.
const MaxObjects = 1_000_000

// ObjectsQuery chooses objects, with expressions as a user types them. Those may be empty.
type ObjectsQuery struct {
	// Class may lack its package.
	Class       string
	Subclasses  bool
	Where, Sort string
	// Show has lists of expressions. With none, the answer has the first fields.
	Show []string
	// Reverse turns the order round.
	Reverse bool
	// Offset objects are passed over, and up to Limit listed.
	Offset, Limit int
}

// QueryError is a mistake in an expression of an ObjectsQuery. It wraps an *expr.Error.
type QueryError = instances.QueryError

// Check finds the mistakes that show without a heap.
func (q ObjectsQuery) Check() error {
	_, err := q.parse()
	return err
}

func (q ObjectsQuery) parse() (query instances.Query, err error) {
	query = instances.Query{Class: q.Class, Subclasses: q.Subclasses, Reverse: q.Reverse, Offset: q.Offset, Limit: q.Limit}
	if strings.TrimSpace(q.Class) == "" {
		return query, errors.New("name a class")
	} else if min(q.Offset, q.Limit) < 0 || max(q.Offset, q.Offset+q.Limit) > MaxObjects {
		return query, fmt.Errorf("only the first %d objects can be listed", MaxObjects)
	}
	if strings.TrimSpace(q.Where) != "" {
		if query.Where, err = expr.Parse(q.Where); err != nil {
			return query, &QueryError{Part: instances.PartWhere, Err: err}
		}
	}
	if strings.TrimSpace(q.Sort) != "" {
		if query.Sort, err = expr.Parse(q.Sort); err != nil {
			return query, &QueryError{Part: instances.PartSort, Err: err}
		}
	}
	for _, list := range q.Show {
		if strings.TrimSpace(list) != "" {
			columns, err := expr.ParseList(list)
			if err != nil {
				return query, &QueryError{Part: instances.PartShow, Err: err}
			}
			query.Show = append(query.Show, columns...)
		}
	}
	return query, nil
}

// scope has the retained sizes if they are wanted.
func (e *Explorer) scope(ctx context.Context, withGraph bool) (*expr.Recorded, error) {
	scope := &expr.Recorded{Classes: e.classes}
	if withGraph {
		tree, err := e.tree(ctx)
		if err != nil {
			return nil, err
		}
		scope.Retained = tree.Retained
	}
	return scope, nil
}

// Evaluate returns an expression's value. It has several if they are static fields of classes that share a name.
func (e *Explorer) Evaluate(ctx context.Context, text string) ([]expr.Reading, error) {
	expression, err := expr.Parse(text)
	if err != nil {
		return nil, err
	}
	scope, err := e.scope(ctx, expression.UsesGraph())
	if err != nil {
		return nil, err
	}
	return scope.Readings(expression)
}

// AddressOf returns that of the one object that an expression names.
func (e *Explorer) AddressOf(ctx context.Context, text string) (report.Addr, error) {
	readings, err := e.Evaluate(ctx, text)
	if err != nil {
		return 0, fmt.Errorf("%.80q: %w", text, err)
	}
	switch first, line := readings[0], readings[0].Shown(); {
	case first.Classes != nil:
		return 0, fmt.Errorf("%.80q is a class; `corewalk heap objects` lists its objects, and `corewalk what` its static fields", text)
	case len(readings) > 1:
		return 0, fmt.Errorf("%.80q fits several classes; `corewalk what` gives the address for each", text)
	case line.Err != nil:
		return 0, fmt.Errorf("%.80q can't be read: %w", text, line.Err)
	case line.Address == 0:
		return 0, fmt.Errorf("%.80q is no object, but %s", text, line.Text)
	default:
		return line.Address, nil
	}
}

// Objects lists the objects of a class that meet a condition.
func (e *Explorer) Objects(ctx context.Context, typed ObjectsQuery) (*report.HeapObjects, error) {
	query, err := typed.parse()
	if err != nil {
		return nil, err
	}
	scope, err := e.scope(ctx, query.UsesGraph())
	if err != nil {
		return nil, err
	}
	listing, err := instances.List(ctx, instances.Heap{Readable: e.heap.Readable, Scope: scope, Progress: e.target.progress}, query)
	if err != nil {
		return nil, withFix(err)
	}
	summary, gaps := e.heap.Summary(), e.heap.Gaps()
	summary.Objects, summary.Bytes, summary.NotWalked = listing.Walked.Count, listing.Walked.Bytes, summary.NotWalked+int64(listing.Lost.Bytes)
	if !summary.Traced && !query.UsesGraph() {
		gaps.Roots = nil
	}
	answer := &report.HeapObjects{
		Header: report.NewHeader(listing.Lost.Gaps(), gaps.Objects, gaps.Roots, listing.Gaps), Target: e.target.info(), Heap: reportSummary(summary),
		Class: listing.Class.Name, Display: listing.Class.Display, Count: listing.Matching.Count, Bytes: listing.Matching.Bytes,
		Tested: listing.All.Count, Where: strings.TrimSpace(typed.Where), Undecided: listing.Undecided, OfSubclasses: listing.OfSubclasses,
		MayBeInterface: listing.MayBeInterface, Columns: listing.Columns, Objects: report.Each(listing.Objects, reportListedObject),
	}
	if listing.Why != nil {
		answer.UndecidedWhy = listing.Why.Error()
	}
	return answer, nil
}

func reportListedObject(o instances.Object) report.ListedObject {
	listed := report.ListedObject{Address: o.Address, Class: o.Class.Name, Display: o.Class.Display, Size: int64(o.Size)}
	for _, value := range o.Values {
		addColumn(&listed, value)
	}
	return listed
}

func addColumn(to *report.ListedObject, value model.Shown) {
	if value.Err != nil {
		put(&to.Unavailable, value.Name, value.Err.Error())
		return
	}
	if put(&to.Values, value.Name, value.Text); value.Address != 0 {
		put(&to.Addresses, value.Name, value.Address)
	}
}

// put makes the map if it is nil.
func put[V any](in *map[string]V, key string, value V) {
	if *in == nil {
		*in = map[string]V{}
	}
	(*in)[key] = value
}
