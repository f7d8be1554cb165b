// Package process is a target as the operating system saw it: memory, threads and modules.
package process

import (
	"time"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/report"
)

// Process is an open core, pack or live process.
type Process struct {
	Kind report.TargetKind
	PID  int
	OS   string
	CPU  *arch.CPU
	// Memory reads mapped files where a core left their pages out.
	Memory *mem.Memory
	// Mappings and Modules are sorted by address.
	Mappings []Mapping
	Modules  []*Module
	// Executable is the main program, and also one of Modules. It is nil if it could not be identified.
	Executable *Module
	// Time is when the core was written or the live process opened; zero if that is not known.
	Time time.Time
	// Gaps lists what was lost in opening the target.
	Gaps []report.Gap

	Backend
}

// Backend is what differs between the kinds of target.
type Backend interface {
	// Pause holds the threads still while read runs, so that Memory shows one instant. Afterwards the
	// pages that were read keep that instant's contents, and others come from the running process.
	Pause(read func(threads []Thread) error) error
	Close() error
}

// Thread is an operating system thread.
type Thread struct {
	// TID is the id by which the process itself knows the thread.
	TID int
	// Name is the kernel's short name. Cores don't record it.
	Name string
	Regs arch.Regs
	// ThreadPointer is the base of thread-local storage, or zero if it is not known.
	ThreadPointer mem.Addr
	// Fatal is the signal that ended the process, set on the thread that took it.
	Fatal *arch.Signal
	// Err says why Regs is empty, for a thread that could not be stopped.
	Err error
}

// Mapping is a run of pages with the same permissions and origin.
type Mapping struct {
	mem.Range
	Read, Write, Execute bool
	// Path is the mapped file as the process named it, or empty.
	Path       string
	FileOffset int64
}

// Module is a loaded executable or library.
type Module struct {
	mem.Range
	// Path is the file's name in the process, and Name its last element.
	Path, Name string
	// Bias turns an address in the file into one in the process.
	Bias mem.Offset
}
