package instances

import (
	"cmp"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/lang/expr"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// scanner tests the objects that one goroutine walks.
type scanner struct {
	query       *Query
	named       func(whole string) bool
	values      *lang.Expander
	direct      *direct
	where, sort *expr.Evaluator
	// classes is indexed by ClassID.
	classes []scannedClass
	// names has those of the classes that passed named, and have objects or subclasses with some.
	names map[heap.Spelling]bool

	walked, all, matching heap.Amount
	ofSubclasses          int64
	// unread and unsorted are the objects that the evidence fails for, and undecided those that the condition does.
	undecided, unread, unsorted heap.Unread
	// best has the first objects in the order, among others. Once it isFull, none after worst can be one.
	best   []candidate
	worst  candidate
	isFull bool
	// next is the object that is being placed.
	next candidate
}

type scannedClass struct {
	*model.Type
	role role
}

type role uint8

const (
	unseen role = iota
	ignored
	ofSubclass
	tested
)

type candidate struct {
	key   expr.Key
	addr  mem.Addr
	size  mem.Offset
	class heap.ClassID
}

func newScanner(h Heap, query *Query, named func(string) bool) *scanner {
	s := &scanner{query: query, named: named, values: h.NewValues(), names: map[heap.Spelling]bool{}}
	s.direct = &direct{contents: h.NewContents(), values: s.values}
	scope := &expr.Recorded{Classes: expr.NewClasses(s.values), Retained: h.Scope.Retained}
	if query.Where != nil {
		s.where = query.Where.In(scope).Through(s.direct)
	}
	if query.Sort != nil {
		s.sort = query.Sort.In(scope).Through(s.direct)
	}
	return s
}

func (s *scanner) Begin(int) {}

func (s *scanner) Consume(objects []heap.Object, _ []heap.Reference) {
	var bytes mem.Offset
	for i := range objects {
		o := &objects[i]
		if bytes += o.Size; int(o.Class) >= len(s.classes) || s.classes[o.Class].role != ignored {
			s.consider(o)
		}
	}
	s.walked.Add(heap.Amount{Count: int64(len(objects)), Bytes: int64(bytes)})
}

func (s *scanner) consider(o *heap.Object) {
	if missing := int(o.Class) + 1 - len(s.classes); missing > 0 {
		s.classes = append(s.classes, make([]scannedClass, missing)...)
	}
	class := &s.classes[o.Class]
	if s.direct.subject = o; class.role == unseen {
		s.meet(class, o)
	}
	switch class.role {
	case ofSubclass:
		s.ofSubclasses++
	case tested:
		s.test(o, class.Type)
	case unseen, ignored:
	}
}

// meet looks at a class through its first object that can be read.
func (s *scanner) meet(class *scannedClass, first *heap.Object) {
	node := s.values.Node(model.Reference(model.Ref(first.Addr)))
	if node.Err != nil {
		s.unread.Add(first.Addr, node.Err)
		return
	}
	lineage, err := s.values.Lineage(node.Type)
	at := slices.IndexFunc(lineage, func(base *model.Type) bool { return s.named(base.Name) || s.named(base.Definition) })
	switch class.Type, class.role = node.Type, ignored; {
	case at < 0 && err != nil && s.query.Subclasses:
		s.unread.Add(first.Addr, err)
		class.role = unseen
		return
	case at < 0:
		return
	case at > 0 && !s.query.Subclasses:
		class.role = ofSubclass
		return
	}
	class.role, s.names[heap.Spelling{Name: lineage[at].Definition, Display: lineage[at].Name}] = tested, true
	if s.where != nil {
		s.where.About(s.values, node.Ref, node.Type, first.Size)
		s.where.CheckNames()
	}
}

func (s *scanner) test(o *heap.Object, class *model.Type) {
	one := heap.Amount{Count: 1, Bytes: int64(o.Size)}
	if s.all.Add(one); s.where != nil {
		s.where.About(s.values, model.Ref(o.Addr), class, o.Size)
		holds, failure := s.where.Holds()
		switch {
		case failure == nil:
		case failure.Failure == expr.Unreadable:
			s.unread.Add(o.Addr, failure.Err)
		default:
			s.undecided.Add(o.Addr, failure.Err)
		}
		if !holds {
			return
		}
	}
	s.matching.Add(one)
	found := &s.next
	found.addr, found.size, found.class = o.Addr, o.Size, o.Class
	if s.sort != nil {
		s.sort.About(s.values, model.Ref(o.Addr), class, o.Size)
		if failure := s.sort.Key(&found.key); failure != nil && failure.Failure == expr.Unreadable {
			s.unsorted.Add(o.Addr, failure.Err)
		}
	}
	if s.isFull && s.query.compare(found, &s.worst) > 0 {
		return
	}
	const leastBatch = 1 << 10
	if s.best = append(s.best, *found); len(s.best) >= 2*(s.query.Offset+s.query.Limit)+leastBatch {
		if s.best = s.query.keepBest(s.best); len(s.best) > 0 {
			s.worst, s.isFull = s.best[len(s.best)-1], true
		}
	}
}

func (q *Query) compare(a, b *candidate) int {
	switch {
	case q.Sort != nil:
		if order := a.key.Compare(&b.key, q.Reverse); order != 0 {
			return order
		}
		return cmp.Compare(a.addr, b.addr)
	case q.Reverse:
		return cmp.Compare(b.addr, a.addr)
	default:
		return cmp.Compare(a.addr, b.addr)
	}
}

// keepBest sorts candidates, and drops those past the last that is to be listed.
func (q *Query) keepBest(candidates []candidate) []candidate {
	slices.SortFunc(candidates, func(a, b candidate) int { return q.compare(&a, &b) })
	return candidates[:min(len(candidates), q.Offset+q.Limit)]
}
