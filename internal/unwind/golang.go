package unwind

import (
	"bytes"
	"errors"
	"fmt"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/native/pclntab"
	"corewalk/internal/process"
)

// Go code runs on the stacks of goroutines. Its scheduler, and C code that it calls, run on the thread's
// own stack. The steps in this file follow the switches between them, on x86-64.

// Fields of a goroutine's record, which have not moved since Go 1.18.
const (
	goStackEnd  = 1 * 8
	goThread    = 6 * 8
	goSavedSP   = 7 * 8
	goSavedPC   = 8 * 8
	goSavedSelf = 9 * 8
)

var errGoSwitching = model.Because("the thread is switching between Go's stacks", model.FixOtherInstant)

// goFunction returns the Go function at pc in a module, which may be nil.
func (w *Walker) goFunction(module *process.Module, pc mem.Addr) *pclntab.Function {
	if module == nil || w.process.CPU.Name != "amd64" {
		return nil
	}
	// Go code has no entries in .eh_frame, so that other modules are hardly ever searched.
	tables := w.tables(module)
	if table := tables.ehFrame(); table != nil {
		if _, err := table.Find(pc); err == nil {
			return nil
		}
	}
	return tables.golang().FunctionAt(pc)
}

func (w *Walker) isGoFunction(pc mem.Addr, name string) bool {
	function := w.goFunction(w.process.ModuleAt(pc), pc)
	return function != nil && function.Name == name
}

func (w *Walker) stepGo(function *pclntab.Function, frame, caller *Frame) error {
	*caller = Frame{FoundBy: model.FoundByRuntime}
	var err error
	if caller.Regs, err = w.goCaller(function, frame); err != nil && !errors.Is(err, ErrOutermost) {
		return fmt.Errorf("no caller for %s: %w", function.Name, err)
	}
	// A signal's handler makes the thread "call" these from wherever it stood.
	caller.Interrupted = function.Name == "runtime.asyncPreempt" || function.Name == "runtime.sigpanic"
	return err
}

func (w *Walker) goCaller(function *pclntab.Function, frame *Frame) (arch.Regs, error) {
	const afterFrameSetUp = 4 // push %rbp; mov %rsp,%rbp
	size, err := function.FrameSize(frame.LookupPC())
	if err != nil {
		return arch.Regs{}, err
	}
	sp, _ := frame.Regs.Get(arch.RSP)
	switch name := function.Name; {
	case name == "runtime.rt0_go", name == "runtime.goexit":
		return arch.Regs{}, ErrOutermost
	case name == "crosscall2":
		return w.goCallerInC(frame, sp, size)
	case !function.SwitchesStack, frame.Interrupted && frame.Regs.PC < function.Entry+afterFrameSetUp:
		return w.goCallerAt(frame, sp, size)
	case name == "runtime.clone":
		if result, _ := frame.Regs.Get(arch.RAX); frame.Interrupted && result != 0 {
			return w.goCallerAt(frame, sp, size)
		}
		return arch.Regs{}, ErrOutermost
	case name == "runtime.mcall" && !frame.Interrupted:
		return w.underGoScheduler(frame, sp+8)
	case name == "runtime.morestack" && !frame.Interrupted:
		return w.underGoScheduler(frame, sp)
	case name == "runtime.asmcgocall" && !frame.Interrupted:
		if sp, err = w.spBeforeCgoCall(function, frame); err != nil {
			return arch.Regs{}, err
		}
		return w.goCallerAt(frame, sp, size)
	case name == "runtime.systemstack" && size == 0 && !frame.Interrupted: // up to Go 1.20 it has no frame
		saved, err := w.goroutineOf(frame)
		if err != nil {
			return saved, err
		}
		sp, _ = saved.Get(arch.RSP)
		return w.goCallerAt(frame, sp, 0)
	}
	// The others, such as systemstack and cgocallback, leave the frame pointer in the stack that they came from.
	fp, known := frame.Regs.Get(arch.RBP)
	if !known || fp == 0 || size == 0 {
		return arch.Regs{}, errGoSwitching
	}
	return w.goCallerAt(frame, fp, 8)
}

// spBeforeCgoCall reads what asmcgocall notes on the thread's stack: its depth in its goroutine's stack, which a
// callback can move, and that goroutine. Where it did not switch, they are its stack pointer and zero.
func (w *Walker) spBeforeCgoCall(function *pclntab.Function, frame *Frame) (mem.Addr, error) {
	const oldRoom, oldPlace = "\x48\x83\xec\x40", 40 // sub $64,%rsp, up to Go 1.20
	r := w.process.Memory.Reader()
	notes, _ := frame.Regs.Get(arch.RSP)
	if bytes.Contains(r.Bytes(function.Entry, int(frame.Regs.PC-function.Entry)), []byte(oldRoom)) {
		notes += oldPlace
	}
	depth, goroutine := r.Ptr(notes), r.Ptr(notes+8)
	if goroutine == 0 {
		return depth, r.Err()
	}
	return r.Ptr(goroutine+goStackEnd) - depth, r.Err()
}

// goCallerAt steps out of a frame of a given place and size. Go preserves only the frame pointer, and r14 for its goroutine.
func (w *Walker) goCallerAt(frame *Frame, sp mem.Addr, size mem.Offset) (arch.Regs, error) {
	memory, top := w.process.Memory, sp.Add(size)
	caller := frame.Regs
	caller.Keep(1<<arch.RBP | 1<<arch.R14)
	caller.Set(arch.RSP, top+8)
	if size > 0 {
		saved, _ := memory.Slots(top-8, 1)
		caller.Load(saved, arch.RBP)
	}
	var err error
	caller.PC, err = memory.Ptr(top)
	return caller, err
}

// goCallerInC steps out of the function through which C calls Go. It saves C's registers.
func (w *Walker) goCallerInC(frame *Frame, sp mem.Addr, size mem.Offset) (arch.Regs, error) {
	order := []arch.Reg{arch.RBX, arch.R12, arch.R13, arch.R14, arch.R15, arch.RBP}
	caller, err := w.goCallerAt(frame, sp, size)
	if room := mem.Offset(8 * len(order)); size > room {
		saved, _ := w.process.Memory.Slots(sp.Add(size-room), len(order))
		caller.Load(saved, order...)
	}
	return caller, err
}

// underGoScheduler returns what lies under the scheduler, whose frames begin at top and never return.
// That is nothing, unless C has called Go on this thread: it then waits for the goroutine of that call.
func (w *Walker) underGoScheduler(frame *Frame, top mem.Addr) (arch.Regs, error) {
	const callbackFrame = 32
	returnsTo, err := w.process.Memory.Ptr(top + callbackFrame)
	if err != nil {
		return arch.Regs{}, err
	}
	if !w.isGoFunction(returnsTo, "crosscall2") {
		return arch.Regs{}, ErrOutermost
	}
	return w.goroutineOf(frame)
}

// goroutineOf returns the saved registers of the goroutine that waits for a frame on the thread's own stack.
func (w *Walker) goroutineOf(frame *Frame) (arch.Regs, error) {
	r := w.process.Memory.Reader()
	scheduler, _ := frame.Regs.Get(arch.R14)
	goroutine := w.boundGoroutine(scheduler)
	if goroutine == 0 {
		return arch.Regs{}, model.Because("the goroutine that the thread waits for was not found", model.FixOtherInstant)
	}
	regs := arch.Regs{PC: r.Ptr(goroutine + goSavedPC)}
	regs.Set(arch.RSP, r.Ptr(goroutine+goSavedSP))
	return regs, r.Err()
}

// boundGoroutine returns the goroutine that a thread runs or is locked to, given the record of its scheduler.
// The two point to each other, from fields that move with each release.
func (w *Walker) boundGoroutine(scheduler mem.Addr) mem.Addr {
	const searched = 128 * 8
	memory := w.process.Memory
	r := memory.Reader()
	thread := r.Ptr(scheduler + goThread)
	if r.Ptr(thread) != scheduler || r.Err() != nil {
		return 0
	}
	for slot, goroutine := range memory.Search().Words(mem.Span(thread, searched)) {
		if self, _ := memory.Search().Ptr(goroutine + goSavedSelf); goroutine == 0 || goroutine == scheduler || self != goroutine {
			continue
		}
		for field, value := range memory.Search().Words(mem.Span(goroutine, searched/2)) {
			if value == thread && r.Ptr(field) == thread && r.Ptr(r.Ptr(slot)+goSavedSelf) == goroutine {
				return goroutine
			}
		}
	}
	return 0
}
