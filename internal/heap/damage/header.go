package damage

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// How far from the start of a class, and of an inflated lock, the runtime reads.
const classReach, lockReach = 16 << 10, 256

// nullRange is where a null pointer faults.
const nullRange = 64 << 10

// header is a word of a header that holds junk.
type header struct {
	junk
	object mem.Addr
	kind   model.DamageKind
	// intact has what the rest of the header still tells.
	intact Object
	// faulted says that the fault came from following the word.
	faulted bool
}

// bare returns the object with only its address.
func (h header) bare() Object { return Object{Range: mem.Span(h.object, 0)} }

// readHeader fails if an address can't be that of an object with a damaged header.
func (f *finder) readHeader(addr mem.Addr) (header, bool) {
	if addr.AlignDown(f.Alignment) != addr {
		return header{}, false
	}
	if o, ok := f.ObjectAt(addr); ok {
		return f.readMark(o)
	}
	word, ok := f.readJunk(mem.Span(addr.Add(f.ClassOffset), f.ClassSize))
	class := f.ClassAt(word.value)
	if mapping, _ := f.process.MappingAt(class); ok && mapping.Read {
		_, err := f.search.Ptr(class)
		ok = !mem.FailedFor(err, mem.NotDumped, mem.CutOff, mem.FileMissing, mem.Uncopied) // or else a class may well be there
	}
	return header{junk: word, object: addr, kind: model.DamagedClass, faulted: f.causedFault(word, class, classReach)}, ok
}

func (f *finder) readMark(o Object) (header, bool) {
	const lockBits, unlocked = 0b11, 0b01
	if !f.HasMark {
		return header{}, false
	}
	word, ok := f.readJunk(f.markOf(o.Start))
	lock, reach := mem.Addr(word.value&^lockBits), mem.Offset(lockReach)
	if lock < nullRange { // the flags of a sound mark look like that too
		reach = 1
	}
	faulted := !word.whole || word.value&lockBits != unlocked && lock != 0 && (lock >= nullRange || f.InCollector) && f.faultedAt(lock, reach)
	return header{word, o.Start, model.DamagedMark, o, faulted}, ok && (faulted || !f.hasSoundMark(o.Start))
}

// faultedHeader proves the damage at an address by the fault itself.
func (f *finder) faultedHeader(addr mem.Addr) *model.HeapDamage {
	if h, ok := f.readHeader(addr); ok && h.faulted {
		return f.proveHeader(h)
	}
	return nil
}

// otherHeader is for a failed check, and for junk that led somewhere before it faulted.
func (f *finder) otherHeader(addr mem.Addr) *model.HeapDamage {
	if h, ok := f.readHeader(addr); ok && !h.faulted && (f.InCollector || f.holdsClassOf(h)) {
		return f.proveHeader(h)
	}
	return nil
}

// holdsClassOf reports whether the faulting frame has taken the junk for a class.
func (f *finder) holdsClassOf(h header) bool {
	class := f.ClassAt(h.value)
	return h.kind == model.DamagedClass && class >= nullRange && slices.Contains(slices.Collect(f.Frames[0].Regs.Values()), class)
}

// proveHeader needs two of three things: the fault, an object that ends there or an array that ends near, and a reference to it.
// Frames also point to where the next object will be, and into the middle of others.
func (f *finder) proveHeader(h header) *model.HeapDamage {
	before, hasBefore := f.objectBefore(h.object)
	region, inUse := f.regionOf(h.object)
	adjoins, covered := hasBefore && before.End == h.object || region.Start == h.object, hasBefore && before.End > h.object
	isZero := h.whole && h.value == 0 // so is all free memory, and any null pointer faults as it would
	mayBeOverrun := hasBefore && !covered && before.Plain && h.object.Sub(before.End) < longestFill
	if !adjoins && !h.faulted && !mayBeOverrun || isZero && !f.InCollector && (!adjoins || !before.Plain) {
		return nil
	}
	if covered || !inUse {
		return f.staleReferenceTo(h, before)
	}
	objects := []Object{h.bare()}
	if hasBefore {
		objects = append(objects, before)
	}
	referrers := f.referrersOf(objects...)
	if selfEvident := adjoins && !isZero && (h.faulted || h.kind == model.DamagedMark); !selfEvident && len(referrers[h.object]) == 0 {
		return nil
	}
	f.keep(h.kept)
	f.keep(h.intact.Proof...)
	found := &model.HeapDamage{Kind: h.kind, Found: h.Junk, Object: model.HeapObject{
		Addr: h.object, Type: h.intact.Type, Length: h.intact.Length, Referrers: f.name(referrers[h.object]),
	}}
	if hasBefore {
		found.Before, found.Gap, found.Overrun = f.describe(before), h.object.Sub(before.End), f.overrun(before, h)
		found.Before.Referrers = f.name(referrers[before.Start])
	}
	return found
}
