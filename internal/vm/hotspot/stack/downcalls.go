package stack

import (
	"bytes"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/bytecode"
)

// DowncallTargets lists the values that may be the function which the downcall stub at frames[stub] called, the surest first.
// The stub keeps no record of it.
func (f *Frames) DowncallTargets(frames []unwind.Frame, stub int) (targets []mem.Addr) {
	if stub+1 < len(frames) {
		switch running := frames[stub+1].Code.(type) {
		case *Interpreted:
			targets = f.Activation(frames, stub+1).firstLongs(bytecode.Arguments(running.Method.Descriptor, running.Method.Static))
		case *Compiled:
			targets = f.constantTarget(frames[stub+1].Regs.PC)
		}
	}
	// The stub calls through this register, which a short function leaves alone.
	if f.cpu.Name == "amd64" && stub > 0 && frames[stub-1].Interrupted {
		if target, known := frames[stub-1].Regs.Get(arch.R10); known {
			targets = append(targets, target)
		}
	}
	return targets
}

// firstLongs returns two arguments of the lambda form that called the stub: a buffer for the result may come before the function.
func (a *Activation) firstLongs(kinds []bytecode.Kind) (values []mem.Addr) {
	areas, err := a.Areas()
	for slot, kind := range kinds {
		if kind == bytecode.Long && err == nil && len(values) < 2 {
			values = append(values, a.memory.Reader().Ptr(a.Local(&areas, slot+1)))
		}
	}
	return values
}

// constantTarget returns the first argument of a call on x86-64, if compiled code loads it as a constant. It does for a handle in a static final field.
func (f *Frames) constantTarget(returnAddress mem.Addr) []mem.Addr {
	const reach, movRSI = 64, "\x48\xbe"
	before, _ := f.memory.Bytes(returnAddress.Add(-reach), reach)
	at := bytes.LastIndex(before, []byte(movRSI)) + len(movRSI)
	if f.cpu.Name != "amd64" || at < len(movRSI) || at+int(x86Word) > len(before) {
		return nil
	}
	return []mem.Addr{f.cpu.Word(before[at:])}
}
