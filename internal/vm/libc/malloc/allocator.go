package malloc

import (
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/address"
)

// ErrUnused says that the process has glibc's malloc, and has never called it.
var ErrUnused = errors.New("the process has not called malloc")

// OtherAllocatorError says that another allocator than glibc's serves malloc.
type OtherAllocatorError struct {
	// Name is "jemalloc", "tcmalloc", "mimalloc" or "musl", or else that of the module which has the allocator.
	Name string
	// Path is that of the module, if it is known.
	Path string
}

func (e *OtherAllocatorError) Error() string {
	return fmt.Sprintf("the process allocates with %s, and corewalk walks only glibc's malloc", e.Name)
}

// knownAllocators has, for each allocator, functions of which any build exports one.
var knownAllocators = []struct {
	name    string
	exports []string
	fix     model.Fix
}{
	{"jemalloc", []string{"mallctl", "je_mallctl"}, "use jemalloc's own statistics and profiles: MALLOC_CONF=stats_print:true or prof:true"},
	{"tcmalloc", []string{"tc_malloc", "TCMallocInternalMalloc", "MallocExtension_Internal_GetStats"}, "use tcmalloc's own statistics and profiles: MALLOCSTATS=1 or HEAPPROFILE"},
	{"mimalloc", []string{"mi_malloc"}, "use mimalloc's own statistics: MIMALLOC_SHOW_STATS=1"},
}

const fixUseGlibc model.Fix = "run the program with glibc's malloc, or use the allocator's own tools"

// open finds the arenas.
func open(p *process.Process) (*target, error) {
	if p.OS != "linux" {
		return nil, otherAllocator(p.OS+"'s C library", "", fixUseGlibc)
	}
	t := newTarget(p)
	if t.libc = p.Executable; slices.ContainsFunc(p.Modules, (*process.Module).IsCLibrary) {
		t.libc = p.Modules[slices.IndexFunc(p.Modules, (*process.Module).IsCLibrary)]
	}
	musl := address.UsesMusl(p.Mappings)
	replacement := t.replacement(musl)
	for _, known := range knownAllocators {
		if replacement != nil && slices.ContainsFunc(known.exports, func(name string) bool { _, has := replacement.Export(name); return has }) {
			return nil, otherAllocator(known.name, replacement.Path, known.fix)
		}
	}
	switch {
	case musl:
		return nil, otherAllocator("musl", "", fixUseGlibc)
	case t.findArenas(): // so whatever replaces malloc passes its calls on
		return t, nil
	case replacement != nil:
		return nil, otherAllocator(replacement.Name, replacement.Path, fixUseGlibc)
	case t.isUnused():
		return nil, ErrUnused
	}
	return nil, p.NotFound(model.Because("no arena of glibc's malloc was found", fixUseGlibc), t.libc)
}

func otherAllocator(name, path string, fix model.Fix) error {
	return model.WithFix(&OtherAllocatorError{Name: name, Path: path}, fix)
}

// replacement returns the module to which the C library's own calls of malloc are bound, or nil if that is itself.
// A library that is loaded later may export a malloc too, and serves only itself.
func (t *target) replacement(musl bool) *process.Module {
	exporters := map[mem.Addr]*process.Module{}
	caller := t.libc
	for _, module := range t.process.Modules {
		if module.Contains(t.process.Auxv[process.AuxInterpreter]) {
			if musl {
				caller = module
			}
			continue
		}
		for _, name := range []string{"malloc", "calloc", "free"} {
			if addr, exported := module.Export(name); exported && !module.IsCLibrary() {
				exporters[addr] = module
			}
		}
	}
	if len(exporters) == 0 || caller == nil || caller == t.process.Executable {
		return nil
	}
	for _, data := range caller.Data() {
		for _, value := range t.memory.Words(data) {
			if module := exporters[value]; module != nil {
				return module
			}
		}
	}
	return nil
}
