package crash

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// errorID is VMError's id of a fatal error: a signal's number, or one in this range.
type errorID uint32

const (
	errorInternal     errorID = 0xe0000000
	errorMalloc       errorID = 0xe0000001 // followed by those for mmap and mprotect
	errorMprotect     errorID = 0xe0000003
	lastErrorID       errorID = 0xe000000f
	errorDetailLength         = 1024
)

func (id errorID) isInternal() bool { return errorInternal <= id && id <= lastErrorID }

func (id errorID) isAllocation() bool { return errorMalloc <= id && id <= errorMprotect }

// errorRecord is what the VM noted when it began to write an hs_err file. It is the proof that the
// VM gave up, for it handles many faults as a matter of routine.
type errorRecord struct {
	// id is zero for a signal.
	id errorID
	// thread is the Thread that failed, or zero if it is not one of the VM's.
	thread mem.Addr
	// context is the address of a signal's saved context.
	context         mem.Addr
	message, detail string
	file            string
	line            int
	size            uint64
}

type errorLayout struct {
	Thread mem.Addr `vm:"VMError::_thread"`
}

// findErrorRecord returns nil if the VM has reported no fatal error.
func (d *Diagnoser) findErrorRecord(stacks []vm.Stack) *errorRecord {
	var l errorLayout
	if vmstructs.Bind(d.Tables, &l) != nil {
		return d.errorOnStack(stacks)
	}
	// The compiler puts the other variables around the exported one, in their order or in reverse.
	for _, direction := range []mem.Offset{-1, 1} {
		if record := d.errorInVariables(l.Thread, direction*d.Process.Memory.WordSize, stacks); record != nil {
			return record
		}
	}
	return d.errorInOrderOfUse(l.Thread, stacks)
}

// errorInOrderOfUse reads the variables where the compiler has put them in the order in which it met them, as
// GCC does for arm64. There the id, pc, file, line, message and details lie together, somewhere before the thread.
func (d *Diagnoser) errorInOrderOfUse(threadSlot mem.Addr, stacks []vm.Stack) *errorRecord {
	const reach, file, line, message = 4096, 2, 3, 4 // the last three in words from the id
	r, word := d.Process.Memory.Reader(), d.Process.Memory.WordSize
	signalled := slices.DeleteFunc(slices.Clone(stacks), func(walked vm.Stack) bool { return !hasSignalFrame(walked.Frames) })
	for slot, value := range d.Process.Memory.Search().Words(mem.Span(threadSlot-reach, 2*reach)) {
		if _, _, ok := findSignalFrame(signalled, value); ok {
			return &errorRecord{thread: r.Ptr(threadSlot), context: r.Ptr(slot)}
		}
		if !errorID(value).isInternal() || !isSourceFile(d.optionalText(r.Ptr(slot.Add(file*word)))) {
			continue
		}
		record := &errorRecord{
			id: errorID(r.Ptr(slot)), thread: r.Ptr(threadSlot), file: d.optionalText(r.Ptr(slot.Add(file * word))),
			line: int(r.I32(slot.Add(line * word))), message: d.optionalText(r.Ptr(slot.Add(message * word))),
			detail: d.optionalText(slot.Add((message + 1) * word).AlignUp(2 * word)),
		}
		if size, named := d.Libjvm.Lookup("_ZN7VMError5_sizeE"); named {
			record.size = r.Word(size)
		}
		return record
	}
	return nil
}

// errorInVariables reads the record of JDK 9 and later. Its variables are declared in this order: id,
// message, a buffer with details, thread, pc, siginfo, context, perhaps a flag, file, line, size.
// Step leads from one to the next.
func (d *Diagnoser) errorInVariables(threadSlot mem.Addr, step mem.Offset, stacks []vm.Stack) *errorRecord {
	r := d.Process.Memory.Reader()
	record := &errorRecord{thread: r.Ptr(threadSlot), context: r.Ptr(threadSlot.Add(3 * step))}
	if _, _, ok := findSignalFrame(stacks, record.context); ok {
		return record
	}
	// The buffer is aligned, so a few words of padding may lie on either side of it.
	const mostPadding = 16
	idSlot := threadSlot.Add(-step * (errorDetailLength/d.Process.Memory.WordSize + 2))
	for padding := 0; d.errorIDIn(idSlot) == 0; padding++ {
		if padding == mostPadding {
			return nil
		}
		idSlot = idSlot.Add(-step)
	}
	record.id = d.errorIDIn(idSlot)
	messageSlot := idSlot.Add(step)
	record.message = d.optionalText(r.Ptr(messageSlot))
	buffer := mem.Range{Start: min(messageSlot, threadSlot).Add(d.Process.Memory.WordSize), End: max(messageSlot, threadSlot)}
	detail, _, _ := bytes.Cut(bytes.TrimLeft(r.KeptBytes(buffer.Start, int(buffer.Size())), "\x00"), []byte{0})
	record.detail = string(detail)
	for _, fileSlot := range []mem.Addr{threadSlot.Add(4 * step), threadSlot.Add(5 * step)} {
		if file := d.optionalText(r.Ptr(fileSlot)); isSourceFile(file) {
			record.file, record.line, record.size = file, int(r.I32(fileSlot.Add(step))), r.Word(fileSlot.Add(2*step))
			return record
		}
	}
	return nil // the id was where it should be only by chance
}

// errorIDIn returns the id of an internal error in a word, or zero. Smaller variables may take the word's first half.
func (d *Diagnoser) errorIDIn(word mem.Addr) errorID {
	for slot := word; slot < word.Add(d.Process.Memory.WordSize); slot += 4 {
		if id := errorID(d.Process.Memory.Reader().U32(slot)); id.isInternal() {
			d.Process.Memory.KeepWhole(mem.Span(slot, 4))
			return id
		}
	}
	return 0
}

// errorOnStack reads the record of JDK 8: an object on the failing thread's stack, to which one of
// libjvm's variables points.
func (d *Diagnoser) errorOnStack(stacks []vm.Stack) *errorRecord {
	used := d.usedStacks(stacks)
	search := d.Process.Memory.Search()
	for _, variables := range d.Libjvm.Data() {
		for slot, value := range search.Words(variables) {
			i, _ := slices.BinarySearchFunc(used, value, func(r mem.Range, addr mem.Addr) int { return cmp.Compare(r.End, addr) })
			if i == len(used) || !used[i].Contains(value) || d.errorObject(search, value, stacks) == nil {
				continue
			}
			object, _ := d.Process.Memory.Ptr(slot)
			return d.errorObject(d.Process.Memory, object, stacks)
		}
	}
	return nil
}

// usedStacks returns, in order, the part of each thread's stack that its frames cover.
func (d *Diagnoser) usedStacks(stacks []vm.Stack) []mem.Range {
	var used []mem.Range
	for _, walked := range stacks {
		if frames := walked.Frames; len(frames) > 0 {
			youngest, _ := frames[0].Regs.Get(d.Process.CPU.SP)
			oldest, _ := frames[len(frames)-1].Regs.Get(d.Process.CPU.SP)
			used = append(used, mem.Range{Start: youngest, End: oldest})
		}
	}
	slices.SortFunc(used, func(a, b mem.Range) int { return cmp.Compare(a.End, b.End) })
	return used
}

// errorObject reads JDK 8's VMError, or returns nil if addr holds something else.
func (d *Diagnoser) errorObject(memory *mem.Memory, addr mem.Addr, stacks []vm.Stack) *errorRecord {
	const message, detail, thread, context, file, line = 1, 2, 3, 6, 7, 8 // in words
	r, word := memory.Reader(), memory.WordSize
	member := func(index mem.Offset) mem.Addr { return r.Ptr(addr.Add(index * word)) }
	record := &errorRecord{thread: member(thread), context: member(context)}
	id := errorID(r.U32(addr))
	if walked, frame, ok := findSignalFrame(stacks, record.context); ok && walked.Frames[frame].Signal.Signal.Number == int(id) {
		return record
	}
	if !id.isInternal() {
		return nil
	}
	record.id, record.file, record.line = id, d.optionalText(member(file)), int(r.I32(addr.Add(line*word)))
	record.message, record.detail = d.optionalText(member(message)), d.optionalText(member(detail))
	// Two integers follow the line and a pointer, each at its alignment, and then the size.
	record.size = r.Word(addr.Add(line*word + 8 + word + 4).AlignUp(word))
	if !isSourceFile(record.file) {
		return nil
	}
	return record
}

func (d *Diagnoser) optionalText(addr mem.Addr) string {
	text := d.Process.Memory.Reader().CString(addr, errorDetailLength)
	d.Process.Memory.KeepWhole(mem.Span(addr, mem.Offset(len(text)+1)))
	return text
}

func isSourceFile(name string) bool { return strings.HasSuffix(name, "pp") }

func hasSignalFrame(frames []unwind.Frame) bool {
	for i := range frames {
		if frames[i].Signal != nil {
			return true
		}
	}
	return false
}

// findSignalFrame returns the signal frame whose saved context is at an address.
func findSignalFrame(stacks []vm.Stack, context mem.Addr) (walked *vm.Stack, frame int, ok bool) {
	if context == 0 {
		return nil, 0, false
	}
	for i := range stacks {
		for n := range stacks[i].Frames {
			if signal := stacks[i].Frames[n].Signal; signal != nil && signal.Addr == context {
				return &stacks[i], n, true
			}
		}
	}
	return nil, 0, false
}

func (e *errorRecord) failure() *Failure {
	return &Failure{Message: e.message, Detail: e.detail, File: e.file, Line: e.line, Allocation: e.id.isAllocation(), Size: e.size}
}
