package javaheap

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/dumpwrite"
	"corewalk/internal/vm/hotspot/heapwalk"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/threads"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// rootFinder finds what threads and their code keep alive, for one opening of the heap.
type rootFinder struct {
	*Reader
	request vm.HeapRequest
	// named is false for a dump, whose roots have no names.
	named bool
	// These are read when first needed.
	constants       func() (*code.Constants, error)
	platformThreads func() *rootList
}

func (h *Reader) newRootFinder(request vm.HeapRequest, named bool) *rootFinder {
	f := &rootFinder{Reader: h, request: request, named: named}
	f.constants = sync.OnceValues(func() (*code.Constants, error) { return h.Code.Constants(h.Tables, h.Process.CPU) })
	f.platformThreads = sync.OnceValue(f.readPlatformThreads)
	return f
}

// rootList collects the roots and the calls of one thread after another.
type rootList struct {
	*rootFinder
	roots []heapwalk.Root
	gaps  model.Gaps
	// running has the mirrors of the classes that some frame keeps from being unloaded.
	running map[mem.Addr]bool
	// added has the code whose constants are among the roots.
	added map[*code.Blob]bool
	// traces has the Java calls of each thread so far. The last is being read.
	traces []dumpwrite.Trace
	label  string
	// names holds those of the roots in the thread being read, which its frames share.
	names map[rootName]string
}

type rootName struct {
	what string
	code unwind.Code
}

// threadRoots implements heapwalk.VM.ThreadRoots.
func (t *rootFinder) threadRoots() ([]heapwalk.Root, []model.Gap) {
	list := t.platformThreads()
	return list.roots, list.gaps.List()
}

func (t *rootFinder) readPlatformThreads() *rootList {
	var layout ownRootsLayout
	layoutErr := vmstructs.Bind(t.Tables, &layout)
	list := &rootList{rootFinder: t, running: map[mem.Addr]bool{}, added: map[*code.Blob]bool{}}
	stacks := map[int][]unwind.Frame{}
	for _, walked := range t.request.Stacks {
		stacks[walked.Thread.TID] = walked.Frames
	}
	var frames, handles threads.Failures
	for _, thread := range t.Threads.Java {
		own := ownRoots{rootList: list, layout: &layout, r: t.Memory.Reader(), addr: thread.Addr, inVM: thread.State == threads.InVM}
		own.r.Fail(layoutErr)
		list.begin(thread.Object, thread.Described.Label())
		own.read(stacks[thread.TID])
		handles.Note(own.r.Err())
		frames.Note(list.readFrames(thread.Addr, stacks[thread.TID]))
	}
	addRootGap(&list.gaps, "frames", frames)
	addRootGap(&list.gaps, "handles", handles)
	list.gaps.Add("what some threads keep alive", t.Threads.Err)
	list.gaps.Add("what some compiled code keeps alive", list.readCodeCache())
	return list
}

func addRootGap(gaps *model.Gaps, holders string, unread threads.Failures) {
	gaps.Add(fmt.Sprintf("what the %s of %d threads keep alive", holders, unread.Count), unread.First)
}

// name returns the name of a root in a frame.
func (t *rootList) name(what string, code unwind.Code) string {
	key := rootName{what, code}
	if t.named && t.names[key] == "" {
		calls := code.Describe(nil)
		t.names[key] = heapwalk.InFrame(what, calls[len(calls)-1].NameAndSource(), t.label)
	}
	return t.names[key]
}

func (t *rootList) begin(object mem.Addr, label string) {
	t.traces, t.label, t.names = append(t.traces, dumpwrite.Trace{Thread: object}), "thread "+label, map[rootName]string{}
	t.add(object, heapwalk.Thread, t.label, -1)
}

func (t *rootList) add(object mem.Addr, kind heapwalk.RootKind, name string, call int) {
	if object != 0 {
		family := heapwalk.Family(name, t.label)
		t.roots = append(t.roots, heapwalk.Root{Object: object, Kind: kind, Name: name, Family: family, Thread: len(t.traces) - 1, Call: call})
	}
}

// readFrames adds the references of each frame, and returns the first failure.
func (t *rootList) readFrames(thread mem.Addr, frames []unwind.Frame) (first error) {
	trace := &t.traces[len(t.traces)-1]
	for index := range frames {
		code := frames[index].Code
		if code == nil {
			continue
		}
		// The references of inlined calls count for the call that they are inlined into.
		trace.Calls = stack.AppendPositions(trace.Calls, code)
		call := len(trace.Calls) - 1
		err := t.readMapped(frames, index, call)
		// Wherever else generated code is interrupted, it may hold references in registers too.
		if _, compiled := code.(*stack.Compiled); err != nil || frames[index].Interrupted && !compiled {
			t.guess(thread, frames, index, call)
		}
		if !stack.IsUnrecorded(err) {
			first = cmp.Or(first, err)
		}
		first = cmp.Or(first, t.readCode(&frames[index], call))
	}
	return first
}

// readMapped adds the references that the VM's records give for a frame.
func (t *rootList) readMapped(frames []unwind.Frame, index, call int) error {
	code, frame := frames[index].Code, t.Frames.Activation(frames, index)
	references, err := frame.References()
	for _, reference := range references {
		t.add(reference.Object, heapwalk.Variable, t.name("a variable", code), call)
	}
	if err != nil {
		return err
	}
	monitors, _ := frame.Monitors() // they are among the references too
	for _, monitor := range slices.Concat(monitors...) {
		t.add(monitor.Object, heapwalk.Monitor, t.name("a monitor", code), call)
	}
	arguments, err := frame.Arguments()
	for _, argument := range arguments {
		if name := t.name("an outgoing argument", code); !argument.Uncertain {
			t.add(argument.Object, heapwalk.Variable, name, call)
		} else if t.isObject(argument.Object) {
			t.add(argument.Object, heapwalk.Guess, name, call)
		}
	}
	return err
}

// readCode adds what a frame's code keeps alive: its class and, if it is compiled, its constants.
func (t *rootList) readCode(frame *unwind.Frame, call int) error {
	if method := stack.MethodOf(*frame); method != nil {
		if mirror := t.Objects.Mirror(t.Memory.Reader(), method.Class); !t.running[mirror] {
			t.running[mirror] = true
			t.add(mirror, heapwalk.Running, t.name("the code", frame.Code), call)
		}
	}
	if compiled, ok := frame.Code.(*stack.Compiled); ok {
		return t.addConstants(compiled.Blob)
	}
	return nil
}

// guess adds each word and register of a frame that points at an object's header. Running code has no map.
func (t *rootList) guess(thread mem.Addr, frames []unwind.Frame, index, call int) {
	const largestFrame = 1 << 16
	frame := &frames[index]
	sp := t.Frames.Activation(frames, index).SP()
	var slots mem.Range
	if index+1 < len(frames) {
		slots = mem.Range{Start: sp, End: min(t.Frames.Activation(frames, index+1).ArgumentsEnd(), sp+largestFrame)}
	}
	for _, word := range t.wordsOf(frame, slots) {
		for _, stored := range t.Objects.Refs.Readings(word) {
			if object := t.Objects.Local(t.Memory.Reader(), oop.Home{Thread: thread, SP: sp}, stored); t.isObject(object) {
				t.add(object, heapwalk.Guess, t.name("a register or slot", frame.Code), call)
			}
		}
	}
}

// wordsOf returns the known registers of a frame, and the words in a part of its stack.
func (h *Reader) wordsOf(frame *unwind.Frame, slots mem.Range) (words []mem.Addr) {
	for reg := range arch.Reg(arch.MaxRegs) {
		if value, known := frame.Regs.Get(reg); known {
			words = append(words, value)
		}
	}
	for _, value := range h.Memory.Words(slots) {
		words = append(words, value)
	}
	return words
}

// isObject reports whether an address in the heap holds what could be an object's header.
func (t *rootFinder) isObject(addr mem.Addr) bool {
	return t.Collector.Reserved().Contains(addr) && t.Objects.ClassOf(t.Memory.Reader(), addr) != nil
}

// frozenRefs lists what the frames in a stack chunk refer to.
func (t *rootFinder) frozenRefs(chunk mem.Addr) ([]mem.Addr, error) {
	defer t.Frames.WithTemporaryChunks()()
	r := t.Memory.Reader()
	within := t.Frames.FramesIn(r, t.Objects.Instance(r, chunk))
	if within.Size() == 0 {
		return nil, r.Err()
	}
	walked := t.Frames.WalkChunks(t.request.Walker, []mem.Range{within})
	var objects []mem.Addr
	for index := range walked.Frames {
		references, err := t.Frames.Activation(walked.Frames, index).References()
		r.Fail(err)
		for _, reference := range references {
			objects = append(objects, reference.Object)
		}
	}
	return objects, cmp.Or(walked.Err, r.Err())
}

// unmountedThreads makes threads and roots of the virtual threads that have no carrier, since HPROF has
// no stack chunks. There can be millions, so each is read anew whenever the dump needs it.
type unmountedThreads struct {
	list    rootList
	objects []mem.Addr
	// unread is that of the last time that roots were read.
	unread threads.Failures
}

const threadsPerUpdate = 4096

// each implements dumpwrite.Source.Unmounted.
func (u *unmountedThreads) each(withRoots bool, visit func(dumpwrite.Thread) bool) {
	u.unread = threads.Failures{}
	step := "Reading the stacks of virtual threads"
	if withRoots {
		step = "Reading their variables"
	}
	for i, object := range u.objects {
		if i%threadsPerUpdate == threadsPerUpdate-1 {
			u.list.request.Progress.Update(fmt.Sprintf("%s (%d%%)", step, 100*i/len(u.objects)), 0, 0)
		}
		if !visit(u.read(object, withRoots)) {
			return
		}
	}
}

func (u *unmountedThreads) read(object mem.Addr, withRoots bool) dumpwrite.Thread {
	t := &u.list
	defer t.Frames.WithTemporaryChunks()()
	r := t.Memory.Reader()
	walked := t.Frames.WalkChunks(t.request.Walker, t.Frames.Chunks(r, t.Objects.Instance(r, object).Ref("cont")))
	t.traces, t.roots = t.traces[:0], t.roots[:0]
	t.begin(object, "")
	if withRoots {
		u.unread.Note(cmp.Or(r.Err(), walked.Err, t.readFrames(0, walked.Frames)))
	} else {
		for i := range walked.Frames {
			t.traces[0].Calls = stack.AppendPositions(t.traces[0].Calls, walked.Frames[i].Code)
		}
	}
	return dumpwrite.Thread{Trace: t.traces[0], Roots: t.roots}
}
