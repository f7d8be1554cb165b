package hotspot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/meta"
)

// objectFinder finds the object around an address by looking back for the nearest header. That needs
// no walk of the heap, which some collectors don't allow.
type objectFinder struct {
	*snapshot
	regions []gc.Region
	// unused has the parts of allocation buffers that hold no objects yet, by address.
	unused []mem.Range
	// before has the last object that starts below a page, for the pages that were searched; it is empty for none.
	before  map[mem.Addr]mem.Range
	classes map[*meta.Class]bool
}

const (
	searchPage = 4096
	// furthestHeader bounds the search. A larger array is still found if it begins its region.
	furthestHeader = 64 << 20
)

var errOutsideHeap = errors.New("the address is outside the used parts of the heap")

func (s *snapshot) objectFinder() *objectFinder {
	if s.finder != nil {
		return s.finder
	}
	f := &objectFinder{snapshot: s, before: map[mem.Addr]mem.Range{}, classes: map[*meta.Class]bool{}}
	s.finder = f
	err := s.collectorErr
	if err == nil {
		f.regions, err = s.collector.Regions()
		f.unused = s.unusedBuffers()
	}
	if err != nil {
		s.addGap("which addresses are in the Java heap", err)
	}
	return f
}

func (s *snapshot) unusedBuffers() []mem.Range {
	threads := make([]mem.Addr, len(s.javaThreads))
	for i, thread := range s.javaThreads {
		threads[i] = thread.addr
	}
	buffers, _ := s.collector.Buffers(threads) // without them, what was there before passes for garbage
	var unused []mem.Range
	for _, buffer := range buffers {
		unused = append(unused, mem.Range{Start: buffer.Top, End: buffer.End})
	}
	slices.SortFunc(unused, func(a, b mem.Range) int { return cmp.Compare(a.Start, b.Start) })
	return unused
}

// around returns the memory of the object that holds addr. The error says why there is none.
func (f *objectFinder) around(addr mem.Addr) (mem.Range, error) {
	i := sort.Search(len(f.regions), func(i int) bool { return f.regions[i].End > addr })
	if i == len(f.regions) || !f.regions[i].Contains(addr) {
		return mem.Range{}, errOutsideHeap
	}
	region := f.regions[i].Range
	if n := sort.Search(len(f.unused), func(n int) bool { return f.unused[n].End > addr }); n < len(f.unused) && f.unused[n].Contains(addr) {
		return mem.Range{}, errors.New("in the part of a thread's allocation buffer that is still free")
	}
	if _, err := f.memory.Bytes(addr, 1); err != nil {
		return mem.Range{}, fmt.Errorf("it can't be read: %w", err)
	}
	if first := f.objectAt(region.Start, region); first.Contains(addr) {
		return first, nil
	}
	if object := f.nearest(addr, region); object.Contains(addr) {
		return object, nil
	}
	return mem.Range{}, errors.New("no object was found there")
}

// nearest returns the last object that starts at or below addr.
func (f *objectFinder) nearest(addr mem.Addr, region mem.Range) (object mem.Range) {
	var searched []mem.Addr
	step := f.collector.Alignment
	for at := addr.AlignDown(step); at >= region.Start && addr.Sub(at) < furthestHeader; at = at.Add(-step) {
		if object = f.objectAt(at, region); object.Start != 0 {
			break
		}
		if at%searchPage == 0 {
			var known bool
			if object, known = f.before[at]; known {
				break
			}
			searched = append(searched, at)
		}
	}
	for _, page := range searched {
		f.before[page] = object
	}
	return object
}

// objectAt returns the memory of the object whose header is at addr, or an empty range.
func (f *objectFinder) objectAt(addr mem.Addr, region mem.Range) mem.Range {
	const addressBits = 52
	r := f.memory.Reader()
	// A mark word is flags and a hash, or a pointer; only a compact header fills the upper bits.
	if mark := r.Word(addr); mark == 0 || mark>>addressBits != 0 && !f.objects.CompactHeaders {
		return mem.Range{}
	}
	object := f.objects.Instance(r, addr)
	if r.Err() != nil || !f.isClass(object.Class) {
		return mem.Range{}
	}
	size := object.Size()
	if r.Err() != nil || size <= 0 || size > region.End.Sub(addr) {
		return mem.Range{}
	}
	return mem.Range{Start: addr, End: addr.Add(size).AlignUp(f.collector.Alignment)}
}

func (f *objectFinder) isClass(class *meta.Class) bool {
	is, known := f.classes[class]
	if !known {
		_, is = f.classAt(class.Addr)
		f.classes[class] = is
	}
	return is
}
