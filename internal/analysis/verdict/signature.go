package verdict

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"corewalk/internal/analysis/findings"
	"corewalk/internal/arch"
	"corewalk/internal/model"
)

// signature identifies the bug behind a crash. It is made only of what neither the run nor the runtime's release
// changes, and of what a crash log has as surely as a core: no lines, no inlined calls, and no frames of the platform.
func signature(snapshot *model.Snapshot, found []findings.Finding) string {
	crash := snapshot.Crash
	var logs model.LogDetail
	if runtime := snapshot.Target.Runtime; runtime != nil && crash.Failure == nil { // native code that gives up leaves no log
		logs = runtime.Logs
	}
	if len(found) > 0 && found[0].Kind == model.FindingCallbackFreed && crash.Callback != nil { // the fault is not its caller's
		return string(found[0].Kind) + " | " + string(crash.Callback.Kind)
	}
	if len(found) > 0 && found[0].Bearing == findings.ClearsPlace { // the place is chance
		return string(found[0].Kind)
	}
	frames := model.Filter(framesAtFault(crash), func(f *model.Frame) bool { return !f.Inlined })
	var parts []string
	switch crash.Cause {
	case model.CauseOutOfMemory: // any allocation may be the one that fails
		parts = []string{exhausted(crash)}
	case model.CauseStackOverflow:
		parts = []string{string(crash.Cause), recursion(frames)}
	case model.CauseFault, model.CauseNullPointer:
		parts = faultIdentity(crash, frames, logs)
	case model.CauseException:
		parts = append([]string{exceptionType(crash)}, raisePlace(crash, frames)...)
	case model.CauseSignal:
		parts = append([]string{cmp.Or(crash.Signal.Name, string(crash.Cause))}, raisePlace(crash, frames)...)
		if method := ownMethod(frames); logs != "" && method != nil { // a log loses the callers of raise
			parts = []string{parts[0], methodName(method)}
		}
	default:
		parts = []string{string(crash.Cause), crash.Request, constantText(crash.Message)}
		if crash.Failure != nil {
			parts = []string{failureIdentity(crash.Failure)}
		}
		parts = append(parts, raisePlace(crash, frames)...)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " | ")
}

// LacksNames reports whether the names of more native functions could change the signature of a crash.
func LacksNames(crash *model.Crash) bool {
	frames := framesAtFault(crash)
	hasMethod := ownMethod(frames) != nil
	return slices.ContainsFunc(frames[:nativeCount(frames)], func(f *model.Frame) bool {
		// A caller at the very start of a function is named after the one that follows its own.
		unnamed := f.Function == "" || f.FunctionOffset == 0 && !isInterrupted(f)
		return unnamed && f.Kind == model.FrameNative && f.ModuleOffset != 0 && f.FoundBy != model.FoundByInstructions &&
			(isOwnFunction(f) || !hasMethod && f.Origin == model.OriginRuntime)
	})
}

// IsPlaceUnsure reports whether what a snapshot lacks may have changed the signature of its crash.
func IsPlaceUnsure(crash *model.Crash) bool {
	frames := framesAtFault(crash)
	function, method := ownFunction(frames), ownMethod(frames)
	return len(frames) == 0 || frames[0].Elided || function != nil && function.Function == "" && function.FoundBy != model.FoundByInstructions || method != nil && method.Function == "" ||
		method == nil && crash.Thread != nil && crash.Thread.Err != nil
}

func exhausted(crash *model.Crash) string {
	if crash.HeapFull {
		return string(model.FindingHeapFull)
	}
	return string(model.CauseOutOfMemory)
}

func exceptionType(crash *model.Crash) string {
	if crash.Failure != nil {
		return failureIdentity(crash.Failure)
	}
	return strings.TrimPrefix(causeName(crash), "unhandled ")
}

// faultIdentity leaves out whether it was a read or a write, which not every log tells.
func faultIdentity(crash *model.Crash, frames []*model.Frame, logs model.LogDetail) []string {
	class, site, function, method := crash.Signal.Name, crash.Site, ownFunction(frames), ownMethod(frames)
	jumped := crash.Signal.Access == arch.AccessExecute
	if crash.Cause == model.CauseNullPointer {
		class = string(crash.Cause)
	}
	switch {
	case logs == model.LogsAddress && method != nil && (crash.Signal.IsMemory() || crash.Signal.Name == ""):
		const pageSize = 4096 // an instruction's place in its page is the same wherever its library was loaded
		if frames[0].Managed() && !frames[0].NativeMethod && !jumped {
			return []string{"bad_access", methodName(method)}
		}
		return []string{"bad_access", "page+" + (site.PC % pageSize).String(), methodName(method)}
	case function != nil && (logs != model.LogsFunctions || function == frames[0] && isInterrupted(function) && !jumped):
		// A loop over bad memory faults at any of its unrolled copies.
		loops := isInterrupted(function) && crash.Cause != model.CauseNullPointer && crash.Signal.IsMemory()
		return []string{class, nativeSite(function, !loops), entryName(method)}
	case isOwnFunction(site.Return) && (jumped || site.Instruction != nil && site.Instruction.Origin == model.OriginSystem):
		return []string{class, nativeSite(site.Return, true), entryName(method)}
	case method != nil:
		return []string{class, methodName(method)}
	case logs == model.LogsFunctions && site.Instruction != nil && site.Instruction.Origin == model.OriginSystem:
		return []string{class, nativeSite(site.Instruction, true)}
	default:
		return []string{class, platformSite(crash, frames)}
	}
}

// raisePlace names the program's call that ended the process.
func raisePlace(crash *model.Crash, frames []*model.Frame) []string {
	switch function, method := ownFunction(frames), ownMethod(frames); {
	case function != nil && crash.Message == "": // one function that gives up may serve many bugs
		caller := ownFunction(frames[slices.Index(frames, function)+1:])
		return []string{nativeSite(function, true), nativeSite(caller, true), entryName(method)}
	case function != nil:
		return []string{nativeSite(function, true), entryName(method)}
	case method != nil:
		return []string{methodName(method)}
	case crash.Message == "":
		return []string{platformSite(crash, frames)}
	default:
		return nil
	}
}

// ownFunction returns the youngest native function that is not the platform's, above any managed frame, or nil.
func ownFunction(frames []*model.Frame) *model.Frame {
	for _, f := range frames {
		if f.Managed() {
			break
		}
		if isOwnFunction(f) {
			return f
		}
	}
	return nil
}

// isInterrupted tells the frame of a fault from its callers.
func isInterrupted(f *model.Frame) bool {
	return f.FoundBy == model.FoundBySignalContext || f.FoundBy == model.FoundByRegisters
}

func isOwnFunction(f *model.Frame) bool {
	return f != nil && f.Kind == model.FrameNative && f.Module != "" && !f.InPlatform() && f.Role != model.RoleGlue
}

// ownMethod returns the application's youngest method, or else the class library's, or nil.
func ownMethod(frames []*model.Frame) *model.Frame {
	written := model.Filter(frames, func(f *model.Frame) bool { return f.Managed() && f.Wrapper == "" && f.Role != model.RoleGlue })
	if i := slices.IndexFunc(written, func(f *model.Frame) bool { return f.Origin == model.OriginApplication }); i >= 0 {
		return written[i]
	} else if len(written) > 0 {
		return written[0]
	}
	return nil
}

// entryName names a method only if it is native. Any other may be inlined into its caller in one run, and not in the next.
func entryName(method *model.Frame) string {
	if method == nil || !method.NativeMethod {
		return ""
	}
	return methodName(method)
}

// generatedNumber matches what compilers and runtimes count up in the names of lambdas and generated classes.
var generatedNumber = regexp.MustCompile(`[/.]0x[0-9a-f]+|(\$\$Lambda|lambda\$\w*|\$Proxy|Accessor)\$?\d+(/\d+)?`)

func methodName(method *model.Frame) string {
	return generatedNumber.ReplaceAllString(method.Name(), "$1")
}

// unpackedName matches what is added to a library's name each time that it is unpacked from a jar.
var unpackedName = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]*\d{5}[0-9a-f]*`)

// nativeSite names a function, with the instruction if that is to be exact. The frame may be nil.
func nativeSite(f *model.Frame, exact bool) string {
	switch {
	case f == nil:
		return ""
	case f.Function == "":
		library, _, _ := strings.Cut(f.Module, ".so") // a log has the name of a link, and a core that of the file
		return unpackedName.ReplaceAllString(library, "") + "+" + f.ModuleOffset.String()
	case exact:
		return fmt.Sprintf("%s+%#x", f.BriefName(), int64(f.FunctionOffset))
	default:
		return f.BriefName()
	}
}

// platformSite names the place of a crash that has none of the program's code on its stack.
func platformSite(crash *model.Crash, frames []*model.Frame) string {
	i := slices.IndexFunc(frames, func(f *model.Frame) bool { return f.Origin != model.OriginSystem })
	switch {
	case len(frames) == 0:
		return crash.Subject
	case i < 0:
		return frames[0].Module
	case frames[i].Function == "" && crash.Subject != "":
		return crash.Subject
	default:
		return nativeSite(frames[i], false)
	}
}

// recursion names the function that fills most of an overflowed stack, since the last call is any of its cycle.
func recursion(frames []*model.Frame) string {
	const sampled = 256
	counts, most := map[string]int{}, 0
	for _, f := range frames[:min(len(frames), sampled)] {
		name := methodName(f)
		if !f.Managed() {
			name = nativeSite(f, false)
		}
		if !f.InPlatform() && f.Kind != model.FrameSignal {
			counts[name]++
			most = max(most, counts[name])
		}
	}
	if most <= 2 { // the stack is too small, or one frame too large
		if method := ownMethod(frames); ownFunction(frames) == nil && method != nil {
			return methodName(method)
		}
		return nativeSite(ownFunction(frames), false)
	}
	first := ""
	for name, count := range counts {
		if 2*count > most && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

// variableText matches the parts of a message that differ between runs or builds: paths, quotations and numbers.
var variableText = regexp.MustCompile(`\S*[/\\]|"[^"]*"|\b(0x[0-9a-fA-F]+|\d+)`)

// constantText returns the first line of a message without its variable parts.
func constantText(message string) string {
	const longest = 120
	line, _, _ := strings.Cut(message, "\n")
	words := []rune(strings.Join(strings.Fields(variableText.ReplaceAllString(line, "")), " "))
	return string(words[:min(len(words), longest)])
}
