package model

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"corewalk/internal/mem"
)

// ThreadState says what a thread was doing.
type ThreadState string

// The states of a thread.
const (
	StateNew          ThreadState = "new"
	StateRunning      ThreadState = "running" // in managed code
	StateNative       ThreadState = "native"  // in native code, which may be a system call
	StateRuntime      ThreadState = "runtime" // in the runtime's own code
	StateBlocked      ThreadState = "blocked" // waits to enter a monitor
	StateWaiting      ThreadState = "waiting"
	StateTimedWaiting ThreadState = "timed_waiting"
	StateTerminated   ThreadState = "terminated"
	StateUnknown      ThreadState = "unknown"
	// StateKernelWorker is that of a thread which the kernel runs for the process, as for io_uring. It has no stack.
	StateKernelWorker ThreadState = "kernel_worker"
)

// Duty says what a thread was doing for the runtime.
type Duty string

// The duties.
const (
	DutyIdle       Duty = "idle"       // a thread of the runtime that was seen waiting for work
	DutyFinalizing Duty = "finalizing" // it runs a finalizer or cleaner, for which all later ones wait
	DutyExiting    Duty = "exiting"    // it runs the exit handlers of the process
	DutyReturned   Duty = "returned"   // the main method has returned on it, and it waits for the other threads to end
)

// ServesProgram reports whether the duty is work of the program's, for which much else waits.
func (d Duty) ServesProgram() bool { return d == DutyFinalizing || d == DutyExiting }

// Motion says what a thread of a running process did in the time after its snapshot. It is empty if that was not watched.
type Motion string

// The kinds of motion.
const (
	MotionStill    Motion = "still"    // it stayed in the wait that the snapshot shows, or woke only to wait there again
	MotionSpinning Motion = "spinning" // it never waited, and stayed in one call of the program's
	MotionMoving   Motion = "moving"
)

// Thread is a thread of the operating system, of the runtime, or of both.
type Thread struct {
	// TID is zero for a thread that the operating system does not know, and ID for one that is not managed.
	TID   int
	ID    int64
	Name  string
	State ThreadState
	// RuntimeState is the state in the runtime's own words.
	RuntimeState    string
	Priority        int
	Daemon, Virtual bool
	// Main marks a managed thread that is the first of its process, and Internal one that does the runtime's own work.
	Main, Internal bool
	// First marks the thread with which the process began. HostTID is its tid outside its container, if that is known.
	First   bool
	HostTID int
	// Address is that of the runtime's record of the thread.
	Address mem.Addr
	// BrokenObject is the address of its object in the managed heap, if that has no valid header though no collection was moving it.
	BrokenObject mem.Addr
	// Carrier is the thread on which a virtual one is mounted. That one is Carrying it, and has only the older frames.
	Carrier, Carrying *Thread
	// Err says why the walk did not reach the thread's first frame.
	Err error
	// Unrecorded says that the evidence lists the thread, and by its nature has none of its frames.
	Unrecorded bool
	// RanOut says that a heap dump was written because the thread found no memory.
	RanOut bool
	// CPUPercent is the share of one CPU that it used while it was watched. Moved is set if several samples were taken.
	CPUPercent float64
	Moved      *bool
	// Motion is set by a source's Watch, and so is Spin.
	Motion Motion
	Spin   *Spin
	// Backlog is set, if health was asked for, for a thread that is in a finalizer and whose queue can be read.
	Backlog *Backlog
	// LeastTimeout is a lower bound on the time limit of its wait, if health was asked for.
	LeastTimeout time.Duration
	// Woken says, likewise, that its wait for another thread is over, though it has not run since.
	Woken bool
	// Awaits is what its wait is for, where the objects show more than the frames. It is otherwise empty.
	Awaits FrameRole
	// Namesake says that another thread has the same name.
	Namesake bool

	// The rest is set only for the threads whose frames were asked for.

	// Frames lists the youngest call first. Threads share frames, and equal stacks share the slice.
	Frames []*Frame
	// Locals has the variables of each of Frames, if they were asked for.
	Locals [][]Shown
	// AtFault is the index of the call that a crash is blamed on. Younger ones only raised or reported it.
	AtFault      *int
	InSystemCall bool
	// Waking says that this call only wakes other threads.
	Waking bool
	// Napping says that it sleeps, and is seen to have asked for no more than a moment.
	Napping bool
	Duty    Duty
}

// ThreadRef names a thread.
type ThreadRef struct {
	Name string
	ID   int64
	TID  int
	Main bool
	// Ended marks an owner that is gone, so that its lock will never be released.
	Ended bool
	// Namesake says that the name alone does not tell which thread it is.
	Namesake bool
}

// Ref returns what names the thread.
func (t *Thread) Ref() ThreadRef {
	return ThreadRef{Name: t.Name, ID: t.ID, TID: t.TID, Main: t.Main, Namesake: t.Namesake}
}

// Label returns a thread's name in quotes, or else what it is known by.
func (t *Thread) Label() string {
	switch {
	case t.Name != "":
		return `"` + t.Name + `"`
	case t.Main:
		return "main thread"
	case t.ID != 0:
		return "thread #" + strconv.FormatInt(t.ID, 10)
	case t.TID == 0: // a log may have no ids
		return "unnamed thread"
	default:
		return "tid " + strconv.Itoa(t.TID)
	}
}

// Label names a thread as Thread.Label does, and adds its id where another has the same name.
// One that is not managed always gets its tid, since such threads inherit their names.
func (ref ThreadRef) Label() string {
	label := (&Thread{Name: ref.Name, ID: ref.ID, TID: ref.TID, Main: ref.Main}).Label()
	if ref.ID == 0 && ref.TID != 0 && ref.Name != "" {
		label += " (tid " + strconv.Itoa(ref.TID) + ")"
	} else if ref.Namesake && ref.ID != 0 {
		label += " #" + strconv.FormatInt(ref.ID, 10)
	}
	return label
}

// SomeLabels lists the first few of the threads.
func SomeLabels(threads []*Thread) string {
	const most = 3
	var labels []string
	for _, thread := range threads[:min(len(threads), most)] {
		labels = append(labels, thread.Ref().Label())
	}
	if len(threads) > most {
		labels = append(labels, "…")
	}
	return strings.Join(labels, ", ")
}

// Filter returns the threads or frames that keep accepts.
func Filter[T Thread | Frame](all []*T, keep func(*T) bool) []*T {
	return slices.DeleteFunc(slices.Clone(all), func(item *T) bool { return !keep(item) })
}
