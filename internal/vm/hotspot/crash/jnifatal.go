package crash

import (
	"bytes"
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
func (d *Diagnoser) explainJNIFatalError(crash *vm.Crash) {
	frames := crash.Stack.Frames
	caller := crash.Frame
	for caller < len(frames) && frames[caller].Code == nil && d.Libjvm.Contains(frames[caller].LookupPC()) {
		caller++
	}
	if caller == crash.Frame || caller == len(frames) {
		return
	}
	for i := crash.Frame; i < caller; i++ {
		if entry, ok := d.functionStart(&frames[i]); ok && d.isFatalError(entry) {
			crash.Request = "JNI FatalError"
			if message, ok := d.Process.CPU.Argument(d.Process.Memory, entry, &frames[i].Regs, 1); ok {
				crash.Message = d.optionalText(message)
			}
		}
	}
	if crash.Message == "" {
		crash.Message = d.printedFatalError(&frames[caller])
	}
	entered, _ := d.Libjvm.SymbolAt(frames[caller-1].LookupPC())
	if crash.Request == "" && (crash.Message != "" || strings.HasPrefix(entered.Name, "checked_jni_")) {
		crash.Request = "failed JNI check"
	}
	if crash.Request != "" {
		crash.Cause, crash.Frame = model.CauseAssertion, caller
	}
}

// functionStart needs no symbols: it asks libjvm's unwind table.
func (d *Diagnoser) functionStart(frame *unwind.Frame) (mem.Addr, bool) {
	header, ok := d.Libjvm.EHFrameHeader()
	if !ok {
		return 0, false
	}
	function, err := cfi.FromHeader(d.Process.CPU, d.Process.Memory, header.Start).Find(frame.LookupPC())
	return function.Start, err == nil
}

// isFatalError knows the function by its name or, in a stripped libjvm, by its place in a table of JNI's functions.
func (d *Diagnoser) isFatalError(function mem.Addr) bool {
	const index = 18
	if symbol, named := d.Libjvm.SymbolAt(function); named {
		return strings.HasSuffix(symbol.Name, "jni_FatalError")
	}
	return d.jniSlotOf(function) == index
}

// printedFatalError returns the message from the buffer in which the VM formatted it, on the stack below
// its caller. Later calls may have written over that, so only a whole line counts.
func (d *Diagnoser) printedFatalError(caller *unwind.Frame) string {
	const reach = 8 << 10
	sp, _ := d.Process.CPU.StackPointer(&caller.Regs)
	var line string
	for start, piece := range d.Process.Memory.Search().Pieces(mem.Range{Start: sp.Add(-reach), End: sp}) {
		if at := bytes.LastIndex(piece, []byte(fatalPrefix)); at >= 0 {
			line = d.optionalText(start.Add(mem.Offset(at)))
		}
	}
	message, whole := strings.CutSuffix(strings.TrimPrefix(line, fatalPrefix), "\n")
	if !whole || strings.ContainsFunc(message, func(r rune) bool { return r < ' ' || r == '\uFFFD' }) {
		return ""
	}
	return message
}
