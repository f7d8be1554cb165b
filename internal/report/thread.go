package report

import (
	"slices"

	"corewalk/internal/mem"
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
	// Namesake says that another thread has the same name.
	Namesake bool `json:"-"`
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
	// Unrecorded says that the target, a crash log or a heap dump, lists the thread and by its nature has none of its frames.
	Unrecorded bool `json:"unrecorded,omitempty"`
	// RanOut says that the target, a heap dump, was written because this thread found no memory.
	RanOut bool `json:"out_of_memory,omitempty"`
	// InSystemCall says that the thread was in the kernel, which as a rule means waiting.
	InSystemCall bool `json:"in_system_call,omitempty"`
	// CPUPercent is the share of one CPU that a live thread used while triage watched it.
	CPUPercent float64        `json:"cpu_percent,omitempty"`
	Activity   model.Activity `json:"activity,omitempty"`
	// ForRuntime says that the thread does the runtime's work, and none of the program's.
	ForRuntime bool `json:"for_runtime,omitempty"`
	// OwnFrame is the index of the youngest frame that is the program's own, or failing that a dependency's. LibraryFrame is
	// that of the function which it called. With no frame of either, that is the youngest which says what the thread does.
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
		Virtual: t.Virtual, Main: t.Main, Namesake: t.Namesake, Carrier: RefTo(t.Carrier), Carrying: RefTo(t.Carrying), Moved: t.Moved, Internal: t.Internal,
		Duty: t.Duty, Address: t.Address, Complete: t.Err == nil, Unrecorded: t.Unrecorded, RanOut: t.RanOut, InSystemCall: t.InSystemCall, CPUPercent: t.CPUPercent,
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

// DistinctLabel is Label, with an id if another thread has the same name.
func (t *Thread) DistinctLabel() string {
	if t.Namesake {
		return t.Ref().Label()
	}
	return t.Label()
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

// Frame is one call: a physical frame, or a call inlined into the next one.
type Frame struct {
	*Call
	// AtFault marks the frame that a crash is blamed on. Younger frames only raised or reported it.
	AtFault bool `json:"at_fault,omitempty"`
	// Locks lists what the call waits for, and then what it holds, the last taken first.
	Locks []FrameLock `json:"locks,omitempty"`
	// LocksUnknown says that the call, or one inlined into it, may hold more locks than are listed. It was
	// running compiled code, which has no record of them. No thread was blocked on such a lock.
	LocksUnknown bool `json:"locks_unknown,omitempty"`
	// Locals are present only when asked for.
	Locals []Variable `json:"locals,omitempty"`
}

// Call is the part of a frame that is the same in every thread. It converts from and to model.Frame.
// Frames share it: copy before changing.
type Call struct {
	Kind   model.FrameKind `json:"kind"`
	Origin model.Origin    `json:"origin,omitempty"`
	// Provenance says where a managed class of the application came from, if that could be read.
	Provenance model.Provenance `json:"provenance,omitempty"`
	Role       model.FrameRole  `json:"-"`
	Inlined    bool             `json:"inlined,omitempty"`
	// Elided says that the frame stands for one or more calls which a log does not name.
	Elided bool `json:"elided,omitempty"`
	PC     Addr `json:"pc"`
	// Module is the base name of a library or assembly, or a Java module with its version.
	Module string `json:"module,omitempty"`
	// ModuleOffset is the pc relative to the library's load address, for a frame with no function name.
	ModuleOffset   Addr       `json:"module_offset,omitempty"`
	FunctionOffset mem.Offset `json:"-"`
	// Class is spelled as the runtime's own traces print it. Only managed frames have one.
	Class    string `json:"class,omitempty"`
	Function string `json:"function,omitempty"`
	// Signature is the whole method as its programmer reads it, where that says more than Class and Function.
	Signature string `json:"signature,omitempty"`
	// Alias is what the programmer wrote, for a call that the compiler turned into one of the runtime's.
	Alias     string     `json:"alias,omitempty"`
	Callee    string     `json:"-"`
	Primitive bool       `json:"-"`
	Loop      model.Loop `json:"-"`
	// Offset is the bytecode index or IL offset.
	Offset *int   `json:"offset,omitempty"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	// Approximate says that the compiler recorded no position for the frame's instruction. The method is
	// certain. Calls that are inlined into it there are not listed, and a Line that it has is certain.
	Approximate bool `json:"approximate,omitempty"`
	// NearestLine is a guess in place of Line: the method's line in the compiler's next record.
	NearestLine int `json:"nearest_line,omitempty"`
	// NativeMethod marks a managed method that is implemented in native code.
	NativeMethod bool `json:"native_method,omitempty"`
	// Wrapper is the kind of a method that the runtime generated, such as "native-to-managed".
	Wrapper string `json:"wrapper,omitempty"`
	// Compiler is the one that made the code, such as "C2".
	Compiler    string `json:"compiler,omitempty"`
	OSR         bool   `json:"osr,omitempty"`
	Deoptimized bool   `json:"deoptimized,omitempty"`
	// Signal and SignalNumber are set on a signal frame, if the kernel recorded them.
	Signal       string        `json:"signal,omitempty"`
	SignalNumber int           `json:"signal_number,omitempty"`
	FoundBy      model.FoundBy `json:"found_by,omitempty"`
}

// NewFrame converts a call, without a copy.
func NewFrame(f *model.Frame) Frame { return Frame{Call: (*Call)(f)} }

// Model returns the call as a model.Frame, without a copy.
func (c *Call) Model() *model.Frame { return (*model.Frame)(c) }

// Managed is model.Frame's.
func (c *Call) Managed() bool { return c.Model().Managed() }

// Name is model.Frame's.
func (c *Call) Name() string { return c.Model().Name() }

// Source is model.Frame's.
func (c *Call) Source() string { return c.Model().Source() }
