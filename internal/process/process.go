// Package process is a target as the operating system saw it: memory, threads and modules.
package process

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"corewalk/internal/arch"
	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Process is an open core, pack or live process.
type Process struct {
	Kind model.TargetKind
	// PID is the id by which the user knows the process. OwnPID is the one by which it knows itself,
	// which differs for a process in a container.
	PID, OwnPID int
	OS          string
	CPU         *arch.CPU
	// Machine is the ELF number by which CPU was chosen.
	Machine elf.Machine
	// Memory reads mapped files where a core left their pages out.
	Memory *mem.Memory
	// Mappings and Modules are sorted by address.
	Mappings []Mapping
	Modules  []*Module
	// Executable is the main program, and also one of Modules. It is nil if it could not be identified.
	Executable *Module
	// Time is when the live process was opened or captured. For any other core it is the file's date.
	Time time.Time
	// Started is when the process began; zero if that is not known.
	Started time.Time
	// Resident is the bytes that were in RAM at Time. It is zero for a core that corewalk did not write.
	Resident int64
	// Residency finds out which pages are in memory. It is nil for a pack. It needs no pause.
	Residency func() (model.Residency, error)
	// Footprint gives the kernel's counts of its memory. Call it through Take.
	Footprint FootprintFunc
	// NotForked says that the process is known to have started its program itself, and so has no memory of a parent's.
	NotForked bool
	// ByDebugger says that a debugger wrote the core. It sees a signal before any handler does.
	ByDebugger bool
	// Stopped says that a signal, such as SIGSTOP, kept a live process from running when it was opened.
	Stopped bool
	// Auxv holds what the kernel told the program at its start.
	Auxv Auxv
	// Gaps lists what was lost in opening the target.
	Gaps []model.Gap
	// PackedWarnings are the FileWarnings of the target from which a pack was made.
	PackedWarnings []string

	// Fault is set by whoever looks into a crash, so that a pack can save it.
	Fault FaultNotes

	// UnlistedFiles marks a core that does not list its mapped files. Only the modules' mappings have paths.
	UnlistedFiles bool
	// LacksLocals marks a pack that was made without the values of local variables.
	LacksLocals bool
	Backend
	Files

	origin Origin
	ahead  readAhead
	files  *foundFiles
}

// ForkedWithoutExec is Linux's PF_FORKNOEXEC, among the flags of a process's first thread.
const ForkedWithoutExec = 0x40

// NotFound returns the error of a search from a module's variables that found nothing. If the target lacks
// memory that the search may have needed, that counts as the cause, and its fix replaces that of err.
func (p *Process) NotFound(err error, module *Module) error {
	if p.Kind == model.TargetProcess || module == nil { // damage can hide a module from ModuleAt
		return err
	}
	lacking := func(within mem.Range, reasons ...mem.Reason) error {
		if _, fault := p.Memory.Search().Bytes(within.End-1, 1); mem.FailedFor(fault, reasons...) {
			return fmt.Errorf("%w, and the search was incomplete: %w", err, fault)
		}
		return nil
	}
	var cause error
	for _, variables := range module.Data() {
		cause = cmp.Or(cause, lacking(variables, mem.CutOff, mem.NotDumped, mem.FileMissing))
	}
	for _, mapping := range p.Mappings {
		if cause == nil && mapping.Write { // a whole core also leaves out mappings, if they were never touched
			cause = lacking(mapping.Range, mem.CutOff)
		}
	}
	if cause == nil && p.Kind == model.TargetPack {
		return model.WithFix(fmt.Errorf("%w, and a pack holds too little memory to search", err), model.FixUseCore)
	}
	return cmp.Or(cause, err)
}

// Options say where to look for a target's files.
type Options = locate.Options

// Backend is what differs between the kinds of target.
type Backend interface {
	// Pause holds the threads still while read runs, so that Memory shows one instant. Afterwards the
	// pages that were read keep that instant's contents, and others come from the running process.
	// A single read of more than BulkRead bytes is not kept.
	Pause(read func(threads []Thread) error) error
	Close() error
}

// Still is the Backend of threads that don't run.
type Still []Thread

// Pause implements Backend.
func (s Still) Pause(read func(threads []Thread) error) error { return read(slices.Clone(s)) }

// Close implements Backend.
func (s Still) Close() error { return nil }

// Thread is an operating system thread.
type Thread struct {
	// TID is the id by which the process itself knows the thread.
	TID int
	// HostTID is the id by which the thread is known outside its container, if it is live or was dumped from there.
	HostTID int
	// Name is the kernel's short name. Cores don't record it.
	Name string
	Regs arch.Regs
	// ThreadPointer is the base of thread-local storage, or zero if it is not known.
	ThreadPointer mem.Addr
	// Blocked is the thread's signal mask. It is empty if that was not recorded.
	Blocked arch.SignalSet
	// SolarisContext is the address of the context of the newest signal that the thread is handling, or zero.
	SolarisContext mem.Addr
	// Fatal is the signal that ended the process, set on the thread that took it.
	Fatal *arch.Signal
	// Err says why Regs is empty, for a thread that could not be stopped.
	Err error
}

// IsKernelWorker reports whether the kernel runs the thread for the process, as for io_uring. Such a thread
// never runs the process's code, and Linux marks it with a pc and a stack pointer of zero.
func (t *Thread) IsKernelWorker(cpu *arch.CPU) bool {
	sp, known := t.Regs.Get(cpu.SP)
	return known && sp == 0 && t.Regs.PC == 0 && t.Fatal == nil
}

// DeletedMark is what Linux appends to the path of a mapped file that has lost its name.
const DeletedMark = " (deleted)"

// Mapping is a run of pages with the same permissions and origin.
type Mapping struct {
	mem.Range
	Read, Write, Execute bool
	// Path is the mapped file as the process named it, or empty.
	Path       string
	FileOffset int64
	// Deleted says that Path no longer named the file: it was removed or replaced.
	Deleted bool
	// Device and Inode are known for a live process.
	Device, Inode uint64
}

// FittedCPU returns the CPU as a process with these mappings, which are sorted, uses it.
func FittedCPU(cpu *arch.CPU, mappings []Mapping) *arch.CPU {
	if len(mappings) == 0 {
		return cpu
	}
	return cpu.WithAddressesBelow(mappings[len(mappings)-1].End)
}

// BulkRead is the size above which a read of a live process bypasses the page cache.
const BulkRead = 256 << 10

// Live is what the Backend of a running process can do besides.
type Live interface {
	// LimitCache bounds the pages that are kept of a pause.
	LimitCache(bytes mem.Offset)
	// RefreshMappings reads the mappings again. A pause has those of a moment before it, which keeps it short.
	RefreshMappings() error
	// CPUTimes returns the processor time that each thread has used so far, by TID. It needs no pause.
	CPUTimes() map[int]time.Duration
	// Glance looks at one thread with no pause. Only withUse adds its processor time and transfers.
	// The error is fs.ErrNotExist for a thread that has ended.
	Glance(hostTID int, withUse bool) (Glance, error)
	// ReadAt fills buffer from addr on, past the page cache. The error is a *mem.Fault.
	ReadAt(buffer []byte, addr mem.Addr) (int, error)
	// Pauses says how long the process has been held still so far.
	Pauses() model.Pauses
	// Ended reports whether any read has failed because the program had exited, or given way to another.
	Ended() bool
}

// CPUTimes returns the processor time that each thread has used so far, by TID. It is nil unless the process is live.
func (p *Process) CPUTimes() map[int]time.Duration {
	if live, ok := p.Backend.(Live); ok {
		return live.CPUTimes()
	}
	return nil
}

// IsLive reports whether the process is running, and so is read by copying.
func (p *Process) IsLive() bool {
	_, live := p.Backend.(Live)
	return live
}

// View implements mem.Source.
func (p *Process) View(addr mem.Addr, size int) ([]byte, error) {
	return p.Memory.Source.View(addr, size)
}

// ReadBulk returns len(buffer) read-only bytes at addr: a core's own where they lie together, or
// else buffer, filled. With one buffer for each worker, gigabytes are read in bounded memory.
// On a fault it returns the bytes before it.
func (p *Process) ReadBulk(addr mem.Addr, buffer []byte) ([]byte, error) {
	if live, ok := p.Backend.(Live); ok {
		n, err := live.ReadAt(buffer, addr)
		return buffer[:n], err
	}
	for n := 0; n < len(buffer); {
		piece, err := p.Memory.Source.View(addr.Add(mem.Offset(n)), len(buffer)-n)
		if err != nil {
			return buffer[:n], err
		}
		if len(piece) == len(buffer) {
			return piece, nil
		}
		n += copy(buffer[n:], piece)
	}
	return buffer, nil
}

// MappingAt returns the mapping that holds addr.
func (p *Process) MappingAt(addr mem.Addr) (Mapping, bool) {
	if i := p.mappingFrom(addr); i < len(p.Mappings) && p.Mappings[i].Contains(addr) {
		return p.Mappings[i], true
	}
	return Mapping{}, false
}

// NextMapped returns the first mapped address from addr on, or the highest address if there is none.
func (p *Process) NextMapped(addr mem.Addr) mem.Addr {
	if i := p.mappingFrom(addr); i < len(p.Mappings) {
		return max(addr, p.Mappings[i].Start)
	}
	return ^mem.Addr(0)
}

// mappingFrom returns the index of the first mapping that ends after addr.
func (p *Process) mappingFrom(addr mem.Addr) int {
	return sort.Search(len(p.Mappings), func(i int) bool { return p.Mappings[i].End > addr })
}

// ModuleAt returns the module that holds addr, or nil.
func (p *Process) ModuleAt(addr mem.Addr) *Module {
	i := sort.Search(len(p.Modules), func(i int) bool { return p.Modules[i].End > addr })
	if i < len(p.Modules) && p.Modules[i].Contains(addr) && !p.inHole(p.Modules[i], addr) {
		return p.Modules[i]
	}
	return nil
}

// inHole reports whether addr is code that was mapped between a module's segments. The kernel leaves
// room there when a file is aligned for larger pages than it uses, as the dynamic linker is on arm64.
func (p *Process) inHole(module *Module, addr mem.Addr) bool {
	segments := module.Layout.Segments
	if len(segments) < 2 || slices.ContainsFunc(segments, func(s Segment) bool { return s.Contains(addr) }) {
		return false
	}
	mapping, _ := p.MappingAt(addr)
	return mapping.Execute && mapping.Path == ""
}

// RecordedTime is Time if a clock gave it, as for a live process and for a core that corewalk captured.
// It is zero if Time is only a file's date.
func (p *Process) RecordedTime() time.Time {
	if p.Kind != model.TargetProcess && p.Started.IsZero() {
		return time.Time{}
	}
	return p.Time
}

// Entry returns the program's entry point, or zero if it is not known.
func (p *Process) Entry() mem.Addr { return p.Auxv[AuxEntry] }

// Close releases the target and its files. No bytes read from either may be used afterwards.
func (p *Process) Close() error {
	p.ahead.stop()
	var err error
	if p.origin.Finder != nil {
		err = p.origin.Finder.Close()
	}
	if p.Backend != nil {
		err = errors.Join(err, p.Backend.Close())
	}
	return err
}
