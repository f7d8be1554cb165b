package damage

import (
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
	if !f.InCollector {
		return nil
	}
	if h, ok := f.readHeader(addr); ok && !h.faulted {
		return f.proveHeader(h)
	}
	return nil
}

// proveHeader needs two of three things: the fault, an object that ends there, and a reference to it.
// Frames also point to where the next object will be, and into the middle of others.
func (f *finder) proveHeader(h header) *model.HeapDamage {
	before, hasBefore := f.objectBefore(h.object)
	region, inUse := f.regionOf(h.object)
	adjoins, covered := hasBefore && before.End == h.object || region.Start == h.object, hasBefore && before.End > h.object
	isZero := h.whole && h.value == 0 // so is all free memory, and any null pointer faults as it would
	if !adjoins && !h.faulted || isZero && !f.InCollector && (!adjoins || !before.Plain) {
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

// longestFill bounds what is traced of an overrun.
const longestFill = 64 << 10

// overrun says how far past its end an array was written, or nil if the damage did not come from there.
func (f *finder) overrun(array Object, h header) *model.Overrun {
	const lockBits, unlocked, largestFlags = 0b11, 0b01, 0xff
	end, mark, damaged := array.Elements.End, f.markOf(h.object), h.object
	if h.kind == model.DamagedClass {
		damaged = damaged.Add(f.ClassOffset)
	}
	if !array.Plain {
		return nil
	}
	if flags, ok := f.read(mark); ok && f.HasMark && h.kind == model.DamagedClass && flags <= largestFlags && flags&lockBits == unlocked {
		f.keep(mark)
		return nil
	}
	if traced := f.traceFill(end, h); traced != nil && end.Add(traced.Bytes) > damaged {
		return traced
	}
	return &model.Overrun{Bytes: damaged.Sub(end) + 1}
}

// traceFill measures a run of one byte that begins at the end of an array and covers a damaged word.
func (f *finder) traceFill(end mem.Addr, h header) *model.Overrun {
	const eachByte = 0x0101010101010101
	fill := byte(h.Value)
	if h.Private || fill == 0 || h.Value != uint64(fill)*eachByte>>(64-8*h.Size) {
		return nil
	}
	fillsUpTo := func(start, limit mem.Addr) mem.Addr {
		data := f.search.Peek(mem.Range{Start: start, End: limit})
		for i, b := range data {
			if b != fill {
				return start.Add(mem.Offset(i))
			}
		}
		return start.Add(mem.Offset(len(data)))
	}
	// A collector may have marked the object before it read the class. The array's last byte then vouches for the mark.
	lead := mem.Range{Start: end, End: h.kept.Start}
	if fillsUpTo(end, h.kept.Start) < h.kept.Start {
		lead = mem.Range{Start: end - 1, End: h.object}
	}
	if lead.Size() > longestFill || fillsUpTo(lead.Start, lead.End) < lead.End {
		return nil
	}
	rest := mem.Range{Start: h.kept.Start, End: fillsUpTo(h.kept.Start, h.kept.Start.Add(longestFill))}
	f.keep(lead, rest)
	return &model.Overrun{Bytes: rest.End.Sub(end), Traced: true, Fill: fill, Longer: rest.Size() == longestFill}
}

// damagedLength proves that an array is longer than it can be.
func (f *finder) damagedLength(addr mem.Addr) *model.HeapDamage {
	if !f.InCollector || addr.AlignDown(f.Alignment) != addr { // a running thread may not have stored the length yet
		return nil
	}
	array, ok := f.ObjectAt(addr)
	if !ok || array.Length == nil || !f.hasSoundMark(addr) {
		return nil
	}
	region, inUse := f.regionOf(addr)
	if !inUse || *array.Length >= 0 && array.End <= region.End && !f.enclosesObjects(array, region) {
		return nil
	}
	before, hasBefore := f.objectBefore(addr)
	if hasBefore && before.End > addr {
		return nil
	}
	referrers := f.referrersOf(array)[addr]
	if len(referrers) == 0 {
		return nil
	}
	const lengthSize = 4
	found := &model.HeapDamage{Kind: model.DamagedLength, Object: *f.describe(array), Found: model.Junk{Value: uint64(uint32(*array.Length)), Size: lengthSize}}
	found.Object.Length, found.Object.Referrers = nil, f.name(referrers)
	if hasBefore {
		found.Before, found.Gap = f.describe(before), addr.Sub(before.End)
	}
	return found
}

// enclosesObjects reports whether three objects in a row lie where an array has references.
func (f *finder) enclosesObjects(array Object, region mem.Range) bool {
	if array.Plain || f.isFollowed(array) {
		return false
	}
	for _, first := range f.headersIn(mem.Range{Start: array.Elements.Start, End: min(array.End, array.Start.Add(secondLook))}, region) {
		if second, ok := f.intactAt(first.End, region); ok && second.End < array.End && f.isFollowed(second) {
			f.describe(first)
			f.describe(second)
			return true
		}
	}
	return false
}
