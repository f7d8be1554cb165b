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
				h.addRoot(Root{Object: h.Objects.Ref(r, t.Loaded.Mirror.Add(field.Offset)), Kind: Static, Name: staticName(t, field.Name)})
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
	slices.SortStableFunc(h.roots, func(a, b Root) int { return cmp.Compare(a.Kind, b.Kind) })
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

type globalsLayout struct {
	Strong mem.Addr `vm:"JNIHandles::_global_handles"`
	Weak   mem.Addr `vm:"JNIHandles::_weak_global_handles"`
	// From JDK 11 these are an OopStorage each; before, lists of blocks.
	StorageSize mem.Offset `vm:"sizeof OopStorage,optional"`
}

const internalName = "the JVM's own reference"

func (h *Heap) readGlobals() error {
	r := h.Process.Memory.Reader()
	l := vmstructs.LayoutOf[globalsLayout](r, h.Tables)
	adder := func(kind RootKind, name string) func(slot mem.Addr) {
		return func(slot mem.Addr) { h.addRoot(Root{Object: h.Objects.Root(r, slot), Kind: kind, Name: name}) }
	}
	each, strong, weak := h.eachHandle, r.Ptr(l.Strong), r.Ptr(l.Weak)
	if l.StorageSize != 0 {
		each = h.eachStored
	}
	each(r, strong, adder(JNIGlobal, "a JNI global reference"))
	each(r, weak, adder(Weak, ""))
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
		r.Fail(model.Unsupported("the JVM's table of them was not found", vmstructs.FixUnknownBuild))
	}
	return r.Err()
}

func isVMGlobal(storage string) bool { return strings.EqualFold(storage, "VM Global") }

// storedName names a root by its storage, such as "JVMTI OopStorage".
func storedName(storage string) string {
	if isVMGlobal(storage) {
		return internalName
	}
	return internalName + " (" + strings.TrimSuffix(storage, " OopStorage") + ")"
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
