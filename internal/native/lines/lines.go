// Package lines finds the source line and the inlined calls of an address, from DWARF 2 to 5.
//
// It reads the format itself because debug/dwarf needs every section unpacked whole, parses the
// abbreviations of all units before it answers, and can't follow references into a dwz file. A
// stack touches a handful of the thousands of units in a library.
package lines

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"

	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
)

// Call is a function and the place in it that is executing. What the compiler did not record is zero.
type Call struct {
	// Function is the linker's name where there is one, and so may be mangled.
	Function string
	Position
}

// Position is a place in a source file. File is a path as the compiler saw it.
type Position struct {
	File         string
	Line, Column int
}

// Table answers for one file, by addresses as linked. Damaged DWARF gives fewer answers, and no
// error. It is not safe for concurrent use.
type Table struct {
	main *sections
	// coverage maps addresses to units: at first by .debug_aranges, and once that has missed, in full.
	coverage []covered
	scanned  bool
}

type covered struct {
	mem.Range
	unit int
}

// New returns the table of a file. shared is the file that its .gnu_debugaltlink names, or nil.
func New(file, shared *elfimage.File) *Table {
	main := elfSections(file)
	if shared != nil {
		main.shared = elfSections(shared)
	}
	return newTable(main)
}

// FromSections returns the table of a file in another format. section gives the unpacked contents
// for an ELF name such as ".debug_info", or nil.
func FromSections(order binary.ByteOrder, section func(name string) []byte) *Table {
	read := map[string][]byte{}
	return newTable(newSections(order, func(name string, _ int) []byte {
		if _, known := read[name]; !known {
			read[name] = section(name)
		}
		return read[name]
	}))
}

func newTable(main *sections) *Table {
	t := &Table{main: main}
	t.readAddressRanges(main.at(".debug_aranges", 0))
	return t
}

// At returns the calls that are executing at pc, the innermost first. All but the last are inlined.
func (t *Table) At(pc mem.Addr) []Call {
	u := t.unitOf(pc)
	if u == nil {
		return nil
	}
	program := u.lineProgram()
	position := program.at(pc)
	var calls []Call
	for _, offset := range slices.Backward(u.scopesAt(pc)) {
		scope := u.entryAt(offset)
		calls = append(calls, Call{u.name(&scope, 0), position})
		position = program.position(scope.callFile.number, int(scope.callLine.number), int(scope.callColumn.number))
	}
	if calls == nil && position.Line != 0 { // assembly language
		return []Call{{Position: position}}
	}
	return calls
}

func (t *Table) unitOf(pc mem.Addr) *unit {
	if after := sort.Search(len(t.coverage), func(i int) bool { return t.coverage[i].Start > pc }); after > 0 {
		if found := t.coverage[after-1]; found.Contains(pc) {
			return t.main.unitAt(found.unit)
		}
	}
	if t.scanned {
		return nil
	}
	t.scanUnits()
	return t.unitOf(pc)
}

func (t *Table) readAddressRanges(c *mem.Cursor) {
	for c.Left() > 0 {
		start := c.Pos()
		end, offsetSize := readLength(c)
		_, unit, addressSize, _ := c.U16(), int(c.Word(offsetSize)), mem.Offset(c.U8()), c.U8()
		if addressSize != 4 && addressSize != 8 {
			break
		}
		c.MoveTo(start + int(mem.Addr(c.Pos()-start).AlignUp(2*addressSize)))
		for c.Left() > 0 && c.Pos() < end {
			if span := mem.Span(mem.Addr(c.Word(addressSize)), mem.Offset(c.Word(addressSize))); linked(span) {
				t.coverage = append(t.coverage, covered{span, unit})
			}
		}
		c.MoveTo(end)
	}
	t.sortCoverage()
}

// scanUnits adds the units that .debug_aranges leaves out, as Clang's are.
func (t *Table) scanUnits() {
	t.scanned = true
	listed := map[int]bool{}
	for _, c := range t.coverage {
		listed[c.unit] = true
	}
	for _, offset := range t.main.allStarts() {
		if listed[offset] {
			continue
		}
		if u := t.main.unitAt(offset); u != nil {
			for _, span := range u.ranges(&u.root, nil) {
				t.coverage = append(t.coverage, covered{span, offset})
			}
		}
	}
	t.sortCoverage()
}

func (t *Table) sortCoverage() {
	slices.SortStableFunc(t.coverage, func(a, b covered) int { return cmp.Compare(a.Start, b.Start) })
}

// linked reports whether a range holds code. Linkers move discarded functions to 0, 1 or the top of memory.
func linked(span mem.Range) bool { return span.Start > 1 && span.Start < span.End }
