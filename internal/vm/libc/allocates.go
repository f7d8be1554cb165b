package libc

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
)

// FaultsInMalloc reports whether frames begin in a call of the allocator. Its inner functions have no names in a stripped
// library, and free may reach them by a jump, so a call that has no names at all may be one.
func FaultsInMalloc(p *process.Process, frames []unwind.Frame) bool {
	w := &Waits{process: p, names: map[mem.Addr]string{}, static: !slices.ContainsFunc(p.Modules, isCLibrary)}
	call := w.libraryCallAt(frames, 0)
	return call.allocates() || call.shared && len(call.names) == 0
}
