package sgen

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/lang/csharp"
	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/names"
)

// Reference is a field that refers to an object.
type Reference struct {
	Offset mem.Offset
	// Name is the field, and goes on through structs: ".total.currency".
	Name string
	// Declared is its type.
	Declared *names.Type
	// owner is the class that declares the field of an instance.
	owner *names.Type
}

// ReferencesOf is referencesOf for any collector.
func ReferencesOf(l *loader.Loader, class *loader.Class) ([]Reference, error) {
	return (&Heap{loader: l}).referencesOf(class)
}

// referencesOf lists the references of an instance by offset, or those of an array's element.
func (h *Heap) referencesOf(class *loader.Class) (references []Reference, err error) {
	if class.IsArray() {
		element, err := h.loader.Class(class.Element)
		if err != nil {
			return nil, err
		}
		return h.Within(h.loader.StorageOf(element))
	}
	ancestors, err := h.loader.Ancestors(class)
	for _, ancestor := range ancestors {
		own, fieldsErr := h.ofFields(ancestor, 0, 0)
		for _, reference := range own {
			references = append(references, Reference{reference.Offset, reference.Name, reference.Declared, ancestor.Name})
		}
		err = cmp.Or(err, fieldsErr)
	}
	slices.SortFunc(references, func(a, b Reference) int { return cmp.Compare(a.Offset, b.Offset) })
	return slices.DeleteFunc(references, func(r Reference) bool { return r.Offset < loader.ObjectHeader || r.Offset+word > class.Size }), err
}

// Within lists the references in a variable. Their names continue that of the variable.
func (h *Heap) Within(storage loader.Storage) ([]Reference, error) {
	references, err := h.within(storage, 0, 0)
	slices.SortFunc(references, func(a, b Reference) int { return cmp.Compare(a.Offset, b.Offset) })
	return slices.DeleteFunc(references, func(r Reference) bool { return r.Offset < 0 || r.Offset+word > storage.Size() }), err
}

func (h *Heap) within(storage loader.Storage, at mem.Offset, depth int) ([]Reference, error) {
	const deepest = 32
	switch {
	case storage.Kind == cil.KindObject:
		return []Reference{{Offset: at, Declared: storage.Name}}, nil
	case storage.Kind == cil.KindInvalid:
		return nil, fmt.Errorf("the layout of %v is not known", storage.Name)
	case storage.Kind != cil.KindValueType:
		return nil, nil
	case storage.Class.Is(ephemeronClass): // its value hangs from its key
		return nil, nil
	case depth > deepest || storage.Size() <= 0:
		return nil, errors.New("a struct holds itself")
	default:
		return h.ofFields(storage.Class, at-loader.ObjectHeader, depth+1)
	}
}

func (h *Heap) ofFields(class *loader.Class, base mem.Offset, depth int) (references []Reference, err error) {
	fields, err := h.loader.Fields(class)
	for _, field := range fields {
		if field.Flags&cil.FieldStatic != 0 {
			continue
		}
		storage, err := h.loader.Storage(field.Type)
		var inner []Reference
		if err == nil {
			inner, err = h.within(storage, base+field.Offset, depth)
		}
		for _, reference := range inner {
			references = append(references, Reference{Offset: reference.Offset, Name: "." + field.SourceName() + reference.Name, Declared: reference.Declared})
		}
		if err != nil {
			return references, err
		}
	}
	return references, err
}

// attachedSlot stands for the values that an object has as a key of ConditionalWeakTables. Its fields follow.
const attachedSlot = 0

// SlotName names one of the references that References gives for an object of the type.
func (t *Type) SlotName(slot int) heap.Spelling {
	spell := func(before string, class *names.Type, after string) heap.Spelling {
		return heap.Spelling{Name: before + class.String() + after, Display: before + class.CSharp() + after}
	}
	if slot == attachedSlot {
		return spell("the value of a ", t.Name, " in a ConditionalWeakTable")
	}
	slot, count := slot-1, len(t.references)
	if !t.IsArray() {
		field := t.references[slot]
		return heap.Spelling{Name: field.owner.Path.String() + field.Name, Display: field.owner.CSharp() + field.Name}
	}
	return spell("", t.Name.Elem, fmt.Sprintf("[%d]%s", slot/count, t.references[slot%count].Name))
}

// Slots describes the references that References gives for an object of the type.
func (t *Type) Slots() heap.Slots {
	slots := heap.Slots{First: attachedSlot + 1, Structures: csharp.Structures}
	for _, reference := range t.references {
		owner := reference.owner
		if t.IsArray() {
			owner = t.Name.Elem
		}
		slots.Fields = append(slots.Fields, lang.DeclaredField{Class: owner.Path.String(), Name: strings.TrimPrefix(reference.Name, ".")})
	}
	return slots
}

// References gives an object's references that are not null, in the order of their slots.
func (h *Heap) References(object Object, window Window, ref func(slot int, target mem.Addr), lose Lose) {
	t := object.Type
	if t.hasKeys {
		for _, value := range h.attached[object.Addr] {
			ref(attachedSlot, value)
		}
	}
	if len(t.references) == 0 {
		return
	}
	// An array is read in pieces, as a run of structures.
	start, stride, count := object.Addr, t.fixed, 1
	if t.length != 0 {
		header := window.At(start, int(loader.ArrayData))
		if header == nil {
			lose(object.Range(), window.Err())
			return
		}
		start, stride, count = start.Add(loader.ArrayData), t.element, int(uint32(wordOf(header[loader.ArrayLength:])))
	}
	for slot := attachedSlot + 1; count > 0; {
		data := window.At(start, int(stride))
		if data == nil {
			lose(mem.Range{Start: start, End: object.Range().End}, window.Err())
			return
		}
		for ; count > 0 && len(data) >= int(stride); count, start, data = count-1, start.Add(stride), data[stride:] {
			for i := range t.references {
				if target := wordOf(data[t.references[i].Offset:]); target != 0 {
					ref(slot, h.Current(target))
				}
				slot++
			}
		}
	}
}

// Current returns where an object is. In the middle of a collection, some references still lead to where it was.
func (h *Heap) Current(object mem.Addr) mem.Addr {
	if h.forwarding {
		return h.loader.Forwarded(object)
	}
	return object
}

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
