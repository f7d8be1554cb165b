package mono

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
)

// threadTable leads to the runtime's table of InternalThread objects, which is keyed by pthread_t.
type threadTable struct {
	variable mem.Addr
	// info is the offset of an InternalThread's MonoThreadInfo.
	info mem.Offset
}

// A MonoThreadInfo starts as a node of a list that is keyed by pthread_t too.
const (
	infoKey     = word
	infoSmallID = 2 * word
	infoState   = 3 * word
)

func findThreadTable(l *loader.Loader, globals *layout.Globals) (found threadTable) {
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
	found.variable = global.Addr
	return found
}

// thread is a thread that is attached to the runtime.
type thread struct {
	model.Thread
	// object is its InternalThread and info its MonoThreadInfo, which is zero once it is ending.
	object, info mem.Addr
	// pthread and smallID are how the runtime's own locks and monitors name it.
	pthread mem.Addr
	smallID int
	// system is nil if the target has no registers for it.
	system *process.Thread
	state  threadState
	// stack holds the whole of its stack, and jitData is its MonoJitTlsData. Either may be unknown.
	stack   mem.Range
	jitData mem.Addr
}

// threadState is a System.Threading.ThreadState.
type threadState uint32

const (
	stateBackground threadState = 0x4
	stateUnstarted  threadState = 0x8
	stateStopped    threadState = 0x10
	stateWaiting    threadState = 0x20
	stateSuspended  threadState = 0x40
)

func (s threadState) String() string {
	var set []string
	for bit, name := range strings.Fields("StopRequested SuspendRequested Background Unstarted Stopped WaitSleepJoin Suspended AbortRequested Aborted") {
		if s&(1<<bit) != 0 {
			set = append(set, name)
		}
	}
	return cmp.Or(strings.Join(set, ", "), "Running")
}

// readThreads lists the runtime's threads by their managed ids.
func (s *Snapshot) readThreads(system []process.Thread) {
	entries, err := s.threadEntries()
	s.lose("the names and ids of managed threads", err)
	s.locksErr = err
	byPointer := make([]*process.Thread, 0, len(system))
	for i := range system {
		if !system[i].IsKernelWorker(s.process.CPU) { // it has the pointer of the thread that made it
			byPointer = append(byPointer, &system[i])
		}
	}
	slices.SortFunc(byPointer, func(a, b *process.Thread) int { return cmp.Compare(a.ThreadPointer, b.ThreadPointer) })
	for _, entry := range entries {
		t := &thread{object: entry.Value, pthread: entry.Key, smallID: -1}
		nativeErr := s.readNativeSide(t)
		if t.system = s.systemThread(byPointer, entry.Key, t.stack); t.system == nil {
			continue // it has ended, or a live process started it after the pause began
		}
		s.lose("the names and ids of managed threads", s.readManagedSide(t))
		s.locksErr = cmp.Or(s.locksErr, nativeErr)
		t.TID, t.Address, t.State = t.system.TID, t.object, s.stateOf(t)
		s.threads, s.byTID[t.TID] = append(s.threads, t), t
	}
	slices.SortFunc(s.threads, func(a, b *thread) int { return cmp.Or(cmp.Compare(a.ID, b.ID), a.TID-b.TID) })
}

func (s *Snapshot) threadEntries() ([]eglib.Entry, error) {
	if s.threadTable.variable == 0 && s.layout.LooseAssemblies != 0 {
		return nil, nil // the AOT compiler attaches no thread
	}
	if s.threadTable.variable == 0 {
		return nil, errors.New("the runtime's table of threads was not found")
	}
	addr, err := s.memory.Ptr(s.threadTable.variable)
	if err != nil || addr == 0 {
		return nil, err
	}
	table, err := eglib.OpenObjectTable(s.memory, addr)
	if err != nil {
		return nil, fmt.Errorf("the table of threads at %v: %w", addr, err)
	}
	return table.All()
}

// systemThread joins a pthread_t with its thread. The C library keeps that record next to the thread
// pointer. Where a target lacks those, the stack decides.
func (s *Snapshot) systemThread(byPointer []*process.Thread, pthread mem.Addr, stack mem.Range) *process.Thread {
	const maxRecord = 4096
	i, _ := slices.BinarySearchFunc(byPointer, pthread, func(t *process.Thread, addr mem.Addr) int { return cmp.Compare(t.ThreadPointer, addr) })
	if i < len(byPointer) && byPointer[i].ThreadPointer-pthread < maxRecord {
		return byPointer[i]
	}
	for _, t := range byPointer {
		if t.ThreadPointer != 0 {
			break
		}
		if sp, _ := t.Regs.Get(s.process.CPU.SP); stack.Contains(sp) {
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
	jitDataSize        = 270 * word
)

// readNativeSide reads the MonoThreadInfo.
func (s *Snapshot) readNativeSide(t *thread) error {
	const stackLimit, firstGuess, lastGuess = 5 * word, 100 * word, 256 * word
	r := s.memory.Reader()
	if t.info = r.Ptr(t.object.Add(s.threadTable.info)); t.info == 0 {
		return r.Err()
	}
	smallID := int(r.I32(t.info.Add(infoSmallID)))
	stack := mem.Range{Start: r.Ptr(t.info.Add(stackLimit)), End: r.Ptr(t.info.Add(stackLimit + word))}
	if r.Err() != nil {
		return fmt.Errorf("the runtime's record of a thread: %w", r.Err())
	}
	t.smallID, t.stack = smallID, stack
	// The end may be only where the thread stood when it was attached.
	mapping, _ := s.process.MappingAt(t.stack.End - 1)
	isJITData := func(memory *mem.Memory, data mem.Addr) bool {
		if !layout.MayPoint(data) || t.stack.Contains(data) {
			return false
		}
		r := memory.Reader()
		end, last, first := r.Ptr(data), r.Ptr(data.Add(jitDataLastRecord)), r.Ptr(data.Add(jitDataFirstRecord))
		return (t.stack.Contains(end-1) || mapping.Contains(end-1)) && layout.MayPoint(first) && !t.stack.Contains(first) && (last == first || layout.MayPoint(last))
	}
	offset, ok := layout.FindField(s.memory, t.info, s.jitDataField, s.jitDataField+word, isJITData)
	if !ok {
		offset, ok = layout.FindField(s.memory, t.info, firstGuess, lastGuess, isJITData)
	}
	if ok {
		s.jitDataField, t.jitData = offset, r.Ptr(t.info.Add(offset))
		t.stack.End = max(t.stack.End, r.Ptr(t.jitData))
	}
	return nil
}

// readManagedSide reads the InternalThread by the names of its fields.
func (s *Snapshot) readManagedSide(t *thread) error {
	const maxName, unmanaged = 1 << 16, 1
	r := s.memory.Reader()
	field := func(names ...string) mem.Addr { return s.loader.Field(r, t.object, names...) }
	t.ID, t.state = int64(r.I32(field("managed_id"))), threadState(r.U32(field("state")))
	t.Daemon, t.Priority = t.state&stateBackground != 0, int(r.I32(field("priority")))
	pooled, flags := r.U8(field("threadpool_thread")) != 0, r.U8(field("flags"))
	if r.Err() != nil {
		return r.Err()
	}
	if class, err := s.loader.ClassOf(t.object); err == nil {
		s.memory.Keep(mem.Span(t.object, class.Size))
	}
	t.RuntimeState = t.state.String()
	name, length := r.Ptr(field("name", "name_chars")), min(int(r.U32(field("name_len", "name_length"))), maxName)
	// Names are UTF-16 in Mono 5. The field was renamed, and later became UTF-8.
	probe := s.memory.Reader()
	s.loader.Field(probe, t.object, "name_len")
	text, _ := s.memory.Bytes(name, length) // a constant name lies in the runtime, which may be missing
	if text = bytes.TrimSuffix(text, []byte{0}); probe.Err() != nil && utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		t.Name = string(text)
	} else if name != 0 {
		t.Name = s.loader.UTF16(r, name, length)
	}
	t.Internal = !pooled && (flags&unmanaged != 0 || t.Name == "Finalizer")
	return r.Err()
}

func (s *Snapshot) stateOf(t *thread) model.ThreadState {
	switch pc := t.system.Regs.PC; {
	case s.code.At(pc) != nil || s.unlistedStub(pc, true) != nil:
		return model.StateRunning
	case t.state&(stateWaiting|stateSuspended) != 0:
		if _, timed := s.cpu.futex(&t.system.Regs); timed && s.process.CPU.InSystemCall(s.memory, pc) {
			return model.StateTimedWaiting
		}
		return model.StateWaiting
	case !s.module.Contains(pc):
		return model.StateNative
	case s.interpreter().inLoop(pc):
		return model.StateRunning
	default:
		return model.StateRuntime
	}
}

// callOuts lists a thread's MonoLMF records, the youngest first. Managed code leaves one on its stack whenever it calls out.
func (s *Snapshot) callOuts(t *thread) (records []callOut) {
	const tags, extended = 7, 2
	if t == nil || t.jitData == 0 {
		return nil
	}
	r := s.memory.Reader()
	first := r.Ptr(t.jitData.Add(jitDataFirstRecord))
	seen := map[mem.Addr]bool{first: true, 0: true}
	for record := r.Ptr(t.jitData.Add(jitDataLastRecord)); !seen[record] && r.Err() == nil; {
		seen[record] = true
		link := r.Ptr(record)
		records, record = append(records, callOut{record, link&extended != 0}), link&^tags
	}
	return records
}

// callOut is a MonoLMF. An extended one comes from the interpreter or the debugger, and has no registers.
type callOut struct {
	addr     mem.Addr
	extended bool
}
