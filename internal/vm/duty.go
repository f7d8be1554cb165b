package vm

import (
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/prefix"
)

// RunsOnlyRuntime reports whether a stack has frames of the runtime's native code, and none but the C library's besides.
func RunsOnlyRuntime(frames []*model.Frame) bool {
	return slices.ContainsFunc(frames, func(f *model.Frame) bool { return f.Origin == model.OriginRuntime }) &&
		!slices.ContainsFunc(frames, func(f *model.Frame) bool { return !f.InPlatform() })
}

// Calls reports whether a stack has a frame whose name, with its class, begins with one of the prefixes.
func Calls(frames []*model.Frame, prefixes ...string) bool {
	return slices.ContainsFunc(frames, func(f *model.Frame) bool {
		if f.Class != "" {
			return prefix.Any(f.Name(), prefixes...)
		}
		return prefix.Any(f.PublicName(), prefixes...)
	})
}
