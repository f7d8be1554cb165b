package pack

import (
	"cmp"
	"encoding/binary"
	"errors"
	"iter"
	"slices"
	"sort"
	"unsafe"

	"corewalk/internal/mem"
)

// rangeSet gathers ranges, in memory that grows with the bytes covered and not with the ranges added.
type rangeSet struct {
	ranges []mem.Range
	// mergedLen is how many ranges the last merge left.
	mergedLen int
}

func (s *rangeSet) add(r mem.Range) {
	if r.Start >= r.End {
		return
	}
	if s.ranges = append(s.ranges, r); len(s.ranges) > 2*s.mergedLen+1<<16 {
		s.merged()
	}
}

// merged returns the ranges in order, with none touching another.
func (s *rangeSet) merged() ranges {
	slices.SortFunc(s.ranges, func(a, b mem.Range) int { return cmp.Compare(a.Start, b.Start) })
	merged := s.ranges[:0]
	for _, r := range s.ranges {
		if last := len(merged) - 1; last >= 0 && r.Start <= merged[last].End {
			merged[last].End = max(merged[last].End, r.End)
		} else {
			merged = append(merged, r)
		}
	}
	s.ranges, s.mergedLen = merged, len(merged)
	return merged
}

// ranges are in order and don't overlap.
type ranges []mem.Range

func union(sets ...ranges) ranges {
	all := rangeSet{ranges: slices.Concat(sets...)}
	return all.merged()
}

// overlapping returns those of the ranges that share a byte with r.
func (rs ranges) overlapping(r mem.Range) ranges {
	rs = rs[sort.Search(len(rs), func(i int) bool { return rs[i].End > r.Start }):]
	return rs[:sort.Search(len(rs), func(i int) bool { return rs[i].Start >= r.End })]
}

func (rs ranges) contain(addr mem.Addr) bool { return len(rs.overlapping(mem.Span(addr, 1))) > 0 }

// widened returns the addresses within reach of the ranges.
func (rs ranges) widened(reach mem.Addr) ranges {
	return union(convert(rs, func(r mem.Range) mem.Range {
		return mem.Range{Start: r.Start - min(r.Start, reach), End: r.End + reach}
	}))
}

// without returns the parts that lie in none of the others.
func (rs ranges) without(others ranges) (rest ranges) {
	for _, r := range rs {
		for _, other := range others.overlapping(r) {
			if r.Start < other.Start {
				rest = append(rest, mem.Range{Start: r.Start, End: other.Start})
			}
			r.Start = other.End
		}
		if r.Start < r.End {
			rest = append(rest, r)
		}
	}
	return rest
}

// within returns the parts that lie in one of the others.
func (rs ranges) within(others ranges) ranges { return rs.without(rs.without(others)) }

// run is bytes at an address, or at an offset in a file.
type run struct {
	start mem.Addr
	data  []byte
}

func (r run) end() mem.Addr { return r.start + mem.Addr(len(r.data)) }

func (r run) extent() mem.Range { return mem.Range{Start: r.start, End: r.end()} }

// runs are in order and don't overlap.
type runs []run

// encode returns a count, then each run's distance from the previous end and its length, and then all
// the bytes. Keeping the numbers apart lets both parts compress better.
func (rs runs) encode() []byte {
	data := binary.AppendUvarint(nil, uint64(len(rs)))
	var end mem.Addr
	for _, r := range rs {
		data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(r.start-end)), uint64(len(r.data)))
		end = r.end()
	}
	for _, r := range rs {
		data = append(data, r.data...)
	}
	return data
}

var errBadRuns = errors.New("its list of ranges is malformed")

// decodeRuns reads what encode wrote, and joins runs that touch.
func decodeRuns(data []byte) (runs, error) {
	numbers := mem.NewCursor(data, binary.LittleEndian)
	count := numbers.ULEB()
	if count > uint64(numbers.Left()/3) {
		return nil, errBadRuns
	}
	var ranges ranges
	var end mem.Addr
	for range count {
		start := end + mem.Addr(numbers.ULEB())
		r := mem.Range{Start: start, End: start + mem.Addr(numbers.ULEB())}
		if r.Start < end || r.End <= r.Start {
			return nil, errBadRuns
		}
		if len(ranges) > 0 && r.Start == end {
			ranges[len(ranges)-1].End = r.End
		} else {
			ranges = append(ranges, r)
		}
		end = r.End
	}
	rs := make(runs, len(ranges))
	for i, r := range ranges {
		rs[i] = run{r.Start, numbers.Bytes(int(min(r.End-r.Start, MaxSize+1)))}
	}
	if numbers.Err() != nil {
		return nil, errBadRuns
	}
	return rs, nil
}

// from returns the index of the first run that ends after addr.
func (rs runs) from(addr mem.Addr) int {
	return sort.Search(len(rs), func(i int) bool { return rs[i].end() > addr })
}

func (rs runs) holds(r mem.Range) bool {
	i := rs.from(r.Start)
	return i < len(rs) && rs[i].start <= r.Start && r.End <= rs[i].end()
}

// only returns the parts of the runs that lie in some ranges. It does not copy their bytes.
func (rs runs) only(wanted ranges) (parts runs) {
	for _, r := range rs {
		for _, part := range wanted.overlapping(r.extent()) {
			start, end := max(part.Start, r.start), min(part.End, r.end())
			parts = append(parts, run{start, r.data[start-r.start : end-r.start]})
		}
	}
	return parts
}

// byWord yields the runs cut at each multiple of a word's size. The pieces at a run's ends can be shorter.
func (rs runs) byWord(size mem.Offset) iter.Seq2[mem.Range, []byte] {
	return func(yield func(mem.Range, []byte) bool) {
		for _, r := range rs {
			for at := r.start; at < r.end(); {
				end := min((at + 1).AlignUp(size), r.end())
				if !yield(mem.Range{Start: at, End: end}, r.data[at-r.start:end-r.start]) {
					return
				}
				at = end
			}
		}
	}
}

// offsetIn returns where part begins in whole, if it is a slice of it.
func offsetIn(whole, part []byte) (mem.Addr, bool) {
	offset := uintptr(unsafe.Pointer(unsafe.SliceData(part))) - uintptr(unsafe.Pointer(unsafe.SliceData(whole)))
	return mem.Addr(offset), offset < uintptr(len(whole))
}
