package verdict

import (
	"slices"
	"strings"

	"corewalk/internal/model"
)

// blame names the frame at fault, and the callers that make it the program's business: its first native
// function outside the C library and the runtime, and its first managed method with code of its own.
// Callers come with their lines, and so does a frame that requested the end.
func blame(frames []*model.Frame, requested bool) string {
	hasCode := func(f *model.Frame) bool { return f.Managed() && !f.NativeMethod && f.Wrapper == "" }
	method := slices.IndexFunc(frames, func(f *model.Frame) bool { return hasCode(f) && f.Origin != model.OriginLibrary })
	if method < 0 {
		method = slices.IndexFunc(frames, hasCode)
	}
	function := slices.IndexFunc(frames, func(f *model.Frame) bool {
		return f.Managed() || f.Kind == model.FrameNative && f.Origin != model.OriginSystem && (method < 0 || f.Origin != model.OriginRuntime)
	})
	chain := []int{0}
	if function > 0 && !frames[function].Managed() {
		// Below an entry point, the runtime's own functions tell a reader less than which one was misused.
		if frames[function-1].Role == model.RoleRuntimeEntry {
			chain[0] = function - 1
		}
		chain = append(chain, function)
	}
	if method > 0 {
		chain = append(chain, method)
	}
	names := make([]string, len(chain))
	for i, index := range chain {
		if names[i] = frames[index].BriefName(); i == len(chain)-1 || frames[index].Line > 0 && (i > 0 || requested) {
			names[i] = frames[index].NameAndSource()
		}
	}
	return strings.Join(names, ", called from ")
}
