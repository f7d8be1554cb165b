package heapwalk

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sort"
	"sync/atomic"

	"corewalk/internal/guard"
	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// Of a region that a full collection of JDK 17 to 19 left alone, G1 keeps no exact count. In a large one, a lost
// page of marks then looks like dead objects. But nothing that is alive refers to a dead object.

// markPage is the least of a bitmap that is taken to be lost at once.
const markPage = 4096

// checkHoles reports the stretches without marks to which a root or an object refers.
func (h *Heap) checkHoles(ctx context.Context) error {
	holes := h.findHoles()
	if len(holes) == 0 {
		return nil
	}
	referred := make([]atomic.Bool, len(holes))
	note := func(target mem.Addr) {
		if i := sort.Search(len(holes), func(i int) bool { return holes[i].End > target }); i < len(holes) && holes[i].Contains(target) {
			referred[i].Store(true)
		}
	}
	for _, root := range h.AllRoots() {
		if root.Kind != Guess && root.Kind != Weak {
			note(root.Object)
		}
	}
	err := guard.Share(ctx, heap.Workers(), len(h.parts), func(indexes iter.Seq[int]) error {
		s := h.NewScanner(heap.InOrder)
		for part := range indexes {
			s.eachTarget(part, note)
		}
		return nil
	})
	var lost heap.Loss
	for i, hole := range holes {
		if referred[i].Load() {
			lost.Add(hole, errors.New("G1's marks show no object, but references lead there"))
		}
	}
	if lost.Places > 0 {
		h.gaps, h.Account.NotWalked = append(h.gaps, lost.Gaps()...), h.Account.NotWalked+int64(lost.Bytes)
	}
	return err
}

// eachTarget visits what the objects of a part refer to. What can't be read is for the walk itself to report.
func (s *Scanner) eachTarget(part int, visit func(target mem.Addr)) {
	_, _ = s.Scan(part, func(objects []Object) bool {
		for i := range objects {
			for from, more := 0, objects[i].Type.hasRefs; more; from += elementsAtOnce {
				more, _ = s.references(&objects[i], from)
				for _, ref := range s.refs {
					if ref.strength == heap.Strong { // marking leaves out a referent that is to be cleared
						visit(ref.target)
					}
				}
			}
		}
		return true
	})
}

// findHoles returns, by address, the stretches between objects for which a page of marks is empty, and
// which G1's count allows.
func (h *Heap) findHoles() (holes []mem.Range) {
	s := h.NewScanner(heap.InOrder)
	smallest := markPage * 8 * h.Collector.Alignment
	for i := range h.parts {
		p := &h.parts[i]
		if p.Marked == nil || !p.Marked.LeftAlone || p.Marked.Most-p.Marked.Least < smallest {
			continue
		}
		if s.loadMarks(p) != nil || !s.marks.hasEmptyPage() {
			continue
		}
		var own []mem.Range
		end := p.Start
		reach := func(next mem.Addr) {
			if hole := (mem.Range{Start: end, End: min(next, p.MarkedBelow)}); hole.Size() >= smallest/2 { // the last marked object may reach into it
				own = append(own, hole)
			}
		}
		_, err := s.Scan(i, func(objects []Object) bool {
			for _, o := range objects {
				reach(o.Addr)
				end = o.Addr.Add(o.Size)
			}
			return true
		})
		reach(p.End)
		if err == nil {
			holes = append(holes, own...)
		}
	}
	return holes
}

func (m *marks) hasEmptyPage() bool {
	for page := range slices.Chunk(m.words, markPage*8/wordBits) {
		if !slices.ContainsFunc(page, func(word uint64) bool { return word != 0 }) {
			return true
		}
	}
	return false
}
