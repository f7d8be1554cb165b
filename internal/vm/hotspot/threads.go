package hotspot

import (
	"errors"
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type threadLayout struct {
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

// maxThreads is Linux's limit on process ids.
const maxThreads = 1 << 22

// javaThread is the VM's record of a thread that can run Java code.
type javaThread struct {
	addr  mem.Addr
	tid   int
	state int64 // a JavaThreadState
	stack mem.Range
	// object is the java.lang.Thread, or zero if it has none or can't be read.
	object mem.Addr
	status threadStatus
	// described has what the thread's Java object says, as far as it could be read.
	described model.Thread
}

func (s *snapshot) readJavaThreads() {
	r := s.memory.Reader()
	addrs := s.threadAddresses(r)
	if err := r.Err(); err != nil {
		s.gaps.Add("the JVM's list of threads", err)
		s.loseThreads(err)
	}
	s.byTID = make(map[int]*javaThread, len(addrs))
	var unread, unnamed lossCount
	for _, addr := range addrs {
		thread, err := s.readJavaThread(addr)
		if unread.note(err) || thread.tid == 0 { // with no tid it has not started
			continue
		}
		thread.described = model.Thread{TID: thread.tid, Address: addr, State: s.executionState(thread)}
		unnamed.note(s.describeJavaThread(thread))
		s.javaThreads = append(s.javaThreads, thread)
		s.byTID[thread.tid] = thread
	}
	s.loseThreads(unread.first)
	s.loseThreads(s.unmatchedThread())
	unread.report(s, "the JVM's record of")
	unnamed.report(s, "the name and state of")
}

// unmatchedThread returns an error if a running Java thread is none of the target's threads, as when a
// dump has the ids of another pid namespace and they could not be translated. Its locks are then unknown.
func (s *snapshot) unmatchedThread() error {
	dumped := make(map[int]bool, len(s.osThreads))
	for i := range s.osThreads {
		dumped[s.osThreads[i].TID] = true
	}
	for _, thread := range s.javaThreads {
		if state := thread.described.State; !dumped[thread.tid] && state != model.StateNew && state != model.StateTerminated {
			return fmt.Errorf("the JVM has a thread with tid %d, and the target has none", thread.tid)
		}
	}
	return nil
}

// loseThreads notes why some threads can't be listed, unless why is nil.
func (s *snapshot) loseThreads(why error) {
	if s.threadsLost == nil && why != nil {
		s.threadsLost = fmt.Errorf("not every thread is known: %w", why)
	}
}

// threadAddresses returns as much of the VM's list of JavaThreads as can be read.
func (s *snapshot) threadAddresses(r *mem.Reader) []mem.Addr {
	var addrs []mem.Addr
	seen := map[mem.Addr]bool{}
	add := func(addr mem.Addr) bool {
		if seen[addr] || len(addrs) == maxThreads {
			r.Fail(errors.New("it is damaged"))
		}
		if addr == 0 || r.Err() != nil {
			return false
		}
		seen[addr], addrs = true, append(addrs, addr)
		return true
	}
	if s.thread.First != 0 {
		for addr := r.Ptr(s.thread.First); add(addr); {
			addr = s.thread.Next.Ptr(r, addr)
		}
		return addrs
	}
	list := r.Ptr(s.thread.List)
	data := s.thread.ListData.Ptr(r, list)
	for i := range mem.Offset(s.thread.ListLength.Int(r, list)) {
		if !add(r.Ptr(data.Add(i * s.memory.WordSize))) {
			r.Fail(errors.New("it is damaged"))
			break
		}
	}
	return addrs
}

func (s *snapshot) readJavaThread(addr mem.Addr) (*javaThread, error) {
	r := s.memory.Reader()
	base := r.Ptr(addr.Add(s.thread.StackBase))
	thread := &javaThread{
		addr:  addr,
		tid:   s.tidOf(r, addr),
		state: int64(r.I32(addr.Add(s.thread.State))),
		stack: mem.Range{Start: base - r.Ptr(addr.Add(s.thread.StackSize)), End: base},
	}
	s.memory.Keep(mem.Span(addr, s.thread.Size))
	return thread, r.Err()
}

// tidOf returns the kernel's id of a Thread, or zero if it has not started.
func (s *snapshot) tidOf(r *mem.Reader, thread mem.Addr) int {
	if osThread := r.Ptr(thread.Add(s.thread.OSThread)); osThread != 0 {
		return int(s.thread.TID.Int(r, osThread))
	}
	return 0
}

// threadAt returns the JavaThread whose stack holds an address, or zero.
func (s *snapshot) threadAt(sp mem.Addr) mem.Addr {
	for _, thread := range s.javaThreads {
		if thread.stack.Contains(sp) {
			return thread.addr
		}
	}
	return 0
}

// Threads implements vm.Snapshot.
func (s *snapshot) Threads() []model.Thread {
	var threads []model.Thread
	for _, thread := range s.javaThreads {
		threads = append(threads, thread.described)
	}
	for i := range s.osThreads {
		if osThread := &s.osThreads[i]; s.byTID[osThread.TID] == nil {
			if thread, ok := s.vmThread(osThread); ok {
				threads = append(threads, thread)
			}
		}
	}
	return threads
}

// executionState says whose code a thread is running.
func (s *snapshot) executionState(thread *javaThread) model.ThreadState {
	state := thread.state
	if s.thread.LeavingNative != 0 {
		state &^= s.thread.LeavingNative - s.thread.InNative
	}
	switch state {
	case s.thread.New:
		return model.StateNew
	case s.thread.InJava:
		return model.StateRunning
	case s.thread.InNative:
		return model.StateNative
	default:
		return model.StateRuntime
	}
}

// lossCount gathers the failures of one step over many threads into one gap.
type lossCount struct {
	threads int
	first   error
}

func (l *lossCount) note(err error) (failed bool) {
	if err == nil {
		return false
	}
	if l.threads++; l.first == nil {
		l.first = err
	}
	return true
}

func (l *lossCount) report(s *snapshot, what string) {
	switch {
	case l.threads == 1:
		s.gaps.Add(what+" one Java thread", l.first)
	case l.threads > 1:
		s.gaps.Add(fmt.Sprintf("%s %d Java threads", what, l.threads), l.first)
	}
}
