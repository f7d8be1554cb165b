package proc

import (
	"cmp"
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/address"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/libc"
)

// addressFinder says what the address or the instruction of a fault is. It belongs inside the pause.
type addressFinder struct {
	process *process.Process
	runtime vm.AddressReader
	threads []*thread
	crash   *vm.Crash
}

func (f addressFinder) explain() {
	crash, p := f.crash, f.process
	if crash == nil || crash.Stack == nil || !crash.Signal.Fault || crash.Cause != model.CauseFault && crash.Cause != model.CauseNullPointer {
		return
	}
	signal, frames := crash.Signal, f.interrupted()
	if crash.Cause == model.CauseFault && signal.IsMemory() && signal.HasAddr {
		f.locate()
	}
	if len(frames) == 0 {
		return
	}
	switch regs := &frames[0].Regs; {
	case signal.Name == "SIGILL", signal.Name == "SIGTRAP":
		crash.Instruction = address.Instruction(p.CPU, p.Memory.Search(), regs.PC, signal)
		if crash.Instruction != nil {
			p.Memory.KeepWhole(mem.Span(regs.PC, mem.Offset(len(crash.Instruction.Bytes))))
		}
	case signal.IsMemory() && crash.Cause == model.CauseFault && crash.Address.Mapping == nil:
		if p.Fault.Pointer.Kind == "" { // a pack has the conclusion, and not the value
			p.Fault.Pointer = address.Pointer(p.CPU, p.Memory.Search(), regs, signal)
		}
		crash.Address.Pointer = p.Fault.Pointer
	}
	crash.Address.Overwritten = f.overwritten(frames)
	if signal.Access == arch.AccessExecute && crash.Address.Overwritten == nil && address.UsesMusl(p.Mappings) {
		crash.Address.Unresolved = address.UnboundCaller(p.CPU, p.Memory.Search(), &frames[0].Regs, p.Mappings)
	}
}

// interrupted returns the frames from the one whose instruction faulted.
func (f addressFinder) interrupted() []unwind.Frame {
	frames := f.crash.Stack.Frames
	for i := min(f.crash.Frame, len(frames)-1); i >= 0; i-- {
		if frames[i].Interrupted {
			return frames[i:]
		}
	}
	return nil
}

func (f addressFinder) locate() {
	const largestBuffer = 64 << 30
	p, signal, found := f.process, f.crash.Signal, &f.crash.Address
	isLibrary := func(m process.Mapping) bool { return p.ModuleAt(m.Start) != nil }
	*found = address.Space{Mappings: p.Mappings, IsLibrary: isLibrary, StackOf: f.stackOf}.Locate(signal)
	switch mapping := found.Mapping; {
	case found.Unmapped:
		if signal.Access != arch.AccessExecute && p.CPU.WordSize == 8 {
			found.Buffer = f.runtime.FreedBuffer(f.crash.Stack, signal.Addr, address.Vacated(p.Mappings, signal.Addr, largestBuffer))
		}
		if (found.Buffer == nil || !found.Buffer.Held) && signal.Access != arch.AccessExecute && f.runtime.UsesBuffer(f.crash.Stack) {
			found.Buffer = &model.FreedBuffer{}
		}
		if found.Buffer == nil && address.Vacated(p.Mappings, signal.Addr, libc.LargestLibrary) {
			found.Unloaded = f.unloaded()
		}
	case mapping == nil:
	case signal.Name == "SIGBUS" && mapping.Path != "" && !mapping.Deleted:
		found.FileSize = p.Fault.NoteFileSize(mapping.Path)
	case mapping.Library:
		if symbol, named := p.ModuleAt(mapping.Start).SymbolAt(signal.Addr); named {
			found.Variable = symbol.Bare()
		}
	case mapping.Path == "" && signal.Access == arch.AccessExecute: // a library's place may have been taken since
		if count, _ := libc.CountUnloaded(p); count > 0 {
			found.Unloaded = cmp.Or(libc.FindUnloaded(p, signal.Addr), &model.UnloadedLibrary{})
		}
	case mapping.Path == "" && !mapping.Write: // reserved anew, since it was freed
		found.Buffer = f.runtime.FreedBuffer(f.crash.Stack, signal.Addr, false)
	}
}

// stackOf returns nil for a mapping that several stacks share.
func (f addressFinder) stackOf(mapping process.Mapping) (owner *model.Thread) {
	for _, th := range f.threads {
		if th.stack == nil || th.Virtual || len(th.stack.Frames) == 0 {
			continue
		}
		if sp, _ := f.process.CPU.StackPointer(&th.stack.Frames[len(th.stack.Frames)-1].Regs); mapping.Contains(sp) {
			if owner != nil {
				return nil
			}
			owner = th.Thread
		}
	}
	return owner
}

// unloaded needs the linker's own record to blame a library for data. A jump has few other causes.
func (f addressFinder) unloaded() *model.UnloadedLibrary {
	count, counted := libc.CountUnloaded(f.process)
	if counted && count == 0 {
		return nil
	}
	if library := libc.FindUnloaded(f.process, f.crash.Signal.Addr); library != nil || f.crash.Signal.Access != arch.AccessExecute {
		return library
	}
	if paths := f.runtime.UnloadedLibraries(); len(paths) > 0 {
		return &model.UnloadedLibrary{Path: paths[0], Others: paths[1:]}
	}
	if counted {
		return &model.UnloadedLibrary{}
	}
	return nil
}

// overwritten looks at the libraries of the youngest frames, and at all if the dynamic linker tripped over one.
func (f addressFinder) overwritten(frames []unwind.Frame) *model.OverwrittenLibrary {
	const youngest = 3
	p := f.process
	var running []*process.Module
	for i := range frames[:min(len(frames), youngest)] {
		if module := p.ModuleAt(frames[i].LookupPC()); module != nil && !slices.Contains(running, module) {
			running = append(running, module)
		}
	}
	suspects, signal := running, f.crash.Signal
	// A tail call through the library's PLT leaves no frame of it, and goes to the entry's address in the file.
	if top := p.ModuleAt(frames[0].Regs.PC); top != nil && top.Contains(p.Auxv[process.AuxInterpreter]) ||
		signal.Access == arch.AccessExecute && signal.Addr != 0 && signal.Addr < libc.LargestLibrary {
		suspects = p.Modules
	}
	for _, module := range suspects {
		if libc.IsOverwritten(p, module) {
			return &model.OverwrittenLibrary{Path: module.Path, Proven: true}
		}
	}
	for _, module := range running {
		if libc.HasForeignHeader(p, module) { // or the program has moved the library's data
			return &model.OverwrittenLibrary{Path: module.Path}
		}
	}
	return nil
}
