package inspect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/report"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// maxSlots bounds the words that one frame shows. Native frames can hold large buffers.
const maxSlots = 4096

// Frame describes one frame of a thread. Its number is as in the thread's stack, where inlined calls count.
func (t *Target) Frame(ctx context.Context, choice string, number int) (*report.FrameDetail, error) {
	if t.process.LacksLocals {
		return nil, errPackLacksLocals
	}
	if t.process.Kind == report.TargetProcess {
		// The number depends on debug information. A rehearsal loads that outside the pause.
		if _, err := t.Stacks(ctx, StacksOptions{Threads: []string{choice}}); err != nil {
			return nil, err
		}
	}
	answer := &report.FrameDetail{Target: t.info(), Number: number}
	var th *thread
	now, err := t.observe(ctx, func(now *instant) (err error) {
		if th, err = now.chooseOne(choice); err != nil {
			return err
		}
		return now.readFrame(th, answer)
	})
	if err != nil {
		return nil, err
	}
	answer.Header = now.header([]*thread{th})
	return answer, nil
}

func (now *instant) readFrame(th *thread, answer *report.FrameDetail) error {
	now.describe([]*thread{th})
	if answer.Number >= len(th.Frames) {
		return fmt.Errorf("there is no frame %d: %s has %d, numbered from 0", answer.Number, th.Label(), len(th.Frames))
	}
	index := th.frameOf(answer.Number)
	calls := th.callsOf(index)
	if reader, ok := now.snapshot.(vm.LocalsReader); ok && th.stack.Frames[index].Code != nil {
		attachLocals(calls, reader.Locals(th.stack.Frames, index))
		answer.Notes = reader.LocalsNotes()
	}
	if answer.Thread, answer.Frame = th.Ref(), th.Frames[answer.Number]; len(calls) > 1 {
		answer.Calls = calls
	}
	answer.FrameLayout = now.layout(th.stack.Frames, index)
	answer.Instructions = now.frameInstructions(&th.stack.Frames[index])
	if words := answer.Size / int64(now.process.CPU.WordSize); words > maxSlots {
		answer.Notes = append(answer.Notes, fmt.Sprintf("Of the frame's %d words, only the lowest %d and those with a known use are listed.", words, maxSlots))
	}
	return nil
}

func (now *instant) frameInstructions(frame *unwind.Frame) []report.Instruction {
	return now.instructionsAround(frame.Regs.PC, frame.LookupPC(), true, DefaultInstructions)
}

func (now *instant) layout(frames []unwind.Frame, index int) report.FrameLayout {
	frame, cpu := &frames[index], now.process.CPU
	layout := report.FrameLayout{
		PC: report.Addr(frame.Regs.PC), SP: now.stackAddress(&frame.Regs, cpu.SP), FP: now.stackAddress(&frame.Regs, cpu.FP),
		Registers: now.registers(&frame.Regs),
	}
	if index > 0 {
		layout.YoungerSP = now.stackAddress(&frames[index-1].Regs, cpu.SP)
	}
	if index+1 < len(frames) {
		caller := &frames[index+1]
		if layout.CallerSP = now.stackAddress(&caller.Regs, cpu.SP); !caller.Interrupted {
			layout.ReturnAddress = report.Addr(caller.Regs.PC)
		}
	}
	if frame.Signal != nil {
		layout.Signal = now.signalDetail(frame.Signal)
	}
	if cpu.Windowed && frame.Signal == nil && layout.SP != layout.CallerSP { // a leaf has no frame
		layout.Slots = windowSlots(cpu, layout.SP)
	}
	if reader, ok := now.snapshot.(vm.FrameReader); ok && frame.Code != nil {
		reader.DetailFrame(frames, index, &layout)
	}
	layout.UnextendedSP = cmp.Or(layout.UnextendedSP, layout.SP)
	// Where a signal handler has a stack of its own, or frames were lost, the caller's sp says nothing of this frame.
	adjoins := layout.CallerSP > layout.SP && frames[index+1].FoundBy != report.FoundByAnchor
	if mapping, _ := now.process.MappingAt(mem.Addr(layout.SP)); adjoins && layout.Size == 0 && mapping.Contains(mem.Addr(layout.CallerSP-1)) {
		layout.Size = int64(layout.CallerSP - layout.SP)
		if cpu.Windowed && frame.Signal == nil && layout.SP < layout.FP { // its caller may have opened a second window in between
			layout.Size = min(layout.Size, int64(layout.FP-layout.SP))
		}
	}
	now.fillSlots(&layout)
	return layout
}

func (now *instant) stackAddress(regs *arch.Regs, reg arch.Reg) report.Addr {
	value, known := regs.Get(reg)
	if !known || value == 0 {
		return 0
	}
	return report.Addr(value.Add(now.process.CPU.StackBias))
}

func (now *instant) registers(regs *arch.Regs) []report.Register {
	var known []report.Register
	for reg := range now.process.CPU.NumRegs() {
		if value, ok := regs.Get(reg); ok {
			known = append(known, report.Register{Name: now.process.CPU.RegName(reg), Value: report.Addr(value)})
		}
	}
	return known
}

func (now *instant) signalDetail(saved *arch.SignalContext) *report.SignalDetail {
	signal := saved.Signal
	detail := &report.SignalDetail{Name: signal.Name, Number: signal.Number, Context: report.Addr(saved.Addr)}
	detail.Registers = append([]report.Register{{Name: "pc", Value: report.Addr(saved.Interrupted.PC)}}, now.registers(&saved.Interrupted)...)
	switch {
	case signal.Fault:
		detail.Cause = fault(signal)
	case signal.SenderPID != 0:
		detail.Cause = fmt.Sprintf("sent by process %d", signal.SenderPID)
	}
	if signal.HasAddr {
		detail.Address = new(report.Addr(signal.Addr))
	}
	return detail
}

// fillSlots joins what the runtime has said of each word, adds the frame's other words, and reads them all.
func (now *instant) fillSlots(layout *report.FrameLayout) {
	word := now.process.CPU.WordSize
	slots := map[report.Addr]report.Slot{}
	for i := range min(mem.Offset(layout.Size)/word, maxSlots) {
		slots[layout.SP+report.Addr(i*word)] = report.Slot{}
	}
	for _, said := range layout.Slots {
		addr := report.Addr(mem.Addr(said.Address).AlignDown(word))
		slot := slots[addr]
		slot.Use, slot.Object = joinNew(slot.Use, said.Use), joinNew(slot.Object, said.Object)
		slot.Reference = slot.Reference || said.Reference
		slots[addr] = slot
	}
	layout.Slots = nil
	for _, addr := range slices.Sorted(maps.Keys(slots)) {
		slot := slots[addr]
		value, err := now.process.Memory.Ptr(mem.Addr(addr))
		if slot.Address, slot.Value = addr, report.Addr(value); err != nil {
			slot.Unavailable = err.Error()
		}
		if slot.Use == "" && addr+report.Addr(word) == layout.CallerSP && slot.Value == layout.ReturnAddress && err == nil {
			slot.Use = "return address"
		}
		layout.Slots = append(layout.Slots, slot)
	}
}

// joinNew adds an item to a list, unless the list has it.
func joinNew(list, item string) string {
	const separator = ", "
	if list == "" || item == "" || strings.Contains(separator+list+separator, separator+item+separator) {
		return cmp.Or(list, item)
	}
	return list + separator + item
}

// keepFrames puts into a pack what the frame command reads. It belongs inside the pause.
func (now *instant) keepFrames() {
	for _, th := range now.threads {
		for index := 0; th.stack != nil && index < len(th.stack.Frames); index++ {
			if th.stack.Frames[index].Code != nil {
				now.layout(th.stack.Frames, index)
				now.frameInstructions(&th.stack.Frames[index])
			}
		}
	}
}
