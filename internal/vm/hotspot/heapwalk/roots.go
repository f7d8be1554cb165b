package heapwalk

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// RootKind says what holds a root. The kinds that explain the most come first.
type RootKind uint8

// The kinds of root. From Monitor on they belong to a frame.
const (
	Static RootKind = iota
	Thread
	JNIGlobal
	Class
	Internal
	// Running is the class of a frame's method. It counts like the static fields that it leads to, and not like a variable.
	Running
	// Weak keeps nothing alive, but its object is in the heap until the next collection.
	Weak
	Monitor
	Variable
	JNILocal
	// Constant is in compiled code. It belongs to no thread, and mostly repeats a static field or a class's constant.
	Constant
	// Guess is a word of a frame for which the VM has no map.
	Guess
)

// Root is a reference from outside the heap.
type Root struct {
	Object mem.Addr
	Kind   RootKind
	Name   string
	// Family is Name without its thread, if it has one.
	Family string
	// Thread numbers the thread of a Thread, of Running and of the kinds from Monitor on, and Call the call in its
	// stack, or is -1.
	Thread, Call int
}

// AllRoots lists the roots by kind.
func (h *Heap) AllRoots() []Root {
	h.link()
	return h.roots
}

// addRoot leaves out null, and the links between free handles.
func (h *Heap) addRoot(root Root) {
	if root.Object%heap.Unit == 0 && root.Object != 0 && h.Collector.Reserved().Contains(root.Object) {
		h.roots = append(h.roots, root)
	}
}

func (h *Heap) readStatics() (first error) {
	for _, t := range h.loaded {
		r := h.Process.Memory.Reader()
		for _, field := range t.Loaded.Statics {
			if t.Loaded.Permanent && IsReference(field.Descriptor) {
				h.addRoot(Root{Object: h.Objects.Ref(r, t.Loaded.Mirror.Add(field.Offset)), Kind: Static, Name: StaticName(t.Name, field.Name)})
			}
		}
		first = cmp.Or(first, r.Err())
	}
	return first
}

func (h *Heap) readRoots() {
	h.addGap("what some static fields keep alive", h.readStatics())
	// Threads come first, since they have better names for some of the global handles.
	roots, gaps := h.ThreadRoots()
	for _, root := range roots {
		h.addRoot(root)
	}
	h.gaps = append(h.gaps, gaps...)
	h.addGap("what the JVM's global handles keep alive", h.readGlobals())
	h.addGap("what the JVM's own variables keep alive", h.readVariables())
	h.addGap("what the JVM's monitors keep alive", h.readMonitors())
	SortRoots(h.roots)
}

// Repeats reports whether a root is a constant whose object a better root holds, as a static final field does.
func (h *Heap) Repeats(root Root) bool {
	if root.Kind != Constant {
		return false
	}
	if h.stronglyHeld == nil {
		h.stronglyHeld = map[mem.Addr]bool{}
		for _, other := range h.roots {
			if other.Kind < Weak {
				h.stronglyHeld[other.Object] = true
			}
		}
	}
	return h.stronglyHeld[root.Object]
}

const jniWeakName = "a JNI weak global reference"

type globalsLayout struct {
	Strong mem.Addr `vm:"JNIHandles::_global_handles"`
	Weak   mem.Addr `vm:"JNIHandles::_weak_global_handles"`
	// From JDK 11 these are an OopStorage each; before, lists of blocks.
	StorageSize mem.Offset `vm:"sizeof OopStorage,optional"`
}

func (h *Heap) readGlobals() error {
	r := h.Process.Memory.Reader()
	l := vmstructs.LayoutOf[globalsLayout](r, h.Tables)
	adder := func(kind RootKind, name string) func(slot mem.Addr) {
		return func(slot mem.Addr) { h.addRoot(Root{Object: h.Objects.Root(r, slot), Kind: kind, Name: name}) }
	}
	each, strong, weak := h.eachGlobal(l), r.Ptr(l.Strong), r.Ptr(l.Weak)
	each(r, strong, adder(JNIGlobal, JNIGlobalName))
	each(r, weak, adder(Weak, jniWeakName))
	if l.StorageSize == 0 {
		return r.Err()
	}
	var names []string
	for _, storage := range h.otherStorages(strong, weak) {
		kind, name := Internal, r.CString(r.Ptr(storage), maxStorageName)
		names = append(names, name)
		if strings.Contains(strings.ToLower(name), "weak") {
			kind = Weak
		}
		h.eachStored(r, storage, adder(kind, storedName(name)))
	}
	if !h.Tables.Has("Universe::_main_thread_group") && !slices.ContainsFunc(names, isVMGlobal) {
		r.Fail(h.Process.NotFound(model.Unsupported("the JVM's table of them was not found", vmstructs.FixUnknownBuild), h.Process.ModuleAt(h.Libjvm.Start)))
	}
	return r.Err()
}

func isVMGlobal(storage string) bool { return strings.EqualFold(storage, "VM Global") }

// storedName names a root by its storage, such as "JVMTI OopStorage".
func storedName(storage string) string {
	if isVMGlobal(storage) {
		return InternalName
	}
	return InternalName + " (" + strings.TrimSuffix(storage, " OopStorage") + ")"
}

// The shape of a block of handles, which a class loader's and a thread's share.
const handlesInBlock = 32

// eachHandle visits the slots of a list of blocks. In each, the count and the next block follow the slots.
func (h *Heap) eachHandle(r *mem.Reader, first mem.Addr, visit func(slot mem.Addr)) {
	word := h.Objects.Memory.WordSize
	for block := range vmstructs.Chain(r, first, (handlesInBlock+1)*word) {
		for i := range mem.Offset(min(r.U32(block.Add(handlesInBlock*word)), handlesInBlock)) {
			visit(block.Add(i * word))
		}
	}
}

// An OopStorage, which the VM does not export, begins with its name and its array of blocks. That has its
// length in the second word, and the blocks from the fourth. A block has a slot for each bit of a word,
// then the word that says which are in use, and its storage.
const maxStorageName, mostBlocks = 64, 1 << 22

func (h *Heap) eachStored(r *mem.Reader, storage mem.Addr, visit func(slot mem.Addr)) {
	word := h.Objects.Memory.WordSize
	slots, array := 8*word, r.Ptr(storage.Add(word))
	for i := range mem.Offset(min(r.Word(array.Add(word)), mostBlocks)) {
		block := r.Ptr(array.Add((3 + i) * word))
		if r.Ptr(block.Add((slots+1)*word)) != storage {
			r.Fail(errors.New("a block of handles is damaged"))
			return
		}
		for slot, used := block, r.Word(block.Add(slots*word)); used != 0; slot, used = slot.Add(word), used>>1 {
			if used&1 != 0 {
				visit(slot)
			}
		}
	}
}

// otherStorages finds the table of all storages in the VM's data, by the two in it that are exported.
func (h *Heap) otherStorages(strong, weak mem.Addr) []mem.Addr {
	const reach = 24
	memory, word := h.Process.Memory, h.Objects.Memory.WordSize
	var found []mem.Addr
	for _, mapping := range h.Process.Mappings {
		// The data's zeroed part is a mapping of its own, just after the file's.
		if !mapping.Write || mapping.End <= h.Libjvm.Start || mapping.Start > h.Libjvm.End {
			continue
		}
		const mostData = 16 << 20
		for slot, value := range memory.Words(mem.Span(mapping.Start, min(mapping.Size(), mostData))) {
			if value != strong {
				continue
			}
			for _, other := range memory.Words(mem.Range{Start: slot.Add(-reach * word), End: slot.Add(reach * word)}) {
				if other != strong && other != weak && !slices.Contains(found, other) && h.isStorage(other) {
					found = append(found, other)
				}
			}
		}
	}
	return found
}

// isStorage reports whether there is a storage at addr that has blocks.
func (h *Heap) isStorage(addr mem.Addr) bool {
	r, word := h.Process.Memory.Reader(), h.Objects.Memory.WordSize
	array := r.Ptr(addr.Add(word))
	return r.Word(array.Add(word)) != 0 && r.Ptr(r.Ptr(array.Add(3*word)).Add((8*word+1)*word)) == addr && r.Err() == nil
}

// Up to about JDK 15 the VM keeps references in its own variables and tables. Later all these are in storages.

type variablesLayout struct {
	Mirrors      mem.Addr `vm:"Universe::_mirrors[0],optional"`
	MainGroup    mem.Addr `vm:"Universe::_main_thread_group,optional"`
	Exception    mem.Addr `vm:"Universe::_vm_exception,optional"`
	SystemLoader mem.Addr `vm:"SystemDictionary::_java_system_loader,optional"`
	LoaderLock   mem.Addr `vm:"SystemDictionary::_system_loader_lock_obj,optional"`
}

func (h *Heap) readVariables() error {
	const basicTypes = 15
	r, word := h.Process.Memory.Reader(), h.Objects.Memory.WordSize
	l := vmstructs.LayoutOf[variablesLayout](r, h.Tables)
	if l.MainGroup == 0 {
		return r.Err()
	}
	slots := []mem.Addr{l.SystemLoader, l.LoaderLock}
	for i := mem.Offset(0); i < basicTypes && l.Mirrors != 0; i++ {
		slots = append(slots, l.Mirrors.Add(i*word))
	}
	// Those that are not exported, such as the spare OutOfMemoryErrors, lie between two that are, or just beside.
	const beside, mostBetween = 2, 64
	first, last := min(l.MainGroup, l.Exception), max(l.MainGroup, l.Exception)
	if last.Sub(first) > mostBetween*word {
		r.Fail(model.Unsupported("they are not laid out as in OpenJDK", vmstructs.FixUnknownBuild))
		first, last = l.MainGroup, l.MainGroup
	}
	for slot := first.Add(-beside * word); slot <= last.Add(beside*word); slot = slot.Add(word) {
		slots = append(slots, slot)
	}
	for _, slot := range slots {
		h.addIfObject(slot, InternalName)
	}
	return r.Err()
}

// addIfObject adds a root for a word that may hold something other than a reference.
func (h *Heap) addIfObject(slot mem.Addr, name string) {
	r := h.Process.Memory.Reader()
	if object := h.Objects.Root(r, slot); h.Collector.Reserved().Contains(object) && h.Objects.ClassOf(r, object) != nil {
		h.addRoot(Root{Object: object, Kind: Internal, Name: name})
	}
}

type monitorsLayout struct {
	Blocks  mem.Addr        `vm:"ObjectSynchronizer::gBlockList|ObjectSynchronizer::g_block_list"`
	Size    mem.Offset      `vm:"sizeof PaddedObjectMonitor|sizeof ObjectMonitor"`
	Next    mem.Offset      `vm:"ObjectMonitor::FreeNext|ObjectMonitor::_next_om"`
	Object  mem.Offset      `vm:"ObjectMonitor::_object"`
	Owner   mem.Offset      `vm:"ObjectMonitor::_owner"`
	Waiters vmstructs.Field `vm:"ObjectMonitor::_waiters"`
	// JDK 9 pads monitors to this, and does not export the padded type.
	CacheLine int64 `vm:"DEFAULT_CACHE_LINE_SIZE,optional"`
}

// readMonitors adds the objects of the monitors in use, such as one that JNI code has entered. They come in
// blocks, whose first only links to the next block. The collector frees the idle ones before it marks.
func (h *Heap) readMonitors() error {
	const monitorsInBlock, weakSince = 128, 16
	if h.Tables.Version.Feature >= weakSince {
		return nil
	}
	r := h.Process.Memory.Reader()
	l := vmstructs.LayoutOf[monitorsLayout](r, h.Tables)
	stride := mem.Offset(mem.Addr(l.Size).AlignUp(max(mem.Offset(l.CacheLine), 1)))
	for block := range vmstructs.Chain(r, r.Ptr(l.Blocks), l.Next) {
		for i := mem.Offset(1); i < monitorsInBlock; i++ {
			monitor := block.Add(i * stride)
			if r.Ptr(monitor.Add(l.Owner)) != 0 || l.Waiters.Int(r, monitor) != 0 {
				h.addRoot(Root{Object: h.Objects.Root(r, monitor.Add(l.Object)), Kind: Monitor, Name: MonitorName, Call: -1})
			}
		}
	}
	return r.Err()
}
