package report

import "corewalk/internal/model"

// FrameDetail is the answer of the frame command.
type FrameDetail struct {
	Header
	Target Target    `json:"target"`
	Thread ThreadRef `json:"thread"`
	// Number is the call's place in the thread's frames, from zero for the youngest.
	Number int `json:"number"`
	// Frame is that call, with its locals.
	Frame Frame `json:"frame"`
	// Calls lists all the calls that share the physical frame, if some are inlined.
	Calls []Frame `json:"calls,omitempty"`
	FrameLayout
	// Instructions are those around the pc, as far as the target holds them.
	Instructions []Instruction `json:"instructions,omitempty"`
	Notes        []string      `json:"notes,omitempty"`
}

// FrameLayout describes a physical frame. Addresses that are not known are left out.
type FrameLayout struct {
	PC Addr `json:"pc"`
	SP Addr `json:"sp,omitempty"`
	FP Addr `json:"fp,omitempty"`
	// UnextendedSP is where the sp stood before a callee made room for its arguments and locals.
	UnextendedSP  Addr  `json:"unextended_sp,omitempty"`
	YoungerSP     Addr  `json:"younger_sp,omitempty"`
	CallerSP      Addr  `json:"caller_sp,omitempty"`
	ReturnAddress Addr  `json:"return_address,omitempty"`
	Size          int64 `json:"size,omitempty"`
	Deoptimized   bool  `json:"deoptimized"`
	// Registers lists those whose values in this frame are known.
	Registers []Register `json:"registers,omitempty"`
	// Records are the runtime's structures that belong to the frame, such as its method.
	Records []Record `json:"records,omitempty"`
	// Slots lists the frame's words from the lowest address up.
	Slots []Slot `json:"slots,omitempty"`
	// Expressions is the operand stack, from the bottom up.
	Expressions []Variable `json:"expressions,omitempty"`
	// Monitors lists the objects that the frame has locked, or is about to lock, the oldest first.
	Monitors []Variable `json:"monitors,omitempty"`
	// Saved has what a stub keeps for its caller, such as a receiver or a result.
	Saved  []Variable    `json:"saved,omitempty"`
	Signal *SignalDetail `json:"signal,omitempty"`
}

// Register is a register's value in one frame.
type Register struct {
	Name  string `json:"name"`
	Value Addr   `json:"value"`
	// Reference says that the collector takes the value for a reference, and Object shows it.
	Reference bool   `json:"reference,omitempty"`
	Object    string `json:"object,omitempty"`
}

// Record is a structure of the runtime.
type Record struct {
	// Name is a fixed word or two, such as "method" or "constant pool cache".
	Name    string `json:"name"`
	Address Addr   `json:"address"`
	Text    string `json:"text,omitempty"`
}

// Slot is one word of a frame.
type Slot struct {
	Address Addr `json:"address"`
	Value   Addr `json:"value"`
	// Unavailable says why the word can't be read. Value then means nothing.
	Unavailable string `json:"unavailable,omitempty"`
	// Use says what the frame keeps there, such as "return address" or "local 2 (total)".
	Use string `json:"use,omitempty"`
	// Reference says that the collector takes the word, or half of it, for a reference, and Object shows it.
	Reference bool   `json:"reference,omitempty"`
	Object    string `json:"object,omitempty"`
}

// SignalDetail is what the kernel saved for a signal handler.
type SignalDetail struct {
	Name   string `json:"name,omitempty"`
	Number int    `json:"number,omitempty"`
	// Cause explains the signal's code.
	Cause string `json:"cause,omitempty"`
	// Address is the one that faulted.
	Address *Addr `json:"address,omitempty"`
	// Context is where the interrupted registers are saved, and Registers has them, the pc first.
	Context   Addr       `json:"context,omitempty"`
	Registers []Register `json:"registers"`
}

// Methods is the answer of the methods command.
type Methods struct {
	Header
	Target  Target   `json:"target"`
	Methods []Method `json:"methods"`
}

// Method is one compilation of a method.
type Method struct {
	// Kind is FrameJIT or FrameAOT. It and the next six are as in a Frame.
	Kind         model.FrameKind `json:"kind"`
	Module       string          `json:"module,omitempty"`
	Class        string          `json:"class,omitempty"`
	Function     string          `json:"function"`
	Signature    string          `json:"signature,omitempty"`
	File         string          `json:"file,omitempty"`
	NativeMethod bool            `json:"native_method,omitempty"`
	Wrapper      string          `json:"wrapper,omitempty"`
	Compiler     string          `json:"compiler,omitempty"`
	// Tier and ID are the runtime's own numbers for the level and for the compilation.
	Tier int  `json:"tier,omitempty"`
	ID   int  `json:"id,omitempty"`
	OSR  bool `json:"osr,omitempty"`
	// Retired says that new calls no longer enter this code, though frames may still run it.
	Retired bool `json:"retired,omitempty"`
	// Ranges holds the machine code, the body first.
	Ranges []CodeRange `json:"ranges"`
	// Lines is present only when asked for, in the order of addresses.
	Lines []LineEntry `json:"lines,omitempty"`
}

// CodeRange is a run of machine code, up to but not including End.
type CodeRange struct {
	// Name says what it is for, such as "body" or "stubs".
	Name  string `json:"name"`
	Start Addr   `json:"start"`
	End   Addr   `json:"end"`
}

// LineEntry ties machine code to bytecode and source.
type LineEntry struct {
	// NativeOffset counts from the start of the method's body.
	NativeOffset int `json:"native_offset"`
	// Offset is the bytecode index or IL offset in the compiled method, and Line its line.
	Offset int `json:"offset"`
	Line   int `json:"line,omitempty"`
	// Inlined lists the calls that were inlined there, the innermost first.
	Inlined []Position `json:"inlined,omitempty"`
}

// Position is a place in a method.
type Position struct {
	Class    string `json:"class,omitempty"`
	Function string `json:"function"`
	Offset   int    `json:"offset"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
}

// NewFrameLayout converts a layout.
func NewFrameLayout(l model.FrameLayout) FrameLayout {
	register := func(r model.Register) Register { return Register(r) }
	return FrameLayout{
		l.PC, l.SP, l.FP, l.UnextendedSP, l.YoungerSP, l.CallerSP, l.ReturnAddress, l.Size, l.Deoptimized, Each(l.Registers, register),
		Each(l.Records, func(r model.Record) Record { return Record(r) }), Each(l.Slots, func(s model.Slot) Slot { return Slot(s) }),
		Each(l.Expressions, NewVariable), Each(l.Monitors, NewVariable), Each(l.Saved, NewVariable),
		optional(l.Signal, func(s model.SignalDetail) SignalDetail {
			return SignalDetail{s.Name, s.Number, s.Cause, s.Address, s.Context, Each(s.Registers, register)}
		}),
	}
}

// NewMethod converts a compilation.
func NewMethod(m model.Method) Method {
	return Method{
		m.Kind, m.Module, m.Class, m.Function, m.Signature, m.File, m.NativeMethod, m.Wrapper, m.Compiler, m.Tier, m.ID, m.OSR, m.Retired,
		Each(m.Ranges, func(r model.CodeRange) CodeRange { return CodeRange(r) }),
		Each(m.Lines, func(l model.LineEntry) LineEntry {
			return LineEntry{l.NativeOffset, l.Offset, l.Line, Each(l.Inlined, func(p model.Position) Position { return Position(p) })}
		}),
	}
}

// Instruction is one machine instruction.
type Instruction struct {
	Address Addr `json:"address"`
	// Bytes are in hex, as they lie in memory.
	Bytes string `json:"bytes"`
	// Text is in GNU's syntax. It is absent on SPARC, and for an instruction whose name is not known.
	Text string `json:"text,omitempty"`
	// Target names the function or stub that it calls or jumps to, if that is another one.
	Target string `json:"target,omitempty"`
	// Current marks the one at the address in question. In a frame that made a call, that is the one after the call.
	Current bool `json:"current,omitempty"`
}

// RawMemory is the bytes from an address on, as far as they were asked for and could be read.
type RawMemory struct {
	// Bytes are in hex.
	Bytes string `json:"bytes"`
	// Words are the same bytes, read as the target's pointers.
	Words []Addr `json:"words,omitempty"`
	// Unavailable says why there are fewer.
	Unavailable string `json:"unavailable,omitempty"`
}

// NewInstructions converts instructions.
func NewInstructions(list []model.Instruction) []Instruction {
	return Each(list, func(in model.Instruction) Instruction { return Instruction(in) })
}
