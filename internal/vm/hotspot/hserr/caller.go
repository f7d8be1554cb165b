package hserr

import (
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

// withSkippedCaller puts back the caller of a function that faulted with no frame of its own, such as memcpy or a bad
// address. The JVM skips it, but prints enough of the code and of the stack to follow the function to its return.
func (l *Log) withSkippedCaller(frames []*model.Frame) []*model.Frame {
	if len(frames) == 0 || frames[0].Kind != model.FrameNative || frames[0].PC != l.header.pc || l.header.signal == "" {
		return frames
	}
	context := l.context()
	if context.CPU == nil || context.CPU.Windowed {
		return frames
	}
	follower := arch.Follower{
		CPU: context.CPU, Memory: context.Memory, Within: func(mem.Addr) bool { return true },
		Accept: func(caller *arch.Regs) bool { return l.isCode(caller.PC) },
	}
	step := follower.ToReturn
	if l.signal().Access == arch.AccessExecute {
		step = follower.AtEntry
	} else if frames[0].Origin == model.OriginRuntime { // which keeps its frame pointers
		return frames
	}
	caller, found := step(&context.Regs)
	library := l.memoryMap().libraryAt(caller.PC)
	if !found || library == nil || slices.ContainsFunc(frames[1:], func(f *model.Frame) bool { return f.PC == caller.PC || f.PC == 0 && f.Module == library.Name }) {
		return frames
	}
	call := l.frameAt(caller.PC)
	call.FoundBy = model.FoundByInstructions
	return slices.Insert(frames, 1, call)
}

// faultingFrame makes the youngest frame from the pc, for a JVM that failed to print it. Generated code would need a name.
func (l *Log) faultingFrame() []*model.Frame {
	if l.memoryMap().libraryAt(l.header.pc) == nil && l.signal().Access != arch.AccessExecute {
		return nil
	}
	return []*model.Frame{l.frameAt(l.header.pc)}
}

func (l *Log) frameAt(pc mem.Addr) *model.Frame {
	call := &model.Frame{Kind: model.FrameNative, PC: pc}
	if library := l.memoryMap().libraryAt(pc); library != nil {
		call.Module, call.ModuleOffset = library.Name, pc-library.Start
		call.Function, call.FunctionOffset = l.functionAt(pc)
	}
	l.Classify(call)
	return call
}

// isCode needs the permissions that only a log of Linux has.
func (l *Log) isCode(addr mem.Addr) bool {
	return slices.ContainsFunc(l.Mappings(), func(m process.Mapping) bool { return m.Execute && m.Contains(addr) })
}

// functionAt names an address that is in a register or near the top of the stack, from a line such as
// "stack at sp + 0 slots: 0x7f10: Java_Shop_charge+0x7f in /app/libshop.so at 0x7f00".
func (l *Log) functionAt(addr mem.Addr) (name string, offset mem.Offset) {
	section := l.lines.after("Register to memory mapping:")
	if section == nil {
		section = l.lines.after("Stack slot to memory mapping:")
	}
	for _, line := range section {
		if strings.HasPrefix(line, "---") {
			break
		}
		value, rest, ok := cutHex(line[max(0, strings.Index(line, "0x")):])
		if rest, isSymbol := strings.CutPrefix(rest, ":"); ok && isSymbol && value == addr {
			if symbol, rest, found := strings.Cut(rest, "+0x"); found && !strings.Contains(symbol, "<offset") {
				distance, _, _ := cutHex(rest)
				return bareName(strings.TrimSpace(symbol)), mem.Offset(distance)
			}
		}
	}
	return "", 0
}
