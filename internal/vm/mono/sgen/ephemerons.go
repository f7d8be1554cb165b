package sgen

import (
	"errors"

	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/loader"
)

// ephemeronClass is an entry of a ConditionalWeakTable: a key, and a value that lives as long as the key does.
const ephemeronClass = "System.Runtime.CompilerServices.Ephemeron"

// ForTracing returns a copy of the heap, with types of its own, whose References lead from the key of each ephemeron to
// its value, and in a collection to the copies of objects. The error says that some ephemerons are missing.
func (h *Heap) ForTracing(collecting bool) (*Heap, error) {
	traced := new(*h)
	traced.types, traced.attached, traced.forwarding, traced.young, traced.finder = &typeCache{}, map[mem.Addr][]mem.Addr{}, collecting, nil, nil
	return traced, traced.attachValues()
}

// attachValues reads the chain in which the runtime lists the ephemerons' arrays. Each link has the next one and then an array.
func (h *Heap) attachValues() error {
	r, seen := h.memory.Reader(), map[mem.Addr]bool{0: true}
	for _, head := range h.globals.FindAll(func(memory *mem.Memory, link mem.Addr) bool {
		array, _ := memory.Ptr(link.Add(word))
		return !h.contains(link) && h.isEphemerons(array)
	}) {
		for link := head.Value; !seen[link]; link = r.Ptr(link) {
			seen[link] = true
			if array := r.Ptr(link.Add(word)); array == 0 {
				r.Fail(errors.New("the collector's list of them is damaged"))
			} else if h.isEphemerons(array) {
				h.attach(r, h.Current(array))
			}
		}
	}
	return r.Err()
}

func (h *Heap) isEphemerons(array mem.Addr) bool {
	if !h.contains(array) {
		return false
	}
	class, err := h.loader.ClassOf(h.Current(array))
	if err != nil || !class.IsArray() {
		return false
	}
	element, err := h.loader.Class(class.Element)
	return err == nil && element.Is(ephemeronClass)
}

func (h *Heap) attach(r *mem.Reader, array mem.Addr) {
	const mostEntries = 1 << 26
	entries, err := eglib.Words(h.memory, array.Add(loader.ArrayData), 2*int(min(r.U32(array.Add(loader.ArrayLength)), mostEntries)))
	for r.Fail(err); len(entries) >= 2; entries = entries[2:] {
		if entries[0] == 0 || entries[1] == 0 { // free, or cleared when its key died
			continue
		}
		key := h.Current(entries[0])
		t, err := h.typeOf(r.Ptr(key) &^ loader.VTableTags)
		if r.Fail(err); err == nil {
			t.hasKeys, h.attached[key] = true, append(h.attached[key], h.Current(entries[1]))
		}
	}
}
