package model

import (
	"cmp"
	"strconv"
	"strings"

	"corewalk/internal/mem"
)

// FrameKind says what sort of code a frame runs.
type FrameKind string

// The kinds of frame.
const (
	FrameNative      FrameKind = "native"
	FrameInterpreted FrameKind = "interpreted"
	FrameJIT         FrameKind = "jit"
	FrameAOT         FrameKind = "aot"
	FrameManaged     FrameKind = "managed" // one of those three, where a log does not say which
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
	FoundBySearch        FoundBy = "search" // the first return address on the stack, where the callee's code is gone
)

// Origin says whose code a frame runs.
type Origin string

// The origins of a frame. A signal frame has none.
const (
	OriginApplication Origin = "application" // the program, with the libraries that it brings
	OriginLibrary     Origin = "library"     // the class library that comes with the runtime, and its native libraries
	OriginRuntime     Origin = "runtime"     // the runtime's native code, its stubs and its launcher
	OriginSystem      Origin = "system"      // the C and C++ libraries, and the kernel's vDSO
)

// FrameRole says what a call is for. Only calls that an analysis must tell apart have one.
type FrameRole string

// The roles of a frame. Those of waits say what it means if a thread sleeps there, not that it does.
const (
	// RoleAwaitsWork is a wait for whatever comes next: a connection, an event, a signal.
	RoleAwaitsWork FrameRole = "awaits_work"
	// RoleSleeps is a wait for time to pass.
	RoleSleeps FrameRole = "sleeps"
	// RoleAwaitsItem is a wait on a queue or a condition. Only its callers tell whether that is for work, or for a resource.
	RoleAwaitsItem FrameRole = "awaits_item"
	// RoleAwaitsResult is a wait for something that the caller asked for, and that none of the next six names.
	RoleAwaitsResult FrameRole = "awaits_result"
	// RoleAwaitsTask is a wait for a future, or for the end of a thread.
	RoleAwaitsTask FrameRole = "awaits_task"
	// RoleAwaitsSignal is a wait on a latch, a barrier or an event.
	RoleAwaitsSignal FrameRole = "awaits_signal"
	// RoleAwaitsPermit is a wait on a semaphore.
	RoleAwaitsPermit FrameRole = "awaits_permit"
	// RoleAwaitsRoom is a wait to add to a queue that is full.
	RoleAwaitsRoom FrameRole = "awaits_room"
	// RoleAwaitsReply is a wait for another process: to connect, read or write on a socket, or to look up a name.
	RoleAwaitsReply FrameRole = "awaits_reply"
	// RoleAwaitsFile is a wait to open, read or write a file or a pipe.
	RoleAwaitsFile FrameRole = "awaits_file"
	// RoleAwaitsPool is a wait for a task that the class library has itself given to the runtime's pool.
	RoleAwaitsPool FrameRole = "awaits_pool"
	// RoleAwaitsOwnThread is a wait for a task that only the waiting thread can continue.
	RoleAwaitsOwnThread FrameRole = "awaits_own_thread"
	// RoleAwaitsConnection is the wait of a request that has not been given a connection yet.
	RoleAwaitsConnection FrameRole = "awaits_connection"
	// RoleRetriesDatabase is a call that sleeps and tries again for as long as a database is locked.
	RoleRetriesDatabase FrameRole = "retries_database"
	// RoleRunsTasks is the loop of a worker in one of the class library's pools.
	RoleRunsTasks FrameRole = "runs_tasks"
	// RoleTakesLock takes a lock.
	RoleTakesLock FrameRole = "takes_lock"
	// RoleNeverWaits is a system call that returns at once.
	RoleNeverWaits FrameRole = "never_waits"
	// RoleGlue is code that passes a call on, and that the programmer never sees: generated, or of a library such as libffi.
	RoleGlue FrameRole = "glue"
	// RoleFreedCallback is what is left of a callback's code.
	RoleFreedCallback FrameRole = "freed_callback"
	// RoleStartsThread is library code that lies below a thread's own first method.
	RoleStartsThread FrameRole = "starts_thread"
	// RoleExits runs the exit handlers of the process.
	RoleExits FrameRole = "exits"
	// RoleRuntimeEntry is a function through which native code calls the runtime.
	RoleRuntimeEntry FrameRole = "runtime_entry"
)

// AwaitsResult reports whether the role is a wait for something that the caller asked for.
func (role FrameRole) AwaitsResult() bool {
	switch role {
	case RoleAwaitsResult, RoleAwaitsTask, RoleAwaitsSignal, RoleAwaitsPermit, RoleAwaitsRoom, RoleAwaitsReply, RoleAwaitsFile:
		return true
	default:
		return false
	}
}

// Loop says where a call stands among the loops of its method. It is empty if that is not known.
type Loop string

// The places of a call.
const (
	// LoopNone includes the loop that only waits on a condition until it holds.
	LoopNone Loop = "none"
	// LoopDispatches is in a loop that takes its next task with another call, and so is at work on one.
	LoopDispatches Loop = "dispatches"
	// LoopRepeats is in any other loop, or at the call that takes the next task.
	LoopRepeats Loop = "repeats"
)

// Frame is one call: a physical frame, or a call inlined into the next one.
type Frame struct {
	Kind       FrameKind
	Origin     Origin
	Provenance Provenance
	Role       FrameRole
	Inlined    bool
	// Elided says that the frame stands for one or more calls which a log does not name.
	Elided bool
	PC     mem.Addr
	Module string
	// ModuleOffset is the pc relative to the library's load address, for a frame with no function name.
	ModuleOffset mem.Addr
	// FunctionOffset is the pc relative to the start of a native function that has a name, in its physical frame.
	FunctionOffset             mem.Offset
	Class, Function, Signature string
	// Alias is what the programmer wrote, for a call that the compiler turned into one of the runtime's.
	Alias string
	// Callee names the native function for which a binding stands, such as a P/Invoke or a proxy's method.
	Callee string
	// Primitive marks library code that is common to all waits, and so tells none from another.
	Primitive bool
	Loop      Loop
	// Offset is the bytecode index or IL offset.
	Offset       *int
	File         string
	Line, Column int
	// Approximate says that the compiler recorded no position for the instruction. NearestLine is then a guess.
	Approximate  bool
	NearestLine  int
	NativeMethod bool
	// Wrapper is the kind of a method that the runtime generated.
	Wrapper, Compiler string
	OSR, Deoptimized  bool
	Signal            string
	SignalNumber      int
	FoundBy           FoundBy
}

// Managed reports whether the frame runs a method of the runtime's language.
func (f *Frame) Managed() bool {
	return f.Kind == FrameInterpreted || f.Kind == FrameJIT || f.Kind == FrameAOT || f.Kind == FrameManaged
}

// InPlatform reports whether the frame runs native code of the runtime or the system.
func (f *Frame) InPlatform() bool { return f.Origin == OriginRuntime || f.Origin == OriginSystem }

// Name returns what people call the frame's function: with its class, or by its address if it has no name.
func (f *Frame) Name() string {
	switch {
	case f.Kind == FrameSignal && f.Signal != "":
		return f.Signal
	case f.Kind == FrameSignal:
		return "signal"
	case f.Elided && f.Kind == FrameStub:
		return "generated code"
	case f.Elided:
		return cmp.Or(f.Module, "native code")
	case f.Function == "" && f.ModuleOffset != 0:
		return f.Module + "+" + f.ModuleOffset.String()
	case f.Function == "":
		return f.PC.String()
	case f.Class == "":
		return f.Function
	default:
		return f.Class + "." + f.Function
	}
}

// ShortName is BriefName without the package or namespace, or else the alias.
func (f *Frame) ShortName() string {
	if f.Alias != "" || f.Class == "" || f.Function == "" {
		return cmp.Or(f.Alias, f.BriefName())
	}
	outer, _, _ := strings.Cut(f.Class, "[") // generic arguments have dots of their own
	return f.Class[strings.LastIndexByte(outer, '.')+1:] + "." + f.Function
}

// ShortNameAndLine returns such as "Shop.checkout (Shop.java:41)".
func (f *Frame) ShortNameAndLine() string {
	if f.Line <= 0 {
		return f.ShortName()
	}
	return f.ShortName() + " (" + f.Source() + ")"
}

// BriefName is Name without the arguments of C++ templates, which can fill several lines.
func (f *Frame) BriefName() string {
	name, operator, isOperator := strings.Cut(f.Name(), "::operator")
	if f.Kind != FrameNative || strings.HasPrefix(name, "operator") || strings.Count(name, "<") != strings.Count(name, ">") {
		return f.Name()
	}
	var brief strings.Builder
	depth := 0
	for i, r := range name {
		switch {
		case r == '<' && (depth > 0 || i > 0 && name[i-1] != ':'): // or else it is a name, as in "f::<lambda()>"
			depth++
		case r == '>' && depth > 0:
			depth--
		case depth == 0:
			brief.WriteRune(r)
		}
	}
	if isOperator {
		brief.WriteString("::operator" + operator)
	}
	return brief.String()
}

// Source returns the file's base name and the line, such as "Shop.java:41", or as much of that as is known.
func (f *Frame) Source() string {
	file := f.File[strings.LastIndexAny(f.File, `/\`)+1:] // assemblies are often built on Windows
	if file == "" || f.Line <= 0 {
		return file
	}
	return file + ":" + strconv.Itoa(f.Line)
}

// NameAndSource returns such as "Shop.checkout (Shop.java:41)", or the library where there is no source.
func (f *Frame) NameAndSource() string {
	place := f.Source()
	if place == "" && f.Kind == FrameNative && f.Function != "" {
		place = f.Module
	}
	if place == "" {
		return f.BriefName()
	}
	return f.BriefName() + " (" + place + ")"
}

// PublicName returns the frame's function without the prefixes with which the C library spells it for itself.
func (f *Frame) PublicName() string {
	return strings.TrimLeft(strings.TrimPrefix(f.Function, "__GI_"), "_")
}
