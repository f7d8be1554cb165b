// Package corruption tells a crash of the collector, and finds the damaged object on which Mono crashed.
package corruption

import (
	"slices"
	"strings"

	"corewalk/internal/heap/damage"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/sgen"
)

const word = eglib.Word

// Finder implements vm.DamageReader.
type Finder struct {
	*engine.Engine
	Loader *loader.Loader
}

// FindDamage implements vm.DamageReader.
func (d *Finder) FindDamage(stacks []vm.Stack, crash *vm.Crash) {
	if !crash.MayComeFromDamage() || crash.Frame >= len(crash.Stack.Frames) {
		return
	}
	frames := crash.Stack.Frames[crash.Frame:]
	h := &heap{process: d.Process, loader: d.Loader, search: d.Memory.Search(), stacks: stacks, references: map[*loader.Class][]sgen.Reference{}}
	crash.InCollector = d.collects(h, crash.Stack.Thread.Name, frames)
	if !crash.InCollector && (!crash.Signal.Fault || frames[0].Code == nil && !d.InRuntime(&frames[0])) {
		return
	}
	format := damage.Format{Alignment: word, RefSize: word, ClassSize: word}
	crash.Damage = damage.Find(d.Process, h, format, damage.Crash{Signal: crash.Signal, Frames: frames, InCollector: crash.InCollector, ReadsFields: crash.InCollector})
}

// collects reports whether some frames are the collector's. That runs on the thread that needs memory, and its functions have no names.
func (d *Finder) collects(h *heap, thread string, frames []unwind.Frame) bool {
	// An allocation takes fewer calls than this, unless it collects.
	const leastDepth, deepest = 5, 24
	native := engine.NativeFrames(frames)
	if prefix.Any(thread, "SGen worker") || slices.ContainsFunc(native, d.isCollectorEntry) {
		return true
	}
	if len(native) < leastDepth || len(native) == len(frames) || frames[len(native)].Code == nil {
		return false
	}
	if slices.ContainsFunc(frames[len(native)].Code.Describe(nil), func(call model.Frame) bool { return isAllocator(call.Function) }) {
		return true
	}
	// SGen pins what the frames point to, and nothing stays pinned between collections.
	for i := range min(len(native)+1, deepest) {
		if slices.ContainsFunc(d.FrameWordsAt(frames, i), h.isPinned) {
			return true
		}
	}
	return false
}

func (d *Finder) isCollectorEntry(frame unwind.Frame) bool {
	if !d.InRuntime(&frame) {
		return false
	}
	symbol, _ := d.Module.SymbolAt(frame.LookupPC())
	return entersCollector(symbol.Name)
}

// entersCollector includes Boehm's allocators, which follow lists that lie between the objects.
func entersCollector(function string) bool {
	return prefix.Any(function, "GC_try_to_collect", "GC_mark_from", "GC_malloc", "GC_gcj_malloc", "GC_generic_malloc") ||
		function == "mono_gc_collect" || function == "sgen_perform_collection"
}

// RunsCollector tells the same by the frames that a log names. Those show no depth, but an allocator that does not collect hardly faults.
func RunsCollector(frames []*model.Frame) bool {
	for _, call := range frames {
		if call.Managed() {
			return isAllocator(call.Function)
		}
		if entersCollector(call.Function) {
			return true
		}
	}
	return false
}

// isAllocator reports whether a wrapper calls a function of the runtime that does nothing but allocate, or collect.
func isAllocator(wrapper string) bool {
	name := strings.TrimPrefix(wrapper, "__icall_wrapper_")
	return prefix.Any(name, "mono_gc_alloc", "InternalCollect", "InternalAllocateStr", "FastAllocateString")
}
