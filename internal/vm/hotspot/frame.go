package hotspot

import (
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/show"
	"corewalk/internal/vm/hotspot/stack"
)

// frameDetailer fills in the layout of one frame.
type frameDetailer struct {
	*valueReader
	*model.FrameLayout
	frame *stack.Activation
}

// DetailFrame implements vm.ValueReader.
func (s *valueReader) DetailFrame(frames []unwind.Frame, index int, layout *model.FrameLayout) {
	d := &frameDetailer{valueReader: s, FrameLayout: layout, frame: s.frames.Activation(frames, index)}
	d.stackPointers(frames, index)
	switch running := frames[index].Code.(type) {
	case *stack.Interpreted:
		d.interpreted(running)
	case *stack.Compiled:
		d.compiled(running)
	case *stack.Entry:
		d.entry(running)
	case *stack.Stub:
		d.stub(running, frames, index)
	}
	d.variables()
	d.monitors(frames[index].Code)
	d.references()
}

// stackPointers tells each sp from the unextended one, which the walk uses.
func (d *frameDetailer) stackPointers(frames []unwind.Frame, index int) {
	d.UnextendedSP, d.SP = d.frame.UnextendedSP(), d.frame.SP()
	if d.YoungerSP != 0 {
		d.YoungerSP = d.frames.Activation(frames, index-1).SP()
	}
	if d.CallerSP != 0 {
		d.CallerSP = d.frames.Activation(frames, index+1).SP()
	}
	for slot := d.SP; slot < d.UnextendedSP; slot = slot.Add(d.memory.WordSize) {
		d.use(slot.Add(d.cpu.FrameHeader()), "room for the callee's locals")
	}
}

func (d *frameDetailer) use(slot mem.Addr, format string, args ...any) {
	if slot != 0 {
		d.Slots = append(d.Slots, model.Slot{Address: slot, Use: fmt.Sprintf(format, args...)})
	}
}

func (d *frameDetailer) record(name string, addr mem.Addr, text string) {
	d.Records = append(d.Records, model.Record{Name: name, Address: addr, Text: text})
}

// lose makes a gap of a failure, unless it only says that the frame has no such record.
func (d *frameDetailer) lose(what string, err error) {
	if !stack.IsUnrecorded(err) {
		d.gaps.Add(what, err)
	}
}

func (d *frameDetailer) interpreted(in *stack.Interpreted) {
	d.record("method", in.Method.Addr, bytecode.Signature(in.Method))
	areas, err := d.frame.Areas()
	if err != nil {
		d.lose("the frame's slots", err)
		return
	}
	if !in.Method.Native {
		d.record("bytecode", in.Method.Code.Start.Add(mem.Offset(in.BCI)), fmt.Sprintf("index %d", in.BCI))
	}
	r := d.memory.Reader()
	d.record("constant pool cache", r.Ptr(areas.CacheSlot), "")
	d.lose("the frame's constant pool cache", r.Err())
	d.record("locals", areas.Locals, "")
	for _, fixed := range areas.Fixed {
		d.use(fixed.Addr, "%s", fixed.Name)
	}
	d.use(areas.MirrorSlot, "mirror of the method's class")
	if in.Method.Native && in.Method.Static {
		d.use(areas.NativeMirrorSlot, "mirror for the native call")
		d.mirror(in.Method)
	}
	for slot := range d.frame.Calls()[0].Locals {
		d.use(d.frame.Local(&areas, slot), "local %d", slot)
	}
	for slot := 0; !in.Method.Native && slot < min(int(areas.Operands.Size()/d.memory.WordSize), maxOperands); slot++ {
		d.use(d.frame.Operand(&areas, slot), "operand %d", slot)
	}
}

const maxOperands = 1 << 16

func (d *frameDetailer) mirror(method *meta.Method) {
	r := d.memory.Reader()
	if mirror := d.objects.Mirror(r, method.Class); r.Err() == nil {
		d.record("mirror", mirror, d.line(mirror))
	}
	d.lose("the mirror of "+method.Class.Name, r.Err())
}

func (d *frameDetailer) compiled(compiled *stack.Compiled) {
	n := compiled.Blob.Compiled
	d.Deoptimized = compiled.Deoptimized
	d.record("method", n.Method.Addr, bytecode.Signature(n.Method))
	d.record("compiled code", compiled.Blob.Addr, fmt.Sprintf("code at %v, frames of %d bytes", compiled.Blob.Code, compiled.Blob.FrameSize))
	if n.Method.Native && n.Method.Static {
		d.mirror(n.Method)
	}
	if compiled.Deoptimized {
		d.record("original pc", compiled.Site.PC, "the pc now leads to the deoptimization handler")
		d.use(d.UnextendedSP.Add(n.OriginalPCSlot), "original pc")
	}
}

func (d *frameDetailer) entry(entry *stack.Entry) {
	d.record("call wrapper", entry.CallWrapper, "")
	method, receiver, err := d.frame.EntryCall(entry)
	if err != nil {
		d.lose("the call that the frame makes", err)
		return
	}
	d.record("called method", method.Addr, bytecode.Signature(method))
	if !method.Static {
		d.save("receiver", receiver)
	}
}

func (d *frameDetailer) show(name string, value stack.Value) model.Shown {
	return d.Values().Show(d.objectReader().Variable(d.frame, name, value, ""), model.View{})
}

func (d *frameDetailer) save(name string, value stack.Value) {
	d.Saved = append(d.Saved, d.show(name, value))
}

func (d *frameDetailer) stub(stub *stack.Stub, frames []unwind.Frame, index int) {
	if stub.Blob != nil {
		d.record("stub", stub.Blob.Addr, stub.Blob.Name)
	}
	for _, saved := range d.frame.SavedRegisters() {
		d.use(saved.Slot, "saved %s", saved.Name)
	}
	if index+1 == len(frames) {
		return
	}
	if role, value, ok := d.frames.Activation(frames, index+1).Passing(); ok {
		d.save(role, value)
		d.use(value.Slot, "%s", role)
		d.markReference(stack.Reference{Slot: value.Slot, Object: value.Object})
	}
}

// variables names the slots of variables, and lists the operands, those of the outermost call first.
func (d *frameDetailer) variables() {
	calls := d.frame.Calls()
	for i := range calls {
		call, prefix := &calls[i], ""
		if len(calls) > 1 {
			prefix = call.Method.Name + ": "
		}
		for _, local := range show.LocalsOf(call) {
			if local.Slot < len(call.Locals) {
				d.use(call.Locals[local.Slot].Slot, "%s%s", prefix, local.Name)
			}
		}
	}
	for i := range slices.Backward(calls) {
		d.operands(&calls[i], len(calls) > 1)
	}
}

func (d *frameDetailer) operands(call *stack.Call, inlining bool) {
	for slot, value := range call.Operands {
		if value.Kind == bytecode.Unset {
			continue
		}
		operand := d.show(fmt.Sprintf("operand %d", slot), value)
		if inlining {
			operand.Name = call.Method.Name + ": " + operand.Name
		}
		d.Expressions = append(d.Expressions, operand)
		d.use(value.Slot, "%s", operand.Name)
	}
}

func (d *frameDetailer) monitors(code unwind.Code) {
	calls, err := d.frame.Monitors()
	d.lose("the frame's monitors", err)
	if compiled, ok := code.(*stack.Compiled); ok && stack.IsUnrecorded(err) {
		if locking, lockingErr := d.code.Locking(compiled.Blob); lockingErr != nil || locking.Most > 0 {
			d.Monitors = []model.Shown{{Name: "monitors", Err: fmt.Errorf("%w; the stacks command finds what it can", err)}}
		}
	}
	for _, monitors := range slices.Backward(calls) {
		for _, monitor := range monitors {
			owner := d.show(fmt.Sprintf("monitor %d", len(d.Monitors)), stack.Value{Kind: bytecode.Reference, Object: monitor.Object, Removed: monitor.Removed})
			d.use(monitor.Lock, "lock of %s", owner.Name)
			if monitor.Eliminated {
				owner.Name += " (eliminated)"
			}
			d.Monitors = append(d.Monitors, owner)
		}
	}
}

func (d *frameDetailer) references() {
	references, err := d.frame.References()
	d.lose("which slots hold references", err)
	for _, reference := range references {
		d.markReference(reference)
	}
}

func (d *frameDetailer) markReference(reference stack.Reference) {
	object := d.line(reference.Object)
	if reference.Slot != 0 {
		d.Slots = append(d.Slots, model.Slot{Address: reference.Slot, Reference: true, Object: object})
	}
	if !reference.InRegister {
		return
	}
	name := d.frame.RegisterName(reference.Register)
	i := slices.IndexFunc(d.Registers, func(r model.Register) bool { return r.Name == name })
	if i < 0 {
		value, err := d.memory.Ptr(reference.Slot)
		if err != nil {
			return
		}
		i, d.Registers = len(d.Registers), append(d.Registers, model.Register{Name: name, Value: value})
	}
	d.Registers[i].Reference, d.Registers[i].Object = true, object
}
