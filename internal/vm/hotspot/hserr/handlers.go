package hserr

import (
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// handling returns what the log tells of signal handlers and of the exit. It may add a signal's frame to the thread.
func (l *Log) handling(crash *model.Crash, thread *loggedThread) (handling model.Handling) {
	handling.Later = l.laterFaults()
	if strings.Contains(l.lines.value("VM state:"), "(shutting down)") {
		handling.Shutdown = model.RuntimeEnded
		if l.lines.value("Launcher Type:") == "SUN_STANDARD" {
			handling.Shutdown = model.ProcessEnding
		}
	}
	switch signal := crash.Signal; {
	case signal.SentByProcess() && (signal.Name == "SIGSEGV" || signal.Name == "SIGFPE") && thread.State == model.StateRunning:
		// Java code raises no signal, and runs no native code in that state but a handler's.
		handling.Delivery, handling.Handler = model.RaisedAgain, l.foreignHandler(thread.Frames)
	case l.inSuspendHandler(thread):
		handling.During = arch.Signal{Name: "SIGUSR2"}
	case signal.Fault:
		markInterruption(thread)
	}
	return handling
}

// laterFaults reads such as "[error occurred during error reporting (printing memory info), id 0xb, SIGSEGV (0xb) at pc=0x7f]".
func (l *Log) laterFaults() (faults []model.FurtherFault) {
	const mostFaults, firstInternalError = 16, 0xe0000000
	for _, line := range l.lines {
		if line[0] != '[' || !hasWords(line, "[error occurred during error reporting") || len(faults) == mostFaults {
			continue
		}
		if id, ok := hexAfter(line, ", id"); ok && id&^0xf != firstInternalError {
			step, _, _ := strings.Cut(line[strings.IndexByte(line, '(')+1:], "), id")
			faults = append(faults, model.FurtherFault{Step: squeezed(step)})
		}
	}
	return faults
}

// foreignHandler returns the program's function below the call that raised a signal. Failing that, it returns
// the library that still handles another signal of faults, as most take them all and give back only the one.
func (l *Log) foreignHandler(frames []*model.Frame) *model.Frame {
	if at := slices.IndexFunc(frames, func(f *model.Frame) bool { return f.Origin != model.OriginSystem }); at > 0 && isProgramsNative(frames[at]) {
		return &model.Frame{Kind: model.FrameNative, Module: frames[at].Module}
	}
	for _, signal := range []string{"SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL"} {
		if module, _ := l.handlerOf(signal); strings.Contains(module, ".") && !strings.HasPrefix(module, "libjvm") {
			return &model.Frame{Kind: model.FrameNative, Module: module}
		}
	}
	return nil
}

// handlerOf reads "SIGBUS: [libshop.so+0x1a0], sa_mask…" or "SIGBUS: on_fault in libshop.so, mask…". Only the first has an offset.
func (l *Log) handlerOf(signal string) (module string, offset mem.Addr) {
	handler, _, _ := strings.Cut(l.lines.after("Signal Handlers:").value(signal+":"), ",")
	if _, library, named := strings.Cut(handler, " in "); named {
		handler = library
	}
	module, rest, _ := strings.Cut(strings.Trim(handler, "[] "), "+0x")
	offset, _, _ = cutHex(rest)
	return baseName(module), offset
}

// inSuspendHandler knows the JVM's handler of SIGUSR2 by its name, or by its address in the list of handlers.
func (l *Log) inSuspendHandler(thread *loggedThread) bool {
	const firstInstructions = 128 // in bytes, and fewer than the function has
	if len(thread.Frames) == 0 || thread.Frames[0].Origin != model.OriginRuntime {
		return false
	}
	top := thread.Frames[0]
	if top.Function != "" {
		return slices.ContainsFunc(thread.Frames[:min(2, len(thread.Frames))], func(f *model.Frame) bool { return f.Function == "SR_handler" })
	}
	module, start := l.handlerOf("SIGUSR2")
	return module == top.Module && start != 0 && mem.Span(start, firstInstructions).Contains(top.ModuleOffset)
}

func isProgramsNative(frame *model.Frame) bool {
	return frame.Kind == model.FrameNative && frame.Origin == model.OriginApplication && frame.Module != ""
}

// markInterruption adds the frame of a signal where the program's native code runs in a state in which the JVM calls none.
func markInterruption(thread *loggedThread) {
	frames := thread.Frames
	if !thread.isJava || thread.State != model.StateRunning && thread.State != model.StateWaiting {
		return
	}
	first := slices.IndexFunc(frames, func(f *model.Frame) bool { return f.Origin != model.OriginSystem })
	if first < 0 || !isProgramsNative(frames[first]) {
		return
	}
	end := first
	for end < len(frames) && isProgramsNative(frames[end]) {
		end++
	}
	// A critical call leaves the thread in Java, and the JVM may call the program's own malloc.
	below := slices.IndexFunc(frames[end:], func(f *model.Frame) bool { return f.Origin != model.OriginSystem })
	if below < 0 {
		return
	}
	next := frames[end+below]
	if next.Kind == model.FrameNative || thread.State == model.StateRunning && (!next.Managed() || next.NativeMethod && next.Kind == model.FrameJIT || next.Origin == model.OriginLibrary) {
		return
	}
	next.NativeMethod = next.NativeMethod && next.Origin == model.OriginLibrary // it only seemed to call the handler
	thread.Frames = slices.Insert(frames, end, &model.Frame{Kind: model.FrameSignal, FoundBy: model.FoundByRuntime})
}
