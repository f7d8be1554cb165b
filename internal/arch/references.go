package arch

import "corewalk/internal/mem"

// Reference is an instruction's use of a fixed address.
type Reference struct {
	// Next is the address of the instruction that follows.
	Next mem.Addr
	// Addr is zero for a call through a register. For one through a table, it is that of the table's entry.
	Addr mem.Addr
	// Call marks a call, and a jump that leaves the function.
	Call bool
}

// References lists, in order, the addresses that a function forms, reads or calls. Some are numbers that
// only look like addresses. It knows x86-64, and stops where the code can't be read.
func (c *CPU) References(memory *mem.Memory, function mem.Range) (found []Reference) {
	const moveToRegister, moveToMemory, lowestAddress = 0xb8, 0xc7, 64 << 10
	if c.Name != "amd64" {
		return nil
	}
	for code, next := memory.Peek(function), function.Start; len(code) > 0; {
		var f x86Fields
		length, ok := f.read(code)
		if !ok {
			break
		}
		code, next = code[length:], next.Add(length)
		var in Instruction
		f.interpret(&in, next)
		switch {
		case f.fixed:
			found = append(found, Reference{next, next.Add(f.displacement), in.Flow == FlowCall || in.TailCall})
		case in.Flow == FlowCall, in.Target != 0 && !function.Contains(in.Target):
			found = append(found, Reference{next, in.Target, true})
		case f.table == mapOneByte && (f.opcode&^7 == moveToRegister || f.opcode == moveToMemory) && f.immediate >= lowestAddress:
			found = append(found, Reference{Next: next, Addr: mem.Addr(f.immediate)}) // in a program with a fixed address
		}
	}
	return found
}
