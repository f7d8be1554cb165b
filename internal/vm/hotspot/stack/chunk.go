package stack

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// A continuation keeps the frames that are not on a thread's stack in a chain of StackChunk objects.
// They lie there as they did on the stack, but that pointers into the stack have become relative.

const (
	// maxChunks bounds the chain. A new chunk is made at most once a collection.
	maxChunks = 1 << 16
	// maxChunkWords is the largest stack that a carrier can have, 1 GB.
	maxChunkWords = 1 << 27
)

// frozenWalk is the part of a walk that runs through stack chunks.
type frozenWalk struct {
	// chunks holds the frames of each chunk that is still ahead, the current one first.
	chunks []mem.Range
	// then is the frame after the last chunk. It is nil for a thread that is not mounted.
	then *arch.Regs
}

// Chunks returns the memory that the frames of a Continuation take in each of its chunks, the youngest first.
func (f *Frames) Chunks(r *mem.Reader, continuation oop.Instance) []mem.Range {
	var chunks []mem.Range
	for chunk, count := continuation.Ref("tail"), 0; chunk.Addr != 0 && r.Err() == nil; chunk, count = chunk.Ref("parent"), count+1 {
		if count == maxChunks {
			r.Fail(errors.New("the chain of stack chunks has no end"))
		}
		if frames := f.FramesIn(r, chunk); frames.Size() > 0 {
			chunks = append(chunks, frames)
		}
	}
	return chunks
}

// FramesIn returns the memory that frames take in a StackChunk.
func (f *Frames) FramesIn(r *mem.Reader, chunk oop.Instance) mem.Range {
	const hasBitmap = 1 << 4
	sp, size := chunk.Int("sp"), chunk.Int("size")
	var bottom int64
	if chunk.Has("bottom") {
		bottom = chunk.Int("bottom")
	} else {
		bottom = size - chunk.Int("argsize")
	}
	if sp < 0 || bottom > size || size > maxChunkWords {
		r.Fail(fmt.Errorf("the bounds of the stack chunk at %v are damaged", chunk.Addr))
	}
	if r.Err() != nil || sp >= bottom {
		return mem.Range{}
	}
	stack, word := chunk.Addr.Add(chunk.Class.Shape.InstanceSize()), f.memory.WordSize
	f.indexChunk(chunkStack{mem.Span(stack, mem.Offset(size)*word), f.objects.Refs.On && chunk.Int("flags")&hasBitmap != 0})
	return mem.Range{Start: stack.Add(mem.Offset(sp) * word), End: stack.Add(mem.Offset(bottom) * word)}
}

// chunkStack is the part of a stack chunk that holds frames.
type chunkStack struct {
	mem.Range
	// compressed says that they hold all their references in that form, as they do once a collector has given
	// the chunk a bitmap in a VM with compressed references.
	compressed bool
}

const chunkPage = 4096

// indexChunk indexes a stack chunk, so that Activation can tell its frames by their sp.
func (f *Frames) indexChunk(stack chunkStack) {
	if slices.Contains(f.chunks[stack.Start.AlignDown(chunkPage)], stack) {
		return // a damaged chain can lead to it again and again
	}
	for page := stack.Start.AlignDown(chunkPage); page < stack.End; page += chunkPage {
		f.chunks[page] = append(f.chunks[page], stack)
	}
}

// WithTemporaryChunks starts an empty index of chunks, for frames that are read once and dropped. The function
// that it returns restores the earlier index, so that reading millions of chunks takes no memory.
func (f *Frames) WithTemporaryChunks() (restore func()) {
	known := f.chunks
	f.chunks = map[mem.Addr][]chunkStack{}
	return func() { f.chunks = known }
}

// WalkChunks returns the frames in stack chunks.
func (f *Frames) WalkChunks(walker *unwind.Walker, chunks []mem.Range) unwind.Stack {
	if len(chunks) == 0 {
		return unwind.Stack{}
	}
	first, err := f.frozenFrameAt(chunks[0].Start, chunks[0].Start)
	if err != nil {
		return unwind.Stack{Err: err}
	}
	return walker.WalkFrom(first, &Guide{Frames: f, frozen: frozenWalk{chunks: chunks}})
}

// frozenFrameAt returns the frame whose pc and fp lie just below sp.
func (f *Frames) frozenFrameAt(sp, unextendedSP mem.Addr) (unwind.Frame, error) {
	f.scratch.Set(f.cpu.SP, sp)
	regs, err := f.convention.callerOfSized(&f.scratch, 0)
	if err == nil && !f.code.Contains(regs.PC) {
		err = fmt.Errorf("a frame in a stack chunk has the pc %v, which is not Java code", regs.PC)
	}
	if f.code.Interpreter.Contains(regs.PC) {
		words, _ := regs.Get(f.cpu.FP)
		regs.Set(f.cpu.FP, sp.Add((mem.Offset(words)-2)*f.memory.WordSize))
	} else {
		regs.Set(f.cpu.SP, unextendedSP)
	}
	return unwind.Frame{Regs: regs, FoundBy: model.FoundByRuntime}, err
}

// stepFrozen steps over a frame in a stack chunk.
func (g *Guide) stepFrozen(frame *unwind.Frame) (unwind.Frame, error) {
	frame.Code = unknownCode // until it is claimed
	claim := g.claimFrozenCompiled
	if g.code.Interpreter.Contains(frame.Regs.PC) {
		claim = g.claimFrozenInterpreted
	}
	sp, unextendedSP, last, err := claim(frame, g.frozen.chunks[0].End)
	switch {
	case err != nil:
		return unwind.Frame{}, err
	case !last:
		return g.frozenFrameAt(sp, unextendedSP)
	default:
		g.frozen.chunks = g.frozen.chunks[1:]
		return g.nextChunk()
	}
}

func (g *Guide) nextChunk() (unwind.Frame, error) {
	switch {
	case len(g.frozen.chunks) > 0:
		return g.frozenFrameAt(g.frozen.chunks[0].Start, g.frozen.chunks[0].Start)
	case g.frozen.then != nil:
		g.anchor = nil
		return unwind.Frame{Regs: *g.frozen.then, FoundBy: model.FoundByRuntime}, nil
	default:
		return unwind.Frame{}, unwind.ErrOutermost
	}
}

func (g *Guide) claimFrozenInterpreted(frame *unwind.Frame, end mem.Addr) (sp, unextendedSP mem.Addr, last bool, err error) {
	codelet := g.code.Interpreter.CodeletAt(frame.Regs.PC)
	if codelet == nil {
		return 0, 0, false, errors.New("a frame in a stack chunk is damaged")
	}
	read, err := g.convention.interpreted(&frame.Regs, codelet)
	if err != nil {
		return 0, 0, false, err
	}
	running, err := g.interpretedCode(read, codelet, !codelet.IsReturnEntry())
	if err != nil {
		return 0, 0, false, err
	}
	frame.Code = running
	areas, err := g.convention.interpreterAreas(&frame.Regs)
	fp, _ := frame.Regs.Get(g.cpu.FP)
	word := g.memory.WordSize
	return fp.Add(2 * word), fp.Add(mem.Offset(g.sp(&read.caller)) * word), areas.Locals.Add(word) >= end, err
}

func (g *Guide) claimFrozenCompiled(frame *unwind.Frame, end mem.Addr) (sp, unextendedSP mem.Addr, last bool, err error) {
	blob, err := g.code.BlobAt(frame.LookupPC())
	if err != nil {
		return 0, 0, false, err
	}
	var compiled *Compiled
	if blob.Compiled == nil { // the stub in which the thread was taken off its carrier
		frame.Code = &Stub{Name: blob.Name, Blob: blob}
	} else if compiled, err = g.compiledAtSite(frame, blob); compiled != nil {
		frame.Code = compiled
	} else {
		frame.Code = g.newCompiled(blob, nil)
	}
	if err == nil && blob.FrameSize == 0 {
		err = fmt.Errorf("%s has no frame, yet it is in a stack chunk", blob.Name)
	}
	sp = g.sp(&frame.Regs).Add(blob.FrameSize)
	return sp, sp, sp.Add(2*g.memory.WordSize) >= end, err
}

// thawsFrames reports whether a blob holds the stubs that bring frames back from a stack chunk.
func thawsFrames(blob *code.Blob) bool { return strings.Contains(blob.Name, "continuation") }

// stepReturnBarrier steps from the oldest frame that a mounted continuation has on the stack to
// those that it still has in chunks.
func (g *Guide) stepReturnBarrier(stack []unwind.Frame, blob *code.Blob) (unwind.Frame, error) {
	frame := &stack[len(stack)-1]
	frame.Code = &Stub{Name: "continuation return barrier", Blob: blob}
	then, found := g.carrierFrame(frame)
	if !found {
		return unwind.Frame{}, errThawing
	}
	g.anchor = &then // the carrier's frames can be reached whatever becomes of the chunks
	r := g.memory.Metadata().Reader()
	continuation := g.objects.Instance(r, g.objects.VMField(r, g.anchors.ThreadObject, g.thread)).Ref("cont")
	g.frozen = frozenWalk{chunks: g.Chunks(r, continuation), then: &then}
	if err := r.Err(); err != nil {
		g.frozen = frozenWalk{}
		return unwind.Frame{}, fmt.Errorf("the stack chunks of the virtual thread: %w", err)
	}
	if frame.Interrupted || g.followsCall(frame.Regs.PC) {
		return g.beforeThaw()
	}
	return g.afterCopies(stack[:len(stack)-1])
}

// continuationLayout is exported from JDK 26.
type continuationLayout struct {
	Entry     vmstructs.Field `vm:"JavaThread::_cont_entry,optional"`
	EntrySize mem.Offset      `vm:"sizeof ContinuationEntry,optional"`
}

// carrierFrame returns the frame of Continuation.run that entered the thread's continuation.
// The frame which it called ends above the VM's record of the entry.
func (g *Guide) carrierFrame(barrier *unwind.Frame) (arch.Regs, bool) {
	word := g.memory.WordSize
	if l := &g.continuation; l.Entry.Present && l.EntrySize != 0 {
		if record := l.Entry.Ptr(g.memory.Reader(), g.thread); record != 0 {
			return g.callerOfEntry(record.Add(l.EntrySize).AlignUp(2 * word))
		}
	}
	// The oldest frame on the stack mostly links to it, but not after a fast thaw or an on-stack replacement.
	fp, _ := barrier.Regs.Get(g.cpu.FP)
	if caller, found := g.callerOfEntry(fp); found {
		return caller, true
	}
	const reach = 512 // words: a call's arguments, and the record
	start := g.sp(&barrier.Regs).AlignUp(2 * word)
	for fp := start; fp < start.Add(reach*word); fp = fp.Add(2 * word) {
		if caller, found := g.callerOfEntry(fp); found {
			return caller, true
		}
	}
	return arch.Regs{}, false
}

// callerOfEntry returns the caller of the frame with this frame pointer, if that is Continuation.run.
func (g *Guide) callerOfEntry(fp mem.Addr) (arch.Regs, bool) {
	word := g.memory.WordSize
	if pc, err := g.memory.Search().Ptr(fp.Add(word)); err != nil || !g.code.Contains(g.cpu.ReturnAddress(pc)) {
		return arch.Regs{}, false
	}
	var entry arch.Regs
	entry.Set(g.cpu.SP, fp)
	caller, err := g.convention.callerOfSized(&entry, 2*word)
	if err != nil || !g.isJavaReturn(caller.PC) {
		return caller, false
	}
	if blob, err := g.code.BlobAt(caller.PC - 1); err == nil && thawsFrames(blob) {
		return caller, false
	}
	probe, frames := Guide{Frames: g.Frames}, []unwind.Frame{{Regs: caller, FoundBy: model.FoundByRuntime}}
	_, _ = probe.Step(frames) // only its method matters
	return caller, IsContinuationMethod(frames[0], "run")
}

// IsContinuationMethod reports whether a frame runs the named method of the JDK's Continuation.
func IsContinuationMethod(frame unwind.Frame, name string) bool {
	return Runs(frame, "jdk.internal.vm.Continuation", name)
}
