package callstack

import (
	"slices"

	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/abi"
	"corewalk/internal/vm/mono/engine"
)

// Mono enters the interpreter's loop again to run a clause for an exception. In 6.12 the frames that threw stay on the
// separate stack, between the clause's method and what the clause calls.

// separateResume is the word of a frame that is set while it calls another within the loop.
const separateResume = 11

const lostThrowers = "the frames that threw, under an interpreted finally block"

// isFilterOf reports whether a frame is the copy of its parent in which a filter runs.
func (f *Interpreted) isFilterOf(parent *Interpreted) bool {
	return f.anchor != parent.anchor && f.method == parent.method && f.words[interpArguments] == parent.words[interpArguments]
}

// isUnwound reports whether an exception has left a frame on the native stack, for a clause of an older one.
func (walk *interpreterWalk) isUnwound(frame *Interpreted) bool {
	return len(walk.inClause) > 0 && frame.Addr < slices.Max(walk.inClause)
}

// inFinally reports whether a frame's recorded place is in a finally block. Mono 5.14 leaves it there
// when the block has run for an exception, so it need not be where the frame threw.
func (f *Interpreted) inFinally() bool {
	body, _ := f.Unit.Body()
	offset, known := f.Unit.ILOffset(f.PC)
	return known && slices.ContainsFunc(body.Clauses, func(clause cil.Clause) bool {
		return (clause.Kind == cil.ClauseFinally || clause.Kind == cil.ClauseFault) && clause.Handler.Contains(offset)
	})
}

// finallyWithoutCalls returns the frame of a finally block that no younger frame on the native stack names as its parent.
// The function that entered the loop keeps that frame and its place, and unlike a call has made no child for it.
func (g *guide) finallyWithoutCalls(stack []unwind.Frame, native mem.Range) *Interpreted {
	in, last := g.interpreter(), len(stack)-1
	if last == 0 || stack[last-1].Code != nil || !in.inLoop(stack[last-1].LookupPC()) || in.inLoop(stack[last].LookupPC()) {
		return nil
	}
	registers := g.Registers(&stack[last])
	for _, addr := range registers {
		if addr < native.End || !g.thread.Stack.Contains(addr) {
			continue
		}
		if owner, ok := in.frameAt(addr); ok && owner.Unit != nil && slices.ContainsFunc(registers, owner.Unit.Code.Contains) && !in.hasChildIn(owner, native) {
			return g.interp.placeClause(owner)
		}
	}
	return nil
}

func (in *interpreter) hasChildIn(parent *Interpreted, native mem.Range) bool {
	for addr, value := range in.Memory.Words(mem.Span(native.Start, min(native.Size(), engine.MaxScannedFrame))) {
		if value == parent.Addr {
			if child, ok := in.frameAt(addr); ok && child.method != 0 {
				return true
			}
		}
	}
	return false
}

// finallyOnSeparateStack returns the frames of a finally block, if the last native frame has entered the loop for one.
func (g *guide) finallyOnSeparateStack(stack []unwind.Frame, native mem.Range) (frames []*Interpreted) {
	walk, last := &g.interp, len(stack)-1
	if last == 0 || !g.interpreter().inLoop(stack[last-1].LookupPC()) {
		return nil
	}
	owner := walk.ownerOfClause(g.Registers(&stack[last]), g.FrameWords(&stack[last], native))
	if owner == nil {
		return nil
	}
	if walk.pending[0] != owner {
		calling, known := g.isCalling(owner, stack[:last])
		if !known {
			g.loader.AddGap(lostThrowers, errUnknownFrames)
			return nil
		}
		for calling && len(walk.pending) > 0 && walk.pending[0].anchor == owner.anchor && walk.pending[0] != owner {
			frames = walk.takeNext(frames)
		}
		if calling && walk.indexOf(owner.Addr) != 0 {
			g.loader.AddGap(lostThrowers, errUnknownFrames)
		}
	}
	if walk.indexOf(owner.Addr) == 0 {
		walk.pending, walk.skipped = slices.Concat(walk.skipped, walk.pending), nil
	}
	return append(frames, walk.placeClause(owner))
}

// ownerOfClause returns the pending frame that a native frame has in a register, if its words hold a range of that frame's code.
func (walk *interpreterWalk) ownerOfClause(registers, words []mem.Addr) *Interpreted {
	for _, addr := range registers {
		if i := walk.indexOf(addr); i >= 0 && walk.pending[i].hasClauseIn(words) {
			return walk.pending[i]
		}
	}
	return nil
}

func (f *Interpreted) hasClauseIn(words []mem.Addr) bool {
	for i := 1; i < len(words) && f.Unit != nil; i++ {
		if start, end := words[i-1], words[i]; start < end && f.Unit.Code.Contains(start) && f.Unit.Code.Contains(end-1) {
			return true
		}
	}
	return false
}

// isCalling reports whether a clause has called another method in the loop with which a stack ends.
func (g *guide) isCalling(owner *Interpreted, stack []unwind.Frame) (calling, known bool) {
	if !slices.Contains(g.interp.inClause, owner.Addr) {
		resume, held := g.Memory.Slot(owner.Addr.Add(separateResume * word))
		return resume != 0, held
	}
	// A younger clause has taken the frame over. But the function through which the loop threw has an
	// extended MonoLMF, which ends with the frame that was running.
	const extended, kindField, leftInterpreter, frameField = 2, 3, 2, 4 + int(abi.X86ContextSize/word)
	if len(stack) < 2 {
		return false, false
	}
	words := g.FrameWordsAt(stack, len(stack)-2)
	for ; len(words) > frameField; words = words[1:] {
		if words[0]&extended != 0 && uint32(words[kindField]) == leftInterpreter && g.interp.indexOf(words[frameField]) >= 0 {
			return words[frameField] != owner.Addr, true
		}
	}
	return false, false
}
