package report

import (
	"slices"

	"corewalk/internal/model"
)

// Thread is one thread with its stack.
type Thread struct {
	// TID is absent for an unmounted virtual thread.
	TID int `json:"tid,omitempty"`
	// ID is the runtime's own id. Only managed threads have one.
	ID    int64             `json:"id,omitempty"`
	Name  string            `json:"name"`
	State model.ThreadState `json:"state"`
	// RuntimeState is the state in the runtime's own words, such as "TIMED_WAITING (sleeping)".
	RuntimeState string `json:"runtime_state,omitempty"`
	Daemon       bool   `json:"daemon,omitempty"`
	Priority     int    `json:"priority,omitempty"`
	Virtual      bool   `json:"virtual"`
	// Main marks a managed thread that is the first of its process, as the one that runs a Mono program's Main is.
	Main bool `json:"main,omitempty"`
	// Carrier is the platform thread on which a virtual thread is mounted. The carrier's own entry
	// says whom it is Carrying, and has only the older frames of their one stack.
	Carrier  *ThreadRef `json:"carrier,omitempty"`
	Carrying *ThreadRef `json:"carrying,omitempty"`
	// Moved is set when several samples were taken.
	Moved *bool `json:"moved,omitempty"`
	// Internal marks a thread that the runtime started for its own work.
	Internal bool `json:"internal,omitempty"`
	// Duty is set if the thread was seen at one of the runtime's or the C library's standing tasks.
	Duty model.Duty `json:"duty,omitempty"`
	// Address is that of the runtime's record of the thread.
	Address Addr `json:"address,omitempty"`
	// Complete says that the walk reached the thread's first frame.
	Complete bool `json:"complete"`
	// Problem says why it did not.
	Problem string `json:"problem,omitempty"`
	// InSystemCall says that the thread was in the kernel, which as a rule means waiting.
	InSystemCall bool `json:"in_system_call,omitempty"`
	// CPUPercent is the share of one CPU that a live thread used while triage watched it.
	CPUPercent float64        `json:"cpu_percent,omitempty"`
	Activity   model.Activity `json:"activity,omitempty"`
	// ForRuntime says that the thread does the runtime's work, and none of the program's.
	ForRuntime bool `json:"for_runtime,omitempty"`
	// OwnFrame is the index of the youngest frame that is the program's own, and LibraryFrame that of the library
	// function which it called. With no frame of the program's, that is the youngest which says what the thread does.
	OwnFrame     *int `json:"own_frame,omitempty"`
	LibraryFrame *int `json:"library_frame,omitempty"`
	// Suspect marks, in triage, a thread whose stack may explain a hang: it runs, blocks, is blocked or awaits a result.
	Suspect bool `json:"suspect,omitempty"`
	// Frames lists the youngest frame first. Threads with equal stacks may share it: copy before changing.
	Frames []Frame `json:"frames"`
}

// NewThread converts all of a thread but its frames.
func NewThread(t *model.Thread) Thread {
	thread := Thread{
		TID: t.TID, ID: t.ID, Name: t.Name, State: t.State, RuntimeState: t.RuntimeState, Daemon: t.Daemon, Priority: t.Priority,
		Virtual: t.Virtual, Main: t.Main, Carrier: RefTo(t.Carrier), Carrying: RefTo(t.Carrying), Moved: t.Moved, Internal: t.Internal,
		Duty: t.Duty, Address: t.Address, Complete: t.Err == nil, InSystemCall: t.InSystemCall, CPUPercent: t.CPUPercent,
	}
	if t.Err != nil {
		thread.Problem = t.Err.Error()
	}
	return thread
}

// RefTo names a thread, which may be nil.
func RefTo(t *model.Thread) *ThreadRef {
	if t == nil {
		return nil
	}
	return new(ThreadRef(t.Ref()))
}

// Label returns a thread's name in quotes, or else what it is known by.
func (t *Thread) Label() string {
	return (&model.Thread{Name: t.Name, ID: t.ID, TID: t.TID, Main: t.Main}).Label()
}

// FrameAtFault returns the index of the frame that a crash is blamed on, or -1.
func (t *Thread) FrameAtFault() int {
	return slices.IndexFunc(t.Frames, func(f Frame) bool { return f.AtFault })
}

// StoodStill reports whether several samples found the thread in one place.
func (t *Thread) StoodStill() bool { return t.Moved != nil && !*t.Moved }

// FirstWithSource returns the index of the youngest frame that has a source line, or else zero.
func (t *Thread) FirstWithSource() int {
	return max(0, slices.IndexFunc(t.Frames, func(f Frame) bool { return f.Line > 0 }))
}
