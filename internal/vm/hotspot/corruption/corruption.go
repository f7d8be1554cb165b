// Package corruption tells a crash of the collector, and finds the damaged object on which a JVM crashed.
package corruption

import (
	"slices"

	"corewalk/internal/heap/damage"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/javaheap"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/threads"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// Finder implements vm.DamageReader.
type Finder struct {
	Heap *javaheap.Reader
}

// FindDamage implements vm.DamageReader.
func (d *Finder) FindDamage(stacks []vm.Stack, crash *vm.Crash) {
	if !crash.MayComeFromDamage() || crash.Frame >= len(crash.Stack.Frames) || d.Heap.Collector == nil {
		return
	}
	frames := crash.Stack.Frames[crash.Frame:]
	crash.InCollector = d.collects(crash.Stack)
	// Other native code is never given an object's address.
	if !crash.InCollector && (!crash.Signal.Fault || frames[0].Code == nil && !d.Heap.Libjvm.Contains(frames[0].Regs.PC)) {
		return
	}
	h := &heap{Objects: d.Heap.Objects, collector: d.Heap.Collector, search: d.Heap.Memory.Search(), classes: map[mem.Addr]*meta.Class{}}
	h.roots = func() []damage.Root { return d.roots(stacks) }
	if vmstructs.Bind(d.Heap.Tables, &h.layout) == nil {
		crash.Damage = damage.Find(d.Heap.Process, h, h.format(), damage.Crash{
			Signal: crash.Signal, Frames: frames, InCollector: crash.InCollector, ReadsFields: crash.InCollector || frames[0].Code != nil,
		})
	}
	crash.InCollector = crash.InCollector && (crash.Damage != nil || gc.MayWorkOnObjects(d.functionsOfVM(frames)))
}

func (d *Finder) functionsOfVM(frames []unwind.Frame) (names []string) {
	for i := range frames {
		pc := frames[i].LookupPC()
		if module := d.Heap.Process.ModuleAt(pc); module != nil && d.Heap.Libjvm.Contains(pc) {
			symbol, _ := module.SymbolAt(pc)
			names = append(names, symbol.Bare())
		}
	}
	return names
}

func (d *Finder) collects(walked *vm.Stack) bool {
	if slices.ContainsFunc(walked.Frames, stack.IsJava) {
		return false
	}
	name := d.Heap.Threads.InternalName(walked.Thread)
	return gc.IsCollectorThread(name) || name == threads.VMThreadName && d.Heap.Collector.Collecting()
}

func (d *Finder) roots(stacks []vm.Stack) (roots []damage.Root) {
	for _, root := range d.Heap.NamedRoots(stacks) {
		roots = append(roots, damage.Root{Referrer: model.Referrer{Name: root.Name}, Object: root.Object})
	}
	return roots
}
