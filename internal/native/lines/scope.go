package lines

import (
	"debug/dwarf"
	"math"

	"corewalk/internal/mem"
)

// scope is one range of a function, or of a call inlined into one.
type scope struct {
	mem.Range
	// entry is the offset of the scope's entry, and function that of the function which holds it.
	entry, function int
}

// scopesAt returns the entries of the function that holds pc and of the calls inlined there, the outermost first.
func (u *unit) scopesAt(pc mem.Addr) []int {
	if !u.indexed {
		u.indexed = true
		u.indexScopes()
	}
	var chain []int
	for _, s := range u.scopes {
		switch {
		case !s.Contains(pc):
		case s.entry == s.function:
			chain = append(chain[:0], s.entry)
		case len(chain) > 0 && s.function == chain[0] && s.entry != chain[len(chain)-1]:
			chain = append(chain, s.entry)
		}
	}
	return chain
}

func (u *unit) indexScopes() {
	var (
		function int
		outer    []int // the function at each enclosing level
		spans    []mem.Range
	)
	for c := u.cursor(u.info, u.first); c.Left() > 0; {
		offset := c.Pos()
		a := u.nextAbbrev(c)
		if a == nil {
			if last := len(outer) - 1; last >= 0 {
				function, outer = outer[last], outer[:last]
			}
			continue
		}
		owner := function
		if a.tag == dwarf.TagSubprogram {
			owner = offset
		}
		if a.children {
			function, outer = owner, append(outer, function)
		}
		if a.tag != dwarf.TagSubprogram && a.tag != dwarf.TagInlinedSubroutine {
			u.readFields(c, a, nil)
			continue
		}
		var e entry
		u.readFields(c, a, &e)
		spans = u.ranges(&e, spans[:0])
		for _, span := range spans {
			u.scopes = append(u.scopes, scope{span, offset, owner})
		}
		// Entries that all name one long list could otherwise take memory without bound.
		if len(u.scopes) > len(u.info)-u.start+maxRanges {
			return
		}
	}
}

// maxRanges bounds one range list.
const maxRanges = 1 << 20

// ranges appends the addresses that an entry covers.
func (u *unit) ranges(e *entry, spans []mem.Range) []mem.Range {
	add := func(start, end mem.Addr) bool {
		if span := (mem.Range{Start: start, End: end}); linked(span) {
			spans = append(spans, span)
		}
		return len(spans) < maxRanges
	}
	base, _ := u.address(u.root.low)
	switch {
	case e.ranges.form == formRnglistx:
		offset := u.element(".debug_rnglists", u.root.rangesBase, e.ranges.number, u.offsetSize)
		u.rangeList(u.at(".debug_rnglists", u.root.rangesBase.number+offset), base, add)
	case e.ranges.form != 0 && u.version >= 5:
		u.rangeList(u.at(".debug_rnglists", e.ranges.number), base, add)
	case e.ranges.form != 0:
		u.oldRangeList(u.at(".debug_ranges", e.ranges.number), base, add)
	case e.high.form != 0:
		start, _ := u.address(e.low)
		end, absolute := u.address(e.high)
		if !absolute {
			end = start + mem.Addr(e.high.number)
		}
		add(start, end)
	}
	return spans
}

// rangeList reads DWARF 5, section 2.17.3.
func (u *unit) rangeList(c *mem.Cursor, base mem.Addr, add func(start, end mem.Addr) bool) {
	const baseIndex, indexPair, indexLength, offsetPair, baseAddress, addressPair, addressLength = 1, 2, 3, 4, 5, 6, 7
	number := func() mem.Addr { return mem.Addr(c.ULEB()) }
	address := func() mem.Addr { return mem.Addr(c.Word(u.addressSize)) }
	for more := true; more; {
		switch c.U8() {
		case baseIndex:
			base = u.indexedAddress(c.ULEB())
		case baseAddress:
			base = address()
		case indexPair:
			more = add(u.indexedAddress(c.ULEB()), u.indexedAddress(c.ULEB()))
		case offsetPair:
			more = add(base+number(), base+number())
		case addressPair:
			more = add(address(), address())
		case indexLength:
			start := u.indexedAddress(c.ULEB())
			more = add(start, start+number())
		case addressLength:
			start := address()
			more = add(start, start+number())
		default:
			return
		}
	}
}

// oldRangeList reads the pairs of DWARF 2 to 4.
func (u *unit) oldRangeList(c *mem.Cursor, base mem.Addr, add func(start, end mem.Addr) bool) {
	newBase := mem.Addr(math.MaxUint64)
	if u.addressSize == 4 {
		newBase = math.MaxUint32
	}
	for {
		start, end := mem.Addr(c.Word(u.addressSize)), mem.Addr(c.Word(u.addressSize))
		if start == newBase {
			base = end
		} else if start|end == 0 || !add(base+start, base+end) {
			return
		}
	}
}
