package find

import (
	"context"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// scanner searches the objects that one goroutine walks.
type scanner struct {
	*search
	*matcher
	indexer   *indexer
	referrers heap.Referrers
	// textless marks, by ClassID, the classes that are known to need no search.
	textless []bool
	// hasChunks is set once it has met a heap.TextChunk.
	hasChunks bool
	total     heap.Amount
	unread    heap.Unread
}

// scan is the one walk of the whole heap.
func (s *search) scan(ctx context.Context) (*Result, error) {
	scanners, lost, err := heap.Walk(ctx, s.Heap.Heap, heap.Pass{Step: "Searching the heap", Progress: s.Progress, WithRefs: true}, func() *scanner {
		return &scanner{search: s, matcher: newMatcher(s.Heap.Heap, s.query), indexer: s.index.newIndexer()}
	})
	result := &Result{Summary: s.Summary(), Gaps: lost.Gaps()}
	result.Summary.NotWalked += int64(lost.Bytes)
	for _, own := range scanners {
		own.indexer.finish()
		s.unread.Merge(own.unread)
		result.Summary.Objects += own.total.Count
		result.Summary.Bytes += own.total.Bytes
	}
	return result, err
}

func (s *scanner) Begin(part int) { s.indexer.begin(part) }

func (s *scanner) Consume(objects []heap.Object, refs []heap.Reference) {
	var size mem.Offset
	for i := range objects {
		o := &objects[i]
		if size += o.Size; int(o.Class) >= len(s.textless) || !s.textless[o.Class] {
			s.take(o)
		}
	}
	s.indexer.add(objects, refs, size)
	s.total.Add(heap.Amount{Count: int64(len(objects)), Bytes: int64(size)})
	if !s.hasChunks {
		return
	}
	for o, refs := range s.referrers.In(objects, refs) {
		if s.layout(o.Class).Form == heap.TextChunk {
			for _, ref := range refs {
				s.earlier.Add(ref.Target)
			}
		}
	}
}

func (s *scanner) take(o *heap.Object) {
	switch l := s.layout(o.Class); l.Form {
	case heap.Bytes, heap.Chars, heap.InlineString:
		s.searchElements(o, l)
	case heap.TextChunk: // a match can begin in one chunk and end in the next, so that no array has it
		s.builders.Add(o.Addr)
		s.hasChunks = true
	default:
		s.textless = append(s.textless, make([]bool, max(int(o.Class)+1-len(s.textless), 0))...)
		s.textless[o.Class] = true
	}
}

func (s *scanner) searchElements(o *heap.Object, l *heap.Layout) {
	found, err := s.encodingsIn(o, possible(l))
	s.unread.Add(o.Addr, err)
	switch {
	case found == 0:
	case l.Form == heap.InlineString:
		s.found.Add(o.Addr)
	default:
		s.arrays.Add(o.Addr)
		if found&narrow != 0 {
			s.narrow.Add(o.Addr)
		}
		if found&wide(l.Order) != 0 {
			s.wide.Add(o.Addr)
		}
	}
}

// findStrings finds the strings and builders that refer to the arrays with a match. Only they tell the encoding of those.
func (s *search) findStrings(ctx context.Context) error {
	finders, err := visitReferrers(ctx, s.index, s.index.regionsOf(s.arrays.All()), false, func() *stringFinder {
		return &stringFinder{search: s, contents: s.NewContents()}
	})
	for _, own := range finders {
		s.unread.Merge(own.unread)
	}
	return err
}

type stringFinder struct {
	*search
	contents  heap.Contents
	layouts   heap.ByClass[heap.Layout]
	isBuilder heap.ByClass[bool]
	unread    heap.Unread
}

func (f *stringFinder) visit(from *heap.Object, ref *heap.Reference) {
	if !f.arrays.Has(ref.Target) {
		return
	}
	switch f.layouts.Get(from.Class, f.contents.Layout).Form {
	case heap.SplitString:
		isWide, err := f.contents.IsWide(from)
		if f.unread.Add(from.Addr, err); err == nil && (isWide && f.wide.Has(ref.Target) || !isWide && f.narrow.Has(ref.Target)) {
			f.found.Add(from.Addr)
		}
		f.inner.Add(ref.Target)
	case heap.Fields:
		if *f.isBuilder.Get(from.Class, func(heap.ClassID) bool {
			f.mutex.Lock()
			defer f.mutex.Unlock()
			return f.node(from.Addr).Storage().Runs != nil
		}) {
			f.builders.Add(from.Addr)
		}
	default:
	}
}

// searchBuilders reads the text of each. Its arrays remain matches of their own if it can't be read, as while it is
// being changed, or if they have the text only where the builder no longer uses them.
func (s *search) searchBuilders(ctx context.Context, m *matcher) error {
	for addr := range s.builders.All() {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if s.earlier.Has(addr) {
			continue
		}
		t, err := m.textIn(s.node(addr))
		if err != nil {
			continue
		}
		_, offset, _ := m.locate(&t) // the walk has noted an array that can't be read
		if offset >= 0 {
			s.found.Add(addr)
		}
		inOwnEncoding := s.wide
		if t.possible == narrow {
			inOwnEncoding = s.narrow
		}
		for _, p := range t.pieces {
			if offset >= 0 || !inOwnEncoding.Has(p.array.Addr) {
				s.inner.Add(p.array.Addr)
			}
		}
	}
	return nil
}
