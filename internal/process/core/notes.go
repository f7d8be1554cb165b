package core

import (
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/process"
	"corewalk/internal/process/input"
)

// The notes of a Linux core that debug/elf has no name for.
const (
	noteAuxv    elf.NType = 6
	noteARMTLS  elf.NType = 0x401
	noteSignal  elf.NType = 0x53494749
	noteFiles   elf.NType = 0x46494c45
	siginfoSize           = 128
)

// notes is what a core says about its process besides memory.
type notes struct {
	cpu     *arch.CPU
	pid     int
	threads []process.Thread
	auxv    process.Auxv
	files   []process.Mapping
	gaps    []model.Gap
	// program is the first word of the command line.
	program string
	// flags are the kernel's for the first thread. They are zero if the writer of the core left them out.
	flags   uint64
	capture captureNote

	// solaris is nil for a Linux core.
	solaris *solarisNotes

	// signal is the first thread's: both the kernel and gdb put the signalled thread first.
	signal     arch.Signal
	byDebugger bool
}

func readNotes(data []byte, header *elfimage.Header, segments []elfimage.Segment, cpu *arch.CPU) (*notes, error) {
	n := &notes{cpu: cpu}
	if isSolaris(data, header, segments) {
		n.solaris = &solarisNotes{unspilled: mem.Image{}}
	}
	var cutOff, damaged bool
	budget := uint64(len(data)) // note segments don't overlap
	for _, segment := range segments {
		if segment.Type != elf.PT_NOTE {
			continue
		}
		held := surviving(data, segment)
		held = held[:min(budget, uint64(len(held)))]
		budget -= uint64(len(held))
		cutOff = cutOff || uint64(len(held)) < segment.FileSize
		for note, err := range header.Notes(held, 4) {
			if err != nil || note.Owner == "" {
				damaged = true
				break
			}
			damaged = !n.add(note) || damaged
			if len(n.threads) > MaxThreads {
				return nil, fmt.Errorf("has more threads than the limit of %d", MaxThreads)
			}
		}
	}
	switch {
	case len(n.threads) == 0 && cutOff:
		return nil, fmt.Errorf("is cut off after %s, before the list of threads (gdb writes that last): nothing can be read", input.ByteCount(uint64(len(data))))
	case len(n.threads) == 0:
		return nil, errors.New("is a core with no threads in it: it is damaged, or from another system")
	case cutOff:
		n.gaps = append(n.gaps, model.Gap{What: "threads may be missing", Why: model.Because("the core is cut off inside its list of threads", model.FixTruncated)})
	case damaged:
		n.gaps = append(n.gaps, model.Gap{What: "threads or libraries may be missing", Why: model.Because("the core's notes are damaged", model.FixDamagedFile)})
	}
	if n.isFatal() {
		n.threads[0].Fatal = &n.signal
	}
	if n.pid == 0 {
		n.pid = n.threads[0].TID
	}
	return n, nil
}

// surviving returns as much of a segment as the file holds.
func surviving(data []byte, segment elfimage.Segment) []byte {
	rest := data[min(segment.Offset, uint64(len(data))):]
	size := min(segment.FileSize, uint64(len(rest)))
	return rest[:size:size]
}

// add takes in one note, and reports whether it was sound.
func (n *notes) add(note elfimage.Note) bool {
	switch note.Owner {
	case "CORE":
		if n.solaris != nil {
			return n.addSolaris(note)
		}
		return n.addCore(note)
	case "LINUX":
		if note.Type == noteARMTLS && len(n.threads) > 0 {
			n.threads[len(n.threads)-1].ThreadPointer = mem.Addr(mem.NewCursor(note.Data, n.cpu.Order).Word(n.cpu.WordSize))
		}
	case "GDB":
		n.byDebugger = true
	case ownOwner:
		return note.Type != noteCapture || n.addCapture(note.Data)
	}
	return true
}

// addCapture takes in the note that follows the threads in a core that corewalk wrote.
func (n *notes) addCapture(data []byte) bool {
	if json.Unmarshal(data, &n.capture) != nil {
		return false
	}
	index := map[int]int{}
	for i, thread := range n.threads {
		index[thread.TID] = i
	}
	for _, captured := range n.capture.Threads {
		if i, ok := index[captured.TID]; ok {
			n.threads[i].Name = captured.Name
			continue
		}
		thread := process.Thread{TID: captured.TID, Name: captured.Name}
		if captured.Error != "" {
			thread.Err = model.Because(captured.Error, model.FixOtherInstant)
		} else {
			thread.Regs.PC = captured.PC
			thread.Regs.Set(n.cpu.SP, captured.SP)
		}
		n.threads = append(n.threads, thread)
	}
	return true
}

func (n *notes) addCore(note elfimage.Note) bool {
	switch note.Type {
	case elf.NT_PRSTATUS:
		return n.addThread(note.Data)
	case elf.NT_PRPSINFO:
		// The fields before the pid vary by CPU. After it come three ids, the name and the arguments.
		const fromPIDOn = 4*4 + 16 + 80
		if len(note.Data) < fromPIDOn {
			return false
		}
		n.pid = int(int32(n.cpu.Order.Uint32(note.Data[len(note.Data)-fromPIDOn:])))
		if word := int(n.cpu.WordSize); len(note.Data) >= fromPIDOn+2*word {
			n.flags = uint64(n.cpu.Word(note.Data[word:]))
		}
		command, _, _ := strings.Cut(string(note.Data[len(note.Data)-80:]), "\x00")
		n.program, _, _ = strings.Cut(command, " ")
	case noteSignal:
		if len(note.Data) < siginfoSize {
			return false
		}
		if signal := n.cpu.LinuxSignal(note.Data); len(n.threads) > 1 {
			n.byDebugger = true // the kernel writes this note once
		} else if signal.Number == n.signal.Number {
			n.signal = signal
		}
	case noteAuxv:
		n.auxv = process.ParseAuxv(note.Data, n.cpu)
	case noteFiles:
		return n.addFiles(note.Data)
	}
	return true
}

// notForked does not go by a debugger's core, whose thread ids may be those from outside the process's container.
func (n *notes) notForked() bool {
	return n.capture.NotForked || n.isFatal() && !n.byDebugger && n.solaris == nil && n.flags != 0 && n.flags&process.ForkedWithoutExec == 0
}

// statusLayout returns where struct elf_prstatus has the current signal, the thread's id and the registers.
func statusLayout(word mem.Offset) (signalAt, tidAt, registersAt int) {
	tidAt = 16 + 2*int(word)
	return 12, tidAt, tidAt + 4*4 + 8*int(word)
}

func (n *notes) addThread(status []byte) bool {
	signalAt, tidAt, registersAt := statusLayout(n.cpu.WordSize)
	end := len(status) - int(n.cpu.WordSize) // pr_fpvalid
	if end < registersAt {
		return false
	}
	thread := process.Thread{TID: int(int32(n.cpu.Order.Uint32(status[tidAt:])))}
	thread.Blocked = arch.SignalSet(n.cpu.Word(status[tidAt-int(n.cpu.WordSize):])) // pr_sighold
	thread.Regs, thread.ThreadPointer, thread.Err = n.cpu.LinuxThread(status[registersAt:end])
	if len(n.threads) == 0 {
		n.signal = n.bareSignal(n.cpu.Order.Uint16(status[signalAt:]))
	}
	n.threads = append(n.threads, thread)
	return true
}

// bareSignal describes a signal by its number alone, which is all that qemu and old kernels record.
func (n *notes) bareSignal(number uint16) arch.Signal {
	info := make([]byte, siginfoSize)
	n.cpu.Order.PutUint32(info, uint32(number))
	name := n.cpu.LinuxSignal(info).Name
	fault := name == "SIGSEGV" || name == "SIGBUS" || name == "SIGILL" || name == "SIGFPE"
	return arch.Signal{Number: int(number), Name: name, Fault: fault}
}

// isFatal reports whether the recorded signal ended the process, or was about to. A debugger also
// records the signal by which it stopped the process itself.
func (n *notes) isFatal() bool {
	switch n.signal.Name {
	case "SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGSYS", "SIGEMT":
		return true
	case "SIGQUIT", "SIGTRAP", "SIGXCPU", "SIGXFSZ":
		return !n.byDebugger
	default:
		return false
	}
}

func (n *notes) addFiles(data []byte) bool {
	c, word := mem.NewCursor(data, n.cpu.Order), n.cpu.WordSize
	count, pageSize := c.Word(word), c.Word(word)
	if count > uint64(c.Left())/uint64(3*word) {
		return false
	}
	files := make([]process.Mapping, count)
	for i := range files {
		files[i].Range = mem.Range{Start: mem.Addr(c.Word(word)), End: mem.Addr(c.Word(word))}
		files[i].FileOffset = int64(c.Word(word) * pageSize & math.MaxInt64)
	}
	for i := range files {
		files[i].Path, files[i].Deleted = strings.CutSuffix(c.CString(), process.DeletedMark)
	}
	if c.Err() == nil {
		n.files = files
	}
	return c.Err() == nil
}
