package dumpread

import (
	"cmp"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/heapwalk"
)

// Roots implements heap.Heap. Some are known only after a walk.
func (h *Heap) Roots() []heap.Root {
	h.link()
	// The collection before a dump leaves the references that it cleared in a list, whose head has a global handle. The
	// collector found them by other paths, which are why they are there. A list of one looks like any handle, and counts last.
	heads, valueMaps := map[mem.Addr]instance{}, []mem.Addr{}
	for _, found := range h.found {
		valueMaps = append(valueMaps, found.valueMaps...)
		for _, reference := range found.cleared {
			heads[reference.ID] = reference
		}
	}
	roots := make([]heap.Root, 0, len(h.roots)+len(valueMaps))
	for _, root := range h.roots {
		described := root.Described()
		if head, isHead := heads[root.Object]; isHead && (root.Kind == heapwalk.JNIGlobal || root.Kind == heapwalk.Internal) {
			if head.field("discovered").ref() != 0 {
				continue
			}
			described.Local = true
		}
		// A writer lists the roots of objects that it leaves out, such as a class that is being loaded.
		described.Optional = root.Kind != heapwalk.Static
		roots = append(roots, described)
	}
	for _, table := range valueMaps {
		// Its class is not known, and may be dead or the cause of a leak. So it counts last.
		roots = append(roots, heap.Root{Object: table, Name: "the values that ClassValue keeps for a class", Local: true})
	}
	return roots
}

func (d *Dump) globalObjects() (objects []mem.Addr) {
	for _, root := range d.Roots {
		if root.Kind == hprof.RootJNIGlobal || root.Kind == hprof.RootUnknown {
			objects = append(objects, root.Object)
		}
	}
	slices.Sort(objects)
	return objects
}

func (h *Heap) isGlobal(object mem.Addr) bool {
	_, found := slices.BinarySearch(h.global(), object)
	return found
}

func (h *Heap) readRoots() {
	for i, class := range h.dump.Classes {
		if h.plans[i].mirror != 0 {
			continue
		}
		for _, ref := range h.ofMirrors[i] {
			if ref.isStatic {
				h.roots = append(h.roots, heapwalk.Root{Object: ref.target, Kind: heapwalk.Static, Name: heapwalk.StaticName(class.Name, ref.name)})
			}
		}
	}
	listed := h.readThreads()
	h.rootGaps = h.dump.variableGaps()
	for _, root := range h.dump.Roots {
		if listed[root.Thread] || root.Kind == hprof.RootStickyClass {
			continue
		}
		kind, name := describeRoot(root.Kind)
		h.roots = append(h.roots, heapwalk.Root{Object: root.Object, Kind: kind, Name: name})
	}
	heapwalk.SortRoots(h.roots)
}

// describeRoot is for a root that belongs to none of the dump's threads.
func describeRoot(kind hprof.RootKind) (heapwalk.RootKind, string) {
	switch kind {
	case hprof.RootJNIGlobal:
		return heapwalk.JNIGlobal, heapwalk.JNIGlobalName
	case hprof.RootMonitor, hprof.RootJNIMonitor:
		return heapwalk.Monitor, heapwalk.MonitorName
	case hprof.RootThread:
		return heapwalk.Thread, "a thread"
	case hprof.RootVariable, hprof.RootJNILocal, hprof.RootNativeStack, hprof.RootThreadBlock:
		return heapwalk.Variable, "a variable of a thread that the dump does not list"
	case hprof.RootInternedString:
		return heapwalk.Internal, "an interned string"
	case hprof.RootFinalizing:
		return heapwalk.Internal, heapwalk.FinalizableName
	case hprof.RootDebugger:
		return heapwalk.Internal, "a debugger's reference"
	default:
		return heapwalk.Internal, heapwalk.InternalName
	}
}

// readThreads adds what the threads keep alive, and returns their serials.
func (h *Heap) readThreads() map[hprof.Serial]bool {
	all, _ := h.dump.Threads() // the gaps are about what threads do
	listed, running := map[hprof.Serial]bool{}, map[mem.Addr]bool{}
	for _, thread := range all {
		listed[thread.Serial] = listed[thread.Serial] || thread.Serial != 0
		own := threadRoots{h, "thread " + cmp.Or(thread.Carrier, thread.Thread).Label()}
		switch {
		case thread.Virtual && thread.Carrier == nil && h.freeze(thread):
			continue
		case thread.Virtual:
			own.add(thread.Object, heapwalk.Internal, heapwalk.MountedOn+own.label)
		default:
			own.add(thread.Object, heapwalk.Thread, own.label)
		}
		own.addVariables(thread)
		own.addCode(thread.trace, running)
	}
	return listed
}

// freeze gives the variables of a virtual thread that is not mounted to its stack chunk, if it has one. A dump lists
// them as roots, but nothing keeps such a thread alive unless an object refers to it.
func (h *Heap) freeze(thread *Thread) bool {
	if thread.Unrecorded {
		h.unrecorded++
	}
	if len(thread.Roots) == 0 && len(thread.trace) == 0 {
		return true
	}
	chunk := h.dump.instance(thread.Object).ref("cont").field("tail").ref()
	if chunk == 0 {
		return false
	}
	for _, root := range thread.Roots {
		h.hold(chunk, root.Object)
	}
	for _, frame := range thread.trace {
		h.hold(chunk, h.unloadable(frame))
	}
	return true
}

// unloadable returns the class of a frame's method, or zero if that is never unloaded.
func (h *Heap) unloadable(frame hprof.Frame) mem.Addr {
	if class := h.dump.ClassWithID(frame.Holder); class != nil {
		return h.plans[class.Index].mirror
	}
	return 0
}

// threadRoots adds the roots of one thread.
type threadRoots struct {
	*Heap
	label string
}

func (t threadRoots) add(object mem.Addr, kind heapwalk.RootKind, name string) {
	t.roots = append(t.roots, heapwalk.Root{Object: object, Kind: kind, Name: name, Family: heapwalk.Family(name, t.label)})
}

func (t threadRoots) addVariables(thread *Thread) {
	names := map[*model.Frame]string{}
	for _, root := range thread.Roots {
		switch {
		case root.Kind == hprof.RootJNILocal:
			t.add(root.Object, heapwalk.JNILocal, heapwalk.JNILocalOf+t.label)
		case root.Kind == hprof.RootJNIMonitor:
			t.add(root.Object, heapwalk.Monitor, "a monitor of "+t.label)
		case root.Kind != hprof.RootVariable:
			t.add(root.Object, heapwalk.JNILocal, heapwalk.HandleIn+t.label)
		case root.Frame < 0 || root.Frame >= len(thread.Frames):
			t.add(root.Object, heapwalk.Variable, "a variable of "+t.label)
		default:
			frame := thread.Frames[root.Frame]
			t.add(root.Object, heapwalk.Variable, memo.Get(names, frame, func() string { return heapwalk.InFrame("a variable", frame.NameAndSource(), t.label) }))
		}
	}
}

// addCode adds the classes that the frames keep from being unloaded, unless they are among the running already.
func (t threadRoots) addCode(frames []hprof.Frame, running map[mem.Addr]bool) {
	for _, frame := range frames {
		if class := t.unloadable(frame); class != 0 && !running[class] {
			running[class] = true
			t.add(class, heapwalk.Running, heapwalk.InFrame("the code", callOf(frame).NameAndSource(), t.label))
		}
	}
}

// unrecordedGaps is for the releases whose dumps lack the frames of virtual threads that are not mounted.
func (h *Heap) unrecordedGaps() []model.Gap {
	if h.unrecorded == 0 {
		return nil
	}
	return []model.Gap{{What: "what the variables of " + model.Counted(h.unrecorded, "virtual thread") + " keep alive", Why: errNoVirtualStacks}}
}
