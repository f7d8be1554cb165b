package arch

import (
	"debug/elf"
	"encoding/binary"
	"fmt"

	"corewalk/internal/mem"
)

// CPU describes one kind of processor.
type CPU struct {
	// Name is spelled as in GOARCH: "amd64".
	Name     string
	WordSize mem.Offset
	Order    binary.ByteOrder
	SP, FP   Reg

	regNames []string
	// linuxSignals holds the names of Linux's signals by number.
	linuxSignals []string
	family
}

// family is the behaviour that each CPU's file supplies.
type family interface {
	// linuxThread decodes the register set of NT_PRSTATUS.
	linuxThread(regset *mem.Cursor) (regs Regs, threadPointer mem.Addr)
}

// ForMachine returns the CPU that an ELF header names.
func ForMachine(machine elf.Machine, class elf.Class, order binary.ByteOrder) (*CPU, error) {
	if machine == elf.EM_X86_64 && class == elf.ELFCLASS64 && order == binary.LittleEndian {
		return AMD64(), nil
	}
	return nil, fmt.Errorf("unsupported CPU: %v, %v, %v", machine, class, order)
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

// LinuxThread decodes the general registers of NT_PRSTATUS, as they stand in a core's note (pr_reg)
// and as PTRACE_GETREGSET returns them. The thread pointer is zero if it is not among them.
func (c *CPU) LinuxThread(regset []byte) (regs Regs, threadPointer mem.Addr, err error) {
	cursor := mem.NewCursor(regset, c.Order)
	regs, threadPointer = c.linuxThread(cursor)
	if cursor.Err() != nil {
		return Regs{}, 0, fmt.Errorf("%d bytes are too few for the registers of %s", len(regset), c.Name)
	}
	return regs, threadPointer, nil
}

// noReg stands for a slot of a saved register set that holds no general register.
const noReg Reg = 0xff

// readRegs reads one word into each of the listed registers.
func readRegs(cursor *mem.Cursor, wordSize mem.Offset, regs *Regs, order ...Reg) {
	for _, reg := range order {
		regs.Set(reg, mem.Addr(cursor.Word(wordSize)))
	}
}
