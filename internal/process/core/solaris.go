package core

import (
	"bytes"
	"debug/elf"
	"maps"

	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/process"
)

// The notes of a Solaris core. Those of its first segment, in an older format, have Linux's
// numbers and other layouts, and are passed over.
const (
	solarisWindows      elf.NType = 7
	solarisStatus       elf.NType = 10
	solarisInfo         elf.NType = 13
	solarisThreadStatus elf.NType = 16

	solarisProgramName process.AuxKey = 2014
)

// solarisNotes is what only a Solaris core says.
type solarisNotes struct {
	// unspilled holds the register windows that the kernel could not write to their stacks.
	unspilled mem.Image
}

// isSolaris goes by the notes, since old releases leave the header's OS field empty.
func isSolaris(data []byte, header *elfimage.Header, segments []elfimage.Segment) bool {
	const noteSegments = 2
	seen := 0
	for _, segment := range segments {
		if segment.Type != elf.PT_NOTE {
			continue
		}
		if seen++; seen > noteSegments {
			break
		}
		for note, err := range header.Notes(surviving(data, segment), 4) {
			if err != nil || note.Owner != "CORE" || note.Type == noteFiles {
				break
			}
			if note.Type == solarisStatus || note.Type == solarisThreadStatus {
				return true
			}
		}
	}
	return header.OSABI == elf.ELFOSABI_SOLARIS
}

// addSolaris takes in one note, and reports whether it was sound. Only SPARC's threads are understood.
func (n *notes) addSolaris(note elfimage.Note) bool {
	c := mem.NewCursor(note.Data, n.cpu.Order)
	switch note.Type {
	case solarisInfo:
		const pidAt, argumentsSize = 8, 80
		c.MoveTo(pidAt)
		n.pid = int(int32(c.U32()))
		c.MoveTo(n.byWidth(104, 152))
		arguments, _, _ := bytes.Cut(c.Bytes(argumentsSize), []byte{0})
		program, _, _ := bytes.Cut(arguments, []byte(" "))
		n.program = string(program)
	case noteAuxv:
		n.auxv = process.Auxv{}
		for c.Left() > 0 {
			key := process.AuxKey(c.U32()) // an int, padded to a word
			c.Bytes(int(n.cpu.WordSize) - 4)
			n.auxv[key] = mem.Addr(c.Word(n.cpu.WordSize))
		}
		n.auxv[process.AuxProgramName] = n.auxv[solarisProgramName]
	case solarisThreadStatus:
		return n.cpu.Windowed && n.addSolarisThread(note.Data)
	case solarisWindows:
		maps.Copy(n.solaris.unspilled, n.cpu.SolarisWindows(note.Data))
	}
	return c.Err() == nil
}

// addSolarisThread reads an lwpstatus_t.
func (n *notes) addSolarisThread(status []byte) bool {
	const idAt, signalAt, siginfoAt = 4, 12, 16
	contextAt, registersAt := n.byWidth(220, 360), n.byWidth(344, 544)
	if len(status) < registersAt {
		return false
	}
	thread := process.Thread{TID: int(n.cpu.Order.Uint32(status[idAt:])), SolarisContext: n.cpu.Word(status[contextAt:])}
	thread.Regs, thread.ThreadPointer, thread.Err = n.cpu.LinuxThread(status[registersAt:]) // they begin alike
	n.threads = append(n.threads, thread)
	// Threads are listed by id. The one that took the signal goes first, as in a Linux core.
	if number := int(n.cpu.Order.Uint16(status[signalAt:])); number != 0 && n.signal.Number == 0 {
		n.signal = n.cpu.SolarisSignal(number, status[siginfoAt:])
		copy(n.threads[1:], n.threads)
		n.threads[0] = thread
	}
	return true
}

func (n *notes) byWidth(narrow, wide int) int {
	if n.cpu.WordSize == 4 {
		return narrow
	}
	return wide
}
