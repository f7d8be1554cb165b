package report

import "corewalk/internal/model"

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
	Kind    model.FrameKind `json:"kind"`
	Origin  model.Origin    `json:"origin,omitempty"`
	Role    model.FrameRole `json:"-"`
	Inlined bool            `json:"inlined,omitempty"`
	PC      Addr            `json:"pc"`
	// Module is the base name of a library or assembly, or a Java module with its version.
	Module string `json:"module,omitempty"`
	// ModuleOffset is the pc relative to the library's load address, for a frame with no function name.
	ModuleOffset Addr `json:"module_offset,omitempty"`
	// Class is spelled as the runtime's own traces print it. Only managed frames have one.
	Class    string `json:"class,omitempty"`
	Function string `json:"function,omitempty"`
	// Signature is the whole method as its programmer reads it, where that says more than Class and Function.
	Signature string `json:"signature,omitempty"`
	// Alias is what the programmer wrote, for a call that the compiler turned into one of the runtime's.
	Alias     string `json:"alias,omitempty"`
	Primitive bool   `json:"-"`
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
