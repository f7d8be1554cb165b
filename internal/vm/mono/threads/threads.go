// Package threads lists the threads that are attached to Mono, and reads its records of them.
package threads

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
)

const word = eglib.Word

// Table leads to the runtime's table of InternalThread objects, which is keyed by pthread_t.
type Table struct {
	Variable mem.Addr
	// info is the offset of an InternalThread's MonoThreadInfo.
	info mem.Offset
}

// A MonoThreadInfo starts as a node of a list that is keyed by pthread_t too.
const (
	infoKey     = word
	infoSmallID = 2 * word
	infoState   = 3 * word
)

// FindTable returns the zero Table if there is none.
func FindTable(l *loader.Loader, globals *layout.Globals) (found Table) {
	global, _ := globals.Find(func(memory *mem.Memory, addr mem.Addr) bool {
		table, err := eglib.OpenObjectTable(memory, addr)
		if err != nil {
			return false
		}
		const samples = 4 // a thread that is ending has lost its MonoThreadInfo
		entries, _ := table.Entries(samples)
		return slices.ContainsFunc(entries, func(thread eglib.Entry) (ok bool) {
			r := memory.Reader()
			if !l.Layout.IsDomain(memory, r.Ptr(r.Ptr(thread.Value).Add(loader.VTableDomain))) {
				return false
			}
			found.info, ok = layout.FindField(memory, thread.Value, loader.ObjectHeader, 32*word, func(m *mem.Memory, info mem.Addr) bool {
				return layout.PointsTo(m, info.Add(infoKey), thread.Key)
			})
			return ok
		})
	})
	found.Variable = global.Addr
	return found
}

// Thread is a thread that is attached to the runtime. Its Address is that of its InternalThread, and its State is not set.
type Thread struct {
	model.Thread
	// Info is its MonoThreadInfo, which is zero once it is ending.
	Info mem.Addr
	// Pthread and SmallID are how the runtime's own locks and monitors name it.
	Pthread mem.Addr
	SmallID int
	System  *process.Thread
	// Waiting and Suspended come from its ThreadState.
	Waiting, Suspended bool
	// Pooled marks the workers of the thread pool, and its helpers.
	Pooled bool
	// Stack holds the whole of its stack, and JITData is its MonoJitTlsData. Either may be unknown.
	Stack   mem.Range
	JITData mem.Addr
}

// IsFinalizer reports whether a thread is the one that runs finalizers.
func IsFinalizer(t *model.Thread) bool { return t.Internal && t.Name == "Finalizer" }

// List is the runtime's threads at one instant.
type List struct {
	// All is in the order of the managed ids.
	All []*Thread
	// Err says why a thread, or its SmallID, may be missing.
	Err   error
	byTID map[int]*Thread
}

// ByTID returns nil for a thread that the runtime does not know.
func (l *List) ByTID(tid int) *Thread { return l.byTID[tid] }

// Find returns the first thread that is wanted, or nil.
func (l *List) Find(wanted func(*Thread) bool) *Thread {
	if i := slices.IndexFunc(l.All, wanted); i >= 0 {
		return l.All[i]
	}
	return nil
}

type reader struct {
	Table
	process *process.Process
	memory  *mem.Memory
	loader  *loader.Loader
	// jitDataField is where the last thread's MonoThreadInfo had its MonoJitTlsData.
	jitDataField mem.Offset
}

// threadState is a System.Threading.ThreadState.
type threadState uint32

const (
	stateBackground threadState = 0x4
	stateWaiting    threadState = 0x20
	stateSuspended  threadState = 0x40
)

func (state threadState) String() string {
	var set []string
	for bit, name := range strings.Fields("StopRequested SuspendRequested Background Unstarted Stopped WaitSleepJoin Suspended AbortRequested Aborted") {
		if state&(1<<bit) != 0 {
			set = append(set, name)
		}
	}
	return cmp.Or(strings.Join(set, ", "), "Running")
}

// Read lists the threads of the table that are among those of the system.
func (table Table) Read(p *process.Process, l *loader.Loader, system []process.Thread) *List {
	rd := &reader{Table: table, process: p, memory: p.Memory, loader: l}
	entries, err := rd.threadEntries()
	l.AddGap("the names and ids of managed threads", err)
	list := &List{Err: err, byTID: map[int]*Thread{}}
	byPointer := make([]*process.Thread, 0, len(system))
	for i := range system {
		if !system[i].IsKernelWorker(rd.process.CPU) { // it has the pointer of the thread that made it
			byPointer = append(byPointer, &system[i])
		}
	}
	slices.SortFunc(byPointer, func(a, b *process.Thread) int { return cmp.Compare(a.ThreadPointer, b.ThreadPointer) })
	for _, entry := range entries {
		t := &Thread{Thread: model.Thread{Address: entry.Value}, Pthread: entry.Key, SmallID: -1}
		nativeErr := rd.readNativeSide(t)
		if t.System = rd.systemThread(byPointer, entry.Key, t.Stack); t.System == nil {
			continue // it has ended, or a live process started it after the pause began
		}
		l.AddGap("the names and ids of managed threads", rd.readManagedSide(t))
		list.Err = cmp.Or(list.Err, nativeErr)
		t.TID = t.System.TID
		list.All, list.byTID[t.TID] = append(list.All, t), t
	}
	slices.SortFunc(list.All, func(a, b *Thread) int { return cmp.Or(cmp.Compare(a.ID, b.ID), a.TID-b.TID) })
	return list
}

func (rd *reader) threadEntries() ([]eglib.Entry, error) {
	if rd.Variable == 0 && rd.loader.Layout.LooseAssemblies != 0 {
		return nil, nil // the AOT compiler attaches no thread
	}
	if rd.Variable == 0 {
		return nil, rd.loader.NotFound(model.Because("the runtime's table of threads was not found", layout.FixUnknownBuild))
	}
	addr, err := rd.memory.Ptr(rd.Variable)
	if err != nil || addr == 0 {
		return nil, err
	}
	table, err := eglib.OpenObjectTable(rd.memory, addr)
	if err != nil {
		return nil, fmt.Errorf("the table of threads at %v: %w", addr, err)
	}
	return table.All()
}

// systemThread joins a pthread_t with its thread. The C library keeps that record next to the thread
// pointer. Where a target lacks those, the stack decides.
func (rd *reader) systemThread(byPointer []*process.Thread, pthread mem.Addr, stack mem.Range) *process.Thread {
	const maxRecord = 4096
	i, _ := slices.BinarySearchFunc(byPointer, pthread, func(t *process.Thread, addr mem.Addr) int { return cmp.Compare(t.ThreadPointer, addr) })
	if i < len(byPointer) && byPointer[i].ThreadPointer-pthread < maxRecord {
		return byPointer[i]
	}
	for _, t := range byPointer {
		if t.ThreadPointer != 0 {
			break
		}
		if sp, _ := t.Regs.Get(rd.process.CPU.SP); stack.Contains(sp) {
			return t
		}
	}
	return nil
}

// A MonoJitTlsData starts with the end and size of the stack, and the youngest and oldest MonoLMF.
const (
	jitDataLastRecord  = 2 * word
	jitDataFirstRecord = 3 * word
	jitDataSignalStack = 5 * word
)

// readNativeSide reads the MonoThreadInfo.
func (rd *reader) readNativeSide(t *Thread) error {
	const stackLimit, firstGuess, lastGuess = 5 * word, 100 * word, 256 * word
	r := rd.memory.Metadata().Reader()
	if t.Info = r.Ptr(t.Address.Add(rd.info)); t.Info == 0 {
		return r.Err()
	}
	smallID := int(r.I32(t.Info.Add(infoSmallID)))
	stack := mem.Range{Start: r.Ptr(t.Info.Add(stackLimit)), End: r.Ptr(t.Info.Add(stackLimit + word))}
	if r.Err() != nil {
		return fmt.Errorf("the runtime's record of a thread: %w", r.Err())
	}
	t.SmallID, t.Stack = smallID, stack
	// The end may be only where the thread stood when it was attached.
	mapping, _ := rd.process.MappingAt(t.Stack.End - 1)
	isJITData := func(memory *mem.Memory, data mem.Addr) bool {
		if !layout.MayPoint(data) || t.Stack.Contains(data) {
			return false
		}
		r := memory.Reader()
		end, last, first := r.Ptr(data), r.Ptr(data.Add(jitDataLastRecord)), r.Ptr(data.Add(jitDataFirstRecord))
		return (t.Stack.Contains(end-1) || mapping.Contains(end-1)) && layout.MayPoint(first) && !t.Stack.Contains(first) && (last == first || layout.MayPoint(last))
	}
	offset, ok := layout.FindField(rd.memory, t.Info, rd.jitDataField, rd.jitDataField+word, isJITData)
	if !ok {
		offset, ok = layout.FindField(rd.memory, t.Info, firstGuess, lastGuess, isJITData)
	}
	if ok {
		rd.jitDataField, t.JITData = offset, r.Ptr(t.Info.Add(offset))
		t.Stack.End = max(t.Stack.End, r.Ptr(t.JITData))
	}
	return nil
}

// readManagedSide reads the InternalThread by the names of its fields.
func (rd *reader) readManagedSide(t *Thread) error {
	const maxName, unmanaged = 1 << 16, 1
	r := rd.memory.Metadata().Reader()
	field := func(names ...string) mem.Addr { return rd.loader.Field(r, t.Address, names...) }
	state := threadState(r.U32(field("state")))
	t.ID, t.Waiting, t.Suspended = int64(r.I32(field("managed_id"))), state&stateWaiting != 0, state&stateSuspended != 0
	t.Daemon, t.Priority = state&stateBackground != 0, int(r.I32(field("priority")))
	pooled, flags := r.U8(field("threadpool_thread")) != 0, r.U8(field("flags"))
	if r.Err() != nil {
		return r.Err()
	}
	if class, err := rd.loader.ClassOf(t.Address); err == nil {
		rd.memory.Keep(mem.Span(t.Address, class.Size))
	}
	t.RuntimeState = state.String()
	name, length := r.Ptr(field("name", "name_chars")), min(int(r.U32(field("name_len", "name_length"))), maxName)
	// Names are UTF-16 in Mono 5. The field was renamed, and later became UTF-8.
	probe := rd.memory.Reader()
	rd.loader.Field(probe, t.Address, "name_len")
	text, _ := rd.memory.Metadata().Bytes(name, length) // a constant name lies in the runtime, which may be missing
	if text = bytes.TrimSuffix(text, []byte{0}); probe.Err() != nil && utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		t.Name = string(text)
	} else if name != 0 {
		t.Name = string(utf16.Decode(r.Units(name, true, length)))
	}
	t.Pooled, t.Internal = pooled, !pooled && (flags&unmanaged != 0 || t.Name == "Finalizer")
	return r.Err()
}

// CallOuts lists a thread's MonoLMF records, the youngest first. Managed code leaves one on its stack whenever it calls out.
func (t *Thread) CallOuts(memory *mem.Memory) (records []CallOut) {
	const tags, extended = 7, 2
	if t == nil || t.JITData == 0 {
		return nil
	}
	r := memory.Reader()
	first := r.Ptr(t.JITData.Add(jitDataFirstRecord))
	seen := map[mem.Addr]bool{first: true, 0: true}
	for record := r.Ptr(t.JITData.Add(jitDataLastRecord)); !seen[record] && r.Err() == nil; {
		seen[record] = true
		link := r.Ptr(record)
		records, record = append(records, CallOut{record, link&extended != 0}), link&^tags
	}
	return records
}

// CallOut is a MonoLMF. An extended one comes from the interpreter or the debugger, and has no registers.
type CallOut struct {
	Addr     mem.Addr
	Extended bool
}

// SignalStack returns where the thread's signal handlers run. It is empty if that is not known.
func (t *Thread) SignalStack(memory *mem.Memory) mem.Range {
	const largest = 1 << 20
	if t == nil || t.JITData == 0 {
		return mem.Range{}
	}
	r, field := memory.Reader(), t.JITData.Add(jitDataSignalStack)
	return mem.Span(r.Ptr(field), mem.Offset(min(r.U32(field.Add(word)), largest)))
}

// SuspendState is the state of a MonoThreadInfo, through which the collector stops a thread.
type SuspendState uint8

// Only a runtime that lets threads run on in native code, as Mono 6 does by default, uses the states from Blocking on.
const (
	SuspendRequested         SuspendState = 5
	Blocking                 SuspendState = 6
	BlockingSuspendRequested SuspendState = 9
)

// SuspendState reads the thread's state.
func (t *Thread) SuspendState(memory *mem.Memory) SuspendState {
	const mask = 0x7f
	return SuspendState(memory.Reader().U8(t.Info.Add(infoState)) & mask)
}
