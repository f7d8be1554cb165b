package hotspot

import (
	"bytes"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/native/cfi"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// fatalPrefix is what the VM prints before the message of JNI's FatalError, and of a failed -Xcheck:jni.
const fatalPrefix = "FATAL ERROR in native method: "

// explainJNIFatalError recognises an abort for which the VM writes no error report: native code called
// FatalError, or -Xcheck:jni refused its call. That code is at fault.
func (s *snapshot) explainJNIFatalError(crash *vm.Crash) {
	frames := crash.Stack.Frames
	caller := crash.Frame
	for caller < len(frames) && frames[caller].Code == nil && s.libjvm.Contains(frames[caller].LookupPC()) {
		caller++
	}
	if caller == crash.Frame || caller == len(frames) {
		return
	}
	for i := crash.Frame; i < caller; i++ {
		if entry, ok := s.functionStart(&frames[i]); ok && s.isFatalError(entry) {
			crash.Request = "JNI FatalError"
			if message, ok := s.process.CPU.Argument(s.memory, entry, &frames[i].Regs, 1); ok {
				crash.Message = s.optionalText(message)
			}
		}
	}
	if crash.Message == "" {
		crash.Message = s.printedFatalError(&frames[caller])
	}
	entered, _ := s.libjvm.SymbolAt(frames[caller-1].LookupPC())
	if crash.Request == "" && (crash.Message != "" || strings.HasPrefix(entered.Name, "checked_jni_")) {
		crash.Request = "failed JNI check"
	}
	if crash.Request != "" {
		crash.Cause, crash.Frame = model.CauseAssertion, caller
	}
}

// functionStart needs no symbols: it asks libjvm's unwind table.
func (s *snapshot) functionStart(frame *unwind.Frame) (mem.Addr, bool) {
	header, ok := s.libjvm.EHFrameHeader()
	if !ok {
		return 0, false
	}
	function, err := cfi.FromHeader(s.process.CPU, s.memory, header.Start).Find(frame.LookupPC())
	return function.Start, err == nil
}

// isFatalError knows the function by its name or, in a stripped libjvm, by its place in a table of JNI's
// functions. The JNI specification fixes that: four empty slots, GetVersion, and at 18 FatalError.
func (s *snapshot) isFatalError(function mem.Addr) bool {
	const reserved, index = 4, 18
	if symbol, named := s.libjvm.SymbolAt(function); named {
		return strings.HasSuffix(symbol.Name, "jni_FatalError")
	}
	word := s.memory.WordSize
	for _, variables := range s.libjvm.Data() {
		for slot, value := range s.memory.Search().Words(variables) {
			if value != function {
				continue
			}
			r, table := s.memory.Reader(), slot.Add(-index*word)
			empty := !slices.ContainsFunc(r.Bytes(table, int(reserved*word)), func(b byte) bool { return b != 0 })
			if empty && s.libjvm.Contains(r.Ptr(table.Add(reserved*word))) && r.Ptr(slot) == function {
				return true
			}
		}
	}
	return false
}

// printedFatalError returns the message from the buffer in which the VM formatted it, on the stack below
// its caller. Later calls may have written over that, so only a whole line counts.
func (s *snapshot) printedFatalError(caller *unwind.Frame) string {
	const reach = 8 << 10
	sp, _ := s.process.CPU.StackPointer(&caller.Regs)
	var line string
	for start, piece := range s.memory.Search().Pieces(mem.Range{Start: sp.Add(-reach), End: sp}) {
		if at := bytes.LastIndex(piece, []byte(fatalPrefix)); at >= 0 {
			line = s.optionalText(start.Add(mem.Offset(at)))
		}
	}
	message, whole := strings.CutSuffix(strings.TrimPrefix(line, fatalPrefix), "\n")
	if !whole || strings.ContainsFunc(message, func(r rune) bool { return r < ' ' || r == '\uFFFD' }) {
		return ""
	}
	return message
}
