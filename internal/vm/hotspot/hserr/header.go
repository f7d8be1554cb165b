package hserr

import (
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/prefix"
	"corewalk/internal/vm/hotspot/crash"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// header is the lines that begin with "#". The JVM prints them on the console too.
type header struct {
	// signal names a signal or an exception of Windows, and id is its number. For a failure that the JVM found, both are zero.
	signal     string
	id         uint32
	pc         mem.Addr
	sentByKill bool
	// tid is zero for JDK 8 on Linux, which prints the address of the C library's record.
	pid, tid int
	// failure is set if there is no signal. It has no message yet if that was cut off, which unfinished then says.
	failure    *crash.Failure
	unfinished bool
	// call is how native memory was asked for: malloc, mmap or mprotect.
	call string

	version   vmstructs.Version
	platform  string
	collector gc.Kind
	// frame is the line of the problematic frame.
	frame string
}

func (h *header) saysWhatFailed() bool { return h.signal != "" || h.failure != nil && !h.unfinished }

// isSameCrash allows for the console's lines on a lack of memory, which have no pid.
func (h *header) isSameCrash(other *header) bool {
	if h.failure != nil && other.failure != nil && h.failure.Allocation && (h.pid == 0 || other.pid == 0) {
		return h.failure.Size == other.failure.Size && h.failure.Detail == other.failure.Detail
	}
	return h.pid == other.pid && h.tid == other.tid && h.pc == other.pc && h.id == other.id
}

// mostHeaderLines bounds the search in a console's output, which goes on with other things.
const mostHeaderLines = 120

func readHeader(log lines) (h header) {
	marked := strings.HasPrefix(log[0], "#") // Markdown takes the marks away
	var previous string
	for i, line := range log[:min(len(log), mostHeaderLines)] {
		text, hasMark := strings.CutPrefix(line, "#")
		if strings.HasPrefix(line, "-----") && strings.Contains(squeezed(line), " R ") { // SUMMARY or THREAD
			break
		} else if marked && !hasMark {
			continue
		}
		text = strings.TrimSpace(text)
		switch {
		case h.unfinished:
			h.readMessage(text, log[i+1:], marked)
		case hasWords(previous, memoryBanner) && text != "":
			h.readAllocation(text)
		case hasWords(previous, "Problematic frame:") && text != "":
			h.frame = text
		case h.pid == 0 && strings.Contains(text, "pid="):
			h.readFailure(text)
		}
		if rest, ok := cutWords(text, "JRE version:"); ok {
			h.readRelease(squeezed(rest))
		} else if rest, ok := cutWords(text, "Java VM:"); ok {
			h.readVM(squeezed(rest))
		}
		previous = text
	}
	return h
}

// The ids of the failures that the JVM finds by itself begin so.
const internalIDs = 0xe000000

// readFailure reads such as "SIGSEGV (0xb) at pc=0x7f10, pid=1, tid=7" and "Internal Error (debug.cpp:271), pid=1, tid=7".
func (h *header) readFailure(text string) bool {
	name, rest, _ := strings.Cut(text, "(")
	place, rest, _ := strings.Cut(rest, ")")
	pid, hasPID := intAfter(rest, ", pid=")
	if name = squeezed(strings.TrimSpace(name)); !hasPID || !prefix.Any(name, "SIG", "EXCEPTION_", "Internal Error", "Out of Memory Error", "INVALID", "UNKNOWN") {
		return false
	}
	h.pid, h.sentByKill = int(pid), indexWords(rest, "sent by kill") >= 0
	h.pc, _ = hexAfter(rest, "pc=")
	h.tid = readTID(rest)
	id, after, isID := cutHex(place)
	if isID = isID && after == ""; isID && id>>4 != internalIDs {
		if h.signal, h.id = name, uint32(id); !prefix.Any(name, "SIG", "EXCEPTION_") || name == "EXCEPTION_??" {
			h.signal = "exception " + id.String()
		}
		return true
	}
	if h.failure == nil {
		h.failure = &crash.Failure{Allocation: name == "Out of Memory Error"}
		h.unfinished = !h.failure.Allocation
	}
	if at := strings.LastIndexByte(place, ':'); at > 0 {
		line, _, _ := cutInt(place[at+1:])
		h.failure.File, h.failure.Line = baseName(place[:at]), int(line)
	}
	return true
}

// readTID tells a thread's id from the address that JDK 8 prints in its place on Linux. It prints either in hexadecimal.
func readTID(text string) int {
	const highest = 1 << 22
	text, _ = afterWords(text, "tid=")
	tid, _, _ := cutInt(text)
	if number, _, ok := cutHex(text); ok && strings.HasPrefix(text, "0x") {
		tid = int64(number)
	}
	if tid < 0 || tid > highest {
		return 0
	}
	return int(tid)
}

// readMessage reads the line after an internal error's. A message of several lines has a mark only on its first.
func (h *header) readMessage(text string, following lines, marked bool) {
	if h.unfinished = false; text == "" || hasWords(text, "JRE version:") {
		return
	}
	text = squeezed(text)
	const mostLines = 8
	for i, line := range following[:min(len(following), mostLines)] {
		if marked && line[0] == '#' {
			// On a console, other threads' output comes between the lines.
			if _, _, isFile := following.find("Stack: ["); i > 0 && isFile {
				text += "\n" + strings.Join(following[:i], "\n")
			}
			break
		}
	}
	if message, alone := strings.CutPrefix(text, "Error: "); alone {
		h.failure.Message = message
	} else {
		h.failure.Message, h.failure.Detail, _ = strings.Cut(text, ": ")
	}
}

// readAllocation reads such as "Native memory allocation (mmap) failed to map 4096 bytes for committing reserved memory."
// If the size is not known, the line has only what follows "for".
func (h *header) readAllocation(text string) {
	h.failure = &crash.Failure{Allocation: true, Detail: squeezed(text)}
	rest, ok := strings.CutPrefix(h.failure.Detail, "Native memory allocation (")
	if !ok {
		return
	}
	h.call, rest, _ = strings.Cut(rest, ") ")
	size, rest, _ := cutInt(afterFields(rest, len([...]string{"failed", "to", "map"})))
	rest = strings.TrimPrefix(rest, " bytes")
	h.failure.Size, h.failure.Detail = uint64(max(size, 0)), strings.TrimPrefix(strings.TrimPrefix(rest, " for "), ". Error detail: ")
}
