package heapgraph

import (
	"math"

	"corewalk/internal/heap"
)

// counter finds where objects start, and the number and sizes of each class's.
type counter struct {
	// classes is indexed by ClassID.
	classes []classSizes
	starts  *heap.AddrSet
	refs    int64
}

func (c *counter) Begin(int) {}

func (c *counter) Consume(objects []heap.Object, refs []heap.Reference) {
	c.refs += int64(len(refs))
	c.starts.AddAll(objects)
	for i := range objects {
		o := &objects[i]
		if int(o.Class) >= len(c.classes) {
			c.extend(o.Class)
		}
		c.classes[o.Class].add(classSizes{heap.Amount{Count: 1, Bytes: int64(o.Size)}, o.Size, o.Size})
	}
}

func (c *counter) extend(class heap.ClassID) {
	for int(class) >= len(c.classes) {
		c.classes = append(c.classes, classSizes{least: math.MaxInt64})
	}
}

func (c *counter) merge(other *counter) {
	c.refs += other.refs
	for class, sizes := range other.classes {
		c.extend(heap.ClassID(class))
		c.classes[class].add(sizes)
	}
}

// need estimates the bytes that a graph and its analyses hold at once. It is right for a heap that is one long
// list, which is the worst, and a third too much for most.
func need(objects, refs int64) int64 {
	const ofObject, ofRef, ofOtherEdge = 24, 4, 6
	return objects*ofObject + refs*ofRef + max(refs-objects, 0)*ofOtherEdge
}

// worstNeed is the need of a heap whose bytes are all references, before it is walked.
func worstNeed(h heap.Heap) int64 {
	const leastObject, leastRef = 16, 4
	var bytes int64
	for _, part := range h.Parts() {
		bytes += int64(part.Size())
	}
	return need(bytes/leastObject, bytes/leastRef)
}
