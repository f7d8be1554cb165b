package corruption

import (
	"encoding/binary"
	"fmt"
	"strings"

	"corewalk/internal/heap/damage"
	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/heapwalk"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
)

type layout struct {
	// Root is the first of a class's primary supertypes, which is always Object.
	Root  mem.Offset `vm:"Klass::_primary_supers[0]"`
	Super mem.Offset `vm:"Klass::_super"`
}

// heap implements damage.Heap.
type heap struct {
	*oop.Objects
	layout    layout
	collector *gc.Heap
	search    *mem.Memory
	roots     func() []damage.Root
	// classes has nil for an address that holds none.
	classes map[mem.Addr]*meta.Class
}

const (
	narrowSize, lengthSize = 4, 4
	// The lowest bits of a mark word.
	lockBits, forwarded = 0b11, 0b11
	// colourBits are below the address in a reference of generational ZGC.
	colourBits = 16
)

func (h *heap) format() damage.Format {
	f := damage.Format{
		Alignment: h.collector.Alignment, RefSize: h.RefSize, ClassOffset: h.ClassOffset, ClassSize: h.Memory.WordSize, HasMark: !h.CompactHeaders,
	}
	if h.Classes.On {
		f.ClassSize = narrowSize
	}
	if h.CompactHeaders {
		if f.ClassOffset = narrowSize; h.Memory.Order == binary.BigEndian {
			f.ClassOffset = 0
		}
	}
	if h.collector.IsGenerationalZ() {
		f.KeyShift = colourBits
	}
	return f
}

func (h *heap) Regions() []mem.Range { return h.collector.UsedRanges() }

func (h *heap) Reserves(addr mem.Addr) bool { return h.collector.Reserved().Contains(addr) }

func (h *heap) Roots() []damage.Root { return h.roots() }

func (h *heap) ClassAt(stored uint64) mem.Addr {
	switch {
	case h.CompactHeaders:
		return h.Classes.Base + mem.Addr(stored>>(h.ClassShiftInMark-32))<<h.Classes.Shift
	case h.Classes.On: // the VM does not expect zero, and so adds the base to that too
		return h.Classes.Base + mem.Addr(stored)<<h.Classes.Shift
	default:
		return mem.Addr(stored)
	}
}

// class accepts any address.
func (h *heap) class(addr mem.Addr) *meta.Class {
	const mostCached = 1 << 16
	class, known := h.classes[addr]
	if known || addr.AlignDown(h.Memory.WordSize) != addr {
		return class
	}
	r := h.search.Reader()
	if root := r.Ptr(addr.Add(h.layout.Root)); r.Ptr(root.Add(h.layout.Root)) == root && r.Ptr(root.Add(h.layout.Super)) == 0 && r.Err() == nil {
		if _, err := h.Meta.Class(root); err == nil {
			class, _ = h.Meta.Class(addr)
		}
	}
	if class != nil || len(h.classes) < mostCached {
		h.classes[addr] = class
	}
	return class
}

// header returns the class that an object's header names, and the copy that it leads to.
func (h *heap) header(addr mem.Addr) (class *meta.Class, copied mem.Addr, proof []mem.Range) {
	const unusedInCompact = 0b1111 << 7
	f, r := h.format(), h.search.Reader()
	mark := h.search.Reader().Ptr(addr)
	if mark&lockBits == forwarded && h.Reserves(mark) {
		copied = mark &^ lockBits
	}
	holder := addr
	if h.CompactHeaders && copied != 0 { // the address has taken the place of the class
		holder = copied
	} else if h.CompactHeaders && mark&lockBits != forwarded && mark&unusedInCompact != 0 {
		return nil, 0, nil
	}
	word := mem.Span(holder.Add(f.ClassOffset), f.ClassSize)
	stored := r.Uint(word.Start, word.Size())
	if stored == 0 {
		return nil, 0, nil
	}
	if class = h.class(h.ClassAt(stored)); class == nil {
		return nil, 0, nil
	}
	if proof = []mem.Range{word}; h.CompactHeaders {
		proof = []mem.Range{mem.Span(addr, h.Memory.WordSize), mem.Span(holder, h.Memory.WordSize)}
	}
	return class, copied, proof
}

func (h *heap) ObjectAt(addr mem.Addr) (damage.Object, bool) {
	class, copied, proof := h.header(addr)
	if class == nil {
		return damage.Object{}, false
	}
	o := damage.Object{Type: java.SourceName(class.Name), Copy: copied, Proof: proof}
	r, shape := h.search.Reader(), class.Shape
	count := func(offset mem.Offset) mem.Offset {
		o.Proof = append(o.Proof, mem.Span(addr.Add(offset), lengthSize))
		return mem.Offset(r.I32(addr.Add(offset)))
	}
	size := shape.InstanceSize()
	switch {
	case shape.IsArray():
		length := count(h.LengthOffset)
		o.Elements = mem.Span(addr.Add(shape.ArrayHeaderSize()), length*shape.ElementSize())
		o.Length, o.Plain, size = new(int64(length)), !shape.IsObjectArray(), o.Elements.End.Sub(addr)
	case class.Name == mirrorClass:
		size = count(h.offsetOf(r, class, "oop_size")) * h.Memory.WordSize
		o.Proof = append(o.Proof, mem.Span(addr.Add(h.offsetOf(r, class, "klass")), h.Memory.WordSize))
	}
	o.Range = mem.Range{Start: addr, End: addr.Add(size).AlignUp(h.collector.Alignment)}
	return o, r.Err() == nil
}

const mirrorClass = "java.lang.Class"

func (h *heap) offsetOf(r *mem.Reader, class *meta.Class, name string) mem.Offset {
	field, err := h.Meta.FindField(class, name)
	r.Fail(err)
	return field.Offset
}

func (h *heap) Reference(holder damage.Object, slot mem.Addr) (model.Referrer, bool) {
	class, _, _ := h.header(holder.Start)
	if class.Shape.IsArray() {
		element := strings.TrimSuffix(holder.Type, "[]")
		name := fmt.Sprintf("%s[%d]", element, slot.Sub(holder.Elements.Start)/h.RefSize)
		return model.Referrer{Name: name, Holder: holder.Start, Declared: telling(element)}, !holder.Plain && holder.Elements.Contains(slot)
	}
	offset, r := slot.Sub(holder.Start), h.search.Reader()
	static := class.Name == mirrorClass && offset >= class.Shape.InstanceSize()
	if static {
		if class = h.class(r.Ptr(holder.Start.Add(h.offsetOf(r, class, "klass")))); class == nil {
			return model.Referrer{}, false
		}
	}
	for owner, field := range h.Meta.AllFields(r, class) {
		if field.Offset != offset || field.Static != static || static && owner != class || !heapwalk.IsReference(field.Descriptor) {
			continue
		}
		declared := strings.TrimSuffix(java.SourceName("["+strings.ReplaceAll(field.Descriptor, "/", ".")), "[]")
		found := model.Referrer{Name: owner.Name + "." + field.Name, Holder: holder.Start, Declared: telling(declared)}
		if static {
			found.Name, found.Holder = "static "+found.Name, 0
		}
		return found, true
	}
	return model.Referrer{}, false
}

func telling(declared string) string {
	if declared == "java.lang.Object" {
		return ""
	}
	return declared
}

func (h *heap) Target(stored uint64) mem.Addr {
	if h.Refs.On {
		return h.Refs.Expand(uint32(stored))
	}
	if h.collector.Kind != gc.Z || stored == 0 {
		return mem.Addr(stored)
	}
	return h.Resolver.Resolve(h.Memory.Reader(), mem.Addr(stored))
}

func (h *heap) Readings(word mem.Addr) []mem.Addr {
	if h.collector.Kind == gc.Z && !h.Reserves(word) {
		return []mem.Addr{word, h.Target(uint64(word))}
	}
	return h.Refs.Readings(word)
}

func (h *heap) Keys(target mem.Addr) (keys []uint32) {
	switch {
	case h.Refs.On:
		if narrow := uint32((target - h.Refs.Base) >> h.Refs.Shift); h.Refs.Expand(narrow) == target {
			keys = append(keys, narrow)
		}
	case h.collector.IsGenerationalZ(): // on x86 the colour decides where the address begins
		for overlap := range 4 {
			keys = append(keys, uint32(target>>overlap))
		}
	default:
		keys = append(keys, uint32(target))
	}
	return keys
}
