package callstack

import (
	"cmp"
	"errors"
	"slices"
	"sort"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/threads"
)

// Every release's InterpFrame starts with its parent and its method. The rest moved often, and is
// recognised by what it points to.
const (
	interpParent = 0
	interpMethod = word
	interpWords  = 11
)

// interpreter finds the frames of --interpreter. Up to 6.8 each is a variable on the native stack,
// with a native frame of the interpreter's loop to itself. In 6.12 they have a stack of their own.
type interpreter struct {
	*engine.Engine
	loader *loader.Loader
	code   *code.Map
	// methods is the set of listed InterpMethods. It is empty unless the interpreter is in use.
	methods map[mem.Addr]bool
	// units lists their code by address, once it has been needed.
	units []*code.Unit
}

var errUnknownFrames = model.Unsupported("the interpreter keeps them in a way that is not known", "run the program without --interpreter")

// inLoop reports whether pc may be in the interpreter's loop, which is one of the runtime's few huge functions.
func (in *interpreter) inLoop(pc mem.Addr) bool {
	const smallestLoop = 20 << 10
	if len(in.methods) == 0 {
		return false
	}
	function, ok := in.FunctionAt(pc)
	return ok && function.Size() >= smallestLoop
}

// unitAt returns the interpreter's code that holds an address, or nil.
func (in *interpreter) unitAt(addr mem.Addr) *code.Unit {
	if in.units == nil {
		in.units = []*code.Unit{}
		for method := range in.methods {
			if unit := in.code.Interpreted(method); unit != nil {
				in.units = append(in.units, unit)
			}
		}
		slices.SortFunc(in.units, func(a, b *code.Unit) int { return cmp.Compare(a.Code.Start, b.Code.Start) })
	}
	if next := sort.Search(len(in.units), func(i int) bool { return in.units[i].Code.Start > addr }); next > 0 && in.units[next-1].Code.Contains(addr) {
		return in.units[next-1]
	}
	return nil
}

// Interpreted is the unwind.Code of an interpreted frame.
type Interpreted struct {
	Site
	// Addr is the InterpFrame, and method its InterpMethod.
	Addr, method mem.Addr
	words        []mem.Addr
	// anchor lies in the native frame that entered the interpreter's loop, for a frame of the separate stack.
	anchor mem.Addr
}

// frameAt reads an InterpFrame. The interpreter also makes frames for calls that leave it, and for
// methods that it has yet to translate; those have no unit.
func (in *interpreter) frameAt(addr mem.Addr) (*Interpreted, bool) {
	method, held := in.Memory.Slot(addr.Add(interpMethod))
	frame := &Interpreted{Addr: addr, method: method}
	// Two threads that first call a method at the same time each run an InterpMethod of their own, and only one is listed.
	if held && layout.MayPoint(method) {
		frame.Unit = in.code.Interpreted(method)
	}
	if !held || method != 0 && frame.Unit == nil && !in.methods[method] && !in.code.IsInterpMethod(method) {
		return nil, false
	}
	// The frame may be shorter, and followed by anything. A word that a pack lacks must match nothing.
	slots, err := in.Memory.Slots(addr, interpWords)
	for i := range interpWords {
		value, held := slots.At(i)
		if !held {
			value = ^mem.Addr(0)
		}
		frame.words = append(frame.words, value)
	}
	if frame.Unit != nil {
		if i := slices.IndexFunc(frame.words[2:], frame.Unit.Code.Contains); i >= 0 {
			frame.PC = in.Memory.Reader().Ptr(addr.Add(mem.Offset(2+i) * word)) // again, for a pack
		}
	}
	return frame, err == nil
}

// runsIn reports whether the frame's variables lie in a native frame.
func (f *Interpreted) runsIn(native mem.Range) bool {
	const firstPointer, lastPointer = 3, 7
	return f.Addr >= native.End && slices.ContainsFunc(f.words[firstPointer:lastPointer], native.Contains)
}

// interpreterWalk is how far a walk has come among a thread's interpreted frames.
type interpreterWalk struct {
	started, placedAny bool
	// passedLoop says that the walk passed what may be the loop before it had found a frame.
	passedLoop bool
	// pending holds the frames of a separate stack that have yet to be placed, the youngest first.
	pending  []*Interpreted
	separate bool
	// skipped holds those that lay between the last frame and its parent.
	skipped []*Interpreted
	// parent is the next frame to be placed, among those on the native stack.
	parent *Interpreted
	// loop is the function that ran the last frame. inClause holds the frames that a younger call of it has run a clause of.
	loop     mem.Range
	inClause []mem.Addr
}

// interpretedFrames returns the frames that a native frame of the runtime runs.
func (g *guide) interpretedFrames(stack []unwind.Frame, caller *unwind.Frame) (inserted []unwind.Frame) {
	frame := &stack[len(stack)-1]
	in, walk := g.interpreter(), &g.interp
	native := mem.Range{Start: g.SP(frame), End: g.SP(caller)}
	if len(in.methods) == 0 || g.thread == nil || !g.thread.Stack.Contains(native.Start) {
		return nil
	}
	if !walk.started {
		walk.started = true
		walk.pending, walk.separate = in.separateStack(g.thread.JITData)
	}
	var frames []*Interpreted
	if walk.separate {
		frames = walk.takeUpTo(native)
		if len(frames) == 0 {
			frames = g.finallyOnSeparateStack(stack, native)
		}
	} else if found := in.onNativeStack(walk, frame, native, g.thread.Stack); found != nil {
		frames = []*Interpreted{found}
	} else if found := g.finallyWithoutCalls(stack, native); found != nil {
		frames = []*Interpreted{found}
	}
	if len(frames) == 0 && !walk.separate && !walk.placedAny && in.inLoop(frame.LookupPC()) && g.leftInterpreter(native) {
		walk.passedLoop = true
	}
	for _, found := range frames {
		if !walk.placedAny && !g.leftInterpreter(native) {
			// The function that runs a clause keeps the place that the frame has left for it.
			if found.PC = 0; !slices.Contains(walk.inClause, found.Addr) {
				found.PC = in.runningAt(found, frame)
			}
		}
		walk.placedAny = true
		inserted = append(inserted, unwind.Frame{Regs: frame.Regs, FoundBy: model.FoundByRuntime, Code: found})
	}
	if walk.passedLoop && !walk.placedAny && g.endsManagedPart(caller) {
		in.loader.AddGap("interpreted frames", errUnknownFrames)
	}
	return inserted
}

// endsManagedPart reports whether no managed frame can lie at or beyond a caller: it runs foreign code, which no older frame has called.
func (g *guide) endsManagedPart(caller *unwind.Frame) bool {
	return !g.InRuntime(caller) && g.code.At(caller.LookupPC()) == nil &&
		!slices.ContainsFunc(g.thread.CallOuts(g.Memory), func(record threads.CallOut) bool { return record.Addr >= g.SP(caller) })
}

// leftInterpreter reports whether the youngest interpreted frame is in a call, and so has saved its instruction pointer.
func (g *guide) leftInterpreter(native mem.Range) bool {
	return slices.ContainsFunc(g.thread.CallOuts(g.Memory), func(record threads.CallOut) bool { return record.Extended && record.Addr < native.End })
}

// runningAt finds the instruction pointer of a running frame in the loop's registers. It returns zero
// unless all that could be it agree on the IL.
func (in *interpreter) runningAt(frame *Interpreted, native *unwind.Frame) (pc mem.Addr) {
	il := func(addr mem.Addr) int {
		offset, _ := frame.Unit.ILOffset(addr)
		return offset
	}
	for _, value := range in.Registers(native) {
		if frame.Unit.Code.Contains(value) {
			if pc != 0 && il(pc) != il(value) {
				return 0
			}
			pc = value
		}
	}
	return pc
}

// onNativeStack returns the frame whose variables a native frame holds.
func (in *interpreter) onNativeStack(walk *interpreterWalk, frame *unwind.Frame, native, stack mem.Range) *Interpreted {
	found := walk.parent
	if found == nil || !found.runsIn(native) {
		if found = nil; !in.inLoop(frame.LookupPC()) {
			return nil
		}
		// The loop points to its frame, which lies in its caller. Leftovers of earlier calls lie further up.
		for _, addr := range in.FrameWords(frame, native) {
			if addr < native.End || addr >= stack.End || !layout.MayPoint(addr) || found != nil && addr >= found.Addr {
				continue
			}
			if candidate, ok := in.frameAt(addr); ok && candidate.Unit != nil && candidate.runsIn(native) {
				if _, err := in.parentOf(candidate); err == nil {
					found = candidate
				}
			}
		}
	}
	if found == nil {
		return in.runsClause(walk, frame, native)
	}
	walk.loop, _ = in.FunctionAt(frame.LookupPC())
	walk.parent, _ = in.parentOf(found)
	if walk.isUnwound(found) && found.inFinally() {
		found.PC = 0
	}
	return walk.place(found)
}

// runsClause returns the frame whose finally block a native frame runs for an exception, or nil. The loop is
// entered again for that, on top of the frames that threw, and uses the variables of the older frame.
func (in *interpreter) runsClause(walk *interpreterWalk, frame *unwind.Frame, native mem.Range) *Interpreted {
	if walk.parent == nil || !walk.loop.Contains(frame.LookupPC()) || !slices.Contains(in.FrameWords(frame, native), walk.parent.Addr) {
		return nil
	}
	return walk.placeClause(walk.parent)
}

// placeClause returns a copy of a frame, for the finally block that it runs.
func (walk *interpreterWalk) placeClause(frame *Interpreted) *Interpreted {
	clause := walk.place(new(*frame))
	walk.inClause = append(walk.inClause, clause.Addr)
	return clause
}

// place forgets the position of a frame that has gone on to a clause: it records only the latest.
func (walk *interpreterWalk) place(frame *Interpreted) *Interpreted {
	if slices.Contains(walk.inClause, frame.Addr) {
		frame.PC = 0
	}
	return frame
}

// parentOf returns the nearest parent on the native stack that runs a method, or nil.
func (in *interpreter) parentOf(frame *Interpreted) (*Interpreted, error) {
	for frame.words[interpParent] != 0 {
		parent, ok := in.frameAt(frame.words[interpParent])
		if !ok || parent.Addr <= frame.Addr {
			return nil, errors.New("not a frame of the interpreter")
		}
		if frame = parent; frame.Unit != nil {
			return frame, nil
		}
	}
	return nil, nil
}

// The separate stack of Mono 6.12 is a list of fragments. Each frame names its fragment, and an
// address in the native frame that runs it.
const (
	contextFirstFragment   = 5 * word
	contextCurrentFragment = 7 * word
	fragmentNext           = 2 * word
	fragmentData           = 3 * word
	separateAnchor         = 5
	separateFragment       = 6
	separateFrameSize      = 14 * word
)

// separateStack returns a thread's frames, the youngest first, if it keeps them off the native stack.
func (in *interpreter) separateStack(jitData mem.Addr) ([]*Interpreted, bool) {
	for _, context := range in.Memory.Words(in.ABI.LastOfJITData(jitData)) {
		if !layout.MayPoint(context) || !isInterpreterContext(in.Memory.Search(), context) || !isInterpreterContext(in.Memory, context) {
			continue
		}
		r := in.Memory.Reader()
		first, current := r.Ptr(context.Add(contextFirstFragment)), r.Ptr(context.Add(contextCurrentFragment))
		frames, err := in.readFragments(first, current)
		in.loader.AddGap("interpreted frames", err)
		setAnchors(frames)
		slices.Reverse(frames)
		return frames, true
	}
	return nil, false
}

func isInterpreterContext(memory *mem.Memory, context mem.Addr) bool {
	r := memory.Reader()
	first := r.Ptr(context.Add(contextFirstFragment))
	usedEnd, end := r.Ptr(first), r.Ptr(first.Add(word))
	return first.Add(fragmentData) < usedEnd && usedEnd <= end && r.Ptr(first.Add(fragmentData+separateFragment*word)) == first
}

// readFragments returns the frames, the oldest first, or with an error those that could be read.
func (in *interpreter) readFragments(fragment, current mem.Addr) (frames []*Interpreted, err error) {
	r := in.Memory.Reader()
	for count := 0; count < unwind.MaxFrames; count++ {
		usedEnd := r.Ptr(fragment)
		for at := fragment.Add(fragmentData); at < usedEnd && count < unwind.MaxFrames; at = at.Add(separateFrameSize) {
			frame, ok := in.frameAt(at)
			if count++; ok && frame.words[separateFragment] == fragment {
				frames = append(frames, frame)
			} else if fragment != current || at.Add(separateFrameSize) != usedEnd { // the last may be half made
				return frames, errors.New("the interpreter's stack is damaged, or of an unknown layout")
			}
		}
		if fragment == current || r.Err() != nil {
			return frames, r.Err()
		}
		fragment = r.Ptr(fragment.Add(fragmentNext))
	}
	return frames, unwind.ErrTooDeep
}

// setAnchors takes frames with the oldest first. A call within the loop records its parent's address less one,
// which in a deep stack would lead into other native frames.
func setAnchors(frames []*Interpreted) {
	byAddr := make(map[mem.Addr]*Interpreted, len(frames))
	for _, frame := range frames {
		byAddr[frame.Addr], frame.anchor = frame, frame.words[separateAnchor]
		if parent := byAddr[frame.words[interpParent]]; parent != nil && parent.words[separateAnchor] == frame.anchor+1 {
			frame.anchor = parent.anchor
		}
	}
}

// takeUpTo removes and returns the pending frames that a native frame runs.
func (walk *interpreterWalk) takeUpTo(native mem.Range) (frames []*Interpreted) {
	for len(walk.pending) > 0 && walk.pending[0].anchor < native.End {
		// An exception that leaves the interpreter does not pop its frames.
		if walk.pending[0].anchor < native.Start {
			walk.pending = walk.pending[1:]
		} else {
			frames = walk.takeNext(frames)
		}
	}
	return frames
}

// takeNext moves the youngest pending frame to frames, if it runs a method, and goes on to its parent.
func (walk *interpreterWalk) takeNext(frames []*Interpreted) []*Interpreted {
	frame := walk.pending[0]
	walk.pending, walk.skipped = walk.pending[1:], nil
	if i := walk.indexOf(frame.words[interpParent]); i > 0 && !frame.isFilterOf(walk.pending[i]) {
		walk.skipped, walk.pending = walk.pending[:i], walk.pending[i:]
	}
	if frame.Unit == nil {
		return frames
	}
	return append(frames, walk.place(frame))
}

func (walk *interpreterWalk) indexOf(addr mem.Addr) int {
	return slices.IndexFunc(walk.pending, func(f *Interpreted) bool { return f.Addr == addr })
}
