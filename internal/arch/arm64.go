package arch

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"

	"corewalk/internal/mem"
)

// The registers of arm64 that have a role. Any other xN is Reg(N).
const (
	X29 Reg = 29 // the frame pointer
	X30 Reg = 30 // the link register
	XSP Reg = 31
)

// ARM64 returns the description of arm64.
func ARM64() *CPU {
	const x19ToX29 = 1<<30 - 1<<19
	var names []string
	for reg := range int(XSP) {
		names = append(names, "x"+strconv.Itoa(reg))
	}
	return &CPU{
		Name: "arm64", WordSize: 8, Order: binary.LittleEndian, SP: XSP, FP: X29,
		Link: X30, Preserved: x19ToX29 | setOf(XSP), StackAlign: 16,
		signatureBits: 0xffff << 48, minInstruction: 4, maxInstruction: 4, arguments: []Reg{0, 1, 2, 3},
		lazyBinding: lazyBinding{"\xf0\x7b\xbf\xa9", 16, 16}, // stp x16, x30, [sp, #-16]!
		regNames:    append(names, "sp"), linuxSignals: genericLinuxSignals(), family: arm64{},
		systemCall: arm64Syscall, signalReturns: []signalReturn{{"\x68\x11\x80\xd2", arm64Syscall}}, // mov x8, #139
	}
}

type arm64 struct{}

// linuxThread reads a user_pt_regs. The thread pointer comes in a register set of its own.
func (arm64) linuxThread(regset *mem.Cursor) (regs Regs, threadPointer mem.Addr) {
	for reg := range XSP + 1 {
		readRegs(regset, 8, &regs, reg)
	}
	regs.PC = mem.Addr(regset.U64())
	return regs, 0
}

const (
	arm64Syscall    = "\x01\x00\x00\xd4"                // svc #0
	arm64ExitThread = "\xa8\x0b\x80\xd2" + arm64Syscall // mov x8, #93
)

// The layout of a ucontext_t, which follows the siginfo at the stack pointer.
const (
	arm64ContextMask    = 40
	arm64ContextFault   = 176
	arm64ContextRegs    = 184
	arm64ContextPC      = 440
	arm64ContextRecords = 464
)

func (a arm64) readSignalFrame(memory *mem.Memory, _, sp mem.Addr) (signalFrame, error) {
	frame := signalFrame{SignalContext: SignalContext{Addr: sp + siginfoSize}}
	r := memory.Reader()
	field := func(offset mem.Addr) uint64 { return kernelFields(memory, r, frame.Addr+offset, 8).U64() }
	frame.readSiginfo(memory, r, sp)
	saved, err := memory.Slots(frame.Addr+arm64ContextRegs, int(XSP)+1)
	r.Fail(err)
	frame.Interrupted.LoadRange(saved, 0, XSP+1)
	frame.Interrupted.PC, frame.Blocked = mem.Addr(field(arm64ContextPC)), SignalSet(field(arm64ContextMask))
	faultAddr := mem.Addr(field(arm64ContextFault))
	if r.Err() != nil {
		return signalFrame{}, r.Err()
	}
	frame.trap = arm64Trap(arm64Syndrome(memory, frame.Addr+arm64ContextRecords), faultAddr)
	// The record stays from the thread's last fault. A signal that came on leaving a system call is none.
	pc := frame.Interrupted.PC
	frame.trap.stale = hasCode(memory, pc-4, arm64Syscall) || hasCode(memory, pc, arm64Syscall)
	frame.trap.fresh = !frame.trap.stale && a.wouldFault(memory, &frame.Interrupted, &frame.trap)
	return frame, nil
}

// wouldFault reports whether the interrupted instruction makes the access of a recorded fault, near its base register.
func (a arm64) wouldFault(memory *mem.Memory, regs *Regs, fault *trap) bool {
	const furthest = 32 << 10
	if fault.access == AccessExecute {
		return fault.addr == regs.PC
	}
	code, err := memory.Bytes(regs.PC, 4)
	if err != nil || !fault.hasAddr || a.accessOf(code, regs, fault.addr) != fault.access {
		return false
	}
	base, _ := regs.Get(word32(binary.LittleEndian.Uint32(code)).reg(arm64Rn))
	distance := fault.addr.Sub(base)
	return -furthest < distance && distance < furthest
}

// arm64Syndrome returns the exception syndrome among a context's records, or zero.
func arm64Syndrome(memory *mem.Memory, record mem.Addr) uint64 {
	const syndromeMagic, mostRecords = 0x45535201, 8
	r := memory.Reader()
	for range mostRecords {
		magic, size := r.U32(record), r.U32(record+4)
		if magic == syndromeMagic {
			return uint64(r.U32(record + 8)) // the upper half holds nothing that is used here
		}
		record += mem.Addr(size)
	}
	return 0
}

func arm64Trap(syndrome uint64, faultAddr mem.Addr) trap {
	const (
		instructionAbort, dataAbort = 0x20, 0x24
		writing, cacheMaintenance   = 1 << 6, 1 << 8
	)
	fault := trap{signals: []string{"SIGSEGV", "SIGBUS"}, addr: faultAddr, hasAddr: true, access: AccessRead}
	switch class := syndrome >> 26 & 0x3f; {
	case class == instructionAbort:
		fault.access = AccessExecute
	case class != dataAbort:
		return trap{}
	case syndrome&(writing|cacheMaintenance) == writing:
		fault.access = AccessWrite
	}
	return fault
}

func (arm64) IsNewThread(memory *mem.Memory, regs *Regs) bool {
	const clone, clone3 = 220, 435
	result, known := regs.Get(0)
	stack, _ := regs.Get(1) // fork passes none
	if number, _ := regs.Get(8); known && result == 0 && (number == clone && stack != 0 || number == clone3) {
		for back := mem.Addr(4); back <= 12; back += 4 {
			if hasCode(memory, regs.PC-back, arm64Syscall) {
				return true
			}
		}
	}
	// musl's thread then calls its function through x1, and exits.
	for call := regs.PC - 8; call != regs.PC+8; call += 4 {
		if hasCode(memory, call, "\x20\x00\x3f\xd6"+arm64ExitThread) {
			return true
		}
	}
	return false
}

// arm64Value reads a register field in which 31 means zero.
func arm64Value(w word32, lowest int) Reg {
	if reg := w.reg(lowest); reg != XSP {
		return reg
	}
	return RegUnknown
}

// The positions of register fields.
const arm64Rd, arm64Rn, arm64Rt2, arm64Rm = 0, 5, 10, 16

// Decode follows the encoding index of the Arm Architecture Reference Manual, chapter C4.
func (arm64) Decode(code []byte, pc mem.Addr) (Instruction, bool) {
	if len(code) < 4 || pc%4 != 0 {
		return Instruction{}, false
	}
	w, in := word32(binary.LittleEndian.Uint32(code)), Instruction{Len: 4}
	switch {
	case w.is(0x1c000000, 0x14000000):
		arm64Control(w, &in, pc)
	case w.is(0x0a000000, 0x08000000):
		arm64Transfer(w, &in)
	case w.is(0x1c000000, 0x10000000), w.is(0x0e000000, 0x0a000000):
		arm64Integer(w, &in)
	case w.is(0x5f20fc00, 0x1e200000) && w.field(16, 3) != 2 && w.field(16, 3) != 3 && w.field(16, 3) != 7, // from a float
		w.is(0x5f3e0000, 0x1e180000), // to fixed point
		w.is(0xbfe0ec00, 0x0e002c00): // smov, umov
		in.Clobbers = setOf(arm64Value(w, arm64Rd))
	case w.is(0xffa0f800, 0x04205000): // addvl, addpl
		in.Clobbers = setOf(w.reg(arm64Rd))
	case w.is(0xffff0000, 0):
		in.Flow = FlowStop
	}
	return in, true
}

func arm64Control(w word32, in *Instruction, pc mem.Addr) {
	switch {
	case w.is(0x7c000000, 0x14000000): // b, bl
		in.Flow, in.Target = FlowJump, pc.Add(4*w.signed(0, 26))
		if w.flag(31) {
			in.Flow = FlowCall
		}
	case w.is(0x7e000000, 0x34000000), w.is(0xff000000, 0x54000000): // cbz, b.cond
		in.Flow, in.Target = FlowBranch, pc.Add(4*w.signed(5, 19))
	case w.is(0x7e000000, 0x36000000): // tbz
		in.Flow, in.Target = FlowBranch, pc.Add(4*w.signed(5, 14))
	case w.is(0xfefff000, 0xd63f0000): // blr, with or without authentication
		in.Flow = FlowCall
	case w.is(0xfefff000, 0xd61f0000): // br; the calling convention keeps x16 and x17 for veneers
		in.Flow, in.TailCall = FlowJump, w.reg(arm64Rn)|1 == 17
	case w.is(0xfffffc1f, 0xd65f0000):
		in.Flow = FlowReturn
		in.add(OpMove, RegReturn, w.reg(arm64Rn), 0)
	case w.is(0xfffffbff, 0xd65f0bff): // retaa, retab
		in.Flow = FlowReturn
		in.add(OpMove, RegReturn, X30, 0)
	case w.is(0xffe0001f, 0xd4000001): // svc
		in.Clobbers = setOf(0)
	case w.is(0xff000000, 0xd4000000), w.is(0xfe000000, 0xd6000000): // brk, hlt, eret
		in.Flow = FlowStop
	case w == 0xd503201f:
		in.Flow = FlowPadding
	case w.is(0xffe00000, 0xd5200000): // mrs
		in.Clobbers = setOf(arm64Value(w, arm64Rd))
	}
}

func arm64Integer(w word32, in *Instruction) {
	sign := 1 - 2*mem.Offset(w.field(30, 1))
	switch {
	case w.is(0xbf800000, 0x91000000): // add or sub, a constant
		in.add(OpMove, w.reg(arm64Rd), w.reg(arm64Rn), sign*mem.Offset(w.field(10, 12))<<(12*w.field(22, 1)))
	case w.is(0xbfe0e000, 0x8b206000): // add or sub, a whole register
		in.add(OpAddScaled, w.reg(arm64Rd), w.reg(arm64Rn), sign<<w.field(10, 3))
		in.effects[0].Index = arm64Value(w, arm64Rm)
	case w.is(0xffc00000, 0x92400000): // and, with one run of ones
		ones := uint64(1)<<(w.field(10, 6)+1) - 1
		in.add(OpAnd, w.reg(arm64Rd), arm64Value(w, arm64Rn), mem.Offset(bits.RotateLeft64(ones, -int(w.field(16, 6)))))
	case w.is(0xffe0ffe0, 0xaa0003e0): // mov
		in.add(OpMove, arm64Value(w, arm64Rd), arm64Value(w, arm64Rm), 0)
	case w.is(0x7f800000, 0x52800000): // movz
		in.add(OpSet, arm64Value(w, arm64Rd), RegUnknown, mem.Offset(w.field(5, 16))<<(16*w.field(21, 2)))
	case w.is(0x3f000000, 0x11000000), w.is(0x3f200000, 0x0b200000), // the other forms that can write sp
		w.is(0x1f800000, 0x12000000) && w.field(29, 2) != 3:
		in.Clobbers = setOf(w.reg(arm64Rd))
	case w.is(0x1fe00000, 0x1a400000), w.is(0xffffc000, 0xdac10000), w.is(0xfffff800, 0xdac14000):
		// A conditional comparison has flags in place of a destination. Signing keeps the address.
	default:
		in.Clobbers = setOf(arm64Value(w, arm64Rd))
	}
}

func arm64Transfer(w word32, in *Instruction) {
	base, vector, load := w.reg(arm64Rn), w.flag(26), w.flag(22)
	switch {
	case w.is(0x3a000000, 0x28000000): // a pair
		size := mem.Offset(4) << w.field(31, 1)
		if vector {
			size = 4 << w.field(30, 2)
		}
		offset, at := size*w.signed(15, 7), size*w.signed(15, 7)
		if w.field(23, 2) == 1 { // post-indexed
			at = 0
		}
		first, second := arm64Value(w, arm64Rd), arm64Value(w, arm64Rt2)
		if load && first == base { // the base must be changed last
			first, second, at, size = second, first, at+size, -size
		}
		if !vector {
			arm64Move(in, load, w.flag(31), first, base, at)
			arm64Move(in, load, w.flag(31), second, base, at+size)
		}
		if w.flag(23) {
			in.add(OpMove, base, base, offset)
		}
	case w.is(0x3b000000, 0x39000000), w.is(0x3b200000, 0x38000000):
		arm64Single(w, in)
	case w.is(0xbfa00000, 0x0c800000) && w.reg(arm64Rm) == XSP: // whole vectors, post-indexed by their size
		count := [16]mem.Offset{0: 4, 2: 4, 4: 3, 6: 3, 7: 1, 8: 2, 10: 2}[w.field(12, 4)]
		in.add(OpMove, base, base, count*8<<w.field(30, 1))
	case w.is(0xbe800000, 0x0c800000):
		in.Clobbers = setOf(base)
	case vector, w.is(0xff000000, 0xd8000000), w.is(0xffe00c00, 0xf8a00800): // or prefetches
	case w.is(0x3f000000, 0x08000000): // exclusive and ordered accesses, compare and swap
		in.Clobbers = setOf(arm64Value(w, arm64Rm))
		if load {
			in.Clobbers |= setOf(arm64Value(w, arm64Rd), arm64Value(w, arm64Rt2))
		}
	case !w.is(0x3fe00c00, 0x38200800): // all but a store by register offset
		in.Clobbers = setOf(arm64Value(w, arm64Rd))
	}
}

// arm64Single decodes a load or store of one register at a constant offset.
func arm64Single(w word32, in *Instruction) {
	const postIndexed, preIndexed = 1, 3
	base, offset, indexing := w.reg(arm64Rn), w.signed(12, 9), w.field(10, 2)
	if w.flag(24) {
		offset, indexing = mem.Offset(w.field(10, 12))<<w.field(30, 2), 0
	}
	at, whole := offset, w.field(30, 2) == 3
	if indexing == postIndexed {
		at = 0
	}
	if prefetch := whole && w.flag(23); !w.flag(26) && !prefetch {
		arm64Move(in, w.field(22, 2) != 0, whole, arm64Value(w, arm64Rd), base, at)
	}
	if indexing == postIndexed || indexing == preIndexed {
		in.add(OpMove, base, base, offset)
	}
}

func arm64Move(in *Instruction, load, whole bool, reg, base Reg, offset mem.Offset) {
	switch {
	case load && whole:
		in.add(OpLoad, reg, base, offset)
	case load:
		in.Clobbers |= setOf(reg)
	case whole:
		in.add(OpStore, reg, base, offset)
	default:
		in.add(OpStore, RegUnknown, base, offset)
	}
}

func (arm64) accessOf(code []byte, _ *Regs, _ mem.Addr) Access {
	w := word32(mem.NewCursor(code, binary.LittleEndian).U32())
	switch {
	case w.is(0xffffffe0, 0xd50b7420), // dc zva
		w.is(0xff200000, 0xd9200000) && w.field(10, 2) != 0,        // stores of memory tags
		w.is(0xfe000000, 0xe4000000),                               // scalable vectors
		w.is(0x3fa00000, 0x08a00000), w.is(0xbfa00000, 0x08200000), // compare and swap
		w.is(0x3f200c00, 0x38200000) && w.field(12, 4) != 0xc: // atomic operations, but for ldapr
		return AccessWrite
	case w.is(0x9e000000, 0x84000000): // scalable vectors
		return AccessRead
	case !w.is(0x0a000000, 0x08000000):
		return ""
	case w.flag(22), w.is(0x3b000000, 0x18000000), w.is(0x3c800000, 0x38800000): // loads: plain, of a literal, signed
		return AccessRead
	default:
		return AccessWrite
	}
}

// ARM64Constants lists the fixed addresses that arm64 code forms or loads from, each out of a page
// (adrp) and an offset. It stops at the first return or jump after it has found one. Variables that
// lie together are reached from one such sum, their anchor. Those come last, since they may not be meant.
func ARM64Constants(code []byte, pc mem.Addr) (addrs []mem.Addr) {
	var pages Regs
	var anchors []mem.Addr
	found := func(base, offset mem.Addr) {
		if i := slices.Index(addrs, base); i >= 0 {
			addrs, anchors = slices.Delete(addrs, i, i+1), append(anchors, base)
		}
		addrs = append(addrs, base+offset)
	}
	for ; len(code) >= 4; code, pc = code[4:], pc+4 {
		w := word32(binary.LittleEndian.Uint32(code))
		base, formed := pages.Get(w.reg(arm64Rn))
		in, _ := arm64{}.Decode(code, pc)
		switch {
		case w.is(0x9f000000, 0x90000000): // adrp
			pages.Set(w.reg(arm64Rd), pc.AlignDown(4096).Add((w.signed(5, 19)<<2|mem.Offset(w.field(29, 2)))<<12))
			continue
		case formed && w.is(0xffc00000, 0x91000000): // add
			found(base, mem.Addr(w.field(10, 12)))
			pages.Set(w.reg(arm64Rd), addrs[len(addrs)-1])
			continue
		case formed && w.is(0x3fc00000, 0x39400000): // ldr
			found(base, mem.Addr(w.field(10, 12))<<w.field(30, 2))
		case (in.Flow == FlowReturn || in.Flow == FlowJump) && len(addrs) > 0:
			return append(addrs, anchors...)
		}
		pages.Keep(^in.Clobbers)
		for _, effect := range in.Effects() {
			if effect.Op != OpStore {
				pages.Forget(effect.Reg)
			}
		}
	}
	return append(addrs, anchors...)
}
