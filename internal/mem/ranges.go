package mem

import (
	"cmp"
	"slices"
	"sort"
)

// Ranges is a set of addresses, as sorted ranges that are not empty and neither overlap nor touch.
type Ranges []Range

// Union returns the set of the addresses in any of the ranges, which may come in any order.
func Union(lists ...[]Range) (set Ranges) {
	all := slices.Concat(lists...)
	slices.SortFunc(all, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	for _, r := range all {
		set = set.Append(r)
	}
	return set
}

// Append adds a range that starts no earlier than the set's last.
func (s Ranges) Append(r Range) Ranges {
	switch last := len(s) - 1; {
	case r.End <= r.Start:
		return s
	case last >= 0 && r.Start <= s[last].End:
		s[last].End = max(s[last].End, r.End)
		return s
	default:
		return append(s, r)
	}
}

// Size returns the number of addresses in the set.
func (s Ranges) Size() (size Offset) {
	for _, r := range s {
		size += r.Size()
	}
	return size
}

// from returns the ranges that end after addr.
func (s Ranges) from(addr Addr) Ranges {
	return s[sort.Search(len(s), func(i int) bool { return s[i].End > addr }):]
}

// Contains reports whether addr is in the set.
func (s Ranges) Contains(addr Addr) bool {
	rest := s.from(addr)
	return len(rest) > 0 && rest[0].Start <= addr
}

// Within returns the part of the set that lies in a range.
func (s Ranges) Within(bounds Range) (part Ranges) {
	for rest := s.from(bounds.Start); len(rest) > 0 && rest[0].Start < bounds.End; rest = rest[1:] {
		part = part.Append(Range{max(rest[0].Start, bounds.Start), min(rest[0].End, bounds.End)})
	}
	return part
}

// SizeWithin is the Size of Within.
func (s Ranges) SizeWithin(bounds Range) (size Offset) {
	for rest := s.from(bounds.Start); len(rest) > 0 && rest[0].Start < bounds.End; rest = rest[1:] {
		size += max(min(rest[0].End, bounds.End).Sub(max(rest[0].Start, bounds.Start)), 0)
	}
	return size
}

// Shifted returns the set with a distance added to every address.
func (s Ranges) Shifted(by Offset) Ranges {
	moved := make(Ranges, len(s))
	for i, r := range s {
		moved[i] = Range{r.Start.Add(by), r.End.Add(by)}
	}
	return moved
}

// Intersect returns the addresses that are also in other.
func (s Ranges) Intersect(other Ranges) Ranges { return s.Without(s.Without(other)) }

// Without returns the addresses that are not in other.
func (s Ranges) Without(other Ranges) (rest Ranges) {
	for _, r := range s {
		for len(other) > 0 && other[0].End <= r.Start {
			other = other[1:]
		}
		for i := 0; i < len(other) && other[i].Start < r.End; i++ {
			rest, r.Start = rest.Append(Range{r.Start, other[i].Start}), other[i].End
		}
		rest = rest.Append(r)
	}
	return rest
}
