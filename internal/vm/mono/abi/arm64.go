package abi

import (
	"slices"
	"strconv"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/native/cfi"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/code"
)

// arm64 is Mono on arm64.
type arm64 struct{ cpu *arch.CPU }

const (
	// A MonoContext holds the general registers with sp last, 32 vector registers, and the pc.
	arm64Registers = 32
	arm64ContextPC = arm64Registers*word + 32*16
	// arm64FirstSaved is the first register that a call preserves.
	arm64FirstSaved arch.Reg = 19
)

func (arm64) CallSize() int { return 4 }

func (a arm64) CallTarget(entry []byte, addr mem.Addr) (mem.Addr, bool) {
	in, _ := a.cpu.Decode(entry, addr)
	return in.Target, in.Flow == arch.FlowCall && in.Target != 0
}

func (arm64) Constants(memory *mem.Memory, function mem.Addr) []mem.Addr {
	const longest = 160
	code, _ := memory.Bytes(function, longest)
	return arch.ARM64Constants(code, function)
}

func (arm64) Register(number int) (arch.Reg, bool) {
	return arch.Reg(number), 0 <= number && number < arm64Registers
}

func (a arm64) Program(instructions []byte) cfi.Program {
	const cfaIsSP = "\x0c\x1f\x00"
	return cfi.Program{CPU: a.cpu, CodeAlign: 1, DataAlign: -word, Initial: []byte(cfaIsSP), Instructions: instructions}
}

func (arm64) context(data mem.Slots) (regs arch.Regs, ok bool) {
	regs.LoadRange(data, 0, arm64Registers)
	regs.PC, ok = data.At(int(arm64ContextPC / word))
	return regs, ok
}

// LastOfJITData allows for the padding that aligns each context.
func (arm64) LastOfJITData(jitData mem.Addr) mem.Range {
	const contextSize, otherFields = arm64ContextPC + 2*word, 16 * word
	return mem.Span(jitData.Add(5*contextSize+otherFields), 16*word)
}

// ThrownFrom reads the registers that follow the stub's frame record. The link register among them is the place.
func (arm64) ThrownFrom(stub mem.Slots, wanted func(*arch.Regs) bool) (arch.Regs, bool) {
	if stub.Len() < 2+arm64Registers {
		return arch.Regs{}, false
	}
	var regs arch.Regs
	regs.LoadRange(stub.From(2), 0, arm64Registers)
	regs.PC, _ = regs.Get(arch.X30)
	return regs, wanted(&regs)
}

// DelegateStub recognises the code that invokes a delegate: it loads the method, puts the target or the
// other arguments in the delegate's place, and jumps.
func (a arm64) DelegateStub(memory *mem.Memory, pc mem.Addr) (name string, ok bool) {
	const loadMethod, loadTarget, jump, longest = 0xf9400810, 0xf9401000, 0xd61f0200, 10
	const moveArgument, nextArgument = 0xaa0103e0, 0x10001 // mov x0, x1; and what makes that mov x1, x2
	r, start := memory.Reader(), pc
	for ; r.U32(start) != loadMethod; start -= 4 {
		if pc-start == 4*longest {
			return "", false
		}
	}
	end, name := start+8, "delegate_invoke_impl_has_target"
	if r.U32(start+4) != loadTarget {
		moves := uint32(0)
		for end = start + 4; r.U32(end) == moveArgument+moves*nextArgument; end += 4 {
			moves++
		}
		name = "delegate_invoke_impl_target_" + strconv.Itoa(int(moves))
	}
	return name, r.U32(end) == jump && pc <= end
}

// FramedStub looks back over straight code for the push of a frame record. The stubs that throw save
// the registers and call the runtime, which does not return; one is told where a check failed.
func (a arm64) FramedStub(memory *mem.Memory, pc mem.Addr) (name string, extent mem.Range, ok bool) {
	const longest = 1024
	const callClause = "\x1d\x74\x40\xf9\x20\x00\x3f\xd6" // ldr x29, [x0, #232]; blr x1
	savesPlace := arch.Effect{Op: arch.OpStore, Reg: 1, Base: arch.X29, Offset: (2 + mem.Offset(arch.X30)) * word}
	name, extent = "trampoline", mem.Span(pc.AlignDown(4), 4)
	if next, _ := a.cpu.InstructionAt(memory, extent.End); next.Flow == arch.FlowStop {
		name = "throw_exception"
	} else if code, _ := memory.Bytes(extent.Start-4, len(callClause)); string(code) == callClause {
		name = ClauseCaller
	}
	for ; extent.Size() < longest; extent.Start -= 4 {
		in, err := a.cpu.InstructionAt(memory, extent.Start)
		switch moved, _ := in.Adjusts(arch.XSP); {
		case err != nil, extent.Size() > 4 && (in.Flow == arch.FlowJump || in.Flow == arch.FlowReturn || in.Flow == arch.FlowStop):
			return "", mem.Range{}, false
		case slices.Contains(in.Effects(), savesPlace) && name == "throw_exception":
			name = "throw_corlib_exception"
		case moved < 0 && in.Effects()[0].Reg == arch.X29:
			return name, extent, true
		}
	}
	return "", mem.Range{}, false
}

// CallerBeyondProgram covers what Mono's programs leave out on arm64: epilogues, the steps by which
// a prologue makes a large frame, and whole stubs, such as those that throw.
func (a arm64) CallerBeyondProgram(memory *mem.Memory, frame *unwind.Frame, unit *code.Unit) (arch.Regs, bool) {
	const prologue, epilogue = 64, 256
	body, pc := unit.Code, frame.Regs.PC
	described := len(unit.Unwind) > 0
	if unit.Freed || described && !frame.Interrupted {
		return arch.Regs{}, false
	}
	follower := Follower(a.cpu, memory, body)
	if !described || pc < body.Start+prologue {
		if caller, found := follower.FromEntry(body.Start, &frame.Regs); found || !described {
			return caller, found
		}
	}
	follower.Within = mem.Range{Start: pc, End: min(pc+epilogue, body.End)}.Contains
	return follower.ToReturn(&frame.Regs)
}

// ClauseEntry allows for a large frame, where the offset does not fit in the store.
func (a arm64) ClauseEntry(memory *mem.Memory, start mem.Addr) (ClauseEntry, bool) {
	const storeLink = "\xbe\x6b\x30\xf8"                                // str x30, [x29, x16]
	const takeRoom = "\xf1\x03\x00\x91\x31\x02\x10\xcb\x3f\x02\x00\x91" // mov x17, sp; sub x17, x17, x16; mov sp, x17
	entry, ok := clauseThatSaves(arch.X30, a.cpu, memory, start)
	next := start + 4
	if !ok {
		entry = ClauseEntry{start: start, base: arch.X29}
		entry.offset, next, ok = operandInX16(memory, start, storeLink)
	}
	entry.room, _, _ = operandInX16(memory, next, takeRoom)
	return entry, ok
}

// operandInX16 returns the constant that the code at pc loads for the instructions that must follow, and where those end.
func operandInX16(memory *mem.Memory, pc mem.Addr, following string) (operand mem.Offset, end mem.Addr, ok bool) {
	const setLow, setHigh, immediate = 0xd2800010, 0xf2a00010, 0xffff << 5 // movz x16, #n; movk x16, #n, lsl 16
	r := memory.Reader()
	for half, opcode := range []uint32{setLow, setHigh} {
		if in := r.U32(pc); in&^immediate == opcode {
			operand, pc = operand|mem.Offset(in&immediate>>5)<<(16*half), pc+4
		}
	}
	if operand == 0 || string(r.Bytes(pc, len(following))) != following {
		return 0, pc, false
	}
	return operand, pc.Add(mem.Offset(len(following))), true
}

// ClauseReturn looks for the stub's frame, since a clause saves only its return address, and that stays when it ends. The
// stub saves its frame pointer in its frame, which so points to itself. Each clause in between has taken the same room.
func (arm64) ClauseReturn(memory *mem.Memory, regs *arch.Regs, clause ClauseEntry, count int) (pc, sp mem.Addr, ok bool) {
	const savedFP = (2 + mem.Offset(arch.X29)) * word
	base, known := regs.Get(clause.base)
	sp, _ = regs.Get(arch.XSP)
	for ; known && count >= 0 && sp.Add(savedFP+clause.room) < base; count, sp = count-1, sp.Add(clause.room) {
		if saved, _ := memory.Slot(sp.Add(savedFP)); saved != sp {
			continue
		}
		if regs.PC == clause.start {
			pc, ok = regs.Get(arch.X30)
		} else {
			pc, ok = memory.Slot(base.Add(clause.offset))
		}
		return pc, sp, ok
	}
	return 0, 0, false
}

// EarlierFault finds the copy of the context that the runtime keeps while it looks for a handler.
func (a arm64) EarlierFault(memory *mem.Memory, caller *arch.Regs, dispatch mem.Range) (arch.Regs, bool) {
	data, _ := memory.Slots(dispatch.Start, int(dispatch.Size()/word))
	diverted, ok := a.Redirection(memory, caller, data)
	return diverted.Interrupted, ok
}

// Redirection knows that Mono's handler changes only the pc, the first argument and perhaps the stack
// pointer, and keeps the true context in the thread's data. It does that only to raise an exception:
// a crash is reported from inside the handler, whose signal frame is then on the stack.
func (a arm64) Redirection(_ *mem.Memory, caller *arch.Regs, threadData mem.Slots) (Redirection, bool) {
	const roomForCallback = 32
	callerSP, _ := caller.Get(arch.XSP)
	for at, end := int(arch.X30), threadData.Len(); at < end; at++ {
		if link, _ := threadData.At(at); a.cpu.ReturnAddress(link) != caller.PC {
			continue
		}
		saved, ok := a.context(threadData.From(at - int(arch.X30)))
		sp, _ := saved.Get(arch.XSP)
		// A context that managed code saved as it threw stands just before its return address.
		ok = ok && (sp == callerSP || sp == callerSP+roomForCallback) && saved.PC != 0 && caller.PC-saved.PC > 4
		for reg := arm64FirstSaved; ok && reg <= arch.X29; reg++ {
			was, kept := saved.Get(reg)
			is, known := caller.Get(reg)
			ok = !known || !kept || is == was
		}
		if ok {
			return Redirection{Interrupted: saved}, true
		}
	}
	return Redirection{}, false
}

// LastManagedFrame reads two links, a pc, and then x19 to x29 and sp.
func (a arm64) LastManagedFrame(memory *mem.Memory, record mem.Addr) (regs arch.Regs, ok bool) {
	r := memory.Reader()
	regs.PC = r.Ptr(record.Add(2 * word))
	const count = mem.Offset(arch.X30 - arm64FirstSaved)
	saved, err := memory.Slots(record.Add(3*word), int(count))
	r.Fail(err)
	regs.LoadRange(saved, arm64FirstSaved, arch.X30)
	regs.Set(arch.XSP, r.Ptr(record.Add((3+count)*word)))
	if _, found, _ := a.cpu.CallBefore(memory, regs.PC); found { // a trampoline records the return address
		return regs, r.Err() == nil
	}
	// A wrapper stands at a call that is not recorded. The first one after its prologue has the same frame.
	for end := regs.PC + 4096; r.Err() == nil && regs.PC < end; {
		in, err := a.cpu.InstructionAt(memory, regs.PC)
		r.Fail(err)
		if regs.PC += 4; in.Flow == arch.FlowCall {
			return regs, true
		}
	}
	return regs, false
}
