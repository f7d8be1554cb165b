package heapwalk

import (
	"encoding/binary"
	"errors"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/meta"
)

// An object's slots are: its class; its elements or fields; a mirror's static fields; and one for all
// that the VM keeps for it elsewhere, such as a loader's classes or a chunk's variables.
const classSlot heap.Slot = 0

// elementsAtOnce bounds the references that are read from an array in one go.
const elementsAtOnce = 4096

// Broken is the target of a reference that can't be followed. No object is there.
const Broken mem.Addr = 1

type reference struct {
	target   mem.Addr
	slot     heap.Slot
	strength heap.Strength
}

// Narrow expands the references of the usual VM, where they are compressed, little-endian and never stale.
type Narrow struct {
	// On says that this is such a VM. In any other, call Scanner.Ref.
	On    bool
	base  mem.Addr
	shift uint
}

// Ref is Scanner.Ref, small enough to be inlined.
func (n Narrow) Ref(data []byte) mem.Addr {
	if stored := binary.LittleEndian.Uint32(data); stored != 0 {
		return n.base + mem.Addr(stored)<<(n.shift&63)
	}
	return 0
}

// fields writes the references of a plain object, and returns their number.
func (n Narrow) fields(t *Type, data []byte, into *[heap.MaxFields]heap.Reference) (count int) {
	if t.Loaded != nil && !t.Loaded.Permanent && t.Loaded.Mirror != 0 {
		into[0], count = heap.Reference{Target: t.Loaded.Mirror, Slot: classSlot}, 1
	}
	for i, offset := range t.refs {
		stored := mem.Addr(binary.LittleEndian.Uint32(data[offset : offset+4 : offset+4]))
		into[uint(count)%heap.MaxFields] = heap.Reference{Target: n.base + stored<<(n.shift&63), Slot: heap.Slot(1 + i)}
		count += int(-stored >> 63) // unless it is null
	}
	return count
}

// Ref returns the object that the reference at the start of data leads to.
func (s *Scanner) Ref(data []byte) mem.Addr {
	var stored mem.Addr
	if s.Objects.RefSize == 8 {
		stored = mem.Addr(s.U64(data))
	} else if stored = mem.Addr(s.U32(data)); stored != 0 && s.Objects.Refs.On {
		stored = s.Objects.Refs.Base + stored<<(s.Objects.Refs.Shift&63)
	}
	if stored == 0 || s.Objects.Resolver == nil {
		return stored
	}
	addr := s.Objects.Resolver.Resolve(s.reader, stored)
	if s.reader.Err() != nil {
		s.reader = s.Process.Memory.Reader()
		return Broken
	}
	return addr
}

func (s *Scanner) add(slot heap.Slot, target mem.Addr) { s.addOf(heap.Strong, slot, target) }

func (s *Scanner) addOf(strength heap.Strength, slot heap.Slot, target mem.Addr) {
	if target != 0 {
		s.refs = append(s.refs, reference{target, slot, strength})
	}
}

// references fills s.refs with an object's references: of an array, only some elements from an index on.
func (s *Scanner) references(o *Object, from int) (more bool, err error) {
	t := o.Type
	s.refs = s.refs[:0]
	if from == 0 && t.Loaded != nil && !t.Loaded.Permanent {
		s.add(classSlot, t.Loaded.Mirror)
	}
	if t.Form == ObjectArray {
		return s.elements(o, from)
	}
	if t.Form == FlatArray {
		return false, meta.ErrFlatArray
	}
	data := s.Window.At(o.Addr, int(t.Shape.InstanceSize()))
	if data == nil {
		return false, s.Window.Err()
	}
	for i, offset := range t.refs {
		s.add(heap.Slot(1+i), s.Ref(data[offset:]))
	}
	if t.Form != Instance || t.isLoader || t.weak != nil {
		err = s.special(o, data, heap.Slot(1+len(t.refs)))
	}
	if t.FieldsErr != nil {
		return false, t.FieldsErr
	}
	return false, err
}

func (s *Scanner) elements(o *Object, from int) (more bool, err error) {
	length, err := s.Length(o)
	count, width := min(length-from, elementsAtOnce), int(s.Objects.RefSize)
	if err != nil || count <= 0 {
		return false, err
	}
	data := s.Window.At(o.Addr.Add(o.Type.Shape.ArrayHeaderSize()+mem.Offset(from*width)), count*width)
	if data == nil {
		return false, s.Window.Err()
	}
	if s.Narrow.On {
		s.refs = s.Narrow.appendElements(s.refs, data[:count*width], heap.Slot(1+from))
	} else {
		for i := range count {
			s.add(heap.Slot(1+from+i), s.Ref(data[i*width:]))
		}
	}
	return from+count < length, nil
}

func (n Narrow) appendElements(refs []reference, data []byte, slot heap.Slot) []reference {
	count := len(refs)
	refs = slices.Grow(refs, len(data)/4)[:count+len(data)/4]
	for ; len(data) >= 4; data, slot = data[4:], slot+1 {
		stored := mem.Addr(binary.LittleEndian.Uint32(data))
		refs[count] = reference{target: n.base + stored<<(n.shift&63), slot: slot}
		count += int(-stored >> 63) // unless it is null, with no branch to mispredict in a hash table
	}
	return refs[:count]
}

// special adds the references that are no plain fields. Data holds the object's fields.
func (s *Scanner) special(o *Object, data []byte, slot heap.Slot) error {
	switch t := o.Type; {
	case t.weak != nil && s.followWeak:
		for _, offset := range t.weak {
			s.add(slot, s.Ref(data[offset:]))
		}
	case t.finalizerNext != 0 && s.Ref(data[t.finalizerNext:]) != 0:
		s.add(slot, s.Ref(data[t.weak[0]:]))
	case t.weak != nil:
		s.addOf(t.strength, slot, s.Ref(data[t.weak[0]:]))
	case t.Form == Chunk:
		return s.addChunk(o, data, slot)
	case t.Form == Mirror:
		count, width, first := int(s.U32(data[s.mirror.staticRefs:])), int(s.Objects.RefSize), t.Shape.InstanceSize()
		if mem.Offset(count*width) > o.Size-first || count >= 1<<16 {
			return errors.New("the number of a class's static fields is damaged")
		}
		if data = s.Window.At(o.Addr, int(first)+count*width); data == nil {
			return s.Window.Err()
		}
		for i := range count {
			s.add(slot+heap.Slot(i), s.Ref(data[int(first)+i*width:]))
		}
		slot += heap.Slot(count)
	}
	for _, held := range s.held[o.Addr] {
		s.add(slot, held)
	}
	return nil
}

// SlotName implements heap.Heap.
func (h *Heap) SlotName(object mem.Addr, class heap.ClassID, slot heap.Slot) heap.Spelling {
	name := h.slotName(object, class, slot)
	return heap.Spelling{Name: name, Display: name}
}

// Slots implements heap.Heap.
func (h *Heap) Slots(class heap.ClassID) heap.Slots {
	return SlotsOf(h.types[class].refFields, h.types[class].Form == ObjectArray)
}

// SlotsOf describes an array of references, or else an object with some strong fields.
func SlotsOf(fields []lang.DeclaredField, isObjectArray bool) heap.Slots {
	if isObjectArray {
		fields = []lang.DeclaredField{{}}
	}
	return heap.Slots{First: classSlot + 1, Fields: fields, Referent: "referent", Structures: java.Structures}
}

func (h *Heap) slotName(object mem.Addr, class heap.ClassID, slot heap.Slot) string {
	t, index := h.types[class], int(slot)-1
	switch {
	case slot == classSlot:
		return ClassOfName(t.Name)
	case t.Form == ObjectArray:
		return ElementName(t.Name, index)
	case index < len(t.refs):
		return t.refFields[index].Class + "." + t.refFields[index].Name
	case t.weak != nil:
		return FinalizableName
	case t.Form == Chunk:
		return FrozenName
	case t.isLoader:
		return LoadedName(t.Name)
	}
	mirrored := h.mirrored[object]
	if mirrored == nil {
		return "a static field"
	}
	offset := t.Shape.InstanceSize() + mem.Offset(index-len(t.refs))*h.Objects.RefSize
	for _, field := range mirrored.Loaded.Statics {
		if field.Offset == offset && IsReference(field.Descriptor) {
			return StaticName(mirrored.Name, field.Name)
		}
	}
	return ConstantName(mirrored.Name)
}
