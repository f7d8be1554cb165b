package damage

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// headerReach covers the words of an object that the runtime reads first.
const headerReach = 32

// junkReference returns the content of a slot if that would be a bad reference, and this crash can come from it.
func (f *finder) junkReference(slot mem.Addr) (word junk, target mem.Addr, ok bool) {
	word, ok = f.readJunk(mem.Span(slot, f.RefSize))
	if !ok || word.whole && word.value == 0 {
		return word, 0, false
	}
	target = f.Target(word.value)
	if word.whole && f.Reserves(target) {
		if _, inUse := f.regionOf(target); inUse && target.AlignDown(f.Alignment) == target {
			return word, target, false
		}
	}
	const tags = 7
	// A collector looks an address up in its tables, or checks it, before it reads the object.
	return word, target, f.causedFault(word, target&^tags, headerReach) || f.InCollector && !f.Reserves(target) && (!f.Signal.Fault || f.isInHand(target))
}

// isSure wants more than a header for a field that holds junk, since the runtime's own records also point to classes.
// Either objects lie around it, or the faulting instruction had that very value.
func (f *finder) isSure(damaged field) bool {
	word, target, _ := f.junkReference(damaged.slot.Start)
	return !word.whole || f.Signal.HasAddr && f.faultedAt(target, headerReach) || f.isAmongObjects(damaged.holder) ||
		f.Signal.Fault && !f.Signal.HasAddr && slices.Contains(slices.Collect(f.Frames[0].Regs.Values()), target)
}

// isInHand reports whether the youngest frames hold an address in any form.
func (f *finder) isInHand(addr mem.Addr) bool {
	return slices.ContainsFunc(f.words, func(word mem.Addr) bool { return slices.Contains(f.Readings(word), addr) })
}

// fieldAt proves that a slot, or a field of the object at that address, holds a bad reference.
func (f *finder) fieldAt(addr mem.Addr) *model.HeapDamage {
	const mostSlots = 256
	if !f.ReadsFields || addr.AlignDown(f.RefSize) != addr {
		return nil
	}
	o, isObject := f.ObjectAt(addr)
	if !isObject {
		if _, _, ok := f.junkReference(addr); ok && f.InCollector {
			if found, ok := f.fieldOf(addr); ok && f.isSure(found) {
				return f.damagedField(found)
			}
		}
		return nil
	}
	for slot := addr; !o.Plain && slot < min(o.End, addr.Add(mostSlots*f.RefSize)); slot = slot.Add(f.RefSize) {
		if _, isReference := f.Reference(o, slot); !isReference {
			continue
		}
		if _, _, ok := f.junkReference(slot); ok {
			if found, ok := f.fieldOf(slot); ok && f.isSure(found) {
				return f.damagedField(found)
			}
		}
	}
	return nil
}

// fieldByValue looks through the heap for the field that holds what the faulting frame followed.
func (f *finder) fieldByValue() *model.HeapDamage {
	if !f.ReadsFields {
		return nil
	}
	isJunk := func(slot mem.Addr) bool { _, _, ok := f.junkReference(slot); return ok }
	// Outside the collector, most such faults come from a raw address, and must not cost a scan of the whole heap.
	const mostRounds = 1 << 30 / (chunksAtOnce * chunkSize)
	rounds := 0
	enough := func() bool { rounds++; return rounds == mostRounds && !f.InCollector }
	for first := range f.scan(f.junkKeys(), 0, isJunk, enough) {
		if f.isSure(first) {
			return f.damagedField(first)
		}
	}
	return nil
}

// junkKeys returns the keys of the addresses that the faulting frame may have taken for an object's.
func (f *finder) junkKeys() (keys []uint32) {
	const tags = 7
	for word := range f.Frames[0].Regs.Values() {
		for _, addr := range f.Readings(word) {
			_, mapped := f.process.MappingAt(addr)
			if addr != 0 && f.faultedAt(addr, headerReach) || f.InCollector && !mapped && word >= nullRange {
				for tag := range mem.Addr(tags + 1) {
					keys = append(keys, f.Keys(addr|tag)...)
				}
			}
		}
	}
	for offset := mem.Offset(0); offset < headerReach && f.Signal.HasAddr && f.Signal.Addr >= nullRange; offset++ {
		keys = append(keys, f.Keys(f.Signal.Addr.Add(-offset))...)
	}
	return slices.DeleteFunc(keys, func(key uint32) bool { return key == 0 })
}

func (f *finder) damagedField(damaged field) *model.HeapDamage {
	word, target, _ := f.junkReference(damaged.slot.Start)
	f.keep(word.kept)
	found := f.blameHolder(damaged, model.DamagedReference)
	if found.Found = word.Junk; word.whole && f.Reserves(target) && target.AlignDown(f.Alignment) == target {
		found.Kind, found.Target = model.StaleReference, target
	}
	return found
}

// staleReferenceTo blames what refers to an address at which no object begins. Before is what may cover it.
func (f *finder) staleReferenceTo(h header, before Object) *model.HeapDamage {
	fields := f.fieldsReferringTo(h.bare())[h.object]
	if len(fields) == 0 || h.kind != model.DamagedClass {
		return nil
	}
	f.keep(h.kept, fields[0].slot)
	found := f.blameHolder(fields[0], model.StaleReference)
	if found.Target = h.object; before.Contains(h.object) {
		found.Inside = f.describe(before)
	}
	return found
}

func (f *finder) blameHolder(damaged field, kind model.DamageKind) *model.HeapDamage {
	holder := damaged.holder
	found := &model.HeapDamage{Kind: kind, Object: *f.describe(holder), Field: damaged.Referrer}
	if damaged.Holder != 0 { // or else it is a static field
		found.Object.Referrers = f.name(f.referrersOf(holder)[holder.Start])
	}
	return found
}
