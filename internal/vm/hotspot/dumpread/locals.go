package dumpread

import (
	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// FrameObjects returns the objects that each of a thread's Frames refers to, each once. They have no names.
func (t *Thread) FrameObjects() [][]model.Variable {
	type reference struct {
		frame  int
		object mem.Addr
	}
	locals, seen := make([][]model.Variable, len(t.Frames)), map[reference]bool{}
	for _, root := range t.Roots {
		key := reference{root.Frame, root.Object}
		if root.Frame < 0 || root.Frame >= len(locals) || root.Object == 0 || seen[key] {
			continue
		}
		seen[key] = true
		local := variableOf(root.Object)
		if local.Role = model.RoleHeld; root.Kind == hprof.RootJNILocal {
			local.Role = model.RoleHandle
		}
		locals[root.Frame] = append(locals[root.Frame], local)
	}
	return locals
}
