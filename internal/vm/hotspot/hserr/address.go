package hserr

import (
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/address"
	"corewalk/internal/vm/hotspot/eventlog"
	"corewalk/internal/vm/hotspot/origin"
	"corewalk/internal/vm/libc"
)

// explainAddress adds what the log tells of the address or the instruction of a fault.
func (l *Log) explainAddress(crash *model.Crash, thread *loggedThread) {
	signal := crash.Signal
	if crash.Cause == model.CauseNullPointer && signal.Access != arch.AccessExecute || crash.Cause == model.CauseStackOverflow || !signal.Fault {
		return
	}
	context := l.context()
	if name := signal.POSIXName(); context.CPU != nil && (name == "SIGILL" || name == "SIGTRAP") {
		signal.Name = name
		crash.Instruction, crash.CPUFeatures = address.Instruction(context.CPU, context.Memory, context.Regs.PC, signal), l.cpuFeatures()
	}
	if !signal.IsMemory() {
		return
	}
	if crash.Cause == model.CauseFault && signal.HasAddr {
		crash.Address = l.addressSpace(thread).Locate(signal)
	}
	at := &crash.Address
	if context.CPU != nil && crash.Cause == model.CauseFault && at.Mapping == nil {
		at.Pointer = address.Pointer(context.CPU, context.Memory, &context.Regs, signal)
	}
	switch jumped := signal.Access == arch.AccessExecute; {
	case jumped && at.Unmapped && address.Vacated(l.Mappings(), signal.Addr, libc.LargestLibrary):
		if paths := eventlog.Unloaded(l.lines.after("Dll operation events"), l.Mappings()); len(paths) > 0 {
			at.Unloaded = &model.UnloadedLibrary{Path: paths[0], Others: paths[1:]}
		}
	case jumped:
		if context.CPU == nil {
			break
		}
		switch library := address.UnboundCaller(context.CPU, context.Memory, &context.Regs, l.Mappings()); {
		case library == "" || library == l.memoryMap().vm:
		case address.UsesMusl(l.Mappings()):
			at.Unresolved = library
		default:
			at.Overwritten = &model.OverwrittenLibrary{Path: library}
		}
	case at.Unmapped && origin.UsesDirectBuffer(thread.Frames):
		at.Buffer = &model.FreedBuffer{}
	}
}

func (l *Log) addressSpace(current *loggedThread) address.Space {
	mappings := slices.Clone(l.Mappings())
	for i := range mappings {
		if strings.HasPrefix(mappings[i].Path, "[") { // such as [heap]
			mappings[i].Path = ""
		}
	}
	return address.Space{
		Mappings:  mappings,
		IsLibrary: func(m process.Mapping) bool { return l.memoryMap().libraryAt(m.Start) != nil },
		StackOf: func(m process.Mapping) *model.Thread {
			if m.End == current.stack.End {
				return current.Thread
			}
			for _, line := range l.lines.after("Java Threads:") {
				if addr, rest, ok := cutHex(strings.TrimLeft(line, "=> \t")); ok && strings.Contains(rest, "Thread") {
					if thread := readThread(addr, strings.TrimSpace(rest)); thread.stack.Contains(m.Start) {
						return thread.Thread
					}
				}
			}
			return nil
		},
	}
}

// cpuFeatures returns nil unless the log has the kernel's list, and that goes on to its end.
func (l *Log) cpuFeatures() []string {
	for _, label := range []string{"flags :", "Features :"} {
		if flags, following, found := l.lines.find(label); found && len(following) > 1 {
			return strings.Fields(flags)
		}
	}
	return nil
}
