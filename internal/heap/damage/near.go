package damage

import (
	"iter"
	"sort"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

const (
	// farthestHeader bounds the search for the object that covers an address.
	farthestHeader = 64 << 20
	// secondLook is how far it goes on after the first header, since an array's data can look like one.
	secondLook = 256 << 10
)

func (f *finder) regionOf(addr mem.Addr) (mem.Range, bool) {
	regions := f.regions()
	i := sort.Search(len(regions), func(i int) bool { return regions[i].End > addr })
	if i == len(regions) || !regions[i].Contains(addr) {
		return mem.Range{}, false
	}
	return regions[i], true
}

func (f *finder) markOf(object mem.Addr) mem.Range { return mem.Span(object, f.search.WordSize) }

// hasSoundMark reports whether an object's first word is flags or an address.
func (f *finder) hasSoundMark(object mem.Addr) bool {
	if !f.HasMark {
		return true
	}
	mark, ok := f.read(f.markOf(object))
	return ok && mark>>48 == 0
}

// intactAt returns the object at an address if nothing is wrong with its header.
func (f *finder) intactAt(addr mem.Addr, region mem.Range) (Object, bool) {
	if !f.hasSoundMark(addr) {
		return Object{}, false
	}
	o, ok := f.ObjectAt(addr)
	return o, ok && o.Start < o.End && o.End <= region.End
}

// headersBefore yields what look like intact objects that begin below an address, the nearest first.
func (f *finder) headersBefore(addr mem.Addr) iter.Seq[Object] {
	return func(yield func(Object) bool) {
		region, ok := f.regionOf(addr)
		if !ok || addr == region.Start {
			return
		}
		// The largest objects have a region to themselves.
		if first, ok := f.intactAt(region.Start, region); ok && first.End >= addr {
			yield(first)
			return
		}
		floor, met := addr.Add(-min(addr.Sub(region.Start), farthestHeader)), false
		for end := addr; end > floor && !f.outOfTime(); end = end.Add(-secondLook) {
			start := max(floor, end.Add(-min(secondLook, end.Sub(floor))))
			found := f.headersIn(mem.Range{Start: start, End: end}, region)
			for i := len(found) - 1; i >= 0; i-- {
				if !yield(found[i]) {
					return
				}
			}
			if met || start == floor {
				return
			}
			met = len(found) > 0
		}
	}
}

func (f *finder) headersIn(within, region mem.Range) (found []Object) {
	for start, piece := range f.search.Pieces(within) {
		for at := start.AlignUp(f.Alignment); at < start.Add(mem.Offset(len(piece))); at = at.Add(f.Alignment) {
			if o, ok := f.intactAt(at, region); ok {
				found = append(found, o)
			}
		}
	}
	return found
}

// objectBefore returns the object that ends at an address, or else one that covers it, or else the nearest.
func (f *finder) objectBefore(addr mem.Addr) (best Object, found bool) {
	for o := range f.headersBefore(addr) {
		// Of two that end there, the nearer is only data in the other.
		if !found || o.End == addr || best.End < addr && o.End > addr && f.isFollowed(o) {
			best, found = o, true
		}
	}
	return best, found
}

// isFollowed reports whether another object, or the end of the region, confirms an object's length.
func (f *finder) isFollowed(o Object) bool {
	region, _ := f.regionOf(o.Start)
	next, ok := f.intactAt(o.End, region)
	if ok {
		f.describe(next)
	}
	return ok || o.End == region.End
}

// field is a slot that is proved to hold a reference.
type field struct {
	model.Referrer
	slot   mem.Range
	holder Object
}

// fieldOf finds the object of which a slot is a reference. If the slot is an array's data, it returns that array as the holder.
func (f *finder) fieldOf(slot mem.Addr) (found field, ok bool) {
	found.slot = mem.Span(slot, f.RefSize)
	for o := range f.headersBefore(slot) {
		switch {
		case !o.Contains(slot):
		case o.Plain && (!ok || f.isFollowed(o)):
			return field{holder: o}, false
		case !ok:
			if found.Referrer, ok = f.Reference(o, slot); !ok {
				return field{}, false
			}
			found.holder = o
		}
	}
	// Any number can look like a compressed class, unlike a whole address.
	const wholeAddress = 8
	return found, ok && (f.ClassSize == wholeAddress || f.isAmongObjects(found.holder))
}

// isAmongObjects confirms a header by a neighbour.
func (f *finder) isAmongObjects(o Object) bool {
	if region, _ := f.regionOf(o.Start); o.Start == region.Start || f.isFollowed(o) {
		return true
	}
	before, found := f.objectBefore(o.Start)
	if found = found && before.End == o.Start; found {
		f.describe(before)
	}
	return found
}
