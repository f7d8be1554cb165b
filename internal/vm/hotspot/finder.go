package hotspot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/meta"
)

// objectFinder finds the object around an address by a walk of its region or, where the collector
// doesn't allow one, by looking back for the nearest header.
type objectFinder struct {
	*valueReader
	regions []gc.Region
	// unused has the parts of allocation buffers that hold no objects yet, by address.
	unused []mem.Range
	// before has the last object that starts below a page, for the pages that were searched; it is empty for none.
	before  map[mem.Addr]mem.Range
	classes map[*meta.Class]bool
	// walked has, by the start of a region, the start of about one object in each page that was walked.
	walked map[mem.Addr][]mem.Addr
}

const (
	searchPage = 4096
	// furthestHeader bounds the search. A larger array is still found if it begins its region.
	furthestHeader = 64 << 20
	// longestWalk is the largest region that G1 chooses.
	longestWalk = 32 << 20
)

var errOutsideHeap = errors.New("the address is outside the used parts of the heap")

func (s *valueReader) objectFinder() *objectFinder {
	if s.finder != nil {
		return s.finder
	}
	f := &objectFinder{valueReader: s, before: map[mem.Addr]mem.Range{}, classes: map[*meta.Class]bool{}, walked: map[mem.Addr][]mem.Addr{}}
	s.finder = f
	err := s.collectorErr
	if err == nil {
		f.regions, err = s.collector.Regions()
		f.unused = s.unusedBuffers()
	}
	s.gaps.Add("which addresses are in the Java heap", err)
	return f
}

func (s *valueReader) unusedBuffers() []mem.Range {
	buffers, _ := s.collector.Buffers(s.threads()) // without them, what was there before passes for garbage
	var unused []mem.Range
	for _, buffer := range buffers {
		unused = append(unused, mem.Range{Start: buffer.Top, End: buffer.End})
	}
	slices.SortFunc(unused, func(a, b mem.Range) int { return cmp.Compare(a.Start, b.Start) })
	return unused
}

// around returns the memory of the object that holds addr. It is not sure of one whose header could be
// the data of another. The error says why there is none.
func (f *objectFinder) around(addr mem.Addr) (object mem.Range, sure bool, err error) {
	i := sort.Search(len(f.regions), func(i int) bool { return f.regions[i].End > addr })
	if i == len(f.regions) || !f.regions[i].Contains(addr) {
		return mem.Range{}, false, errOutsideHeap
	}
	region := f.regions[i].Range
	if _, free := f.unusedAt(addr); free {
		return mem.Range{}, false, errors.New("in the part of a thread's allocation buffer that is still free")
	}
	if _, err := f.memory.Bytes(addr, 1); err != nil {
		if object = f.objectAt(addr, region); object.Start != 0 {
			return object, true, nil
		}
		return mem.Range{}, false, fmt.Errorf("it can't be read: %w", err)
	}
	if first := f.objectAt(region.Start, region); first.Contains(addr) {
		return first, true, nil
	}
	if object = f.objectAt(addr, region); object.Start != 0 && addr == addr.AlignDown(f.collector.Alignment) {
		return object, true, nil // a reference, as most addresses are
	}
	if object, ok := f.walkTo(addr, region); ok {
		return object, true, nil
	}
	if object = f.nearest(addr, region); object.Contains(addr) {
		return object, false, nil
	}
	return mem.Range{}, false, errors.New("no object was found there")
}

func (f *objectFinder) unusedAt(addr mem.Addr) (mem.Range, bool) {
	n := sort.Search(len(f.unused), func(n int) bool { return f.unused[n].End > addr })
	if n == len(f.unused) || !f.unused[n].Contains(addr) {
		return mem.Range{}, false
	}
	return f.unused[n], true
}

// walkTo finds the object around addr by a linear walk of its region. That fails far into a large
// region, and at a dead object that the collector has left unreadable.
func (f *objectFinder) walkTo(addr mem.Addr, region mem.Range) (mem.Range, bool) {
	starts := f.walked[region.Start]
	at := region.Start
	if n := sort.Search(len(starts), func(n int) bool { return starts[n] > addr }); n > 0 {
		at = starts[n-1]
	}
	defer func() { f.walked[region.Start] = starts }()
	for at <= addr && at.Sub(region.Start) < longestWalk {
		if len(starts) == 0 || at.Sub(starts[len(starts)-1]) >= searchPage {
			starts = append(starts, at)
		}
		if buffer, free := f.unusedAt(at); free {
			at = buffer.End
			continue
		}
		object := f.spanOf(at, region) // fillers have classes that objectAt refuses
		if object.Start == 0 || object.Contains(addr) {
			return object, object.Start != 0
		}
		at = object.End
	}
	return mem.Range{}, false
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
	// A pack holds the class of each object that it shows, but few marks.
	if mark, err := f.memory.Ptr(addr); !mem.FailedFor(err, mem.NotPacked) && (mark == 0 || mark>>addressBits != 0 && !f.objects.CompactHeaders) {
		return mem.Range{}
	}
	if class := f.objects.ClassOf(r, addr); r.Err() != nil || !f.isClass(class) {
		return mem.Range{}
	}
	return f.spanOf(addr, region)
}

// spanOf is objectAt for an address at which an object is known to start.
func (f *objectFinder) spanOf(addr mem.Addr, region mem.Range) mem.Range {
	r := f.memory.Reader()
	size := f.objects.Instance(r, addr).Size()
	if r.Err() != nil || size <= 0 || size > region.End.Sub(addr) {
		return mem.Range{}
	}
	return mem.Range{Start: addr, End: addr.Add(size).AlignUp(f.collector.Alignment)}
}

func (f *objectFinder) isClass(class *meta.Class) bool {
	return memo.Get(f.classes, class, func() bool { return f.classAt(class.Addr) != nil })
}
