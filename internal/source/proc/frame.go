package proc

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/source"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// maxSlots bounds the words that one frame shows. Native frames can hold large buffers.
const maxSlots = 4096

// Frame implements source.Source.
func (s *Source) Frame(ctx context.Context, choice string, call int) (*model.FrameDetail, []model.Gap, error) {
	if s.process.LacksLocals {
		return nil, nil, errPackLacksLocals
	}
	if s.process.Kind == model.TargetProcess {
		// The number depends on debug information. A rehearsal loads that outside the pause.
		if _, err := s.Snapshot(ctx, source.Request{Threads: []string{choice}}); err != nil {
			return nil, nil, err
		}
	}
	var chosen []*thread
	var detail *model.FrameDetail
	now, err := s.pause(ctx, func(now *instant) (err error) {
		threads, _, _ := s.allThreads(now)
		if chosen, err = choose(threads, []string{choice}); err != nil {
			return err
		}
		if len(chosen) > 1 {
			return fmt.Errorf("%d threads are %q; choose one by its tid, or by # and its id", len(chosen), choice)
		}
		detail, err = frameReader{s.process, now.runtime}.read(chosen[0], s.newDescriber().describe(chosen[0], nil), call)
		return err
	})
	return detail, s.gaps(now, chosen), err
}

// frameReader reads whole frames. Its work belongs inside the pause.
type frameReader struct {
	process *process.Process
	values  vm.ValueReader
}

func (r frameReader) read(th *thread, named namedStack, call int) (*model.FrameDetail, error) {
	if call >= len(th.Frames) {
		return nil, fmt.Errorf("there is no frame %d: %s has %d, numbered from 0", call, th.Label(), len(th.Frames))
	}
	frames, index := th.stack.Frames, named.frameOf(call)
	detail, locals := &model.FrameDetail{Thread: th.Thread}, make(frameLocals, len(frames))
	locals[index], detail.Notes = shownLocals(r.values, frames, index)
	th.Locals = locals.byCall(named)
	detail.First, detail.End = named.span(index)
	detail.FrameLayout, detail.Instructions = r.layout(frames, index), r.instructions(&frames[index])
	if words := detail.Size / int64(r.process.CPU.WordSize); words > maxSlots {
		detail.Notes = append(detail.Notes, fmt.Sprintf("Of the frame's %d words, only the lowest %d and those with a known use are listed.", words, maxSlots))
	}
	return detail, nil
}

func (r frameReader) instructions(frame *unwind.Frame) []model.Instruction {
	values := r.values
	if frame.Code == nil { // a library's code is not the runtime's to name, which would search its heap
		values = vm.None(nil).Snapshot(nil, nil)
	}
	return disassembler{r.process, values}.around(frame.Regs.PC, frame.LookupPC(), true, source.DefaultInstructions)
}

func (r frameReader) layout(frames []unwind.Frame, index int) model.FrameLayout {
	frame, cpu := &frames[index], r.process.CPU
	layout := model.FrameLayout{
		PC: frame.Regs.PC, SP: stackAddress(cpu, &frame.Regs, cpu.SP), FP: stackAddress(cpu, &frame.Regs, cpu.FP),
		Registers: r.registers(&frame.Regs),
	}
	if index > 0 {
		layout.YoungerSP = stackAddress(cpu, &frames[index-1].Regs, cpu.SP)
	}
	if index+1 < len(frames) {
		caller := &frames[index+1]
		if layout.CallerSP = stackAddress(cpu, &caller.Regs, cpu.SP); !caller.Interrupted {
			layout.ReturnAddress = caller.Regs.PC
		}
	}
	if frame.Signal != nil {
		layout.Signal = r.signalDetail(frame.Signal)
	}
	if cpu.Windowed && frame.Signal == nil && layout.SP != layout.CallerSP { // a leaf has no frame
		layout.Slots = windowSlots(cpu, layout.SP)
	}
	if frame.Code != nil {
		r.values.DetailFrame(frames, index, &layout)
	}
	layout.UnextendedSP = cmp.Or(layout.UnextendedSP, layout.SP)
	// Where a signal handler has a stack of its own, or frames were lost, the caller's sp says nothing of this frame.
	adjoins := layout.CallerSP > layout.SP && frames[index+1].FoundBy != model.FoundByAnchor
	if mapping, _ := r.process.MappingAt(layout.SP); adjoins && layout.Size == 0 && mapping.Contains(layout.CallerSP-1) {
		layout.Size = int64(layout.CallerSP - layout.SP)
		if cpu.Windowed && frame.Signal == nil && layout.SP < layout.FP { // its caller may have opened a second window in between
			layout.Size = min(layout.Size, int64(layout.FP-layout.SP))
		}
	}
	r.fillSlots(&layout)
	return layout
}

func stackAddress(cpu *arch.CPU, regs *arch.Regs, reg arch.Reg) mem.Addr {
	value, known := regs.Get(reg)
	if !known || value == 0 {
		return 0
	}
	return value.Add(cpu.StackBias)
}

func (r frameReader) registers(regs *arch.Regs) []model.Register {
	var known []model.Register
	for reg := range r.process.CPU.NumRegs() {
		if value, ok := regs.Get(reg); ok {
			known = append(known, model.Register{Name: r.process.CPU.RegName(reg), Value: value})
		}
	}
	return known
}

func (r frameReader) signalDetail(saved *arch.SignalContext) *model.SignalDetail {
	signal := saved.Signal
	detail := &model.SignalDetail{Name: signal.Name, Number: signal.Number, Context: saved.Addr}
	detail.Registers = append([]model.Register{{Name: "pc", Value: saved.Interrupted.PC}}, r.registers(&saved.Interrupted)...)
	switch {
	case signal.Fault:
		detail.Cause = signal.FaultName()
	case signal.SenderPID != 0:
		detail.Cause = fmt.Sprintf("sent by process %d", signal.SenderPID)
	}
	if signal.HasAddr {
		detail.Address = new(signal.Addr)
	}
	return detail
}

// fillSlots joins what the runtime has said of each word, adds the frame's other words, and reads them all.
func (r frameReader) fillSlots(layout *model.FrameLayout) {
	word := r.process.CPU.WordSize
	slots := map[mem.Addr]model.Slot{}
	for i := range min(mem.Offset(layout.Size)/word, maxSlots) {
		slots[layout.SP.Add(i*word)] = model.Slot{}
	}
	for _, said := range layout.Slots {
		addr := said.Address.AlignDown(word)
		slot := slots[addr]
		slot.Use, slot.Object = joinNew(slot.Use, said.Use), joinNew(slot.Object, said.Object)
		slot.Reference = slot.Reference || said.Reference
		slots[addr] = slot
	}
	layout.Slots = nil
	for _, addr := range slices.Sorted(maps.Keys(slots)) {
		slot := slots[addr]
		value, err := r.process.Memory.Ptr(addr)
		if slot.Address, slot.Value = addr, value; err != nil {
			slot.Unavailable = err.Error()
		}
		if slot.Use == "" && addr.Add(word) == layout.CallerSP && slot.Value == layout.ReturnAddress && err == nil {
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

// readAll reads all that the frame command would of managed frames, so that a pack records it.
func (r frameReader) readAll(threads []*thread) {
	for _, th := range threads {
		for index := 0; th.stack != nil && index < len(th.stack.Frames); index++ {
			if th.stack.Frames[index].Code != nil {
				r.layout(th.stack.Frames, index)
				r.instructions(&th.stack.Frames[index])
			}
		}
	}
}

// windowSlots names the words with which SPARC's calling convention begins every frame.
func windowSlots(cpu *arch.CPU, sp mem.Addr) (slots []model.Slot) {
	add := func(use string) {
		slots = append(slots, model.Slot{Address: sp.Add(mem.Offset(len(slots)) * cpu.WordSize), Use: use})
	}
	for reg := range arch.Reg(arch.WindowWords) {
		add("saved " + cpu.RegName(arch.L0+reg))
	}
	if cpu.WordSize == 4 {
		add("where the callee returns a structure")
	}
	for i := 0; mem.Offset(len(slots))*cpu.WordSize < cpu.FrameHeader(); i++ {
		add(fmt.Sprintf("room for the callee's argument %d", i))
	}
	return slots
}
