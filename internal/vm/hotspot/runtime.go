// Package hotspot reads a HotSpot JVM, from JDK 8 on. Its subpackages read the VM's structures;
// this one finds the VM in a process, composes them, and says whose code a frame runs.
package hotspot

import (
	"fmt"
	"sync"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/threads"
	"corewalk/internal/vm/hotspot/vmstructs"
)

const libraryName = "libjvm.so"

// jvm holds what does not change once a JVM has started.
type jvm struct {
	process *process.Process
	libjvm  *process.Module
	tables  *vmstructs.Tables

	metaLayout   *meta.Layout
	codeLayout   *code.Layout
	stackLayout  *stack.Layout
	threadLayout threads.Layout
	// launched reports whether the executable is a launcher, and not a program that embeds the VM.
	launched func() bool
	// starting says that the JVM was opened early, and may have set its flags and made its interpreter since.
	starting bool
}

// Open is the vm.Opener for HotSpot.
func Open(p *process.Process) (vm.Runtime, error) {
	libjvm, err := findLibrary(p)
	if err != nil {
		return nil, err
	}
	j, err := openLibrary(p, libjvm)
	if err != nil {
		return nil, err
	}
	return j, nil
}

func openLibrary(p *process.Process, libjvm *process.Module) (*jvm, error) {
	var err error
	j := &jvm{process: p, libjvm: libjvm, launched: sync.OnceValue(func() bool { return isLauncher(p, libjvm) })}
	if j.tables, err = vmstructs.Read(p.Memory, libjvm.Export); err != nil {
		return nil, err
	}
	j.starting = p.Kind == model.TargetProcess && isStarting(j.tables)
	if j.metaLayout, err = meta.NewLayout(j.tables); err != nil {
		return nil, err
	}
	if j.codeLayout, err = code.NewLayout(j.tables, libjvm.Range, libjvm.Data()); err != nil {
		return nil, err
	}
	if j.stackLayout, err = stack.NewLayout(j.tables, p.CPU); err != nil {
		return nil, err
	}
	return j, vmstructs.Bind(j.tables, &j.threadLayout)
}

// isStarting reports whether the JVM has no Java thread but its first.
func isStarting(tables *vmstructs.Tables) bool {
	var l struct {
		Count mem.Addr `vm:"Threads::_number_of_threads"`
	}
	return vmstructs.Bind(tables, &l) == nil && tables.Memory.Reader().U32(l.Count) <= 1
}

// findLibrary returns the module that holds the VM: libjvm.so, or a program that links it statically.
func findLibrary(p *process.Process) (*process.Module, error) {
	for _, module := range p.Modules {
		if module.Name != libraryName && module != p.Executable {
			continue
		}
		if _, ok := module.Export(vmstructs.RootSymbol); ok {
			return module, nil
		}
		if module.Name != libraryName {
			continue
		}
		if err := module.Missing(); err != nil {
			return nil, fmt.Errorf("the JVM describes itself in %s: %w", module.Path, err)
		}
		return nil, model.Unsupported(module.Path+" does not export HotSpot's tables: it is damaged, or another JVM",
			"use the tools of that JVM or, if it is HotSpot, another copy of the file")
	}
	return nil, vm.ErrAbsent
}

// Info implements vm.Runtime.
func (j *jvm) Info() model.Runtime {
	return j.tables.Version.Runtime()
}

// IsCollecting implements vm.Runtime.
func (j *jvm) IsCollecting() bool { return gc.IsCollecting(j.tables, j.process.Fresh()) }

// Assemblies implements vm.Runtime. A JVM has none.
func (j *jvm) Assemblies(*model.Gaps) (model.Loaded, error) { return model.Loaded{}, nil }
