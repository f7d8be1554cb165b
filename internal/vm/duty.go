package vm

import (
	"slices"
	"strings"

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
	for _, f := range frames {
		if f.Class == "" && prefix.Any(f.PublicName(), prefixes...) {
			return true
		}
		for _, start := range prefixes {
			// Joining the name for every frame of thousands of threads would take megabytes.
			if shared := min(len(start), len(f.Class)); shared > 0 && start[:shared] == f.Class[:shared] && strings.HasPrefix(f.Name(), start) {
				return true
			}
		}
	}
	return false
}
