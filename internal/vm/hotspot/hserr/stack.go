package hserr

import (
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/vm/hotspot/origin"
)

// stack returns the frames of the thread that wrote the log, and why they end early, if they do.
func (l *Log) stack(thread *loggedThread) ([]*model.Frame, error) {
	_, section, found := l.lines.find("Native frames:")
	native, java := l.readFrames(section, found), frameList{}
	if thread.isJava { // a collector's thread lists those of the thread that it was scanning
		_, section, found = l.lines.find("Java frames:")
		java = l.readFrames(section, found)
	}
	// Windows lists generated code as a bare address, which the header names.
	if problematic := l.readFrame(l.header.frame); problematic != nil && len(native.frames) == 0 {
		native.frames = []*model.Frame{problematic}
	} else if problematic != nil && isBare(native.frames[0]) && problematic.Kind != model.FrameNative {
		native.frames[0] = problematic
	}
	if len(native.frames) == 0 && l.header.signal != "" {
		native.frames = l.faultingFrame()
	}
	if len(native.frames) > 0 && l.header.signal != "" {
		native.frames[0].FoundBy = model.FoundBySignalContext
	}
	frames := l.withSkippedCaller(merge(native.frames, java.frames))
	markNativeMethods(frames, thread.State)
	for _, call := range frames {
		l.Classify(call)
	}
	_, _, reachesEnd := l.lines.find("--------------- P R O C E S S")
	switch last := older(native, java); {
	case last.cut || len(java.frames) == 0 && !reachesEnd && !l.isWhole():
		return frames, errCutShort
	case last.broken || len(frames) == 0 && l.wasInterrupted("stack"):
		return frames, model.Because("the JVM failed again as it printed the stack", fixCore)
	case last.more || len(frames) == 0 || thread.isJava && !reachesFirstMethod(frames, thread.State):
		return frames, model.Unsupported("the JVM printed no more of this stack", fixCore)
	}
	return frames, nil
}

// reachesFirstMethod reports whether a Java thread's frames, if it must have any, go down to where the VM first called Java code.
func reachesFirstMethod(frames []*model.Frame, state model.ThreadState) bool {
	for _, call := range slices.Backward(frames) {
		if call.Function == callStub || call.Managed() {
			return !call.Managed()
		}
	}
	return state != model.StateRunning
}

func isBare(call *model.Frame) bool {
	return call.Kind == model.FrameNative && call.Module == "" && call.Function == ""
}

// older returns the list that has the oldest frames.
func older(native, java frameList) frameList {
	if len(java.frames) > 0 || java.cut || java.broken {
		return java
	}
	return native
}

// merge makes one stack. The JVM finds the native list by frame pointers, so that it can break off or skip frames, and
// has Java frames only if it gets that far. The Java list starts from the thread's record of its last Java frame.
func merge(native, java []*model.Frame) []*model.Frame {
	if len(java) == 0 {
		return withoutStrays(native)
	}
	same := func(a, b *model.Frame) bool {
		return a.Kind == b.Kind && a.Class == b.Class && a.Function == b.Function
	}
	// On SPARC, a native method's frame comes twice, first with no position.
	if i := slices.IndexFunc(native, (*model.Frame).Managed); i >= 0 && i+1 < len(native) &&
		native[i].Kind == model.FrameInterpreted && native[i].Offset == nil && same(native[i], native[i+1]) {
		native = slices.Delete(native, i, i+1)
	}
	native = withDowncallStubs(native, java, same)
	if start := slices.IndexFunc(native, func(f *model.Frame) bool { return same(f, java[0]) }); start >= 0 {
		end, matched := start, 0
		for ; end < len(native) && matched < len(java); end++ {
			if same(native[end], java[matched]) {
				matched++
			} else if native[end].Kind != model.FrameNative {
				break
			}
		}
		if matched == len(java) {
			return withoutStrays(native)
		}
		return slices.Concat(withoutStrays(native[:end]), java[matched:])
	}
	end := slices.IndexFunc(native, func(f *model.Frame) bool { return f.Managed() || f.Function == callStub })
	switch {
	case end < 0:
		end = len(native)
	case end == 0: // the fault was in Java code, and the record is of an older call
		return withoutStrays(native)
	}
	java[0].FoundBy = model.FoundByAnchor
	return slices.Concat(withoutStrays(native[:end]), java)
}

// withDowncallStubs puts into the native list the stubs that only the Java list has. The JVM skips one whose callee keeps no frame pointer.
func withDowncallStubs(native, java []*model.Frame, same func(a, b *model.Frame) bool) (all []*model.Frame) {
	for _, call := range native {
		if len(java) > 1 && java[0].Function == origin.DowncallStub && same(call, java[1]) {
			all, java = append(all, java[0]), java[1:]
		}
		if len(java) > 0 && same(call, java[0]) {
			java = java[1:]
		}
		all = append(all, call)
	}
	return all
}

// withoutStrays drops the bare addresses with which a list ends. They are in no library, and so are the generated
// code at which Windows stops, or what was taken for a return address.
func withoutStrays(frames []*model.Frame) []*model.Frame {
	for len(frames) > 1 && isBare(frames[len(frames)-1]) {
		frames = frames[:len(frames)-1]
	}
	return frames
}

// markNativeMethods tells them from other interpreted methods at bytecode 0 by what they call.
func markNativeMethods(frames []*model.Frame, state model.ThreadState) {
	youngest := slices.IndexFunc(frames, (*model.Frame).Managed)
	for i, call := range frames {
		if call.Kind != model.FrameInterpreted || call.Offset == nil || *call.Offset != 0 {
			continue
		}
		if i == youngest && state == model.StateNative || i > 0 && implementsMethod(frames[i-1]) {
			call.NativeMethod, call.Offset = true, nil
		}
	}
}

// implementsMethod reports whether a function that Java code called is a native method's, and no service for a bytecode.
func implementsMethod(callee *model.Frame) bool {
	if callee.Kind != model.FrameNative || callee.Module == "" {
		return false
	}
	return callee.Origin != model.OriginRuntime || prefix.Any(callee.Function, "JVM_", "Unsafe_", "MHN_", "jni_", "Perf_", "WB_", "jfr_")
}
