package report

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
)

// Thread is one thread with its stack.
type Thread struct {
	// TID is absent for an unmounted virtual thread.
	TID int `json:"tid,omitempty"`
	// ID is the runtime's own id. Only managed threads have one.
	ID    int64       `json:"id,omitempty"`
	Name  string      `json:"name"`
	State ThreadState `json:"state"`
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
	Duty Duty `json:"duty,omitempty"`
	// Address is that of the runtime's record of the thread.
	Address Addr `json:"address,omitempty"`
	// Complete says that the walk reached the thread's first frame.
	Complete bool `json:"complete"`
	// Problem says why it did not.
	Problem string `json:"problem,omitempty"`
	// InSystemCall says that the thread was in the kernel, which as a rule means waiting.
	InSystemCall bool `json:"in_system_call,omitempty"`
	// CPUPercent is the share of one CPU that a live thread used while triage watched it.
	CPUPercent float64 `json:"cpu_percent,omitempty"`
	// Frames lists the youngest frame first. Threads with equal stacks may share it: copy before changing.
	Frames []Frame `json:"frames"`
}

// FrameKind says what sort of code a frame runs.
type FrameKind string

// The kinds of frame.
const (
	FrameNative      FrameKind = "native"
	FrameInterpreted FrameKind = "interpreted"
	FrameJIT         FrameKind = "jit"
	FrameAOT         FrameKind = "aot"
	FrameStub        FrameKind = "stub"
	FrameSignal      FrameKind = "signal"
)

// FoundBy says how a frame was found, and so how far to trust it.
type FoundBy string

// The ways to find a frame.
const (
	FoundByRegisters     FoundBy = "registers"      // the thread's own registers
	FoundBySignalContext FoundBy = "signal_context" // registers saved when a signal arrived
	FoundByCFI           FoundBy = "cfi"            // the callee's call frame information
	FoundByRuntime       FoundBy = "runtime"        // the runtime's frame layout for the callee
	FoundByAnchor        FoundBy = "anchor"         // the runtime's record of its last managed frame
	FoundByInstructions  FoundBy = "instructions"   // following the callee's machine code
	FoundByWindow        FoundBy = "window"         // the callee's register window, on SPARC
	FoundByFramePointer  FoundBy = "frame_pointer"
)

// Frame is one call: a physical frame, or a call inlined into the next one.
type Frame struct {
	Kind    FrameKind `json:"kind"`
	Inlined bool      `json:"inlined,omitempty"`
	PC      Addr      `json:"pc"`
	// Module is the base name of a library or assembly, or a Java module with its version.
	Module string `json:"module,omitempty"`
	// ModuleOffset is the pc relative to the library's load address, for a frame with no function name.
	ModuleOffset Addr `json:"module_offset,omitempty"`
	// Class is spelled as the runtime's own traces print it. Only managed frames have one.
	Class    string `json:"class,omitempty"`
	Function string `json:"function,omitempty"`
	// Signature is the whole method as its programmer reads it, where that says more than Class and Function.
	Signature string `json:"signature,omitempty"`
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
	Signal       string  `json:"signal,omitempty"`
	SignalNumber int     `json:"signal_number,omitempty"`
	FoundBy      FoundBy `json:"found_by,omitempty"`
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
