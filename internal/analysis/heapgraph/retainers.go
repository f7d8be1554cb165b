package heapgraph

import (
	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// Retainers lists the objects that retain at least so many bytes, and are of a wanted class. That is asked once for each
// class, about one of its objects. It is safe for concurrent use.
func (t *Tree) Retainers(least mem.Offset, wanted func(example mem.Addr) bool) (found []mem.Addr) {
	classes := map[heap.ClassID]bool{}
	for v := vertex(1); int(v) < len(t.dominator); v++ {
		if t.retained(v) < least {
			continue
		}
		isWanted, known := classes[t.classOf(v)]
		if known && !isWanted {
			continue
		}
		addr := t.graph.addr(t.nodeOf.at(v))
		if classes[t.classOf(v)] = known || wanted(addr); classes[t.classOf(v)] {
			found = append(found, addr)
		}
	}
	return found
}
