package digest

import (
	"slices"
	"strings"

	"corewalk/internal/report"
)

// whereabouts picks the frames that say best where a thread is: the youngest of the program's own, and the
// library function which that one called. Either may be nil.
func whereabouts(thread *report.Thread) (library, own *report.Frame) {
	if fault := thread.FrameAtFault(); fault >= 0 {
		return nil, &thread.Frames[fault]
	}
	first := slices.IndexFunc(thread.Frames, func(f report.Frame) bool { return f.Managed() })
	if library, own = ownNativeCall(thread.Frames, first); own != nil {
		return library, own
	}
	managed := first >= 0
	var telling *report.Frame
	for i := range thread.Frames {
		frame := &thread.Frames[i]
		if managed && !frame.Managed() || frame.Kind == report.FrameSignal || frame.Kind == report.FrameStub ||
			strings.Contains(frame.Class, "$$Lambda") {
			continue
		}
		if !frame.InSystemLibrary() && !frame.InClassLibrary() && frame.Wrapper == "" {
			return library, frame
		}
		if frame = asWritten(frame); frame == nil {
			continue
		}
		if library = frame; telling == nil && !isPlumbing(frame) {
			telling = frame
		}
	}
	return telling, nil
}

// ownNativeCall is whereabouts for a thread inside a native method of the program's, which is frames[method].
func ownNativeCall(frames []report.Frame, method int) (library, own *report.Frame) {
	if method < 0 || !frames[method].NativeMethod || frames[method].InClassLibrary() {
		return nil, nil
	}
	for i := range frames[:method] {
		switch frame := &frames[i]; {
		case frame.InSystemLibrary():
			library = frame
		case frame.Kind != report.FrameNative || frame.InRuntime():
			library = nil
		case frame.Function != "":
			return library, frame
		default:
			return library, &frames[method]
		}
	}
	return nil, nil
}

// asWritten names a call that Mono's compiler made into its runtime by what the programmer wrote. It
// returns nil if that is not known, and any other frame as it is.
func asWritten(f *report.Frame) *report.Frame {
	switch helper, generated := strings.CutPrefix(f.Function, "__icall_wrapper_"); {
	case !generated:
		return f
	case strings.Contains(helper, "monitor_enter"), strings.Contains(helper, "monitor_try_enter"):
		return &report.Frame{Kind: f.Kind, Class: "System.Threading.Monitor", Function: "Enter"}
	case strings.Contains(helper, "class_init"):
		return &report.Frame{Kind: f.Kind, Function: "a class's initialisation"}
	default:
		return nil
	}
}

// isPlumbing reports whether a library frame is common to all waits, and so tells none from another.
func isPlumbing(f *report.Frame) bool {
	return f.Function == "" || f.Managed() && (f.NativeMethod || f.Wrapper != "" || hasPrefix(f.Class,
		"java.lang.Object", "java.lang.VirtualThread", "java.lang.System$", "java.util.concurrent.locks.", "jdk.internal.misc.", "jdk.internal.vm.") ||
		strings.HasSuffix(f.Function, "anagedBlock"))
}

// shortName returns a frame's name without its package or namespace.
func shortName(f *report.Frame) string {
	if f.Class == "" || f.Function == "" {
		return f.BriefName()
	}
	outer, _, _ := strings.Cut(f.Class, "[") // generic arguments have dots of their own
	return f.Class[strings.LastIndexByte(outer, '.')+1:] + "." + f.Function
}

// Where returns such as "in LinkedBlockingQueue.take, from Shop.work (Shop.java:12)".
func Where(thread *report.Thread) string {
	library, own := whereabouts(thread)
	var places []string
	if library != nil {
		places = append(places, shortName(library))
	}
	if own != nil && own.Line > 0 {
		places = append(places, shortName(own)+" ("+own.Source()+")")
	} else if own != nil {
		places = append(places, shortName(own))
	}
	if len(places) == 0 {
		return ""
	}
	return "in " + strings.Join(places, ", from ")
}
