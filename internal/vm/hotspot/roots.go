package hotspot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/report"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/heapwalk"
	"corewalk/internal/vm/hotspot/hprof"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type handleLayout struct {
	Active    mem.Offset `vm:"JavaThread::_active_handles|Thread::_active_handles"`
	Count     mem.Offset `vm:"JNIHandleBlock::_top"`
	Next      mem.Offset `vm:"JNIHandleBlock::_next"`
	Capacity  int64      `vm:"JNIHandleBlock::block_size_in_oops"`
	Exception mem.Offset `vm:"ThreadShadow::_pending_exception"`
}

// rootReader finds what the threads keep alive.
type rootReader struct {
	*snapshot
	request vm.HeapRequest
	// nameless is set for a dump, whose roots have no names.
	nameless bool

	handles handleLayout
	// running has the mirrors of the classes that some frame keeps from being unloaded.
	running map[mem.Addr]bool
	roots   []heapwalk.Root
	// traces has the Java calls of each thread so far. The last is being read.
	traces []hprof.Trace
	label  string
	// names holds those of the roots in the thread being read, which its frames share.
	names map[rootName]string
}

type rootName struct {
	what string
	code unwind.Code
}

func (t *rootReader) read() ([]heapwalk.Root, []report.Gap) {
	layoutErr := vmstructs.Bind(t.tables, &t.handles)
	t.running = map[mem.Addr]bool{}
	stacks := map[int][]unwind.Frame{}
	for _, walked := range t.request.Stacks {
		stacks[walked.Thread.TID] = walked.Frames
	}
	var unread lossCount
	for _, thread := range t.javaThreads {
		r := t.memory.Reader()
		r.Fail(layoutErr)
		t.begin(thread.object, thread.described.Label())
		t.readOwn(r, thread, stacks[thread.tid])
		unread.note(cmp.Or(t.readFrames(thread.addr, stacks[thread.tid]), r.Err()))
	}
	return t.roots, framesGaps(unread)
}

func framesGaps(unread lossCount) []report.Gap {
	if unread.threads == 0 {
		return nil
	}
	return []report.Gap{{What: fmt.Sprintf("what the frames of %d threads keep alive", unread.threads), Why: unread.first.Error()}}
}

// name returns the name of a root in a frame.
func (t *rootReader) name(what string, code unwind.Code) string {
	key := rootName{what, code}
	if !t.nameless && t.names[key] == "" {
		calls := code.Describe(nil)
		t.names[key] = what + " of " + calls[len(calls)-1].NameAndSource() + " in " + t.label
	}
	return t.names[key]
}

func (t *rootReader) begin(object mem.Addr, label string) {
	t.traces, t.label, t.names = append(t.traces, hprof.Trace{Thread: object}), "thread "+label, map[rootName]string{}
	t.add(object, heapwalk.Thread, t.label, -1)
}

func (t *rootReader) add(object mem.Addr, kind heapwalk.RootKind, name string, call int) {
	if object != 0 {
		family := cmp.Or(strings.TrimSuffix(name, t.label), "thread")
		t.roots = append(t.roots, heapwalk.Root{Object: object, Kind: kind, Name: name, Family: family, Thread: len(t.traces) - 1, Call: call})
	}
}

// readOwn adds the thread's exception and its JNI handles: those in use, and those that each call from the VM into Java set aside.
func (t *rootReader) readOwn(r *mem.Reader, thread *javaThread, frames []unwind.Frame) {
	l, word, home := &t.handles, t.memory.WordSize, oop.Home{Thread: thread.addr}
	t.add(t.objects.Local(r, home, r.Ptr(thread.addr.Add(l.Exception))), heapwalk.JNILocal, "the exception of "+t.label, -1)
	lists := []mem.Addr{r.Ptr(thread.addr.Add(l.Active))}
	for _, frame := range frames {
		if entry, ok := frame.Code.(*stack.Entry); ok && entry.CallWrapper != 0 {
			lists = append(lists, r.Ptr(entry.CallWrapper.Add(word)))
		}
	}
	name, seen := "a JNI local reference of "+t.label, map[mem.Addr]bool{0: true}
	for i := 0; i < len(lists); i++ {
		if !seen[lists[i]] { // PushLocalFrame links the list before it two words after the next block
			lists = append(lists, r.Ptr(lists[i].Add(l.Next+2*word)))
		}
		for block := lists[i]; !seen[block]; block = r.Ptr(block.Add(l.Next)) {
			seen[block] = true
			count := min(int64(r.U32(block.Add(l.Count))), l.Capacity)
			for slot := range mem.Offset(count) {
				t.add(t.objects.Local(r, home, r.Ptr(block.Add(slot*word))), heapwalk.JNILocal, name, -1)
			}
			if count < l.Capacity { // later blocks are stale
				break
			}
		}
	}
}

// readFrames adds the references of each frame, and returns the first failure.
func (t *rootReader) readFrames(thread mem.Addr, frames []unwind.Frame) (first error) {
	trace := &t.traces[len(t.traces)-1]
	for index := range frames {
		code := frames[index].Code
		if code == nil {
			continue
		}
		// The references of inlined calls count for the call that they are inlined into.
		trace.Calls = appendCalls(trace.Calls, code)
		call, frame := len(trace.Calls)-1, t.frames.Activation(frames, index)
		references, err := frame.References()
		for _, reference := range references {
			t.add(reference.Object, heapwalk.Variable, t.name("a variable", code), call)
		}
		if err != nil {
			t.guess(thread, frames, index, call)
			if !stack.IsUnrecorded(err) {
				first = cmp.Or(first, err)
			}
		} else if method := stack.MethodOf(frames[index]); method != nil {
			if mirror := t.objects.Mirror(t.memory.Reader(), method.Class); !t.running[mirror] {
				t.running[mirror] = true
				t.add(mirror, heapwalk.Running, t.name("the code", code), call)
			}
			monitors, _ := frame.Monitors() // they are among the references too
			for _, monitor := range slices.Concat(monitors...) {
				t.add(monitor.Object, heapwalk.Monitor, t.name("a monitor", code), call)
			}
		}
	}
	return first
}

func appendCalls(calls []hprof.Call, code unwind.Code) []hprof.Call {
	switch running := code.(type) {
	case *stack.Interpreted:
		calls = append(calls, hprof.Call{Method: running.Method, BCI: running.BCI})
	case *stack.Compiled:
		for _, scope := range running.Scopes {
			calls = append(calls, hprof.Call{Method: scope.Method, BCI: scope.BCI})
		}
	}
	return calls
}

// guess adds each word and register of a frame that points at an object's header. Running compiled code has no map.
func (t *rootReader) guess(thread mem.Addr, frames []unwind.Frame, index, call int) {
	const largestFrame = 1 << 16
	frame := &frames[index]
	sp := t.frames.Activation(frames, index).SP()
	var words []mem.Addr
	for reg := range arch.Reg(arch.MaxRegs) {
		if value, known := frame.Regs.Get(reg); known {
			words = append(words, value)
		}
	}
	if index+1 < len(frames) {
		for _, value := range t.memory.Words(mem.Range{Start: sp, End: min(t.frames.Activation(frames, index+1).SP(), sp+largestFrame)}) {
			words = append(words, value)
		}
	}
	for _, word := range words {
		candidates := []mem.Addr{word}
		if refs := t.objects.Refs; refs.On {
			candidates = append(candidates, refs.Expand(uint32(word)), refs.Expand(uint32(word>>32)))
		}
		for _, stored := range candidates {
			r := t.memory.Reader()
			object := t.objects.Local(r, oop.Home{Thread: thread, SP: sp}, stored)
			if t.collector.Reserved().Contains(object) && t.objects.ClassOf(r, object) != nil {
				t.add(object, heapwalk.Guess, t.name("a register or slot", frame.Code), call)
			}
		}
	}
}

// frozenRefs lists what the frames in a stack chunk refer to.
func (t *rootReader) frozenRefs(chunk mem.Addr) ([]mem.Addr, error) {
	defer t.frames.ForgetLaterChunks()()
	r := t.memory.Reader()
	within := t.frames.FramesIn(r, t.objects.Instance(r, chunk))
	if within.Size() == 0 {
		return nil, r.Err()
	}
	walked := t.frames.WalkChunks(t.request.Walker, []mem.Range{within})
	var objects []mem.Addr
	for index := range walked.Frames {
		references, err := t.frames.Activation(walked.Frames, index).References()
		r.Fail(err)
		for _, reference := range references {
			objects = append(objects, reference.Object)
		}
	}
	return objects, cmp.Or(walked.Err, r.Err())
}
