package findings

import (
	"fmt"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/heap"
	"corewalk/internal/model"
)

var heldOnlyBy = [...]string{
	heap.Soft:    "soft references, which give way when memory runs short",
	heap.Weak:    "weak references, which a collection clears",
	heap.Final:   "the references through which finalizers are run",
	heap.Phantom: "phantom references",
}

// WeakLines says what references that are not strong hold of a dump's heap, where that is much of it.
func (e *Evidence) WeakLines() (lines []string) {
	const notableShare = 0.1
	if e.heap == nil {
		return nil
	}
	for _, held := range e.heap.NotStrong.Held {
		if held.Bytes < heapgraph.LeastBlamed || float64(held.Bytes) < notableShare*float64(e.heap.Bytes) {
			continue
		}
		line := fmt.Sprintf("Another %s is held only by %s", model.ByteSize(held.Bytes), heldOnlyBy[held.Strength])
		if len(held.Holders) > 0 {
			top := held.Holders[0]
			line += fmt.Sprintf(": %s of it through %s", model.ByteSize(top.Held.Bytes), pathLine(top.Path))
		}
		lines = append(lines, line)
	}
	return lines
}
