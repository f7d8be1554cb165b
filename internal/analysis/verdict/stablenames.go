package verdict

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"corewalk/internal/model"
)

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
	case f.Function == "" && f.Module == "": // a bare address differs from run to run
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
var variableText = regexp.MustCompile(`\S*[/\\]|"[^"]*"|\B'[^']*'\B|\b(0x[0-9a-fA-F]+|\d+)`)

// constantText returns the first line of a message without its variable parts.
func constantText(message string) string {
	const longest = 120
	line, _, _ := strings.Cut(message, "\n")
	words := []rune(strings.Join(strings.Fields(variableText.ReplaceAllString(line, "")), " "))
	return string(words[:min(len(words), longest)])
}
