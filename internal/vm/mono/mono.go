// Package mono reads the Mono runtime, from 5.14 to 6.12, out of a process: its threads, their
// managed frames, and what went wrong. It needs no symbols of the runtime.
package mono

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
)

const word = eglib.Word

// Runtime is what stays the same while a Mono process runs.
type Runtime struct {
	process *process.Process
	// module holds the runtime's own code: mono-sgen, libmonosgen, or a host that links it statically.
	module      *process.Module
	cpu         processor
	globals     *layout.Globals
	layout      *layout.Layout
	roots       *code.Roots
	files       *loader.Files
	threadTable threadTable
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

var runtimeName = regexp.MustCompile(`^(lib)?mono-?(sgen|boehm)?(-2\.0\.so.*)?$`)

func isMono(module *process.Module) bool {
	if _, exported := module.Export("mono_get_root_domain"); exported {
		return true
	}
	return module.Missing() != nil && runtimeName.MatchString(module.Name)
}

// candidates lists the modules that may hold the runtime. A host that links it statically need export nothing.
func candidates(p *process.Process) []*process.Module {
	modules := slices.DeleteFunc(slices.Clone(p.Modules), func(module *process.Module) bool { return !isMono(module) })
	if len(modules) == 0 && p.Executable != nil && (hasCorlib(p) || p.UnlistedFiles) {
		return []*process.Module{p.Executable}
	}
	return modules
}

func hasCorlib(p *process.Process) bool {
	return slices.ContainsFunc(p.Mappings, func(m process.Mapping) bool { return path.Base(m.Path) == "mscorlib.dll" })
}

func explain(p *process.Process, module *process.Module, err error) error {
	title := strings.TrimSpace("Mono " + version(p, module).Version)
	if errors.Is(err, layout.ErrNoDomain) && !hasCorlib(p) {
		return fmt.Errorf("%s is loaded, but has not been started or has shut down", title)
	}
	return fmt.Errorf("the layout of %s in %s could not be established: %w", title, module.Name, err)
}

func open(p *process.Process, module *process.Module) (*Runtime, error) {
	rt := &Runtime{process: p, module: module, cpu: processorFor(p.CPU)}
	if rt.cpu == nil {
		return nil, fmt.Errorf("it can't be read on %s: %w", p.CPU.Name, layout.ErrNoDomain)
	}
	rt.globals = layout.ScanGlobals(p.Memory, module.Range, module.Data())
	var err error
	if rt.layout, err = layout.Resolve(p.Memory, rt.globals); err != nil {
		return nil, err
	}
	if rt.roots, err = code.FindRoots(p.Memory, rt.layout, rt.globals, rt.cpu); err != nil {
		return nil, err
	}
	rt.files = loader.NewFiles(p, rt.globals)
	l := loader.New(p.Memory, rt.layout, rt.files)
	if p.UnlistedFiles {
		l.NameMappings()
	}
	rt.threadTable = findThreadTable(l, rt.globals)
	if p.Kind == model.TargetProcess {
		code.NewMap(rt.roots, l).Prepare()
	}
	return rt, nil
}

// Info implements vm.Runtime.
func (rt *Runtime) Info() model.Runtime { return version(rt.process, rt.module) }

// version reads the two strings from which mono_get_runtime_build_info makes its answer.
func version(p *process.Process, module *process.Module) model.Runtime {
	const maxText = 128
	info := model.Runtime{Name: "mono", Terms: model.Terms{Title: "Mono"}}
	cpu := processorFor(p.CPU)
	function, exported := module.Export("mono_get_runtime_build_info")
	if !exported {
		function, _ = module.Lookup("mono_get_runtime_build_info")
	}
	if cpu == nil || function == 0 {
		return info
	}
	number, origin := regexp.MustCompile(`^\d+(\.\d+)+$`), ""
	for _, addr := range cpu.constants(p.Memory, function) {
		mapping, _ := p.MappingAt(addr)
		switch text := p.Memory.Reader().CString(addr, maxText); {
		case mapping.Write || !isText(text) || strings.Contains(text, "%"):
		case number.MatchString(text):
			info.Version = text
		case origin == "":
			origin = text
		}
	}
	if info.Version != "" && origin != "" {
		info.Build = info.Version + " (" + origin + ")"
	}
	return info
}

// isText reports whether a C string is printable, and so unlikely to be anything else.
func isText(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r == '\uFFFD' || r < ' ' && r != '\n' && r != '\t'
	})
}
