package abi

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/native/cfi"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/code"
)

// x86 is Mono on x86-64.
type x86 struct{ cpu *arch.CPU }

const (
	x86CallSize = 5
	// A MonoContext holds the general registers in the hardware's order, the pc, and the vector registers.
	x86Registers = 16
	x86ContextPC = x86Registers * word
	x86RedZone   = 128
)

// X86ContextSize is the size of a MonoContext on x86-64.
const X86ContextSize = x86ContextPC + word + 256

func (x86) CallSize() int { return x86CallSize }

func (x86) CallTarget(entry []byte, addr mem.Addr) (mem.Addr, bool) {
	const call = 0xe8
	return addr.Add(x86CallSize + mem.Offset(int32(binary.LittleEndian.Uint32(entry[1:])))), entry[0] == call
}

func (x86) Constants(memory *mem.Memory, function mem.Addr) (addrs []mem.Addr) {
	const longest, endbr64 = 128, "\xf3\x0f\x1e\xfa"
	code, _ := memory.Bytes(function, longest)
	for code = bytes.TrimPrefix(code, []byte(endbr64)); len(code) > 0; {
		in, err := x86asm.Decode(code, 64)
		if err != nil {
			break
		}
		code = code[in.Len:]
		if source, ok := in.Args[1].(x86asm.Mem); ok && source.Base == x86asm.RIP {
			addrs = append(addrs, function.Add(longest-mem.Offset(len(code))+mem.Offset(int32(source.Disp))))
		} else if value, ok := in.Args[1].(x86asm.Imm); ok && in.Op == x86asm.MOV { // in a program with a fixed address
			addrs = append(addrs, mem.Addr(value))
		}
		if (in.Op == x86asm.RET || in.Op == x86asm.JMP) && len(addrs) > 0 {
			break
		}
	}
	return addrs
}

func (x86) Register(number int) (arch.Reg, bool) {
	low := [...]arch.Reg{arch.RAX, arch.RCX, arch.RDX, arch.RBX, arch.RSP, arch.RBP, arch.RSI, arch.RDI}
	if 0 <= number && number < len(low) {
		return low[number], true
	}
	return arch.Reg(number), 0 <= number && number < x86Registers
}

func (x x86) Program(instructions []byte) cfi.Program {
	return cfi.Program{CPU: x.cpu, CodeAlign: 1, DataAlign: -word, Instructions: instructions}
}

// context decodes a MonoContext, unless data is too short for one or lacks its pc.
func (x x86) context(data mem.Slots) (regs arch.Regs, ok bool) {
	for number := range x86Registers {
		reg, _ := x.Register(number)
		regs.Load(data.From(number), reg)
	}
	regs.PC, ok = data.At(x86Registers)
	return regs, ok
}

func (x86) LastOfJITData(jitData mem.Addr) mem.Range {
	return mem.Span(jitData.Add(JITDataSize-8*word), 8*word)
}

func (x x86) ThrownFrom(stub mem.Slots, wanted func(*arch.Regs) bool) (arch.Regs, bool) {
	for i := range stub.Len() {
		if regs, ok := x.context(stub.From(i)); ok && wanted(&regs) {
			return regs, true
		}
	}
	return arch.Regs{}, false
}

// DelegateStub finds none: on x86-64 they are listed.
func (x86) DelegateStub(*mem.Memory, mem.Addr) (string, bool) { return "", false }

// FramedStub knows the one such stub of x86-64 by its call, for which it loads the exception from a context.
func (x86) FramedStub(memory *mem.Memory, pc mem.Addr) (string, mem.Range, bool) {
	const call = "\x48\x8b\x07\xff\xd6" // mov rax, [rdi]; call rsi
	extent := mem.Range{Start: pc.Add(1 - mem.Offset(len(call))), End: pc + 1}
	code, _ := memory.Bytes(extent.Start, len(call))
	return ClauseCaller, extent, string(code) == call
}

// CallerBeyondProgram has nothing to add: on x86-64 the programs hold at every instruction.
func (x86) CallerBeyondProgram(*mem.Memory, *unwind.Frame, *code.Unit) (arch.Regs, bool) {
	return arch.Regs{}, false
}

func (x x86) ClauseEntry(memory *mem.Memory, start mem.Addr) (ClauseEntry, bool) {
	return clauseThatSaves(arch.RSP, x.cpu, memory, start)
}

func (x86) ClauseReturn(memory *mem.Memory, regs *arch.Regs, clause ClauseEntry, _ int) (pc, sp mem.Addr, ok bool) {
	base, known := regs.Get(clause.base)
	slot := base.Add(clause.offset)
	// A clause that has ended left a stack pointer below the frame's, and one that never ran left anything.
	entry, _ := memory.Slot(slot)
	if sp, _ = regs.Get(arch.RSP); !known || entry < sp || entry >= slot {
		return 0, 0, false
	}
	pc, ok = memory.Slot(entry)
	return pc, entry.Add(word), ok
}

// EarlierFault needs no context: the call that the handler faked preserves the registers that the frame needs.
func (x x86) EarlierFault(memory *mem.Memory, caller *arch.Regs, _ mem.Range) (arch.Regs, bool) {
	_, isReturn, err := x.cpu.CallBefore(memory, caller.PC)
	return *caller, !isReturn && err == nil
}

// Redirection knows three ways in which Mono fakes a call from the interrupted instruction. After a
// fault it makes room for a copy of the context, or in 6.12 keeps that in the thread's data. After
// other signals it keeps the context there too, and only skips the red zone.
func (x x86) Redirection(memory *mem.Memory, caller *arch.Regs, threadData mem.Slots) (Redirection, bool) {
	const copyOffset = 4 * word
	const room = (copyOffset + X86ContextSize + x86RedZone + 15) &^ 15
	sp, _ := caller.Get(arch.RSP)
	found := Redirection{AfterFault: true, ResumeSP: sp.Add(-word)}
	try := func(data mem.Slots, resumesAt func(interruptedSP mem.Addr) mem.Addr) bool {
		regs, ok := x.context(data)
		interruptedSP, _ := regs.Get(arch.RSP)
		found.Interrupted = regs
		return ok && regs.PC == caller.PC && resumesAt(interruptedSP) == sp
	}
	copied := sp.Add(copyOffset)
	if pc, _ := memory.Slot(copied.Add(x86ContextPC)); pc == caller.PC {
		data, _ := memory.Slots(copied, x86Registers+1)
		if try(data, func(sp mem.Addr) mem.Addr { return sp.AlignDown(16).Add(-room) }) {
			return found, true
		}
	}
	for at, end := x86Registers, threadData.Len(); at < end; at++ {
		if pc, _ := threadData.At(at); pc != caller.PC {
			continue
		}
		data := threadData.From(at - x86Registers)
		if try(data, func(sp mem.Addr) mem.Addr { return sp.AlignDown(16) }) {
			return found, true
		}
		if try(data, func(sp mem.Addr) mem.Addr { return sp.Add(-x86RedZone).AlignUp(16) }) {
			found.AfterFault = false
			return found, true
		}
	}
	return Redirection{}, false
}

// LastManagedFrame reads a link to the previous record, and then the frame and stack pointers as they
// were at the call. A trampoline's record, which is tagged in its link, points to a whole context.
func (x x86) LastManagedFrame(memory *mem.Memory, record mem.Addr) (regs arch.Regs, ok bool) {
	const fromTrampoline = 4
	r := memory.Reader()
	if r.Ptr(record)&fromTrampoline != 0 {
		data, _ := memory.Slots(r.Ptr(record.Add(3*word)), x86Registers+1)
		return x.context(data)
	}
	sp := r.Ptr(record.Add(2 * word))
	saved, err := memory.Slots(record.Add(word), 1)
	r.Fail(err)
	regs.Load(saved, arch.RBP)
	regs.Set(arch.RSP, sp)
	regs.PC = r.Ptr(sp.Add(-word))
	return regs, r.Err() == nil
}
