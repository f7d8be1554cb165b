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

// Table answers for one file, by addresses as linked. DWARF that is damaged or in an absent file gives
// fewer answers, and Lost says so. It is not safe for concurrent use.
type Table struct {
	main          *sections
	splits        splitFiles
	supplementErr error
	budget        *budget
	// coverage maps addresses to units: at first by .debug_aranges, and once that has missed, in full.
	coverage []covered
	scanned  bool
}

type covered struct {
	mem.Range
	unit int
}

// Companions are the other files that hold parts of a file's DWARF.
type Companions struct {
	// Supplement is the file that .gnu_debugaltlink or .debug_sup names. If one is named and not at
	// hand, SupplementErr says why.
	Supplement    *elfimage.File
	SupplementErr error
	FindSplit     SplitFinder
}

// New returns the table of an ELF file.
func New(file *elfimage.File, companions Companions) *Table {
	main := elfSections(file, &budget{steps: firstSteps})
	if companions.Supplement != nil {
		main.supplement = elfSections(companions.Supplement, main.budget)
	}
	t := newTable(main)
	t.splits, t.supplementErr = splitFiles{companions.FindSplit, map[*elfimage.File]splitFile{}}, companions.SupplementErr
	return t
}

// FromSections returns the table of a file in another format. section gives the unpacked contents
// for an ELF name such as ".debug_info", or nil.
func FromSections(order binary.ByteOrder, section func(name string) []byte) *Table {
	read, work := map[string][]byte{}, &budget{steps: firstSteps}
	return newTable(newSections(order, work, func(name string, _ int) []byte {
		if _, known := read[name]; !known {
			read[name] = section(name)
			work.allowFor(len(read[name]))
		}
		return read[name]
	}))
}

func newTable(main *sections) *Table {
	t := &Table{main: main, budget: main.budget}
	t.readAddressRanges(main.at(".debug_aranges", 0))
	return t
}

// Lost says why the first answer so far that lacked something did, or is nil.
func (t *Table) Lost() error { return t.budget.lost }

// At returns the calls that are executing at pc, the innermost first. All but the last are inlined.
// Where the inlined calls are unknown it returns none, since the line could be in any function.
func (t *Table) At(pc mem.Addr) []Call {
	t.budget.steps += stepsPerLookup
	compiled := t.unitOf(pc)
	if compiled == nil {
		return nil
	}
	index, program := t.scopeIndex(compiled), compiled.lineProgram()
	position := program.at(pc)
	var calls []Call
	chain := index.at(pc)
	for depth, offset := range slices.Backward(chain) {
		scope := index.unit.entryAt(offset)
		name := index.unit.name(&scope, 0)
		if name == "" && depth > 0 { // the symbol table can name only the outermost
			t.budget.lose(t.supplementErr)
		}
		calls = append(calls, Call{name, position})
		position = program.position(scope.callFile.number, int(scope.callLine.number), int(scope.callColumn.number))
	}
	switch {
	case !t.budget.spend(1):
		return nil
	case calls != nil:
		return calls
	case index.err != nil:
		t.budget.lose(index.err)
		return nil
	case position.Line != 0: // assembly language
		return []Call{{Position: position}}
	default:
		return nil
	}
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
			spans, err := u.ranges(&u.root, nil)
			if err != nil {
				t.budget.lose(errDamaged)
			}
			for _, span := range spans {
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
