package crashreport

import (
	"bytes"
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/prefix"
	"corewalk/internal/vm"
	"corewalk/internal/vm/fatal"
	"corewalk/internal/vm/mono/corruption"
	monocrash "corewalk/internal/vm/mono/crash"
)

// consoleLog implements vm.Log for what Mono prints on a native crash, from release 5.20 on.
type consoleLog struct {
	common
	signal, assertion string
	// earlier is what the process printed before the report.
	earlier string
	// pc is nil if the text does not say.
	pc      *mem.Addr
	native  []*model.Frame
	managed []string
	// whole says that the list of managed frames has ended, or that Mono printed none.
	whole  bool
	others int
}

const consoleBanner = "Native Crash Reporting"

// ConsoleFormat is the vm.LogFormat of that text.
func ConsoleFormat() vm.LogFormat {
	return vm.LogFormat{Parse: parseConsole, Is: func(head []byte) bool {
		head = plainText(head)
		return isText(head) && bytes.Contains(head, []byte(consoleBanner)) && signalLine.Match(head)
	}}
}

// None of these is anchored, since a logger may have put anything before it.
var (
	signalLine    = regexp.MustCompile(`Got a (\w+) while executing native code`)
	assertionLine = regexp.MustCompile(`(?:\* Assertion(?: at |: should not be reached at )|(?:\w+ )?Cannot transition thread ).*`)
	nativeLine    = regexp.MustCompile(`(0x[[:xdigit:]]+)\s+-\s+(?:Unknown$|(.+?)\s+:\s*(.*))`)
	pcLine        = regexp.MustCompile(`Memory around native instruction pointer \((0x[[:xdigit:]]+)\)`)
	managedLine   = regexp.MustCompile(`\bat\s+(\S.*?)\s+<0x[[:xdigit:]]+>$`)
)

func parseConsole(data []byte, _ vm.LogFiles) (vm.Log, error) {
	const mostFrames, assertionReach = 4096, 8
	before, text, _ := strings.Cut(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "").Replace(string(plainText(data))), consoleBanner)
	l := &consoleLog{others: strings.Count(text, consoleBanner)}
	text, _, _ = strings.Cut(text, consoleBanner)
	if rule := strings.LastIndex(before, "====="); rule >= 0 { // the line above the banner, and a blank one, with any prefix
		l.earlier = before[:rule]
		for range 2 {
			l.earlier = l.earlier[:max(0, strings.LastIndexByte(l.earlier, '\n'))]
		}
	}
	for range assertionReach {
		start := strings.LastIndexByte(before, '\n')
		l.assertion, before = cmp.Or(l.assertion, strings.TrimSpace(assertionLine.FindString(before[start+1:]))), before[:max(start, 0)]
	}
	var inManaged bool
	for line := range strings.Lines(text) {
		ended := strings.HasSuffix(line, "\n")
		line = strings.TrimSpace(line)
		switch {
		case inManaged && strings.Contains(line, "=====") && len(l.managed) > 0:
			l.whole = true
		case inManaged:
			if match := managedLine.FindStringSubmatch(line); match != nil && len(l.managed) < mostFrames {
				l.managed = append(l.managed, match[1])
			}
		case strings.Contains(line, "Managed Stacktrace:"):
			inManaged = true
		case strings.Contains(line, "instruction pointer is NULL"):
			l.pc = new(mem.Addr(0))
		case ended:
			l.readLine(line)
		}
		if l.whole || len(l.native) > mostFrames {
			break
		}
	}
	if l.signal == "" {
		return nil, errors.New("is a crash report of Mono's that ends before it says what failed: get all that Mono printed")
	}
	return l, nil
}

func (l *consoleLog) readLine(line string) {
	if match := signalLine.FindStringSubmatch(line); match != nil {
		l.signal = "SIG" + strings.TrimPrefix(strings.ToUpper(match[1]), "SIG")
	} else if match := pcLine.FindStringSubmatch(line); match != nil {
		pc, _ := parseAddress(match[1])
		l.pc = &pc
	} else if match := nativeLine.FindStringSubmatch(line); match != nil && l.pc == nil {
		call := &model.Frame{Kind: model.FrameNative}
		if call.PC, _ = parseAddress(match[1]); match[2] != "" {
			call.Module = path.Base(match[2])
		}
		if match[3] != "(null)" {
			call.Function = elfimage.BareName(match[3])
		}
		l.native = append(l.native, call)
	}
}

func (l *consoleLog) Target() model.Target {
	target := model.Target{Kind: model.TargetLog, Runtime: runtimeInfo("")}
	if l.others > 0 {
		target.Warnings = []string{"The file holds several reports, and this is the first. Give each a file of its own to see the others."}
	}
	return target
}

func (l *consoleLog) Program() model.Program { return model.Program{} }

func (l *consoleLog) State(bool) (model.RuntimeState, []model.Gap) {
	return model.RuntimeState{}, []model.Gap{{What: "the runtime's state", Why: model.Unsupported("Mono prints none of it", model.FixCoreOfLog)}}
}

func (l *consoleLog) Assemblies() (model.Loaded, []model.Gap) { return model.Loaded{}, nil }

func (l *consoleLog) Threads(reporter *model.Thread) []*model.Thread {
	return []*model.Thread{reporter}
}

func (l *consoleLog) Outcome(vm.FrameNamer) vm.LogOutcome {
	crash := model.Crash{Cause: model.CauseFault, Signal: arch.Signal{Name: l.signal, Fault: true}}
	switch {
	case l.pc != nil && *l.pc < arch.NullRange:
		crash = nullCall(*l.pc)
	case l.signal == "SIGSEGV": // as Mono also calls SIGBUS
		crash.Signal.Name = ""
	case l.signal == "SIGABRT" && l.assertion != "":
		crash = model.Crash{Cause: model.CauseAssertion, Signal: arch.Signal{Name: l.signal}, Message: l.assertion}
	case l.signal == "SIGABRT":
		crash = model.Crash{Cause: model.CauseAbort, Signal: arch.Signal{Name: l.signal}}
		fatal.ExplainPrinted(&crash, l.earlier)
	case !slices.Contains([]string{"SIGBUS", "SIGILL", "SIGFPE"}, l.signal):
		crash = model.Crash{Cause: model.CauseSignal}
	}
	thread := &model.Thread{State: model.StateUnknown, Frames: l.frames()}
	atFault := 0
	if l.signal == "SIGABRT" {
		atFault = pastReporting(thread.Frames)
		if slices.ContainsFunc(thread.Frames[:atFault], isLogging) {
			crash.Cause = model.CauseAssertion
		}
	}
	crash.InCollector, crash.GaveUp = corruption.RunsCollector(thread.Frames), monocrash.GivenUpFor(crash.Message)
	outcome := vm.LogOutcome{Reporter: thread, Crash: &crash}
	if !l.whole {
		thread.Err = model.Because("the text is cut short, or Mono printed none", "get all that Mono printed, or the core of the same crash")
		outcome.Gaps = []model.Gap{{What: "managed frames of the crashed thread", Why: thread.Err}}
	}
	thread.AtFault, crash.Thread = &atFault, thread
	return outcome
}

// pastReporting returns the index of the first frame that does more than end the process.
func pastReporting(frames []*model.Frame) (first int) {
	for i, call := range frames[:len(frames)-1] {
		if call.Managed() || call.Origin == model.OriginApplication {
			break
		} else if call.Origin == model.OriginSystem && i == first || isLogging(call) {
			first = i + 1
		}
	}
	return first
}

func isLogging(call *model.Frame) bool {
	return call.Origin == model.OriginRuntime && prefix.Any(call.Function, "monoeg_g_log", "monoeg_assertion_message", "mono_assertion_message")
}

// frames joins the native frames that are sure to the managed ones. There is at least one.
func (l *consoleLog) frames() (frames []*model.Frame) {
	frames = l.nativeFrames()
	// A library is called by a wrapper, which a method has called. The runtime is also entered from a method itself, as to compile its callee.
	inLibrary := len(frames) > 0 && !slices.ContainsFunc(frames, func(f *model.Frame) bool { return f.Origin == model.OriginRuntime }) &&
		len(l.managed) > 2 && !strings.Contains(l.managed[2], ":runtime_invoke_") && l.managed[2] != "<unknown>"
	for i, name := range l.managed {
		isNative := func(i int) bool { return i >= 0 && i < len(l.managed) && l.managed[i] == "<unknown>" }
		if isNative(i) {
			if i > 0 || len(frames) == 0 {
				frames = append(frames, nativeCode())
			}
			continue
		}
		call := &model.Frame{Kind: model.FrameManaged, Function: name}
		if class, method, found := strings.Cut(name, ":"); found {
			call.Class, call.Function = strings.ReplaceAll(class, "/", "+"), method
		}
		// Wrappers bear the names of the methods that they wrap.
		switch {
		case strings.HasPrefix(call.Function, "runtime_invoke_"):
			call.Wrapper = "runtime-invoke"
		case isNative(i+1) && i > 0 && l.managed[i-1] == name:
			call.Wrapper = "native-to-managed"
		case isNative(i-1) && l.hasNativeFunction(call.Function), strings.HasPrefix(call.Function, "__icall_wrapper_"):
			call.Wrapper, call.NativeMethod = "managed-to-native", true
		case i == 1 && isNative(0) && inLibrary: // the method's name is all that the text has of the function's
			call.Wrapper, call.NativeMethod, call.Callee = "managed-to-native", true, call.Function
		}
		l.Classify(call)
		frames = append(frames, call)
	}
	if len(frames) == 0 {
		return []*model.Frame{nativeCode()}
	}
	return frames
}

func (l *consoleLog) hasNativeFunction(name string) bool {
	return slices.ContainsFunc(l.native, func(call *model.Frame) bool { return call.Function == name })
}

// nativeFrames leaves out the handler's. After a bad access they end with the first: the handler has moved the stack
// pointer by then, so that the C library takes any word for a return address.
func (l *consoleLog) nativeFrames() (frames []*model.Frame) {
	first := slices.IndexFunc(l.native, func(call *model.Frame) bool { return l.pc != nil && call.PC == *l.pc })
	if first < 0 {
		return nil
	}
	for i, logged := range l.native[first:] {
		if logged.Module == "" { // generated code, which the other list has
			break
		}
		if i == 1 && (l.signal == "SIGSEGV" || l.signal == "SIGBUS") {
			return append(frames, nativeCode())
		}
		call := *logged
		l.Classify(&call)
		// Where a call that never returns ends a function, the name is that of the next. The method's name tells.
		if i > 0 && call.Origin == model.OriginApplication && frames[i-1].Origin != model.OriginApplication && l.signal == "SIGABRT" &&
			!slices.ContainsFunc(l.managed, func(name string) bool { return strings.HasSuffix(name, ":"+call.Function) }) {
			call.Function = ""
		}
		call.Elided = call.Function == ""
		frames = append(frames, &call)
	}
	return frames
}
