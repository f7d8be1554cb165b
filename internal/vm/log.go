package vm

import (
	"time"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

// LogFormat is a kind of report that a runtime writes as it crashes.
type LogFormat struct {
	// Is knows a log by a file's first bytes. It is quick.
	Is func(head []byte) bool
	// Parse keeps no reference to data. Its error continues a sentence that begins with the file's name.
	Parse func(data []byte, files LogFiles) (Log, error)
}

// Log is a crash log, whose parts are parsed as they are asked for. It is not safe for concurrent use.
type Log interface {
	Target() model.Target
	// Time is when the log was written, or zero.
	Time() time.Time
	Program() model.Program
	// Outcome returns new values at each call, which the caller may add to. The namer may be nil.
	Outcome(namer FrameNamer) LogOutcome
	// Threads lists every thread that the log names, with the one that wrote it in its place. That may be nil.
	Threads(reporter *model.Thread) []*model.Thread
	// Mappings is the memory map, in order. Only some systems' logs have one.
	Mappings() []process.Mapping
	// Libraries lists the executable and the native libraries.
	Libraries() []LoggedLibrary
	// Context is the state of the CPU at the fault, as far as the log has it.
	Context() LoggedContext
	// Classify sets a call's origin and role anew, as after it was given a name.
	Classify(call *model.Frame)
	LogDetails
}

// LogOutcome is what a log says of the end of its process.
type LogOutcome struct {
	// Reporter is the thread that wrote the log, with its frames.
	Reporter *model.Thread
	// Crash is nil if another process sent the signal, which Ending then is.
	Crash  *model.Crash
	Ending *model.Ending
	// Gaps has what this log lacks and a whole one would have.
	Gaps []model.Gap
}

// LoggedLibrary is a native library as a log lists it. Its End is its Start where the log gives none.
type LoggedLibrary struct {
	mem.Range
	Name, Path string
}

// LoggedContext is the registers that a log prints, and the memory around the pc and the stack pointer.
type LoggedContext struct {
	// CPU is nil for one that corewalk does not know. Regs then has only the PC, and Memory only bytes.
	CPU  *arch.CPU
	Regs arch.Regs
	// Registers has all of them in the log's order, under its names in lower case.
	Registers []LoggedRegister
	Memory    *mem.Memory
}

// LoggedRegister is a register with its value.
type LoggedRegister struct {
	Name  string
	Value mem.Addr
}

// Register returns the value of the first of the named registers that the log has.
func (c *LoggedContext) Register(names ...string) (mem.Addr, bool) {
	for _, name := range names {
		for _, register := range c.Registers {
			if register.Name == name {
				return register.Value, true
			}
		}
	}
	return 0, false
}
