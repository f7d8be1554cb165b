package hserr

import (
	"encoding/binary"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/vm"
)

// Context implements vm.Log.
func (l *Log) Context() vm.LoggedContext { return l.context() }

func (l *Log) readContext() vm.LoggedContext {
	context := vm.LoggedContext{Regs: arch.Regs{PC: l.header.pc}, Registers: readRegisters(l.lines.after("Registers:"))}
	image := mem.Image{}
	context.Memory = &mem.Memory{Source: image, Order: binary.LittleEndian, WordSize: l.wordSize()}
	switch _, cpu := l.platform(); cpu {
	case "amd64":
		context.CPU = arch.AMD64()
	case "arm64":
		context.CPU = arch.ARM64()
	case "sparc", "sparc64":
		context.CPU, context.Memory.Order = arch.SPARC(l.wordSize()), binary.BigEndian
	}
	for _, heading := range []string{"Top of Stack:", "Instructions:"} {
		readHexDump(l.lines.after(heading), context.Memory.Order, image)
	}
	if cpu := context.CPU; cpu != nil {
		for reg := range cpu.NumRegs() {
			if value, ok := context.Register(namesOf(cpu, reg)...); ok {
				context.Regs.Set(reg, value)
			}
		}
		if _, listed := cpu.StackPointer(&context.Regs); !listed { // as on arm64
			if sp, ok := hexAfter(l.lines.value("Top of Stack:"), "sp="); ok {
				context.Regs.Set(cpu.SP, sp)
			}
		}
	}
	return context
}

func (l *Log) wordSize() mem.Offset {
	if product := l.header.version.Product; product != "" && !strings.Contains(product, "64-Bit") {
		return 4
	}
	return 8
}

// namesOf lists what the logs of different systems call a register.
func namesOf(cpu *arch.CPU, reg arch.Reg) []string {
	switch name := cpu.RegName(reg); {
	case cpu.Windowed && reg == cpu.SP:
		return []string{"o6"}
	case cpu.Windowed && reg == cpu.FP:
		return []string{"i6"}
	case name == "x29":
		return []string{name, "r29", "fp"}
	case name == "x30":
		return []string{name, "r30", "lr"}
	case name[0] == 'x':
		return []string{name, "r" + name[1:]}
	default:
		return []string{name}
	}
}

// readRegisters reads lines such as "R8 =0x0000000000000007, R9 =0x00007f7f200c1ac0", up to the vector registers.
func readRegisters(section lines) (registers []vm.LoggedRegister) {
	const most, longestName = 128, 8
	for _, line := range section {
		before := len(registers)
		for len(registers) < most {
			name, rest, _ := strings.Cut(line, "=")
			value, rest, ok := cutHex(strings.TrimSpace(rest))
			if name = strings.Trim(name, ", \t"); !ok || len(name) > longestName || strings.ContainsAny(name, "[ :") {
				break
			}
			registers, line = append(registers, vm.LoggedRegister{Name: strings.ToLower(name), Value: value}), rest
		}
		if len(registers) == before {
			break
		}
	}
	return registers
}

// readHexDump reads lines such as "0x00007f10:   48 8b 04 24". Each has up to 16 bytes, in units of any one size.
func readHexDump(section lines, order binary.ByteOrder, image mem.Image) {
	const lineBytes, mostLines = 16, 256
	var start mem.Addr
	for i, line := range section[:min(len(section), mostLines)] {
		addr, rest, ok := cutHex(strings.TrimLeft(line, "=> \t"))
		if rest, isDump := strings.CutPrefix(rest, ":"); ok && isDump {
			line = strings.TrimSpace(rest)
		} else {
			return
		}
		for strings.HasPrefix(line, "?? ") { // bytes that could not be read
			addr, line = addr+1, line[len("?? "):]
		}
		if i == 0 || addr != start+mem.Addr(len(image[start])) {
			start = addr
		}
		var data []byte
		for size := 0; len(data) < lineBytes; {
			var field string
			field, line = cutField(line)
			value, rest, ok := cutHex(field)
			if !ok || rest != "" || size != 0 && len(field) != 2*size || len(field)%2 != 0 || len(field) > 16 {
				break
			}
			var word [8]byte
			order.PutUint64(word[:], uint64(value))
			if size = len(field) / 2; order == binary.BigEndian {
				data = append(data, word[8-size:]...)
			} else {
				data = append(data, word[:size]...)
			}
		}
		if len(data) > 0 {
			image[start] = append(image[start], data...)
		}
	}
}
