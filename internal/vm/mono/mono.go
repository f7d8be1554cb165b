// Package mono reads the Mono runtime, from 5.14 to 6.12, out of a process: its threads, their
// managed frames, and what went wrong. It needs no symbols of the runtime.
//
// This package finds the runtime, and composes a vm.Snapshot from the packages below it.
package mono

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/corruption"
	"corewalk/internal/vm/mono/counters"
	"corewalk/internal/vm/mono/crash"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/footprint"
	"corewalk/internal/vm/mono/gcheap"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/locks"
	"corewalk/internal/vm/mono/pool"
	"corewalk/internal/vm/mono/threads"
)

const word = eglib.Word

// Runtime is what stays the same while a Mono process runs.
type Runtime struct {
	engine      *engine.Engine
	globals     *layout.Globals
	layout      *layout.Layout
	roots       *code.Roots
	files       loader.FileCache
	threadTable threads.Table
	// isDriver reports whether the executable is Mono's own, and not a host program.
	isDriver    func() bool
	collections func() (counters.Collections, error)
	// firstLook is taken when a running process is opened.
	firstLook look
}

// Open is the vm.Opener for Mono.
func Open(p *process.Process) (vm.Runtime, error) {
	failure := vm.ErrAbsent
	for _, module := range candidates(p) {
		runtime, err := open(p, module)
		if err == nil {
			return runtime, nil
		}
		if isMono(module) || !errors.Is(err, layout.ErrNoDomain) {
			failure = explain(p, module, err)
		}
	}
	return nil, failure
}

// runtimeName matches the usual names of the runtime. It counts only where its file is missing, and so its exports.
var runtimeName = regexp.MustCompile(`^(lib)?mono-?(sgen|boehm)?(-2\.0\.so.*)?$`)

func isMono(module *process.Module) bool {
	if _, exported := module.Export("mono_get_root_domain"); exported {
		return true
	}
	return module.Missing() != nil && runtimeName.MatchString(module.Name)
}

// candidates lists the modules that may hold the runtime. A host that links it statically need export nothing,
// and a module whose file is missing shows no exports.
func candidates(p *process.Process) []*process.Module {
	modules := slices.DeleteFunc(slices.Clone(p.Modules), func(module *process.Module) bool { return !isMono(module) })
	if len(modules) > 0 || !hasCorlib(p) && !p.UnlistedFiles {
		return modules
	}
	return slices.DeleteFunc(slices.Clone(p.Modules), func(module *process.Module) bool { return module != p.Executable && module.Missing() == nil })
}

func hasCorlib(p *process.Process) bool {
	return slices.ContainsFunc(p.Mappings, func(m process.Mapping) bool { return path.Base(m.Path) == "mscorlib.dll" })
}

func explain(p *process.Process, module *process.Module, err error) error {
	title := strings.TrimSpace("Mono " + engine.New(p, module).Version().Version)
	if errors.Is(err, layout.ErrNoDomain) && !hasCorlib(p) {
		return model.Because(title+" is loaded, but has not been started or has shut down", model.FixOtherInstant)
	}
	return p.NotFound(model.WithFix(fmt.Errorf("the layout of %s in %s could not be established: %w", title, module.Name, err), layout.FixUnknownBuild), module)
}

func open(p *process.Process, module *process.Module) (*Runtime, error) {
	rt := &Runtime{engine: engine.New(p, module), files: loader.FileCache{}}
	if rt.engine.ABI == nil {
		return nil, fmt.Errorf("it can't be read on %s: %w", p.CPU.Name, layout.ErrNoDomain)
	}
	rt.globals = layout.ScanGlobals(p.Memory, module.Range, module.Data())
	var err error
	if rt.layout, err = layout.Resolve(p.Memory, rt.globals); err != nil {
		return nil, err
	}
	if rt.roots, err = code.FindRoots(p.Memory, rt.layout, rt.globals, rt.engine.ABI); err != nil {
		return nil, err
	}
	l := rt.newLoader(&model.Gaps{}) // an answer that needs what is missing meets it again
	if p.UnlistedFiles {
		l.NameMappings()
	}
	rt.threadTable = threads.FindTable(l, rt.globals)
	rt.isDriver = driverTest(rt.engine, l)
	rt.collections = sync.OnceValues(func() (counters.Collections, error) {
		return counters.FindCollections(rt.newLoader(&model.Gaps{}), rt.globals)
	})
	if p.Kind == model.TargetProcess {
		rt.firstLook, _ = rt.lookAtCollector()
		code.NewMap(rt.roots, l).Prepare()
	}
	return rt, nil
}

// Info implements vm.Runtime.
func (rt *Runtime) Info() model.Runtime { return rt.engine.Version() }

// IsCollecting implements vm.Runtime. SGen only copies objects, and each original leads to its copy.
func (rt *Runtime) IsCollecting() bool { return false }

func (rt *Runtime) newLoader(gaps *model.Gaps) *loader.Loader {
	return loader.New(rt.engine.Process, rt.layout, rt.globals, rt.files, gaps)
}

// snapshot is a Mono runtime at one instant.
type snapshot struct {
	vm.ThreadReader
	vm.CrashReader
	vm.DamageReader
	vm.AddressReader
	vm.LockReader
	vm.PoolReader
	vm.BacklogReader
	vm.ValueReader
	vm.CodeReader
	vm.HeapReader
	vm.StateReader
	vm.MemoryReader
}

// Snapshot implements vm.Runtime.
func (rt *Runtime) Snapshot(system []process.Thread, gaps *model.Gaps) vm.Snapshot {
	e, l := rt.engine, rt.newLoader(gaps)
	codeMap, list := code.NewMap(rt.roots, l), rt.threadTable.Read(e.Process, l, system)
	unwinder, heap := callstack.NewUnwinder(e, l, codeMap, list), gcheap.NewReader(e, l, rt.globals, list)
	return snapshot{
		ThreadReader:  unwinder,
		CrashReader:   crash.NewDiagnoser(e, l, unwinder),
		AddressReader: vm.None(nil).Snapshot(nil, nil), // Mono keeps no record of either
		DamageReader:  &corruption.Finder{Engine: e, Loader: l},
		LockReader:    locks.NewReader(e, l, rt.globals, list, heap.FindByLock),
		PoolReader:    pool.NewReader(e, l, rt.globals, list),
		BacklogReader: heap,
		ValueReader: &valueReader{
			engine: e, memory: e.Memory, loader: l, roots: rt.roots, threads: list, unwinder: unwinder, sgen: heap.Spaces, gaps: gaps,
			objects: newObjects(l), variables: map[*callstack.Site][]variable{},
		},
		MemoryReader: &footprint.Reader{Process: e.Process, Loader: l, Globals: rt.globals, Spaces: heap.Spaces},
		CodeReader:   codeReader{l, codeMap},
		HeapReader:   heap,
		StateReader:  &stateReader{rt, l, heap.Spaces},
	}
}
