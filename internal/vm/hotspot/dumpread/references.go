package dumpread

import (
	"encoding/binary"
	"slices"
	"strings"

	"corewalk/internal/heap"
	"corewalk/internal/hprof"
	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/heapwalk"
)

// An object's slots are: its class; its elements or fields; and one for its referent, or for all that the VM keeps
// for it elsewhere. A class's own object has its mirrorRefs in place of fields.
const classSlot heap.Slot = 0

// links is what a walk needs to give references, and the roots.
type links struct {
	// plans and ofMirrors are indexed like File.Classes.
	plans     []plan
	ofMirrors [][]mirrorRef
	// backward says that a class's last field comes first in the file.
	backward bool
	// held leads from a class loader, a stack chunk or a class that is unloaded by itself, to what the VM keeps for it.
	held  map[mem.Addr][]mem.Addr
	roots []heapwalk.Root
	// unrecorded counts the virtual threads whose frames the dump lacks.
	unrecorded int
	rootGaps   []model.Gap
}

// form says which references an object has besides its plain fields.
type form uint8

const (
	formPlain form = iota
	formArray
	// formObjects is Object[].
	formObjects
	formReference
	formLoader
	formChunk
)

// plan says where the references of a class's objects are.
type plan struct {
	// mirror is zero for a class that is never unloaded, which its objects need not keep alive.
	mirror  mem.Addr
	offsets []int32
	form    form
	// These are for a java.lang.ref.Reference. Next is the field whose setting makes a FinalReference strong, or negative.
	strength       heap.Strength
	referent, next int32
}

// link works out the references and the roots, once.
func (h *Heap) link() {
	h.linkOnce.Do(func() {
		values := h.dump.Values()
		h.backward, h.held = values.listsFieldsBackward(), map[mem.Addr][]mem.Addr{}
		h.plans = make([]plan, len(h.dump.Classes))
		for i, class := range h.dump.Classes {
			h.plans[i] = h.newPlan(class)
		}
		h.linkClasses()
		for _, class := range h.dump.Classes {
			h.ofMirrors = append(h.ofMirrors, h.mirrorRefs(class, values))
		}
		h.readRoots()
	})
}

func (h *Heap) newPlan(class *hprof.Class) plan {
	p := plan{next: -1}
	for _, f := range h.strongFields(class) {
		p.offsets = append(p.offsets, int32(f.offset))
	}
	switch {
	case class.Name == "[Ljava.lang.Object;":
		p.form = formObjects
	case class.Element == hprof.Reference:
		p.form = formArray
	case class.Name == heapwalk.ChunkClass:
		p.form = formChunk
	case extends(class, heapwalk.LoaderClass):
		p.form = formLoader
	case extends(class, heapwalk.ReferenceClass):
		p.strength = heapwalk.StrengthOf(func(name string) bool { return extends(class, name) })
		for f := range h.dump.fieldsOf(class) {
			switch {
			case f.holder.Name != heapwalk.ReferenceClass || f.Type != hprof.Reference:
			case f.Name == "referent":
				p.form, p.referent = formReference, int32(f.offset)
			case f.Name == "next" && p.strength == heap.Final:
				p.next = int32(f.offset)
			}
		}
	}
	return p
}

// strongFields lists the fields that keep objects alive: a class's own in their declared order, then its superclass's.
func (h *Heap) strongFields(class *hprof.Class) (fields []field) {
	if class.Element != 0 {
		return nil
	}
	var holder *hprof.Class
	own := 0
	for f := range h.dump.fieldsOf(class) {
		if f.holder != holder {
			holder, own = f.holder, len(fields)
		}
		switch {
		case f.Type != hprof.Reference, f.Name == "shadow$_klass_": // Android's header
		case holder.Name == heapwalk.ReferenceClass && (f.Name == "referent" || f.Name == "discovered"):
		case h.backward:
			fields = slices.Insert(fields, own, f)
		default:
			fields = append(fields, f)
		}
	}
	return fields
}

// addFields adds the references to an object's class, and those in its plain fields.
func (h *Heap) addFields(o *hprof.Object, plan *plan, into *heap.Batch) {
	if plan.mirror != 0 {
		into.Ref(classSlot, plan.mirror)
	}
	for i, offset := range plan.offsets {
		if target := h.dump.ID(o.Data[offset:]); target != 0 {
			into.Ref(heap.Slot(1+i), target)
		}
	}
}

// fields is addFields for a few ids of 8 bytes, with no branch on a null. It returns their number.
func (p *plan) fields(data []byte, into *[heap.MaxFields]heap.Reference) (count int) {
	if p.mirror != 0 {
		into[0], count = heap.Reference{Target: p.mirror, Slot: classSlot}, 1
	}
	for i, offset := range p.offsets {
		target := mem.Addr(binary.BigEndian.Uint64(data[offset : offset+8 : offset+8]))
		into[uint(count)%heap.MaxFields] = heap.Reference{Target: target, Slot: heap.Slot(1 + i)}
		count += int((target | -target) >> 63)
	}
	return count
}

// addSpecial adds the references that are no plain fields.
func (h *Heap) addSpecial(o *hprof.Object, plan *plan, into *heap.Batch) {
	d, slot := h.dump, heap.Slot(1+len(plan.offsets))
	switch plan.form {
	case formObjects:
		if h.isGlobal(o.ID) {
			h.addOptionalElements(o.Data, into)
			return
		}
		fallthrough
	case formArray:
		h.addElements(o.Data, into)
	case formReference:
		strength := plan.strength
		if plan.next >= 0 && d.ID(o.Data[plan.next:]) != 0 {
			strength = heap.Strong
		}
		if target := d.ID(o.Data[plan.referent:]); target != 0 {
			into.RefOf(strength, slot, target)
		}
	case formLoader, formChunk:
		for _, target := range h.held[o.ID] {
			into.Ref(slot, target)
		}
	case formPlain:
	}
}

// addElements has no branch on a null, which would be mispredicted in a hash table.
func (h *Heap) addElements(data []byte, into *heap.Batch) {
	width := h.dump.IDSize
	for slot := classSlot + 1; len(data) >= width; {
		room, count := into.Fields(), 0
		for end := slot + heap.MaxFields; slot < end && len(data) >= width; data, slot = data[width:], slot+1 {
			target := h.dump.ID(data)
			room[uint(count)%heap.MaxFields] = heap.Reference{Target: target, Slot: slot}
			count += int((target | -target) >> 63)
		}
		into.TookFields(count)
	}
}

// addOptionalElements is for the arrays in which the JVM keeps its archived objects. Among those are the own objects
// of classes that were never loaded, which no dump has.
func (h *Heap) addOptionalElements(data []byte, into *heap.Batch) {
	for slot := classSlot + 1; len(data) >= h.dump.IDSize; data, slot = data[h.dump.IDSize:], slot+1 {
		if target := h.dump.ID(data); target != 0 {
			into.OptionalRef(slot, target)
		}
	}
}

// mirrorRef is a reference of a class's own object: a static field, or else a field of java.lang.Class.
type mirrorRef struct {
	target   mem.Addr
	name     string
	isStatic bool
}

// mirrorRefs lists those that a dump has.
func (h *Heap) mirrorRefs(class *hprof.Class, values *Values) []mirrorRef {
	refs := []mirrorRef{{target: class.Loader, name: "classLoader"}, {target: class.Signers, name: "signers"}, {target: class.Domain, name: "protectionDomain"}}
	// Only through this does a dump show that a loader depends on another.
	if super := class.Super; super != nil && super.Loader != class.Loader && h.plans[super.Index].mirror != 0 {
		refs = append(refs, mirrorRef{target: super.ID, name: "superclass"})
	}
	own := len(refs)
	for _, static := range class.Statics {
		switch target := (value{static.Type, static.Data}).ref(); {
		case target == 0 || static.Name == hprof.ConstantsField:
		case static.Name == "pending" && class.Name == heapwalk.ReferenceClass: // JDK 8's list; see Roots
		case values.isInvented(static):
			refs = append(refs, mirrorRef{target: target, name: strings.Trim(strings.TrimPrefix(static.Name, "$class$"), "<>")})
		default:
			refs = append(refs, mirrorRef{target, static.Name, true})
		}
	}
	if h.backward {
		slices.Reverse(refs[own:])
	}
	return slices.DeleteFunc(refs, func(ref mirrorRef) bool { return ref.target == 0 })
}

func (h *Heap) addMirrorRefs(class *hprof.Class, into *heap.Batch) {
	slot := classSlot + 1
	for _, ref := range h.ofMirrors[class.Index] {
		if ref.isStatic {
			into.Ref(slot, ref.target)
		} else { // some writers give the boot loader an id, and no object
			into.OptionalRef(slot, ref.target)
		}
		slot++
	}
	for _, target := range h.held[class.ID] {
		into.Ref(slot, target)
	}
}

// linkClasses makes roots of the classes that are never unloaded, and gives each other class to what keeps it.
func (h *Heap) linkClasses() {
	d, sticky, loaders := h.dump, map[mem.Addr]bool{}, map[mem.Addr]loaderKind{}
	for _, root := range d.Roots {
		if root.Kind == hprof.RootStickyClass {
			sticky[root.Object] = true
		}
	}
	for i, class := range d.Classes {
		loader := memo.Get(loaders, class.Loader, func() loaderKind { return h.addLoader(class.Loader) })
		alone := isUnloadedAlone(class.Name)
		if loader == bootLoader && len(sticky) > 0 && class.Element == 0 && !sticky[class.ID] {
			alone = alone || strings.Contains(class.Name, "/")
		}
		var constants mem.Addr
		if at := slices.IndexFunc(class.Statics, func(s hprof.Static) bool { return s.Name == hprof.ConstantsField }); at >= 0 {
			constants = value{class.Statics[at].Type, class.Statics[at].Data}.ref()
		}
		switch {
		case class.ID == 0:
		case sticky[class.ID] || loader != otherLoader && !alone:
			h.roots = append(h.roots, heapwalk.ClassRoots(class.Name, class.ID, constants)...)
		case alone:
			h.plans[i].mirror = class.ID
			h.hold(class.ID, constants)
		default:
			h.plans[i].mirror = class.ID
			h.hold(class.Loader, class.ID)
			h.hold(class.Loader, constants)
		}
	}
}

func (h *Heap) hold(holder, object mem.Addr) {
	if object != 0 {
		h.held[holder] = append(h.held[holder], object)
	}
}

type loaderKind uint8

const (
	bootLoader loaderKind = iota
	builtInLoader
	otherLoader
)

// addLoader makes a root of a loader that is never unloaded.
func (h *Heap) addLoader(id mem.Addr) loaderKind {
	if id == 0 {
		return bootLoader
	}
	loader, found := h.dump.Find(id)
	switch {
	case !found && len(h.dump.Gaps) == 0:
		return bootLoader
	case !found || !heapwalk.IsBuiltIn(loader.Class.Name):
		return otherLoader
	}
	h.roots = append(h.roots, heapwalk.Root{Object: id, Kind: heapwalk.Internal, Name: heapwalk.BuiltInLoaderName})
	return builtInLoader
}

// isUnloadedAlone tells by its name whether a class can be unloaded before its loader. That holds for hidden
// classes, whose names have an address, except lambdas. Up to JDK 14 it holds for lambdas too, and their names have none.
func isUnloadedAlone(class string) bool {
	hidden := strings.Contains(class, "/")
	if strings.Contains(class, "$$Lambda") {
		return !hidden
	}
	form, isForm := strings.CutPrefix(class, "java.lang.invoke.LambdaForm$")
	return hidden || isForm && strings.HasSuffix(form, "MH")
}

// SlotName implements heap.Heap.
func (h *Heap) SlotName(object mem.Addr, class heap.ClassID, slot heap.Slot) heap.Spelling {
	name := h.slotName(object, class, slot)
	return heap.Spelling{Name: name, Display: name}
}

// Slots implements heap.Heap.
func (h *Heap) Slots(id heap.ClassID) heap.Slots {
	if id == h.mirror {
		return heapwalk.SlotsOf(nil, false)
	}
	class := h.dump.Classes[id]
	var fields []lang.DeclaredField
	for _, f := range h.strongFields(class) {
		fields = append(fields, lang.DeclaredField{Class: f.holder.Name, Name: f.Name})
	}
	return heapwalk.SlotsOf(fields, class.Element == hprof.Reference)
}

func (h *Heap) slotName(object mem.Addr, id heap.ClassID, slot heap.Slot) string {
	index := int(slot) - 1
	if mirrored := h.dump.ClassWithID(object); mirrored != nil && id == h.mirror {
		switch refs := h.ofMirrors[mirrored.Index]; {
		case index < 0 || index >= len(refs):
			return heapwalk.ConstantName(mirrored.Name)
		case refs[index].isStatic:
			return heapwalk.StaticName(mirrored.Name, refs[index].name)
		default:
			return heapwalk.MirrorClass + "." + refs[index].name
		}
	}
	class, plan := h.dump.Classes[id], &h.plans[id]
	switch {
	case slot == classSlot:
		return heapwalk.ClassOfName(class.Name)
	case class.Element != 0:
		return heapwalk.ElementName(class.Name, index)
	case index < len(plan.offsets):
		f := h.strongFields(class)[index]
		return f.holder.Name + "." + f.Name
	case plan.form == formReference:
		return heapwalk.FinalizableName
	case plan.form == formChunk:
		return heapwalk.FrozenName
	default:
		return heapwalk.LoadedName(class.Name)
	}
}
