package heapwalk

import (
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// JNIGlobals lists the strong global references that can be read, without opening the heap.
func JNIGlobals(tables *vmstructs.Tables, objects *oop.Objects) (roots []Root) {
	h, r := &Heap{VM: VM{Tables: tables, Objects: objects}}, objects.Memory.Metadata().Reader()
	l := vmstructs.LayoutOf[globalsLayout](r, tables)
	h.eachGlobal(l)(r, r.Ptr(l.Strong), func(slot mem.Addr) {
		roots = append(roots, Root{Object: objects.Root(r, slot), Kind: JNIGlobal, Name: JNIGlobalName})
	})
	return roots
}

// eachGlobal returns what visits the slots of a table of global references.
func (h *Heap) eachGlobal(l globalsLayout) func(r *mem.Reader, table mem.Addr, visit func(slot mem.Addr)) {
	if l.StorageSize != 0 {
		return h.eachStored
	}
	return h.eachHandle
}
