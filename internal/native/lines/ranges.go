package lines

import (
	"math"

	"corewalk/internal/mem"
)

// ranges appends the addresses that an entry covers.
func (u *unit) ranges(e *entry, spans []mem.Range) ([]mem.Range, error) {
	add := func(start, end mem.Addr) {
		if span := (mem.Range{Start: start, End: end}); linked(span) && u.budget.spend(rangeSteps) {
			spans = append(spans, span)
		}
	}
	if e.ranges.form == 0 {
		start, _ := u.address(e.low)
		end, absolute := u.address(e.high)
		if !absolute {
			end = start + mem.Addr(e.high.number)
		}
		add(start, end)
		return spans, nil
	}
	c := u.rangeListAt(e.ranges)
	u.charge(c, 1)
	start := c.Pos()
	base, _ := u.linkedUnit().address(u.linkedUnit().root.low)
	if u.version >= 5 {
		u.rangeList(c, base, add)
	} else {
		u.oldRangeList(c, base, add)
	}
	u.charge(c, c.Pos()-start)
	return spans, c.Err()
}

func (u *unit) rangeListAt(v value) *mem.Cursor {
	const section = ".debug_rnglists"
	switch {
	case u.version < 5 && u.skeleton != nil:
		return u.skeleton.at(".debug_ranges", u.skeleton.root.rangesBase.number+v.number)
	case u.version < 5:
		return u.at(".debug_ranges", v.number)
	case u.skeleton != nil && len(u.prefix(section, 1)) == 0: // GCC left the lists with the skeleton before version 11
		return u.skeleton.rangeListAt(v)
	case v.form == formRnglistx:
		offset := u.element(section, u.root.rangesBase, v.number, u.offsetSize)
		if offset != math.MaxUint64 {
			offset += u.root.rangesBase.number
		}
		return u.at(section, offset)
	default:
		return u.at(section, v.number)
	}
}

// rangeList reads DWARF 5, section 2.17.3.
func (u *unit) rangeList(c *mem.Cursor, base mem.Addr, add func(start, end mem.Addr)) {
	const baseIndex, indexPair, indexLength, offsetPair, baseAddress, addressPair, addressLength = 1, 2, 3, 4, 5, 6, 7
	number := func() mem.Addr { return mem.Addr(c.ULEB()) }
	address := func() mem.Addr { return mem.Addr(c.Word(u.addressSize)) }
	for {
		switch c.U8() {
		case baseIndex:
			base = u.indexedAddress(c.ULEB())
		case baseAddress:
			base = address()
		case indexPair:
			add(u.indexedAddress(c.ULEB()), u.indexedAddress(c.ULEB()))
		case offsetPair:
			add(base+number(), base+number())
		case addressPair:
			add(address(), address())
		case indexLength:
			start := u.indexedAddress(c.ULEB())
			add(start, start+number())
		case addressLength:
			start := address()
			add(start, start+number())
		default:
			return
		}
	}
}

// oldRangeList reads the pairs of DWARF 2 to 4.
func (u *unit) oldRangeList(c *mem.Cursor, base mem.Addr, add func(start, end mem.Addr)) {
	newBase := mem.Addr(math.MaxUint64)
	if u.addressSize == 4 {
		newBase = math.MaxUint32
	}
	for {
		switch start, end := mem.Addr(c.Word(u.addressSize)), mem.Addr(c.Word(u.addressSize)); {
		case start == newBase:
			base = end
		case start|end == 0:
			return
		default:
			add(base+start, base+end)
		}
	}
}
