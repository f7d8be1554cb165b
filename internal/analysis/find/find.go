// Package find searches a heap for the strings and arrays that hold a text, and finds their owners.
//
// One walk searches the elements of each array and string, and notes which regions each stretch of the heap refers to.
// All that follows reads only the stretches that may refer to what has been found, so that the heap's graph is seldom needed.
package find

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/spill"
)

// maxText is the most bytes of a text to search for.
const maxText = 16 << 10

// Query says what to search for.
type Query struct {
	Text       string
	IgnoreCase bool
	// Limit is the most matches to list.
	Limit int
}

// Check says what is wrong with a query.
func (q Query) Check() error {
	switch {
	case q.Text == "":
		return errors.New("the text to search for is empty")
	case len(q.Text) > maxText:
		return fmt.Errorf("the text to search for has %d bytes; the limit is %d", len(q.Text), maxText)
	case !utf8.ValidString(q.Text):
		return errors.New("the text to search for is not UTF-8")
	default:
		return nil
	}
}

// Heap is what is searched.
type Heap struct {
	heap.Heap
	Values *lang.Expander
	// Graph is called only if an owner lies too far from its match, as in a long linked list.
	Graph    func(context.Context) (*heapgraph.Graph, error)
	Space    *spill.Space
	Progress model.Progress
}

// Result is what a search has found.
type Result struct {
	Summary heap.Summary
	Count   int64
	// Matches has strings before arrays, each from the lowest address, and begins with the ones that have owners.
	Matches []Match
	Gaps    []model.Gap
}

// Match is a string, a builder or an array that holds the text.
type Match struct {
	Address mem.Addr
	Class   heap.Spelling
	Excerpt
	Ownership
}

// Excerpt is the first place at which an object holds the text.
type Excerpt struct {
	Encoding Encoding
	// InBytes says that the object is an array of bytes, which Offset and Length then count. Otherwise they count code units.
	InBytes        bool
	Offset, Length int
	// Text is Match with what is around it.
	Text, Match string
}

// search is what the goroutines of one search share.
type search struct {
	Heap
	query Query
	index *refIndex
	// found has the matches, and arrays those that are still to be told from the insides of strings and builders.
	found, arrays *heap.AddrSet
	// narrow and wide have the arrays that match if a string in Latin-1, or in UTF-16, refers to them.
	narrow, wide *heap.AddrSet
	// inner has the arrays that a string or builder stands for, and earlier what a chunk of a builder refers to.
	inner, earlier *heap.AddrSet
	// builders has the objects whose text only the language can read.
	builders *heap.AddrSet
	// mutex guards Values during a walk.
	mutex  sync.Mutex
	unread heap.Unread
}

// Search finds the objects that hold a text.
func Search(ctx context.Context, h Heap, q Query) (*Result, error) {
	if err := q.Check(); err != nil {
		return nil, err
	}
	s := &search{Heap: h, query: q, index: newRefIndex(h.Heap)}
	for _, set := range []**heap.AddrSet{&s.found, &s.arrays, &s.narrow, &s.wide, &s.inner, &s.earlier, &s.builders} {
		*set = heap.NewAddrSetIn(h.Space, h.Ranges())
		defer (*set).Free(h.Space)
	}
	result, err := s.scan(ctx)
	if err == nil {
		err = s.findStrings(ctx)
	}
	m := newMatcher(h.Heap, q)
	if err == nil {
		err = s.searchBuilders(ctx, m)
	}
	if err != nil {
		return nil, err
	}
	classes := h.Classes()
	var listed []heap.Object
	for addr := range s.matches {
		if result.Count++; len(listed) >= q.Limit {
			continue
		}
		object, excerpt, err := s.describe(m, addr)
		if s.unread.Add(addr, err); err == nil {
			listed = append(listed, object)
			result.Matches = append(result.Matches, Match{Address: addr, Class: classes[object.Class].Spelling, Excerpt: excerpt})
		}
	}
	owned, err := s.findOwners(ctx, classes, listed)
	for i := range owned {
		result.Matches[i].Ownership = owned[i]
	}
	slices.SortStableFunc(result.Matches, func(a, b Match) int { return cmp.Compare(a.rank(), b.rank()) })
	result.Gaps = append(result.Gaps, s.unread.Gaps()...)
	return result, err
}

// matches gives the strings and builders before the arrays, which are more often binary data.
func (s *search) matches(yield func(mem.Addr) bool) {
	for addr := range s.found.All() {
		if !yield(addr) {
			return
		}
	}
	for array := range s.arrays.All() {
		if !s.inner.Has(array) && !s.found.Has(array) && !yield(array) {
			return
		}
	}
}

func (s *search) describe(m *matcher, addr mem.Addr) (heap.Object, Excerpt, error) {
	object, err := m.contents.ObjectAt(addr)
	var t text
	switch {
	case err != nil:
	case m.layout(object.Class).Form.IsData():
		t, err = m.textOf(object)
	default:
		t, err = m.textIn(s.node(addr))
	}
	if err != nil {
		return object, Excerpt{}, err
	}
	excerpt, err := m.excerpt(&t)
	return object, excerpt, err
}

func (s *search) node(addr mem.Addr) lang.Node {
	return s.Values.Node(model.Reference(model.Ref(addr)))
}
