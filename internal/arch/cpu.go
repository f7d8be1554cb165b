package arch

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"corewalk/internal/mem"
)

// CPU describes one kind of processor. It does not change once it is made.
type CPU struct {
	// Name is spelled as in GOARCH: "amd64", "arm64", "sparc" or "sparc64".
	Name     string
	WordSize mem.Offset
	Order    binary.ByteOrder
	SP, FP   Reg
	// Link is the DWARF number of the return address: a register, or on x86-64 the next number after them.
	Link Reg
	// Preserved holds the registers that a call leaves as they were.
	Preserved RegSet
	// StackAlign is the alignment of the stack pointer at a call.
	StackAlign mem.Offset
	// CallPushes is how far a call moves the stack pointer.
	CallPushes mem.Offset
	// StackBias is the distance from the value of the stack or frame pointer to the address that it stands for.
	StackBias mem.Offset
	// Windowed says that calls shift a window of registers, as on SPARC.
	Windowed bool

	// returnOffset is the distance from the address that a call saves to where it returns.
	returnOffset mem.Offset
	// signatureBits are the bits of a return address that pointer authentication may use.
	signatureBits mem.Addr
	// minInstruction and maxInstruction bound the length of an instruction.
	minInstruction, maxInstruction int
	lazyBinding                    lazyBinding
	// systemCall is how the instruction for a system call begins.
	systemCall string
	// signalReturns are the forms of the code through which a signal handler returns.
	signalReturns []signalReturn

	// arguments lists the first registers that pass them, on a CPU whose decoder tells Effects.
	arguments []Reg
	regNames  []string
	// linuxSignals holds the names of Linux's signals by number.
	linuxSignals []string
	family
}

// lazyBinding describes the head of a PLT that has no unwind table, and leaves words on the stack for the dynamic linker.
type lazyBinding struct {
	// push lies so many bytes before the jump.
	push           string
	before, pushes mem.Offset
}

// family is the behaviour that each CPU's file supplies.
type family interface {
	// linuxThread decodes the register set of NT_PRSTATUS.
	linuxThread(regset *mem.Cursor) (regs Regs, threadPointer mem.Addr)
	// Decode reads the instruction with which code begins, and which lies at pc. It reports false for one that is cut short or invalid.
	Decode(code []byte, pc mem.Addr) (Instruction, bool)
	// Spell returns the text of one whole instruction in GNU's syntax, or nothing.
	Spell(code []byte, pc mem.Addr) string
	// accessOf tells how the instruction with which code begins uses addr, or is empty.
	accessOf(code []byte, regs *Regs, addr mem.Addr) Access
	// readSignalFrame reads what the kernel saved for the handler that returns to this pc and stack pointer.
	readSignalFrame(memory *mem.Memory, pc, sp mem.Addr) (signalFrame, error)
	// IsNewThread reports whether these registers run the child's side of the clone system call,
	// which is a thread's first frame. Unwind tables leave it out, or describe only the parent's side.
	IsNewThread(memory *mem.Memory, regs *Regs) bool
}

// ForMachine returns the CPU that an ELF header names.
func ForMachine(machine elf.Machine, class elf.Class, order binary.ByteOrder) (*CPU, error) {
	var cpu *CPU
	switch machine {
	case elf.EM_X86_64:
		cpu = AMD64()
	case elf.EM_AARCH64:
		cpu = ARM64()
	case elf.EM_SPARC, elf.EM_SPARC32PLUS:
		cpu = SPARC(4)
	case elf.EM_SPARCV9:
		cpu = SPARC(8)
	}
	if cpu == nil || cpu.Order != order || (class == elf.ELFCLASS64) != (cpu.WordSize == 8) {
		return nil, fmt.Errorf("unsupported CPU: %v, %v, %v", machine, class, order)
	}
	return cpu, nil
}

// WithAddressesBelow returns the CPU of a process whose highest mapping ends at end. One that signs return
// addresses uses the bits above.
func (c *CPU) WithAddressesBelow(end mem.Addr) *CPU {
	const fewestBits = 39
	if c.signatureBits == 0 {
		return c
	}
	fitted := *c
	fitted.signatureBits = ^mem.Addr(0) << max(bits.Len64(uint64(end-1)), fewestBits)
	return &fitted
}

// NumRegs returns the number of general registers, which are numbered from zero.
func (c *CPU) NumRegs() Reg { return Reg(len(c.regNames)) }

// RegName returns a register's name as an assembler spells it.
func (c *CPU) RegName(reg Reg) string {
	if reg < c.NumRegs() {
		return c.regNames[reg]
	}
	return fmt.Sprintf("r%d", reg)
}

// StackPointer returns the address at which the stack pointer stands, and whether it is known.
func (c *CPU) StackPointer(regs *Regs) (mem.Addr, bool) {
	sp, known := regs.Get(c.SP)
	return sp.Add(c.StackBias), known
}

// Wrap cuts a value down to the word size.
func (c *CPU) Wrap(value mem.Addr) mem.Addr {
	if c.WordSize == 4 {
		return mem.Addr(uint32(value))
	}
	return value
}

// Word returns the word with which data begins.
func (c *CPU) Word(data []byte) mem.Addr {
	if c.WordSize == 4 {
		return mem.Addr(c.Order.Uint32(data))
	}
	return mem.Addr(c.Order.Uint64(data))
}

// ReturnAddress turns what a call saved into the address to which it returns.
func (c *CPU) ReturnAddress(saved mem.Addr) mem.Addr {
	return c.Wrap((saved &^ c.signatureBits).Add(c.returnOffset))
}

// LinuxThread decodes the general registers of NT_PRSTATUS, as they stand in a core's note (pr_reg)
// and as PTRACE_GETREGSET returns them. The thread pointer is zero if it is not among them.
func (c *CPU) LinuxThread(regset []byte) (regs Regs, threadPointer mem.Addr, err error) {
	cursor := mem.NewCursor(regset, c.Order)
	regs, threadPointer = c.linuxThread(cursor)
	if cursor.Err() != nil {
		return Regs{}, 0, fmt.Errorf("%d bytes are too few for the registers of %s", len(regset), c.Name)
	}
	if _, known := regs.Get(c.FP); !known {
		err = errors.New("the kernel saved neither its pc nor its youngest frames, since its stack pointer is off the stack")
	}
	return regs, threadPointer, err
}
