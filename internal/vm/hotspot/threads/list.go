// Package threads lists a JVM's threads: those that run Java code, the VM's own, and virtual ones.
package threads

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// Layout describes the VM's records of threads.
type Layout struct {
	// Up to JDK 13 the threads are a linked list; then an array.
	First      mem.Addr        `vm:"Threads::_thread_list,optional"`
	Next       vmstructs.Field `vm:"JavaThread::_next,optional"`
	List       mem.Addr        `vm:"ThreadsSMRSupport::_java_thread_list,optional"`
	ListLength vmstructs.Field `vm:"ThreadsList::_length,optional"`
	ListData   vmstructs.Field `vm:"ThreadsList::_threads,optional"`

	Size      mem.Offset      `vm:"sizeof JavaThread"`
	Object    vmstructs.Field `vm:"JavaThread::_threadObj"`
	Current   vmstructs.Field `vm:"JavaThread::_vthread,optional"`
	State     mem.Offset      `vm:"JavaThread::_thread_state"`
	StackBase mem.Offset      `vm:"JavaThread::_stack_base"`
	StackSize mem.Offset      `vm:"JavaThread::_stack_size"`
	OSThread  mem.Offset      `vm:"Thread::_osthread|JavaThread::_osthread"`
	TID       vmstructs.Field `vm:"OSThread::_thread_id"`
	Name      mem.Offset      `vm:"NamedThread::_name"`

	New      int64 `vm:"_thread_new"`
	InJava   int64 `vm:"_thread_in_Java"`
	InVM     int64 `vm:"_thread_in_vm"`
	Blocked  int64 `vm:"_thread_blocked"`
	InNative int64 `vm:"_thread_in_native"`
	// Up to JDK 27 each state is followed by one for a thread that is leaving it.
	LeavingNative int64 `vm:"_thread_in_native_trans,optional"`
}

// State is a JavaThreadState, which says whose code a thread runs.
type State uint8

// The states. OtherState covers a new thread, and one that is between two states.
const (
	OtherState State = iota
	InJava
	InVM
	InNative
	Blocked
)

// Java is the VM's record of a thread that can run Java code: a JavaThread.
type Java struct {
	Addr  mem.Addr
	TID   int
	State State
	Stack mem.Range
	// Object is the java.lang.Thread, or zero if it has none or can't be read.
	Object mem.Addr
	Status vm.ThreadStatus
	// Described has what the thread's Java object says, as far as it could be read.
	Described model.Thread
	// runs says whose code the thread runs, whatever its object says.
	runs model.ThreadState
}

// List is the JavaThreads of one instant that have started.
type List struct {
	Layout *Layout
	Java   []*Java
	ByTID  map[int]*Java
	// Err says why some threads are missing, and so their locks.
	Err error
	// LacksVirtual says that a listing of the virtual threads has missed some.
	LacksVirtual bool

	memory  *mem.Memory
	objects *oop.Objects
}

// Read reads the VM's records. Describe must follow.
func (l *Layout) Read(objects *oop.Objects, gaps *model.Gaps) *List {
	list := &List{Layout: l, ByTID: map[int]*Java{}, memory: objects.Memory, objects: objects}
	r := list.memory.Reader()
	addrs := list.readAddresses(r)
	gaps.Add("the JVM's list of threads", r.Err())
	var unread Failures
	for _, addr := range addrs {
		thread, err := list.readJavaThread(addr)
		if unread.Note(err) || thread.TID == 0 { // with no tid it has not started
			continue
		}
		list.Java, list.ByTID[thread.TID] = append(list.Java, thread), thread
	}
	list.Err = incomplete(r.Err(), unread.First)
	unread.report(gaps, "the JVM's record of")
	return list
}

// Describe reads the threads' objects. The threads of the operating system serve to check the list.
// Compacting says that a reference may lead to where its object will be, or was.
func (l *List) Describe(osThreads []process.Thread, compacting bool, gaps *model.Gaps) {
	var unnamed Failures
	for _, thread := range l.Java {
		unnamed.Note(l.readObject(thread, compacting))
	}
	l.Err = cmp.Or(l.Err, incomplete(l.unmatchedThread(osThreads)))
	unnamed.report(gaps, "the name and state of")
}

// unmatchedThread returns an error if a running Java thread is none of the target's threads, as when a
// dump has the ids of another pid namespace and they could not be translated. Its locks are then unknown.
func (l *List) unmatchedThread(osThreads []process.Thread) error {
	dumped := make(map[int]bool, len(osThreads))
	for i := range osThreads {
		dumped[osThreads[i].TID] = true
	}
	for _, thread := range l.Java {
		if state := thread.Described.State; !dumped[thread.TID] && state != model.StateNew && state != model.StateTerminated {
			return model.WithFix(fmt.Errorf("the JVM has a thread with tid %d, and the target has none", thread.TID), model.FixCapture)
		}
	}
	return nil
}

// incomplete returns the first of the reasons why some threads can't be listed, or nil.
func incomplete(reasons ...error) error {
	if why := cmp.Or(reasons...); why != nil {
		return fmt.Errorf("not every thread is known: %w", why)
	}
	return nil
}

// readAddresses returns as much of the VM's list of JavaThreads as can be read.
func (l *List) readAddresses(r *mem.Reader) (addrs []mem.Addr) {
	const maxThreads = 1 << 22 // Linux's limit on process ids
	if l.Layout.First != 0 && l.Layout.Next.Present {
		return slices.Collect(vmstructs.Chain(r, r.Ptr(l.Layout.First), l.Layout.Next.Offset))
	}
	list, seen := r.Ptr(l.Layout.List), map[mem.Addr]bool{0: true}
	data := l.Layout.ListData.Ptr(r, list)
	for i := range mem.Offset(l.Layout.ListLength.Int(r, list)) {
		addr := r.Ptr(data.Add(i * l.memory.WordSize))
		if seen[addr] || i == maxThreads {
			r.Fail(errors.New("it is damaged"))
			break
		}
		seen[addr], addrs = true, append(addrs, addr)
	}
	return addrs
}

func (l *List) readJavaThread(addr mem.Addr) (*Java, error) {
	r := l.memory.Metadata().Reader()
	base := r.Ptr(addr.Add(l.Layout.StackBase))
	thread := &Java{Addr: addr, TID: l.TIDOf(r, addr), Stack: mem.Range{Start: base - r.Ptr(addr.Add(l.Layout.StackSize)), End: base}}
	thread.Described = model.Thread{TID: thread.TID, Address: addr}
	thread.State, thread.runs = l.Layout.decodeState(int64(r.I32(addr.Add(l.Layout.State))))
	thread.Described.State = thread.runs
	l.memory.Keep(mem.Span(addr, l.Layout.Size))
	return thread, r.Err()
}

// TIDOf returns the kernel's id of a Thread, or zero if it has not started.
func (l *List) TIDOf(r *mem.Reader, thread mem.Addr) int {
	if osThread := r.Ptr(thread.Add(l.Layout.OSThread)); osThread != 0 {
		return int(l.Layout.TID.Int(r, osThread))
	}
	return 0
}

// Addresses returns the address of each JavaThread.
func (l *List) Addresses() []mem.Addr {
	addrs := make([]mem.Addr, len(l.Java))
	for i, thread := range l.Java {
		addrs[i] = thread.Addr
	}
	return addrs
}

// At returns the JavaThread whose stack holds an address, or zero.
func (l *List) At(sp mem.Addr) mem.Addr {
	for _, thread := range l.Java {
		if thread.Stack.Contains(sp) {
			return thread.Addr
		}
	}
	return 0
}

// decodeState translates a JavaThreadState. The model counts a thread that is leaving a state as still in it.
func (l *Layout) decodeState(stored int64) (State, model.ThreadState) {
	state := map[int64]State{l.InJava: InJava, l.InVM: InVM, l.InNative: InNative, l.Blocked: Blocked}[stored]
	if l.LeavingNative != 0 {
		stored &^= l.LeavingNative - l.InNative
	}
	switch stored {
	case l.New:
		return state, model.StateNew
	case l.InJava:
		return state, model.StateRunning
	case l.InNative:
		return state, model.StateNative
	default:
		return state, model.StateRuntime
	}
}

// Failures gathers the failures of one step over many threads into one gap.
type Failures struct {
	Count int
	First error
}

// Note counts err, unless it is nil.
func (f *Failures) Note(err error) (failed bool) {
	if err != nil {
		f.Count, f.First = f.Count+1, cmp.Or(f.First, err)
	}
	return err != nil
}

func (f *Failures) report(gaps *model.Gaps, what string) {
	if f.Count == 1 {
		gaps.Add(what+" one Java thread", f.First)
	} else {
		gaps.Add(fmt.Sprintf("%s %d Java threads", what, f.Count), f.First)
	}
}
