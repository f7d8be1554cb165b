package crashlog

import (
	"context"
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/source"
	"corewalk/internal/source/proc"
	"corewalk/internal/unwind"
)

// Frame implements source.Source.
func (s *Source) Frame(ctx context.Context, choice string, call int) (*model.FrameDetail, []model.Gap, error) {
	snapshot, err := s.Snapshot(ctx, source.Request{Threads: []string{choice}})
	if err != nil {
		return nil, nil, err
	}
	thread := snapshot.Chosen[0]
	switch {
	case len(snapshot.Chosen) > 1:
		return nil, nil, fmt.Errorf("%d threads are %q; choose one by its tid", len(snapshot.Chosen), choice)
	case thread.Unrecorded:
		return nil, nil, s.lacks("the stack of " + thread.Label())
	case call >= len(thread.Frames):
		return nil, nil, fmt.Errorf("there is no frame %d: %s has %d, numbered from 0", call, thread.Label(), len(thread.Frames))
	case len(s.log.Context().Registers) == 0 && thread.Frames[call].PC == 0:
		return nil, nil, s.lacks("the registers or the slots of that frame")
	}
	detail := &model.FrameDetail{Thread: thread, First: call, End: call + 1}
	for detail.First > 0 && thread.Frames[detail.First-1].Inlined {
		detail.First--
	}
	for detail.End < len(thread.Frames) && thread.Frames[detail.End-1].Inlined {
		detail.End++
	}
	physical := thread.Frames[detail.End-1]
	detail.PC = physical.PC
	if context := s.log.Context(); detail.First == 0 && physical.FoundBy == model.FoundBySignalContext && len(context.Registers) > 0 {
		s.addRegisters(detail)
	} else {
		detail.Notes = []string{"A crash log has registers and slots only for the frame that faulted, and no variables."}
	}
	detail.Instructions = s.instructionsAt(detail.PC, physical, source.DefaultInstructions)
	return detail, snapshot.Gaps, nil
}

// addRegisters fills in the frame that the signal interrupted.
func (s *Source) addRegisters(detail *model.FrameDetail) {
	context := s.log.Context()
	detail.PC = context.Regs.PC
	for _, register := range context.Registers {
		shown := model.Register{Name: register.Name, Value: register.Value}
		if place, _ := s.log.Place(register.Value); place.Kind == model.PlaceObject {
			shown.Reference, shown.Object = true, place.Summary
		}
		detail.Registers = append(detail.Registers, shown)
	}
	cpu := context.CPU
	if cpu == nil {
		return
	}
	detail.SP, _ = cpu.StackPointer(&context.Regs)
	if fp, known := context.Regs.Get(cpu.FP); known && fp != 0 {
		detail.FP = fp.Add(cpu.StackBias)
	}
	if files := s.files(); files.areReadable() && files.process.ModuleAt(detail.PC) != nil && files.process.ModuleAt(detail.PC).Status().File != "" {
		if caller, err := files.walker.Step(&unwind.Frame{Regs: context.Regs, Interrupted: true}); err == nil && caller.FoundBy == model.FoundByCFI {
			detail.CallerSP, _ = cpu.StackPointer(&caller.Regs)
			detail.ReturnAddress, detail.Size = caller.Regs.PC, int64(max(detail.CallerSP.Sub(detail.SP), 0))
		}
	}
	const mostSlots = 512
	for addr := detail.SP; len(detail.Slots) < mostSlots && (detail.CallerSP == 0 || addr < detail.CallerSP); addr = addr.Add(cpu.WordSize) {
		value, err := context.Memory.Ptr(addr)
		if err != nil {
			break
		}
		slot := model.Slot{Address: addr, Value: value}
		if addr.Add(cpu.WordSize) == detail.CallerSP && value == detail.ReturnAddress {
			slot.Use = "return address"
		}
		detail.Slots = append(detail.Slots, slot)
	}
	if detail.CallerSP == 0 && len(detail.Slots) > 0 {
		detail.Notes = append(detail.Notes, "The log does not say where the frame ends. The slots are all that it has of the stack, and go on into the callers'.")
	}
}

// instructionsAt lists those around a frame's pc, from the log or from the library's file.
func (s *Source) instructionsAt(pc mem.Addr, frame *model.Frame, count int) []model.Instruction {
	files := s.files()
	if files.process == nil || pc == 0 || count == 0 {
		return nil
	}
	within := mem.Range{End: ^mem.Addr(0)}
	if frame.Kind == model.FrameNative && frame.Function != "" {
		within.Start = pc.Add(-frame.FunctionOffset)
	}
	if module := files.process.ModuleAt(pc); module != nil {
		if symbol, ok := module.SymbolAt(within.Start); ok {
			within = symbol.Range
		}
		if pc != s.log.Context().Regs.PC && module.Status().File != "" {
			files.named = appendNew(files.named, module)
		}
	}
	return proc.Bare(files.process, files.walker).Disassemble(pc, within, count)
}
