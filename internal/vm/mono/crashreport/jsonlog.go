package crashreport

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/pasted"
	"corewalk/internal/vm"
)

// jsonLog implements vm.Log for a mono_crash.*.json file.
type jsonLog struct {
	common
	report *Report
	// others counts the further reports in the same file.
	others int
	named  func() *namedReport
}

// JSONFormat is the vm.LogFormat of mono_crash.*.json files.
func JSONFormat() vm.LogFormat { return vm.LogFormat{Is: isJSON, Parse: parseJSON} }

// isJSON goes by a key that only Mono has, with its misspelling, or by two that each of its threads has.
func isJSON(head []byte) bool {
	head = plainText(head)
	has := func(key string) bool { return bytes.Contains(head, []byte(`"`+key+`"`)) }
	return isText(head) && has("protocol_version") && (has("sigsgev") || has("is_managed") && has("crashed"))
}

// isText tells a report from a program or a heap dump that holds its words.
func isText(head []byte) bool {
	const sniffed = 32
	return bytes.IndexByte(head[:min(len(head), sniffed)], 0) < 0
}

// plainText undoes what a page or a logger has done to a report's quotes and spaces.
func plainText(data []byte) []byte {
	data, leads := pasted.UTF8(data), "\x1b\xc2\xe2"
	for sign, lead := range map[string]string{`\"protocol_version`: `\`, consoleBanner + `\n`: `\`, "&quot;protocol_version": "&", "&lt;0x": "&"} {
		if bytes.Contains(data, []byte(sign)) {
			leads += lead
		}
	}
	return pasted.Unescape(data, leads)
}

func parseJSON(data []byte, files vm.LogFiles) (vm.Log, error) {
	text := plainText(data)
	l := &jsonLog{report: Parse(text), others: bytes.Count(text, []byte(`"protocol_version"`)) - 1}
	if len(l.report.Threads) == 0 {
		return nil, errors.New("is a crash report of Mono's that ends before its threads: get the whole file")
	}
	l.named = sync.OnceValue(func() *namedReport { return nameReport(l.report, files) })
	return l, nil
}

var versionNumber = regexp.MustCompile(`\d+(\.\d+)+`)

func (l *jsonLog) Target() model.Target {
	configuration := l.report.Configuration
	target := model.Target{Kind: model.TargetLog, Runtime: runtimeInfo(versionNumber.FindString(configuration["version"]))}
	switch _, isApple := l.report.Memory["Resident Size"]; {
	case isApple:
		target.OS = "darwin"
	case configuration["notifications"] == "epoll":
		target.OS = "linux"
	}
	switch target.Arch, _, _ = strings.Cut(configuration["architecture"], ","); target.Arch {
	case "x86":
		target.Arch = "386"
	case "armel":
		target.Arch = "arm"
	}
	target.Warnings = []string{"This report has neither the signal nor the names of native functions. " +
		`What Mono printed under "Native Crash Reporting" has those, and a core has all.`}
	if l.others > 0 {
		target.Warnings = append(target.Warnings, "The file holds several reports, and this is the first. Give each a file of its own to see the others.")
	}
	return target
}

// collections returns those of a kind. Mono counts their time in ticks.
func (l *jsonLog) collections(kind string) (count int64, paused time.Duration, known bool) {
	const tick, longest = 100 * time.Nanosecond, 1 << 55
	count, err := strconv.ParseInt(l.report.Memory[kind+"_gc_count"], 10, 32)
	ticks, _ := strconv.ParseInt(l.report.Memory[kind+"_gc_time"], 10, 64)
	return count, time.Duration(max(0, min(ticks, longest))) * tick, err == nil
}

func (l *jsonLog) Program() (program model.Program) {
	minor, minorTime, _ := l.collections("minor")
	if major, majorTime, known := l.collections("major"); known {
		program.Collections = &model.CollectionTotals{Count: minor + major, Full: major, Paused: minorTime + majorTime}
	}
	return program
}

func (l *jsonLog) State(bool) (state model.RuntimeState, gaps []model.Gap) {
	var kinds []model.CollectionKind
	for _, kind := range []string{"minor", "major"} {
		if count, paused, known := l.collections(kind); known {
			kinds = append(kinds, model.CollectionKind{Name: kind, Count: count, Seconds: paused.Seconds()})
		}
	}
	if kinds != nil {
		state.Collections = &model.Collections{Kinds: kinds}
	}
	return state, nil
}

func (l *jsonLog) Assemblies() (model.Loaded, []model.Gap) {
	named := l.named()
	if len(named.assemblies) == 0 {
		return model.Loaded{}, slices.Concat(l.cutGaps(), named.gaps)
	}
	return model.Loaded{Domains: []model.Domain{{Assemblies: named.assemblies}}}, slices.Concat(l.cutGaps(), named.gaps)
}

func (l *jsonLog) crashed() int {
	return slices.IndexFunc(l.report.Threads, func(t Thread) bool { return t.Crashed })
}

func (l *jsonLog) Outcome(vm.FrameNamer) vm.LogOutcome {
	named, crashed := l.named(), l.crashed()
	outcome := vm.LogOutcome{Crash: &model.Crash{Cause: model.CauseSignal}, Gaps: slices.Concat(l.cutGaps(), named.gaps)}
	if crashed < 0 {
		return outcome
	}
	thread, reported := l.thread(crashed), &l.report.Threads[crashed]
	switch {
	case len(reported.Exceptions) > 0:
		outcome.Crash = &model.Crash{Cause: model.CauseException, Message: reported.Exceptions[0].Type, Thrown: named.thrown}
	case reported.PC != nil && *reported.PC < arch.NullRange:
		outcome.Crash = new(nullCall(*reported.PC))
	case l.leftAlternateStack(reported):
		outcome.Crash = &model.Crash{Cause: model.CauseFault, Signal: arch.Signal{Fault: true}}
	}
	if len(thread.Frames) > 0 {
		thread.AtFault = new(0)
		if top := thread.Frames[0]; top.Elided && reported.PC != nil {
			top.PC = *reported.PC
		}
	}
	if len(reported.Managed)+len(reported.Exceptions) == 0 && !reported.Cut {
		why := model.Because("the thread ran only native code, of which the report has bare addresses", fixConsole)
		outcome.Gaps = append(outcome.Gaps, model.Gap{What: "the place of the crash", Why: why})
	}
	if thread.Err != nil && !l.report.Cut {
		outcome.Gaps = append(outcome.Gaps, model.Gap{What: "the rest of the crashed thread's stack", Why: thread.Err})
	}
	outcome.Reporter, outcome.Crash.Thread = thread, thread
	return outcome
}

// leftAlternateStack reports whether the signal was SIGSEGV or SIGBUS. The handler of those runs on a stack of its own, and
// returns to the thread's with a frame that it makes up. Any other thread was stopped under the kernel's own frame.
func (l *jsonLog) leftAlternateStack(crashed *Thread) bool {
	above := func(t *Thread) mem.Addr {
		interrupted := func(f Frame) bool { return t.PC != nil && f.Address == *t.PC }
		if len(t.Managed) > 0 && t.Managed[0].IsManaged() { // such a frame has no address
			interrupted = Frame.IsManaged
		}
		if i := slices.IndexFunc(t.Unmanaged, interrupted); i > 0 {
			return t.Unmanaged[i-1].Address
		}
		return 0
	}
	own, compared := above(crashed), false
	for i := range l.report.Threads {
		if other := &l.report.Threads[i]; other != crashed && above(other) != 0 {
			if compared = true; above(other) == own {
				return false
			}
		}
	}
	return own != 0 && compared && l.report.Configuration["sigsgev"] == "altstack"
}

const fixConsole model.Fix = `give corewalk what Mono printed under "Native Crash Reporting", or the core of the same crash`

var errCut = model.Because("the report is cut short", "get the whole mono_crash file, which is in the folder where the program ran")

func (l *jsonLog) cutGaps() []model.Gap {
	switch {
	case l.crashed() < 0 && l.report.Cut:
		return []model.Gap{{What: "the thread that crashed", Why: errCut}}
	case l.crashed() < 0:
		return []model.Gap{{What: "the thread that crashed", Why: model.Because("the report marks none", model.FixCoreOfLog)}}
	case l.report.Cut:
		return []model.Gap{{What: "the rest of the threads", Why: errCut}}
	default:
		return nil
	}
}

func (l *jsonLog) thread(index int) *model.Thread {
	reported := &l.report.Threads[index]
	thread := &model.Thread{Name: reported.Name, Address: reported.Record, State: model.StateUnknown, Frames: l.named().stacks[index], Internal: reported.Name == "Finalizer"}
	if thread.Name == "" {
		thread.Name = "thread " + reported.Handle
	}
	switch {
	case reported.Cut:
		thread.Err = errCut
	case reported.Trouble != "":
		thread.Err = model.Because("Mono gave up its walk: "+reported.Trouble, model.FixCoreOfLog)
	}
	return thread
}

func (l *jsonLog) Threads(reporter *model.Thread) (threads []*model.Thread) {
	crashed := l.crashed()
	for i := range l.report.Threads {
		if i == crashed && reporter != nil {
			threads = append(threads, reporter)
		} else {
			threads = append(threads, l.thread(i))
		}
	}
	return threads
}
