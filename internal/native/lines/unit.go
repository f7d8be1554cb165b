package lines

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"math"
	"sort"

	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
)

// sections is the DWARF of one file. Packed sections are unpacked only as far as they are read.
type sections struct {
	// prefix returns at least the first size bytes of a section, if it has that many.
	prefix func(name string, size int) []byte
	order  binary.ByteOrder
	budget *budget
	// supplement is the file into which dwz moved what several files share, or nil.
	supplement *sections
	// split says that the sections are those of a .dwo file, or one unit's parts of a package.
	split bool
	units map[int]*unit
	// starts holds the offsets of the units before offset walked.
	starts []int
	walked int
	// abbrevTables holds each table that was read, by its offset.
	abbrevTables map[uint64][]abbrev
}

func newSections(order binary.ByteOrder, work *budget, prefix func(name string, size int) []byte) *sections {
	return &sections{prefix: prefix, order: order, budget: work, units: map[int]*unit{}, abbrevTables: map[uint64][]abbrev{}}
}

func elfSections(file *elfimage.File, work *budget) *sections {
	work.allowFor(file.DebugSize())
	found := map[string]*elfimage.Section{} // a file can have any number of sections to search
	return newSections(file.Order, work, func(name string, size int) []byte {
		section, known := found[name]
		if !known {
			section = file.Section(name)
			found[name] = section
		}
		return section.Prefix(size)
	})
}

// readLength reads the length that opens a unit. It also tells the size of offsets in the unit.
func readLength(c *mem.Cursor) (end int, offsetSize mem.Offset) {
	length, offsetSize := uint64(c.U32()), mem.Offset(4)
	if length == math.MaxUint32 {
		length, offsetSize = c.U64(), 8
	}
	if length > math.MaxUint32 {
		c.Fail(io.ErrUnexpectedEOF)
	}
	return c.Pos() + int(uint32(length)), offsetSize
}

// at returns a cursor over a whole section, standing at offset.
func (s *sections) at(name string, offset uint64) *mem.Cursor {
	return s.cursor(s.prefix(name, math.MaxInt32), int(offset))
}

func (s *sections) cursor(data []byte, offset int) *mem.Cursor {
	c := mem.NewCursor(data, s.order)
	c.MoveTo(offset)
	return c
}

// contribution returns a section up to the end of the unit at offset, and a cursor behind the unit's length.
func (s *sections) contribution(name string, offset int) (data []byte, c *mem.Cursor, offsetSize mem.Offset) {
	const longestLength = 12
	if offset < 0 || offset > math.MaxInt32-longestLength {
		return nil, s.cursor(nil, -1), 4
	}
	c = s.cursor(s.prefix(name, offset+longestLength), offset)
	end, offsetSize := readLength(c)
	if c.Err() != nil {
		return nil, c, offsetSize
	}
	data = s.prefix(name, end)
	data = data[:min(end, len(data))]
	return data, s.cursor(data, c.Pos()), offsetSize
}

func (s *sections) findNextUnit() bool {
	data, c, _ := s.contribution(".debug_info", s.walked)
	if c.Err() != nil {
		return false
	}
	s.starts, s.walked = append(s.starts, s.walked), len(data)
	return true
}

func (s *sections) allStarts() []int {
	s.unitHolding(math.MaxInt)
	return s.starts
}

// unitHolding returns the unit with the entry at offset, or nil.
func (s *sections) unitHolding(offset int) *unit {
	if s == nil || offset < 0 {
		return nil
	}
	for s.walked <= offset {
		if !s.findNextUnit() {
			return nil
		}
	}
	return s.unitAt(s.starts[sort.SearchInts(s.starts, offset+1)-1])
}

// format says how the values of a unit or line program are encoded.
type format struct {
	order                   binary.ByteOrder
	version                 uint16
	offsetSize, addressSize mem.Offset
}

// unit is a compilation unit.
type unit struct {
	*sections
	format
	// info is .debug_info up to the unit's end. The header is at start, and the root entry at first.
	info         []byte
	start, first int
	abbrevs      []abbrev
	root         entry

	// id is set in a skeleton and in a split unit, and skeleton in a split unit that has been paired.
	id       splitID
	skeleton *unit

	scopes  *scopeIndex
	program *lineProgram
}

func (u *unit) isSkeleton() bool { return !u.split && u.root.splitName.form != 0 }

// linkedUnit returns the unit that the linker saw, and that therefore has the addresses.
func (u *unit) linkedUnit() *unit { return cmp.Or(u.skeleton, u) }

// unitAt returns the unit whose header is at offset, or nil if it is damaged.
func (s *sections) unitAt(offset int) *unit {
	u, known := s.units[offset]
	if !known {
		u = s.readUnit(offset)
		s.units[offset] = u
	}
	return u
}

// readUnit returns nil for a damaged unit, and for one that holds only a type.
func (s *sections) readUnit(offset int) *unit {
	const compileUnit, partialUnit, skeletonUnit, splitUnit = 1, 3, 4, 5
	info, c, offsetSize := s.contribution(".debug_info", offset)
	if c.Err() == nil && c.Left() == 0 { // padding
		return nil
	}
	u := &unit{sections: s, info: info, start: offset, format: format{order: s.order, version: c.U16(), offsetSize: offsetSize}}
	var abbrevs uint64
	kind := byte(compileUnit)
	if u.version >= 5 {
		kind, u.addressSize, abbrevs = c.U8(), mem.Offset(c.U8()), c.Word(offsetSize)
	} else {
		abbrevs, u.addressSize = c.Word(offsetSize), mem.Offset(c.U8())
	}
	if kind == skeletonUnit || kind == splitUnit {
		u.id = splitID(c.U64())
	}
	if c.Err() != nil || u.version < 2 || u.version > 5 {
		s.budget.lose(errDamaged)
		return nil
	}
	if kind != compileUnit && kind != partialUnit && kind != skeletonUnit && kind != splitUnit {
		return nil
	}
	u.first, u.abbrevs = c.Pos(), s.abbrevsAt(abbrevs)
	u.root = u.entryAt(u.first)
	u.id = cmp.Or(u.id, splitID(u.root.splitID.number))
	if kind == splitUnit { // its tables start right behind their headers
		lengthSize := uint64(4)
		if offsetSize == 8 {
			lengthSize = 12
		}
		u.root.stringsBase.number, u.root.rangesBase.number = lengthSize+4, lengthSize+8
	}
	return u
}

// abbrevsAt returns a table of abbreviations, which units may share.
func (s *sections) abbrevsAt(offset uint64) []abbrev {
	table, known := s.abbrevTables[offset]
	if c := s.at(".debug_abbrev", offset); !known && c.Left() > 0 && s.budget.spend(1) {
		table = readAbbrevs(c)
		s.abbrevTables[offset] = table
		const stepsPerAbbrevByte = 8 // for the memory that the table takes
		s.budget.spend(stepsPerAbbrevByte * (c.Pos() - int(offset) + len(table)))
	}
	return table
}

// text resolves a value of the string class.
func (u *unit) text(v value) string {
	switch v.form {
	case formString:
		if u.budget.spend(len(v.text) / textPerStep) {
			return string(v.text)
		}
	case formStrp:
		return u.stringAt(".debug_str", v.number)
	case formLineStrp:
		return u.stringAt(".debug_line_str", v.number)
	case formStrx, formStrx1, formStrx2, formStrx3, formStrx4, formOldStrx:
		return u.stringAt(".debug_str", u.element(".debug_str_offsets", u.root.stringsBase, v.number, u.offsetSize))
	case formStrpAlt, formStrpSup:
		if u.supplement != nil {
			return u.supplement.stringAt(".debug_str", v.number)
		}
	}
	return ""
}

func (s *sections) stringAt(section string, offset uint64) string {
	c := s.at(section, offset)
	if !s.budget.spend(1) {
		return ""
	}
	left := c.Left()
	text := c.CString()
	if c.Err() != nil {
		s.budget.lose(errDamaged)
		s.budget.spend(left / textPerStep)
	}
	s.budget.spend(len(text) / textPerStep)
	return text
}

// element reads from one of the tables that DWARF 5 indexes. A failed read gives an offset that is never valid.
func (u *unit) element(section string, base value, index uint64, size mem.Offset) uint64 {
	c := u.at(section, base.number+index*uint64(size))
	if element := c.Word(size); c.Err() == nil {
		return element
	}
	return math.MaxUint64
}

func (u *unit) indexedAddress(index uint64) mem.Addr {
	linked := u.linkedUnit()
	return mem.Addr(linked.element(".debug_addr", linked.root.addressBase, index, linked.addressSize))
}

// address resolves a value of the address class, and reports false for any other.
func (u *unit) address(v value) (mem.Addr, bool) {
	switch v.form {
	case formAddr:
		return mem.Addr(v.number), true
	case formAddrx, formAddrx1, formAddrx2, formAddrx3, formAddrx4, formOldAddrx:
		return u.indexedAddress(v.number), true
	}
	return 0, false
}

// follow resolves a value of the reference class. The unit is nil if it leads nowhere.
func (u *unit) follow(v value) (*unit, int) {
	offset := int(v.number)
	switch v.form {
	case formRef1, formRef2, formRef4, formRef8, formRefUdata:
		return u, u.start + offset
	case formRefAddr:
		return u.unitHolding(offset), offset
	case formRefAlt, formRefSup4, formRefSup8:
		return u.supplement.unitHolding(offset), offset
	}
	return nil, 0
}

// name returns a function's linker name, or else its plain name. Either may stand on the abstract
// function of which the entry is an instance, or on that function's declaration.
func (u *unit) name(e *entry, depth int) string {
	const maxDepth = 8
	if name := u.text(e.linkageName); name != "" {
		return name
	}
	if owner, offset := u.follow(e.origin); owner != nil && depth < maxDepth {
		origin := owner.entryAt(offset)
		if name := owner.name(&origin, depth+1); name != "" {
			return name
		}
	}
	return u.text(e.name)
}

// untilZero reads text up to a zero byte without copying it. The cursor must be over data.
func untilZero(c *mem.Cursor, data []byte) []byte {
	text := c.Bytes(bytes.IndexByte(data[c.Pos():], 0))
	c.U8()
	return text
}
