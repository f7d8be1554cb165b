package proc

import (
	"encoding/binary"
	"reflect"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// namedStack is the calls of a stack's physical frames.
type namedStack struct {
	calls []*model.Frame
	// starts has, for each physical frame, the index of its first call, and at last their number.
	starts []int32
}

// span returns the indices of a physical frame's calls, the innermost inlined one first.
func (n namedStack) span(frame int) (first, end int) {
	return int(n.starts[frame]), int(n.starts[frame+1])
}

// frameOf returns the index of the physical frame that holds a call.
func (n namedStack) frameOf(call int) int {
	next, _ := slices.BinarySearch(n.starts, int32(call+1))
	return next - 1
}

// callAt returns the index of one of a physical frame's calls, as vm.LockUse counts them, or model.NoFrame.
func (n namedStack) callAt(frame, inlined int) int {
	if frame < 0 || frame+1 >= len(n.starts) {
		return model.NoFrame
	}
	first, end := n.span(frame)
	if inlined == vm.OutermostCall {
		inlined = max(end-1-first, 0)
	}
	if first+inlined >= end {
		return model.NoFrame
	}
	return first + inlined
}

// describer names each distinct frame once, and gives threads with equal stacks one slice of calls.
// Most threads of a large process belong to a few pools. Its work belongs after the pause.
type describer struct {
	process *process.Process
	walker  *unwind.Walker
	runtime vm.Runtime
	// frames holds the calls of each distinct frame. The maps lead to its indices.
	frames [][]model.Frame
	bySite map[site]int32
	byHash map[callHash]int32
	stacks map[string]namedStack

	key     []byte
	scratch []model.Frame
}

// site is all that the description of a frame depends on.
type site struct {
	pc, lookupPC mem.Addr
	foundBy      model.FoundBy
	code         unwind.Code
}

// callHash is enough of a description to find the one other that may equal it.
type callHash struct {
	pc              mem.Addr
	class, function string
	line            int
}

func (s *Source) newDescriber() *describer {
	return &describer{
		process: s.process, walker: s.walker, runtime: s.runtime,
		bySite: map[site]int32{}, byHash: map[callHash]int32{}, stacks: map[string]namedStack{},
	}
}

// describe fills in all that follows from a thread's frames and from the locks that it waits to take, if those
// were read. It returns the frames' names.
func (d *describer) describe(th *thread, awaited []model.LockKind) namedStack {
	if th.stack == nil {
		return namedStack{}
	}
	named := d.name(th.stack.Frames)
	th.Frames, th.InSystemCall = named.calls, d.process.CPU.InSystemCall(d.process.Memory, th.stack.Thread.Regs.PC)
	th.Waking = th.InSystemCall && d.process.CPU.WakesFutex(d.process.Memory, &th.stack.Thread.Regs)
	if th.fault != nil {
		if call := named.callAt(th.fault.Frame, th.fault.Call); call != model.NoFrame {
			th.AtFault = &call
		}
	}
	th.Duty = d.dutyOf(th.Thread, awaited)
	if slices.Contains(awaited, model.LockMonitor) {
		th.State = model.StateBlocked // a runtime may have one state for every kind of wait
	}
	return named
}

func (d *describer) dutyOf(thread *model.Thread, awaited []model.LockKind) model.Duty {
	if slices.ContainsFunc(thread.Frames, func(f *model.Frame) bool { return f.Role == model.RoleExits }) {
		return model.DutyExiting
	}
	if thread.Virtual {
		return ""
	}
	// A launcher's first thread has nothing to do but wait for the one that runs the program.
	launches := thread.First && thread.ID == 0
	blocked := slices.ContainsFunc(awaited, func(kind model.LockKind) bool { return kind != model.LockThread || !launches })
	duty := d.runtime.DutyOf(thread)
	if duty == model.DutyIdle && (thread.Err != nil || !thread.InSystemCall || blocked) {
		return ""
	}
	return duty
}

func (d *describer) name(frames []unwind.Frame) namedStack {
	d.key = d.key[:0]
	total := 0
	for i := range frames {
		number := d.number(&frames[i])
		d.key, total = binary.LittleEndian.AppendUint32(d.key, uint32(number)), total+len(d.frames[number])
	}
	named, known := d.stacks[string(d.key)]
	if known {
		return named
	}
	named = namedStack{make([]*model.Frame, 0, total), make([]int32, 1, len(frames)+1)}
	for key := range slices.Chunk(d.key, 4) {
		calls := d.frames[binary.LittleEndian.Uint32(key)]
		for i := range calls {
			named.calls = append(named.calls, &calls[i])
		}
		named.starts = append(named.starts, int32(len(named.calls)))
	}
	d.stacks[string(d.key)] = named
	return named
}

// number returns the index of a frame's description.
func (d *describer) number(frame *unwind.Frame) int32 {
	// Other kinds of Code may not be comparable.
	if frame.Signal != nil || frame.Code != nil && reflect.TypeOf(frame.Code).Kind() != reflect.Pointer {
		return d.numberByContent(frame)
	}
	at := site{frame.Regs.PC, frame.LookupPC(), frame.FoundBy, frame.Code}
	number, ok := d.bySite[at]
	if !ok {
		number = d.numberByContent(frame)
		d.bySite[at] = number
	}
	return number
}

func (d *describer) numberByContent(frame *unwind.Frame) int32 {
	d.scratch = d.walker.AppendCalls(d.scratch[:0], frame)
	var hash callHash
	if len(d.scratch) > 0 {
		first := &d.scratch[0]
		hash = callHash{first.PC, first.Class, first.Function, first.Line}
	}
	number, ok := d.byHash[hash]
	if !ok || !reflect.DeepEqual(d.frames[number], d.scratch) {
		number = int32(len(d.frames))
		d.frames, d.byHash[hash] = append(d.frames, slices.Clone(d.scratch)), number
	}
	return number
}
