package arch

import (
	"cmp"
	"encoding/binary"
	"slices"

	"corewalk/internal/mem"
)

// FutexOp is the second argument of Linux's futex system call, without its flags.
type FutexOp uint32

// The operations in which a thread sleeps.
const (
	FutexWait       FutexOp = 0
	FutexLockPI     FutexOp = 6
	FutexWaitBitset FutexOp = 9
	FutexLockPI2    FutexOp = 13
)

// Futex holds the arguments of a futex system call in which a thread sleeps.
type Futex struct {
	Word mem.Addr
	Op   FutexOp
	// Value is what the word held when the thread went to sleep.
	Value          uint32
	Private, Timed bool
	// Deadline is the address of the time at which the wait ends, if that is one of the monotonic clock.
	Deadline mem.Addr
}

// SystemCallArguments returns the first arguments of the system call that a thread is in. SPARC's kernel overwrites them.
func (c *CPU) SystemCallArguments(regs *Regs) (args [4]mem.Addr, known bool) {
	order := [...]Reg{0, 1, 2, 3}
	if c.Name == "amd64" {
		order = [...]Reg{RDI, RSI, RDX, R10}
	}
	for i, reg := range order {
		if args[i], known = regs.Get(reg); !known {
			break
		}
	}
	return args, known && !c.Windowed
}

// FutexOf decodes the system call that a thread is in. It reports false for any other call.
func (c *CPU) FutexOf(memory *mem.Memory, regs *Regs) (Futex, bool) {
	const private, realTime = 128, 256
	args, known := c.SystemCallArguments(regs)
	// A call with few arguments leaves those of an earlier futex in the other registers.
	if number := c.SystemCallOf(memory, regs); !known || number != CallFutex && number != CallUnknown {
		return Futex{}, false
	}
	call := Futex{
		Word: args[0], Op: FutexOp(args[1]) &^ (private | realTime), Value: uint32(args[2]), Private: args[1]&private != 0, Timed: args[3] != 0,
	}
	if call.Op == FutexWaitBitset && args[1]&realTime == 0 {
		call.Deadline = args[3]
	}
	return call, call.Op == FutexWait || call.Op == FutexWaitBitset || call.LocksInKernel()
}

// WakesFutex reports whether the system call that a thread is in wakes others, which never sleeps. A busy thread
// is often found there, since the one that it wakes takes its CPU.
func (c *CPU) WakesFutex(memory *mem.Memory, regs *Regs) bool {
	const private, wake, unlockPI, result, amd64Futex = 128, 1, 7, 0, 202
	// The call has fewer arguments than a wait, and a pack withholds what is left over in the other registers.
	second := Reg(1)
	if c.Name == "amd64" {
		second = RSI
	}
	op, known := regs.Get(second)
	if op &^= private; !known || c.Windowed || op != wake && op != unlockPI {
		return false
	}
	if number := c.SystemCallOf(memory, regs); number != CallUnknown {
		return number == CallFutex
	}
	// Until the call begins, the register of its result holds its number.
	number, _ := regs.Get(result)
	return c.SystemCallSucceeded(memory, regs) || c.Name == "amd64" && number == amd64Futex
}

// LocksInKernel reports whether the call takes a lock with priority inheritance, whose word names its owner.
func (f Futex) LocksInKernel() bool { return f.Op == FutexLockPI || f.Op == FutexLockPI2 }

// SystemCall is one of the calls in which a thread can wait for a lock, or for time to pass.
type SystemCall uint8

// The system calls that are told apart.
const (
	CallUnknown SystemCall = iota
	CallOther
	CallFutex
	CallFlock
	CallFcntl
	CallClockNanosleep
)

// SystemCallOf tells which call of Linux a thread is in. On x86-64 the register no longer holds
// its number, so that is known only where the instruction before the call loads it.
func (c *CPU) SystemCallOf(memory *mem.Memory, regs *Regs) SystemCall {
	const loadEAX, clearEAX, arm64Number = "\xb8", "\x31\xc0", 8
	if number, known := regs.Get(arm64Number); known && c.Name == "arm64" {
		return cmp.Or(map[mem.Addr]SystemCall{98: CallFutex, 32: CallFlock, 25: CallFcntl, 115: CallClockNanosleep}[number], CallOther)
	}
	if c.Name != "amd64" {
		return CallUnknown
	}
	pc := regs.PC
	if hasCode(memory, pc-2, x86Syscall) {
		pc -= 2
	}
	switch {
	case hasCode(memory, pc-5, loadEAX) && hasCode(memory, pc-2, "\x00\x00"):
		return cmp.Or(map[uint32]SystemCall{202: CallFutex, 73: CallFlock, 72: CallFcntl, 230: CallClockNanosleep}[memory.Reader().U32(pc-4)], CallOther)
	case hasCode(memory, pc-2, clearEAX):
		return CallOther
	}
	return CallUnknown
}

// MayPassConstant reports whether the code shortly before a call loads a constant into a register.
// It reports true if it can't tell, as on any CPU but x86-64.
func (c *CPU) MayPassConstant(memory *mem.Memory, returnAddress mem.Addr, constant uint32) bool {
	const reach, loadConstant, registerBits = 64, 0xb8, 7
	if c.Name != "amd64" {
		return true
	}
	code, err := memory.Bytes(returnAddress-reach, reach)
	for ; len(code) > 4; code = code[1:] {
		if code[0]&^registerBits == loadConstant && binary.LittleEndian.Uint32(code[1:]) == constant {
			return true
		}
	}
	return err != nil
}

// TakesAddress reports whether a function computes an address: from the pc, or as a field of the structure at base, unless that is zero.
// It reports false on any CPU but x86-64.
func (c *CPU) TakesAddress(memory *mem.Memory, function mem.Range, addr, base mem.Addr) bool {
	const lea, modeAndBase, fromPC, mode, fromRegister, hasIndexByte = 0x8d, 0xc7, 0x05, 0xc0, 0x80, 0x84
	const largestFunction, longestLEA = 64 << 10, 7
	if c.Name != "amd64" || function.End-function.Start > largestFunction {
		return false
	}
	code, _ := memory.Bytes(function.Start, int(function.End-function.Start))
	for at := range len(code) - longestLEA + 1 {
		if code[at] != lea {
			continue
		}
		operand, start := code[at+1], at+2
		if operand&modeAndBase == hasIndexByte {
			start++
		}
		offset := mem.Offset(int32(binary.LittleEndian.Uint32(code[start:])))
		if operand&modeAndBase == fromPC && function.Start.Add(mem.Offset(start+4)+offset) == addr || operand&mode == fromRegister && base != 0 && base.Add(offset) == addr {
			return true
		}
	}
	return false
}

// InSpinLock reports whether pc is in the loop of glibc's pthread_spin_lock on x86-64.
func (c *CPU) InSpinLock(memory *mem.Memory, pc mem.Addr) bool {
	const pause, compareWithZero, jumpIfGreater = "\xf3\x90", "\x83\x3f\x00", "\x7f"
	return c.Name == "amd64" && slices.ContainsFunc([]mem.Addr{0, 2, 5, 7}, func(offset mem.Addr) bool {
		return hasCode(memory, pc-offset, pause+compareWithZero+jumpIfGreater)
	})
}

// ThreadRecord returns a range that covers the C library's record of the thread with this thread pointer.
func (c *CPU) ThreadRecord(threadPointer mem.Addr) mem.Range {
	const size = 2304
	if c.Name == "arm64" {
		return mem.Span(threadPointer-size, size)
	}
	return mem.Span(threadPointer, size)
}

// SystemCallReturned reports whether a system call has ended with 0 or EAGAIN, as a futex does that was woken or never slept.
func (c *CPU) SystemCallReturned(memory *mem.Memory, regs *Regs) bool {
	const result, tryAgain = 0, -11 // the same register on x86-64 and arm64
	value, known := regs.Get(result)
	return known && !c.Windowed && (value == 0 || int64(value) == tryAgain) && !hasCode(memory, regs.PC, c.systemCall)
}

// SystemCallSucceeded reports whether a system call has ended with no error, and so was not broken off to stop its thread.
func (c *CPU) SystemCallSucceeded(memory *mem.Memory, regs *Regs) bool {
	const result = 0
	value, known := regs.Get(result)
	return known && !c.Windowed && int64(value) >= 0 && !hasCode(memory, regs.PC, c.systemCall)
}

// SystemCallInterrupted reports whether a system call was broken off to stop its thread. Linux then leaves ERESTARTSYS
// as its result, or has already put the pc back to restart it.
func (c *CPU) SystemCallInterrupted(memory *mem.Memory, regs *Regs) bool {
	const result, restart = 0, -512
	value, known := regs.Get(result)
	return known && !c.Windowed && (int64(value) == restart || hasCode(memory, regs.PC, c.systemCall))
}

// InSystemCall reports whether a thread that was stopped at pc was in the kernel for a system call.
// The pc is after that instruction, or back at it if Linux will restart the call.
func (c *CPU) InSystemCall(memory *mem.Memory, pc mem.Addr) bool {
	length := mem.Addr(max(len(c.systemCall), c.minInstruction))
	return hasCode(memory, pc-length, c.systemCall) || hasCode(memory, pc, c.systemCall)
}
