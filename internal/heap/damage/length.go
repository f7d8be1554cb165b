package damage

import (
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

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

// lengthBefore looks for such an array a little below an address, which the collector may have taken for one of its elements.
func (f *finder) lengthBefore(addr mem.Addr) *model.HeapDamage {
	const reach = 16 << 10
	if !f.InCollector {
		return nil
	}
	region, _ := f.regionOf(addr)
	for at := addr.AlignDown(f.Alignment); region.Contains(at) && addr.Sub(at) < reach; at = at.Add(-f.Alignment) {
		if o, ok := f.ObjectAt(at); ok && !o.Plain && o.End > region.End {
			if found := f.damagedLength(at); found != nil {
				return found
			}
		}
	}
	return nil
}
