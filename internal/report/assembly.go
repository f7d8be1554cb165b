package report

import "corewalk/internal/model"

// Check is the answer of the check command.
type Check struct {
	Header
	// Assemblies counts the files that were checked, and Skipped those in folders that are not assemblies.
	Assemblies int       `json:"assemblies"`
	Skipped    int       `json:"skipped,omitempty"`
	Problems   []Problem `json:"problems"`
	// MissingReferences names the assemblies that some rule would have looked into, had they been at hand.
	MissingReferences []string `json:"missing_references,omitempty"`
}

// Problem is metadata that breaks a runtime or its AOT compiler.
type Problem struct {
	Rule     string `json:"rule"`
	Assembly string `json:"assembly,omitempty"`
	Type     string `json:"type,omitempty"`
	Member   string `json:"member,omitempty"`
	Token    string `json:"token,omitempty"`
	Message  string `json:"message"`
	Remedy   string `json:"remedy"`
}

// Disassembly is the answer of the il command, when JSON is asked for.
type Disassembly struct {
	Header
	IL string `json:"il"`
}

// Lines is the answer of the lines command.
type Lines struct {
	Header
	Assembly     string        `json:"assembly"`
	SymbolFile   string        `json:"symbol_file"`
	SymbolFormat string        `json:"symbol_format"`
	Methods      []MethodLines `json:"methods"`
}

// MethodLines has either a method's points and scopes, or what is at one IL offset.
type MethodLines struct {
	Method string `json:"method"`
	Token  string `json:"token"`
	// CompiledAs is the MoveNext of an async method or iterator, to which the offsets then belong.
	CompiledAs string        `json:"compiled_as,omitempty"`
	CodeSize   int           `json:"code_size"`
	Points     []SourcePoint `json:"points,omitempty"`
	Scopes     []SourceScope `json:"scopes,omitempty"`
	At         *SourceAt     `json:"at,omitempty"`
}

// SourcePoint ties the IL from Offset up to the next point to a span of source.
type SourcePoint struct {
	Offset    int    `json:"offset"`
	File      string `json:"file,omitempty"`
	Line      int    `json:"line,omitempty"`
	Column    int    `json:"column,omitempty"`
	EndLine   int    `json:"end_line,omitempty"`
	EndColumn int    `json:"end_column,omitempty"`
	Hidden    bool   `json:"hidden,omitempty"`
}

// SourceScope is the IL from Start up to End, in which some locals have names.
type SourceScope struct {
	Start  int           `json:"start"`
	End    int           `json:"end"`
	Locals []SourceLocal `json:"locals,omitempty"`
}

// SourceLocal is a local variable as the symbols declare it.
type SourceLocal struct {
	Slot   int    `json:"slot"`
	Name   string `json:"name"`
	Type   string `json:"type"`
	Hidden bool   `json:"hidden,omitempty"`
}

// SourceAt describes one IL offset.
type SourceAt struct {
	Offset int `json:"offset"`
	// Position is the last statement that starts at or before the offset.
	Position *SourcePoint `json:"position,omitempty"`
	// Hidden says that the offset is in code that the compiler added after that statement.
	Hidden bool          `json:"hidden,omitempty"`
	Locals []SourceLocal `json:"locals,omitempty"`
}

// Symbolicated is the answer of the symbolicate command.
type Symbolicated struct {
	Header
	// Text is the input with files and lines, and Frames are those that were found in it.
	Text   string       `json:"text,omitempty"`
	Frames []TraceFrame `json:"frames,omitempty"`
	// Threads stand in their place for a crash report.
	Threads []TraceThread `json:"threads,omitempty"`
}

// TraceThread is a thread of a crash report.
type TraceThread struct {
	Name       string           `json:"name"`
	Crashed    bool             `json:"crashed,omitempty"`
	Frames     []TraceFrame     `json:"frames"`
	Exceptions []TraceException `json:"exceptions,omitempty"`
}

// TraceException is an exception that a crash report records for a thread.
type TraceException struct {
	Type   string       `json:"type"`
	Frames []TraceFrame `json:"frames"`
}

// TraceFrame is a frame of a stack trace or crash report.
type TraceFrame struct {
	// InputLine counts from 1, in a trace.
	InputLine int    `json:"input_line,omitempty"`
	Native    bool   `json:"native,omitempty"`
	Module    string `json:"module,omitempty"`
	MVID      string `json:"mvid,omitempty"`
	Token     string `json:"token,omitempty"`
	Class     string `json:"class,omitempty"`
	Function  string `json:"function,omitempty"`
	// Method is the whole name, as C# writes it.
	Method string `json:"method,omitempty"`
	Offset *int   `json:"offset,omitempty"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	// Unresolved says why a managed frame has no line, and which identity is missing.
	Unresolved string `json:"unresolved,omitempty"`
}

// NewProblems converts problems.
func NewProblems(list []model.Problem) []Problem {
	return Each(list, func(p model.Problem) Problem { return Problem(p) })
}
