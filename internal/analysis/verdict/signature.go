package verdict

import (
	"cmp"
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
	if isChance(crash, found) && found[0].Kind == model.FindingCallbackFreed && crash.Callback != nil {
		return string(found[0].Kind) + " | " + string(crash.Callback.Kind)
	} else if isChance(crash, found) {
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

// isPlaceless reports whether a crash's signature has only its kind, so that several bugs may share it.
func isPlaceless(crash *model.Crash, found []findings.Finding) bool {
	return isChance(crash, found) || crash.Cause == model.CauseOutOfMemory
}

// isChance reports whether a finding that a log gives too says that the place of a crash tells nothing.
func isChance(crash *model.Crash, found []findings.Finding) bool {
	if len(found) == 0 || found[0].Bearing != findings.ClearsPlace {
		return false
	}
	// Only native callers show that a binding faulted on its own record of a callback.
	return found[0].Kind != model.FindingCallbackFreed || crash.Callback != nil || crash.Site.InFreedCode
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

// raisePlace names the program's call that ended the process. One function that throws or gives up may serve
// many bugs, so what led to it counts too.
func raisePlace(crash *model.Crash, frames []*model.Frame) []string {
	functions, method := model.Filter(frames[:nativeCount(frames)], isOwnFunction), ownMethod(frames)
	switch {
	case len(functions) > 0:
		parts := []string{nativeSite(functions[0], true)}
		if len(functions) > 1 && crash.Message == "" {
			parts = append(parts, nativeSite(functions[1], true))
		}
		switch entry := entryName(method); {
		case entry != "":
			return append(parts, entry)
		case method != nil && slices.ContainsFunc(frames, func(f *model.Frame) bool { return f.Role == model.RoleExits }):
			return append(parts, methodName(method))
		case method != nil && len(functions) > 1: // the function that a binding called
			return append(parts, nativeSite(functions[len(functions)-1], false))
		}
		return parts
	case method != nil:
		return []string{methodName(method)}
	case crash.Message == "":
		return []string{platformSite(crash, frames)}
	default:
		return nil
	}
}
