package corruption

import (
	"fmt"
	"slices"

	"corewalk/internal/cil"
	"corewalk/internal/heap/damage"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/names"
	"corewalk/internal/vm/mono/sgen"
)

// heap implements damage.Heap. It takes all anonymous memory for the heap, which suits both collectors and needs none of their lists.
type heap struct {
	process    *process.Process
	loader     *loader.Loader
	search     *mem.Memory
	stacks     []vm.Stack
	references map[*loader.Class][]sgen.Reference
}

// largestStack is above the size of a stack. A larger mapping has merged with one.
const largestStack = 8 << 20

func (h *heap) Regions() (regions []mem.Range) {
	for _, mapping := range h.process.Mappings {
		switch last := len(regions) - 1; {
		case !h.holdsObjects(mapping):
		case last >= 0 && regions[last].End == mapping.Start:
			regions[last].End = mapping.End
		default:
			regions = append(regions, mapping.Range)
		}
	}
	return regions
}

func (h *heap) holdsObjects(mapping process.Mapping) bool {
	return mapping.Write && mapping.Path == "" && !slices.ContainsFunc(h.stacks, func(stack vm.Stack) bool {
		if len(stack.Frames) == 0 {
			return false
		}
		sp, _ := h.process.CPU.StackPointer(&stack.Frames[len(stack.Frames)-1].Regs)
		return mapping.Contains(sp) && mapping.Size() <= largestStack
	})
}

func (h *heap) Reserves(addr mem.Addr) bool {
	mapping, _ := h.process.MappingAt(addr)
	return mapping.Write
}

func (h *heap) ClassAt(stored uint64) mem.Addr { return mem.Addr(stored) &^ loader.VTableTags }

func (h *heap) Target(stored uint64) mem.Addr { return mem.Addr(stored) }

func (h *heap) Readings(word mem.Addr) []mem.Addr { return []mem.Addr{word} }

func (h *heap) Keys(target mem.Addr) []uint32 { return []uint32{uint32(target)} }

// header returns the class that an object's first word names, and the copy that it leads to.
func (h *heap) header(addr mem.Addr) (class *loader.Class, copied mem.Addr) {
	r := h.search.Reader()
	first := r.Ptr(addr)
	if first&loader.ForwardedTag != 0 && layout.MayPoint(first&^loader.VTableTags) {
		copied = first &^ loader.VTableTags
		first = r.Ptr(copied)
	}
	vtable := first &^ loader.VTableTags
	if !layout.MayPoint(vtable) || h.loader.DomainAt(r.Ptr(vtable.Add(loader.VTableDomain))) == nil {
		return nil, 0
	}
	// Other records of the runtime also have a domain there.
	if _, err := h.search.Ptr(r.Ptr(vtable)); err != nil {
		return nil, 0
	}
	class, _ = h.loader.ClassOfVTable(vtable)
	return class, copied
}

func (h *heap) isPinned(addr mem.Addr) bool {
	const pinnedTag = 2
	if first := h.search.Reader().Ptr(addr); !layout.MayPoint(addr) || first&(pinnedTag|loader.ForwardedTag) != pinnedTag {
		return false
	}
	class, _ := h.header(addr)
	if class != nil {
		h.process.Memory.KeepWhole(mem.Span(addr, word))
	}
	return class != nil
}

func (h *heap) ObjectAt(addr mem.Addr) (damage.Object, bool) {
	const lengthSize, charSize = 4, 2
	class, copied := h.header(addr)
	if class == nil || class.Size < loader.ObjectHeader {
		return damage.Object{}, false
	}
	o := damage.Object{Range: mem.Span(addr, class.Size), Type: class.Name.CSharp(), Copy: copied, Proof: []mem.Range{mem.Span(addr, word)}}
	if copied != 0 {
		o.Proof = append(o.Proof, mem.Span(copied, word))
	}
	r := h.search.Reader()
	setElements := func(lengthField, data, size mem.Offset) {
		length := r.I32(addr.Add(lengthField))
		o.Length, o.Elements = new(int64(length)), mem.Span(addr.Add(data), mem.Offset(length)*size)
		o.End, o.Plain, o.Proof = o.Elements.End, len(h.referencesOf(class)) == 0, append(o.Proof, mem.Span(addr.Add(lengthField), lengthSize))
	}
	if class.IsArray() {
		setElements(loader.ArrayLength, loader.ArrayData, class.ElementSize)
	} else if class.Kind == cil.KindString {
		setElements(loader.StringLength, loader.StringChars, charSize)
		o.End += charSize // a closing zero
	}
	o.End = o.End.AlignUp(word)
	return o, r.Err() == nil
}

func (h *heap) referencesOf(class *loader.Class) []sgen.Reference {
	return memo.Get(h.references, class, func() []sgen.Reference {
		references, _ := sgen.ReferencesOf(h.loader, class) // one that is missed only goes unnamed
		return references
	})
}

func (h *heap) Reference(holder damage.Object, slot mem.Addr) (model.Referrer, bool) {
	class, _ := h.header(holder.Start)
	name, offset := holder.Type, slot.Sub(holder.Start)
	if class.IsArray() {
		if !holder.Elements.Contains(slot) {
			return model.Referrer{}, false
		}
		offset = slot.Sub(holder.Elements.Start)
		name, offset = fmt.Sprintf("%s[%d]", class.Name.Elem.CSharp(), offset/class.ElementSize), offset%class.ElementSize
	}
	for _, field := range h.referencesOf(class) {
		if field.Offset == offset {
			return model.Referrer{Name: name + field.Name, Holder: holder.Start, Declared: telling(field.Declared)}, true
		}
	}
	return model.Referrer{}, false
}

func telling(declared *names.Type) string {
	if declared == nil || declared.CSharp() == "object" {
		return ""
	}
	return declared.CSharp()
}

func (h *heap) Roots() (roots []damage.Root) {
	for _, static := range sgen.StaticsOf(h.loader) {
		roots = append(roots, damage.Root{Referrer: model.Referrer{Name: static.Display}, Object: static.Object})
	}
	return roots
}
