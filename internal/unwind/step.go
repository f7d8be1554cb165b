package unwind

import (
	"errors"
	"fmt"
	"maps"
	"math"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// errNoTable is wrapped by the error for code that can be read, but that yields no certain caller.
var errNoTable = errors.New("has no unwind table, and its instructions don't show its caller")

// maxMisses bounds the failed attempts to follow the instructions at one pc. Thousands of threads may stand there.
const maxMisses = 8

// Step returns the caller of a native or signal frame, and sets the Signal of the latter. The
// error is ErrOutermost for a thread's first frame. It makes no guesses.
func (w *Walker) Step(frame *Frame) (caller Frame, err error) {
	err = w.stepAt(w.site(frame), frame, 0, &caller)
	return caller, err
}

func (w *Walker) stepAt(at *site, frame *Frame, blocked arch.SignalSet, caller *Frame) (err error) {
	p := w.process
	switch {
	case at.signalReturn:
		if frame.Signal, err = p.CPU.SignalContext(p.Memory, &frame.Regs, blocked); err != nil {
			return err
		}
		fallthrough
	case frame.Signal != nil:
		*caller = Frame{Regs: frame.Signal.Interrupted, Interrupted: true, FoundBy: model.FoundBySignalContext}
		maps.Copy(w.unspilled, frame.Signal.Unspilled)
		return nil
	case at.golang != nil:
		return w.stepGo(at.golang, frame, caller)
	case at.outermost, (frame.Interrupted || at.row == nil) && p.CPU.IsNewThread(p.Memory, &frame.Regs):
		return ErrOutermost
	case p.CPU.Windowed && at.executable:
		return w.stepByWindow(at, frame, caller)
	case at.row == nil:
		return w.stepByInstructions(at, frame, caller)
	}
	*caller = Frame{FoundBy: model.FoundByCFI}
	caller.Regs, err = at.row.Caller(p.Memory, &frame.Regs)
	if errors.Is(err, ErrOutermost) {
		return err
	}
	// The tables of hand-written code can be wrong between calls.
	if frame.Interrupted && (err != nil || !w.returnsToCall(&caller.Regs)) {
		if other := (Frame{}); w.stepByInstructions(at, frame, &other) == nil {
			*caller, err = other, nil
		}
	}
	if mem.IsWithheld(err) { // a pack withholds no word that is read as a return address and could be one
		return errOverwritten
	}
	if err != nil {
		return fmt.Errorf("no caller for %s: %w", w.where(frame.Regs.PC), err)
	}
	return nil
}

func (w *Walker) stepByInstructions(at *site, frame *Frame, caller *Frame) error {
	*caller = Frame{FoundBy: model.FoundByInstructions}
	pc, follower, found := frame.Regs.PC, w.follower(frame), false
	if !at.executable { // a call through a null or wild pointer: nothing has run since
		if caller.Regs, found = follower.AtEntry(&frame.Regs); !found || !frame.Interrupted {
			return fmt.Errorf("the thread jumped to %v, which is not code, from an unknown place", pc)
		}
		return nil
	}
	if _, err := w.process.Memory.Bytes(frame.LookupPC(), 1); err != nil {
		return fmt.Errorf("no caller for %s: %w", w.where(pc), err)
	}
	if at.misses > maxMisses {
		return w.noTable(pc)
	}
	if function, ok := w.function(frame); ok {
		anywhere := follower.Within
		follower.Within = function.Contains
		if caller.Regs, found = follower.FromEntry(function.Start, &frame.Regs); !found {
			caller.Regs, found = follower.ToReturn(&frame.Regs)
		}
		follower.Within = anywhere
	}
	if !found {
		caller.Regs, found = follower.ToReturn(&frame.Regs)
	}
	if !found {
		at.misses++
		return w.noTable(pc)
	}
	at.misses = math.MinInt
	return nil
}

func (w *Walker) noTable(pc mem.Addr) error {
	err := fmt.Errorf("%s %w", w.where(pc), errNoTable)
	if w.process.ModuleAt(pc) == nil { // generated code has no debug file
		return err
	}
	return model.WithFix(err, fixNoTable)
}

// guessCaller serves for code that has no table and no symbol, and never returns.
func (w *Walker) guessCaller(at *site, frame *Frame) (Frame, bool) {
	const restOfFunction = 4096
	if w.process.CPU.Windowed {
		regs, err := w.WindowCaller(&frame.Regs)
		return Frame{Regs: regs, FoundBy: model.FoundByFramePointer}, err == nil
	}
	follower, pc := w.follower(frame), frame.LookupPC()
	entries := at.entries
	if entries == nil && at.misses <= maxMisses {
		entries = follower.Entries(pc)
	}
	for _, entry := range entries {
		follower.Within = mem.Range{Start: entry, End: pc + restOfFunction}.Contains
		if regs, found := follower.FromEntry(entry, &frame.Regs); found {
			at.entries = []mem.Addr{entry}
			return Frame{Regs: regs, FoundBy: model.FoundByInstructions}, true
		}
	}
	regs, found := follower.ByFramePointer(&frame.Regs)
	return Frame{Regs: regs, FoundBy: model.FoundByFramePointer}, found
}

// follower accepts only a caller that keeps the calling convention.
func (w *Walker) follower(frame *Frame) arch.Follower {
	cpu := w.process.CPU
	floor, _ := frame.Regs.Get(cpu.SP)
	interrupted := frame.Interrupted
	return arch.Follower{CPU: cpu, Memory: w.process.Memory, Within: w.executable, Accept: func(caller *arch.Regs) bool {
		sp, _ := caller.Get(cpu.SP)
		// Compilers align the stack only for callees that need it. After a call that never
		// returns, it is the misalignment which gives a wrong path away.
		aligned := sp.Add(cpu.StackBias)%mem.Addr(cpu.StackAlign) == 0 || interrupted && sp == floor.Add(cpu.WordSize)
		return sp >= floor && aligned && w.returnsToCall(caller)
	}}
}

func (w *Walker) returnsToCall(caller *arch.Regs) bool {
	return w.siteAt(siteKey{pc: caller.PC}).implausible == nil
}

// function returns the extent of the frame's function, if a symbol gives it.
func (w *Walker) function(frame *Frame) (mem.Range, bool) {
	if module := w.process.ModuleAt(frame.LookupPC()); module != nil {
		symbol, ok := module.SymbolAt(frame.LookupPC())
		return symbol.Range, ok && symbol.Function
	}
	return mem.Range{}, false
}

func (w *Walker) executable(pc mem.Addr) bool {
	mapping, mapped := w.process.MappingAt(pc)
	return mapped && mapping.Execute
}

// where names an address in a message.
func (w *Walker) where(pc mem.Addr) string {
	if module := w.process.ModuleAt(pc); module != nil {
		return fmt.Sprintf("%s+%v", module.Name, pc-module.Start)
	}
	return "the code at " + pc.String()
}
