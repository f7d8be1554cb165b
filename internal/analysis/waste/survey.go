package waste

import (
	"context"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// surveyor is a goroutine of the first walk.
type surveyor struct {
	reader
	values   *lang.Expander
	storages heap.ByClass[lang.Storage]
}

// survey fills the sets, and judges the collections.
func (a *analysis) survey(ctx context.Context) error {
	surveyors, _, err := heap.Walk(ctx, a.Heap.Heap, heap.Pass{Step: "Reading collections", Progress: a.Progress, WithRefs: true}, func() *surveyor {
		return &surveyor{reader: a.newReader(), values: a.NewValues()}
	})
	for _, own := range surveyors {
		a.unread.Merge(own.unread)
	}
	return err
}

func (s *surveyor) Consume(objects []heap.Object, refs []heap.Reference) {
	for i := range objects {
		switch o, form := &objects[i], s.layout(objects[i].Class).Form; {
		case form.IsData():
			if s.owners.Reaches(o.Addr) {
				s.data.Add(o.Addr)
			}
		case form == heap.Fields || form == heap.TextChunk:
			if s.storage(o.Class, o.Addr).Arrays != nil && s.owners.Reaches(o.Addr) {
				s.unread.Add(o.Addr, s.judgeCollection(o))
			}
		}
	}
	for o, refs := range s.referrers.In(objects, refs) {
		if s.layout(o.Class).Form == heap.SplitString && s.owners.Reaches(o.Addr) {
			s.unread.Add(o.Addr, s.addString(o, refs[0].Target))
		}
	}
}

func (s *surveyor) addString(o *heap.Object, array mem.Addr) error {
	isWide, err := s.contents.IsWide(o)
	if err != nil {
		return err
	}
	s.strings.Add(o.Addr)
	if isWide {
		s.wide.Add(array)
	} else {
		s.narrow.Add(array)
	}
	return nil
}

func (s *surveyor) node(addr mem.Addr) lang.Node {
	return s.values.Node(model.Reference(model.Ref(addr)))
}

// storage takes a class with one of its objects.
func (s *surveyor) storage(class heap.ClassID, object mem.Addr) *lang.Storage {
	return s.storages.Get(class, func(heap.ClassID) lang.Storage { return s.node(object).Storage() })
}

// judgeCollection charges an empty one with all its bytes, since it could be made when it is first needed, and a sparse one with its spare room.
func (s *surveyor) judgeCollection(o *heap.Object) error {
	usage, err := s.node(o.Addr).Usage()
	var arrays []mem.Addr
	for _, array := range usage.Arrays {
		if added, _ := s.backing.Add(mem.Addr(array)); added {
			arrays = append(arrays, mem.Addr(array))
		}
	}
	if err != nil {
		return err
	}
	f := finding{kind: SparseCollections, used: usage.Used}
	for _, addr := range arrays {
		array, err := s.contents.ObjectAt(addr)
		var length int
		if err == nil {
			length, err = s.contents.Len(&array)
		}
		switch {
		case err != nil:
			return err
		case length == 0: // such an array is mostly shared by all empty collections
		case usage.Used == 0:
			f.bytes += int64(array.Size)
		case usage.Used*sparseRatio <= length:
			f.bytes, f.capacity = f.bytes+spare(length-usage.Needed, s.layout(array.Class).Width), length
		}
	}
	if usage.Used > 0 && f.bytes == 0 {
		return nil
	}
	var shell int64
	if f.object, f.class, shell = s.outermost(o); usage.Used == 0 {
		f.kind, f.bytes = EmptyCollections, f.bytes+shell
	}
	if f.bytes > 0 {
		s.ledger.add(f)
	}
	return nil
}

// outermost returns the collection that the program sees, such as the set around a map, and the bytes of all from there to o.
// A subclass of the program's own is more than a collection, and so has no bytes to save.
func (s *surveyor) outermost(o *heap.Object) (object mem.Addr, class heap.ClassID, bytes int64) {
	object, class = o.Addr, o.Class
	for size := o.Size; ; {
		if !s.classes[class].Library {
			return object, class, bytes
		}
		bytes += int64(size)
		wrapper, found := s.owners.Referrer(object)
		wrapperClass, wrapperSize := s.owners.Shape(wrapper)
		if !found || !s.storage(wrapperClass, wrapper).Wraps {
			return object, class, bytes
		}
		object, class, size = wrapper, wrapperClass, wrapperSize
	}
}
