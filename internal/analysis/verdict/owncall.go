package verdict

import (
	"slices"
	"strings"

	"corewalk/internal/analysis/activity"
	"corewalk/internal/model"
)

const calledBy = ", called from "

// withNamedCaller follows a library's function that has no name with the nearest of its callers there that has one.
func withNamedCaller(chain, frames []*model.Frame) []*model.Frame {
	last, native := chain[len(chain)-1], frames[:nativeCount(frames)]
	at := slices.Index(native, last)
	if at < 0 || last.Function != "" || !isOwnFunction(last) {
		return chain
	}
	for i := at + 1; i < len(native) && native[i].Module == last.Module; i++ {
		if native[i].Function == "" {
			continue
		}
		if i+1 == len(frames) || !implements(native[i], frames[i+1]) {
			return append(chain, native[i])
		}
	}
	return chain
}

// implements reports whether a function is named after the native method that called it, and so tells no more than the call's line.
func implements(function, method *model.Frame) bool {
	return method.NativeMethod && strings.Contains(strings.ReplaceAll(function.Function, "_1", "_"), "_"+method.Function)
}

// ownCaller returns the program's own call that led to a dependency's method, or nil if there is none or the method is its own.
func ownCaller(frames []*model.Frame, method int) *model.Frame {
	if method < 0 || frames[method].Origin != model.OriginApplication {
		return nil
	}
	own := activity.OwnCall(frames, method)
	if written := blamedMethod(frames[own:]); own > method && written >= 0 && frames[own+written].Provenance == frames[own].Provenance {
		return frames[own+written]
	}
	if caller := callerOfOtherVendor(frames[method:]); caller != nil && caller.Provenance == frames[method].Provenance && caller.Provenance != model.ProvenanceDependency {
		return caller
	}
	return nil
}

// callerOfOtherVendor serves where provenance tells nothing: in a log, or for a library that was unpacked among the program's classes.
// If the code of just two vendors is on a stack, the older is the program as a rule. With more, any of them may be.
func callerOfOtherVendor(frames []*model.Frame) *model.Frame {
	methods := model.Filter(frames, func(f *model.Frame) bool { return isWritten(f) && f.Origin == model.OriginApplication })
	if len(methods) == 0 || model.Vendor(methods[0].Class) == "" { // libraries have packages
		return nil
	}
	callee := model.Vendor(methods[0].Class)
	others := model.Filter(methods, func(f *model.Frame) bool { return model.Vendor(f.Class) != callee })
	if len(others) == 0 || others[0].Class == "" {
		return nil
	}
	vendor := model.Vendor(others[0].Class)
	if vendor != "" && slices.ContainsFunc(others, func(f *model.Frame) bool { return model.Vendor(f.Class) != vendor }) ||
		model.Vendor(methods[len(methods)-1].Class) == callee { // it was only called back
		return nil
	}
	return others[0]
}

// endWithOwnCall joins the names of a chain of calls, and adds the program's own if the chain ends in a dependency. To keep the line
// readable, the dependency's methods then lose their packages, or are left out.
func endWithOwnCall(chain []*model.Frame, names []string, own *model.Frame) string {
	const longest = 150
	if own == nil || slices.Contains(chain, own) {
		return strings.Join(names, calledBy)
	}
	line := func() string { return strings.Join(names, calledBy) + calledBy + own.NameAndSource() }
	for i := 1; i < len(chain) && len(line()) > longest; i++ {
		if chain[i].Managed() {
			names[i] = chain[i].ShortName()
		}
	}
	// Where only packages suggest that a method is a dependency's, it stays.
	for len(names) > 1 && len(line()) > longest && chain[len(names)-1].Managed() && chain[len(names)-1].Provenance != own.Provenance {
		names = names[:len(names)-1]
	}
	return line()
}
