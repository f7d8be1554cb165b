package lines

import (
	"encoding/binary"
	"errors"
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
)

// splitID pairs a skeleton unit with its split unit: DWARF 5, section 3.1.3. The skeleton has the lines
// and addresses, and the split unit, in a .dwo file or a .dwp package, the functions.
type splitID uint64

// SplitName is what a skeleton unit says of its .dwo file.
type SplitName struct {
	// Name is relative to Directory, in which the compiler ran, unless it is absolute.
	Directory, Name string
}

// SplitFinder offers .dwp and .dwo files to accept until that returns nil. It must offer the same file
// as the same pointer, and keep it open.
type SplitFinder func(name SplitName, accept func(*elfimage.File) error) error

// splitFiles finds the split units of a table's skeletons.
type splitFiles struct {
	find   SplitFinder
	opened map[*elfimage.File]splitFile
}

// splitFile returns the unit that has an id, or nil.
type splitFile func(splitID) *unit

// unitFor returns a skeleton's split unit.
func (s *splitFiles) unitFor(skeleton *unit) (*unit, error) {
	name := SplitName{skeleton.text(skeleton.root.directory), skeleton.text(skeleton.root.splitName)}
	const longestPath = 4096
	if s.find == nil || len(name.Directory) > longestPath || len(name.Name) > longestPath {
		return nil, errors.New("its functions are in a .dwo file that can't be looked for")
	}
	var found *unit
	err := s.find(name, func(file *elfimage.File) error {
		if s.opened[file] == nil {
			s.opened[file] = openSplitFile(file, skeleton.budget)
		}
		if found = s.opened[file](skeleton.id); found == nil {
			return fmt.Errorf("another build: it has no unit with the id %#x", uint64(skeleton.id))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	paired := *found
	paired.skeleton = skeleton
	return &paired, nil
}

func openSplitFile(file *elfimage.File, work *budget) splitFile {
	work.allowFor(file.DebugSize())
	if index := file.Section(".debug_cu_index"); index != nil {
		return readPackageIndex(index.Bytes(), file.Order).opener(file, work)
	}
	others := map[string]*elfimage.Section{}
	for _, name := range []string{".debug_abbrev", ".debug_str", ".debug_str_offsets", ".debug_rnglists"} {
		others[name] = file.Section(name + ".dwo")
	}
	units := map[splitID]*unit{}
	for info := range file.Sections(".debug_info.dwo") { // GCC gives each type unit a section of this name
		s := newSections(file.Order, work, func(name string, size int) []byte {
			if name == ".debug_info" {
				return info.Prefix(size)
			}
			return others[name].Prefix(size)
		})
		s.split = true
		for _, offset := range s.allStarts() {
			if u := s.unitAt(offset); u != nil {
				units[u.id] = u
			}
		}
	}
	return func(id splitID) *unit { return units[id] }
}

// packageIndex is the table of units in a .dwp file: DWARF 5, section 7.3.5.3, and GNU's version 2.
// A damaged one is empty.
type packageIndex struct {
	order binary.ByteOrder
	slots uint64
	// columns gives, for each section that is read here, its place in a row of width columns.
	columns map[string]int
	width   int

	ids, rows, offsets, sizes []byte
}

func readPackageIndex(data []byte, order binary.ByteOrder) *packageIndex {
	c := mem.NewCursor(data, order)
	names := map[uint32]string{1: ".debug_info", 3: ".debug_abbrev", 6: ".debug_str_offsets"}
	if gnu := c.U32() == 2; !gnu {
		if c.Err() != nil || order.Uint16(data) != 5 {
			return &packageIndex{}
		}
		names[8] = ".debug_rnglists"
	}
	width, units, slots := int(c.U32()), int(c.U32()), int(c.U32())
	const widest = 64
	if width <= 0 || width > widest || units < 0 || units > slots || slots > c.Left()/12 {
		return &packageIndex{}
	}
	index := &packageIndex{order: order, slots: uint64(slots), columns: map[string]int{}, width: width}
	index.ids, index.rows = c.Bytes(8*slots), c.Bytes(4*slots)
	for column := range width {
		if name, read := names[c.U32()]; read {
			index.columns[name] = column
		}
	}
	index.offsets, index.sizes = c.Bytes(4*width*units), c.Bytes(4*width*units)
	if c.Err() != nil {
		return &packageIndex{}
	}
	return index
}

// row looks an id up in the hash table, and counts from zero.
func (p *packageIndex) row(id splitID) (row int, found bool) {
	const mostProbes = 256 // a real table is at most two thirds full
	mask := p.slots - 1
	slot, step := uint64(id)&mask, uint64(id)>>32&mask|1
	for range min(p.slots, mostProbes) {
		number := uint64(p.order.Uint32(p.rows[4*slot:]))
		if number == 0 {
			break
		}
		if splitID(p.order.Uint64(p.ids[8*slot:])) == id {
			return int(number - 1), number*4*uint64(p.width) <= uint64(len(p.offsets))
		}
		slot = (slot + step) & mask
	}
	return 0, false
}

// part returns what a row's unit has of a section.
func (p *packageIndex) part(row int, name string, section *elfimage.Section) []byte {
	column, indexed := p.columns[name]
	if !indexed {
		return nil
	}
	cell := 4 * (row*p.width + column)
	start, data := uint64(p.order.Uint32(p.offsets[cell:])), section.Bytes()
	if end := start + uint64(p.order.Uint32(p.sizes[cell:])); end <= uint64(len(data)) {
		return data[start:end]
	}
	return nil
}

func (p *packageIndex) opener(file *elfimage.File, work *budget) splitFile {
	strs, whole := file.Section(".debug_str.dwo"), map[string]*elfimage.Section{}
	for name := range p.columns {
		whole[name] = file.Section(name + ".dwo")
	}
	return func(id splitID) *unit {
		row, found := p.row(id)
		if !found {
			return nil
		}
		s := newSections(file.Order, work, func(name string, size int) []byte {
			if name == ".debug_str" {
				return strs.Prefix(size)
			}
			return p.part(row, name, whole[name])
		})
		s.split = true
		if u := s.unitAt(0); u != nil && u.id == id {
			return u
		}
		return nil
	}
}
