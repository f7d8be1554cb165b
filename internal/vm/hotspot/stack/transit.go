package stack

import (
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/unwind"
)

// A freeze copies frames into a chunk and only then moves the chunk's sp, and they stay on the stack until it returns.
// A thaw moves the sp first, so that for a moment the frames are in neither place.

var errThawing = model.Because("the virtual thread's frames are being moved between its stack and the heap", model.FixOtherInstant)

// topFrozen returns the youngest frame in the chunks, and leaves the walk where it is.
func (g *Guide) topFrozen() (top unwind.Frame, ok bool) {
	probe := *g
	if len(probe.frozen.chunks) == 0 {
		return top, false
	}
	top, err := probe.nextChunk()
	if err == nil {
		_, err = probe.stepFrozen(&top)
	}
	return top, err == nil
}

// beforeThaw returns the first frame in the chunks, if the thaw that is under way has taken none yet.
func (g *Guide) beforeThaw() (unwind.Frame, error) {
	if top, ok := g.topFrozen(); !ok || !IsContinuationMethod(top, "yield0") {
		return unwind.Frame{}, errThawing
	}
	return g.nextChunk()
}

// afterCopies returns the first frame in the chunks that is not a copy of one on the stack, which ends before the barrier.
func (g *Guide) afterCopies(stack []unwind.Frame) (unwind.Frame, error) {
	first := slices.IndexFunc(stack, func(frame unwind.Frame) bool { return frame.Code != nil })
	yields := first >= 0 && IsContinuationMethod(stack[first], "doYield")
	if yields { // that frame is not copied
		first++
	}
	if first <= 0 || first == len(stack) { // with no call into the VM there is no freeze
		return g.nextChunk()
	}
	// The youngest frame has called the VM, and the chunks' own has called Java code, so only a copy has the same pc.
	top, ok := g.topFrozen()
	if !ok && yields {
		return unwind.Frame{}, errThawing // the copy has overwritten the link, which is mended next
	}
	next, err := g.nextChunk()
	if !ok || top.Regs.PC != stack[first].Regs.PC {
		return next, err
	}
	for i := first; i < len(stack); i++ {
		if len(g.frozen.chunks) == 0 {
			return unwind.Frame{}, errThawing
		}
		copied := next
		if next, err = g.stepFrozen(&copied); err != nil || copied.Regs.PC != stack[i].Regs.PC {
			return unwind.Frame{}, errThawing
		}
	}
	return next, err
}
