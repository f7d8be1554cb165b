package elfimage

import (
	"debug/elf"
	"errors"

	"corewalk/internal/mem"
)

// sectionHeader is read here because debug/elf copies each section's name whole, however long it
// is: sections that share one name make a small file take gigabytes.
type sectionHeader struct {
	name         uint32
	kind         elf.SectionType
	flags        elf.SectionFlag
	addr         mem.Addr
	offset, size uint64
	link         uint32
}

var errSectionHeaders = errors.New("its section headers are cut off or damaged")

func (h *Header) sectionSize() uint64 { return 16 + 6*uint64(h.WordSize()) }

// sectionHeaders also returns the table of the sections' names.
func (h *Header) sectionHeaders(file []byte) (headers []sectionHeader, names []byte, err error) {
	if h.sectionsAt == 0 {
		return nil, nil, nil
	}
	first, ok := slice(file, h.sectionsAt, h.sectionSize())
	if !ok {
		return nil, nil, errSectionHeaders
	}
	// Numbers that 16 bits can't hold stand in the first section header.
	count, namesIndex := uint64(h.sectionCount), uint64(h.namesIndex)
	extension := h.parseSectionHeader(mem.NewCursor(first, h.Order))
	if count == 0 {
		count = min(extension.size, uint64(len(file)))
	}
	if h.namesIndex == elf.SHN_XINDEX {
		namesIndex = uint64(extension.link)
	}
	table, ok := slice(file, h.sectionsAt, count*h.sectionSize())
	if !ok || namesIndex >= count {
		return nil, nil, errSectionHeaders
	}
	for c := mem.NewCursor(table, h.Order); c.Left() > 0; {
		headers = append(headers, h.parseSectionHeader(c))
	}
	if names, ok = headers[namesIndex].contents(file); !ok {
		return nil, nil, errSectionHeaders
	}
	return headers, names, nil
}

func (h *Header) parseSectionHeader(c *mem.Cursor) sectionHeader {
	word := h.WordSize()
	s := sectionHeader{
		name: c.U32(), kind: elf.SectionType(c.U32()), flags: elf.SectionFlag(c.Word(word)),
		addr: mem.Addr(c.Word(word)), offset: c.Word(word), size: c.Word(word), link: c.U32(),
	}
	c.Bytes(4 + 2*int(word)) // sh_info, sh_addralign, sh_entsize
	return s
}

// contents reports false if the file ends before the section does.
func (s *sectionHeader) contents(file []byte) ([]byte, bool) {
	if s.kind == elf.SHT_NOBITS || s.kind == elf.SHT_NULL {
		return nil, true
	}
	return slice(file, s.offset, s.size)
}

// CoreSymbols returns the symbol tables that a Solaris core carries as sections, each by the
// address at which its object was loaded.
func CoreSymbols(header *Header, core []byte) map[mem.Addr]*Table {
	tables := map[mem.Addr]*Table{}
	sections, _, _ := header.sectionHeaders(core) // without them, the libraries' own files give the names
	for _, s := range sections {
		if s.kind != elf.SHT_SYMTAB || uint64(s.link) >= uint64(len(sections)) {
			continue
		}
		entries, whole := s.contents(core)
		if names, named := sections[s.link].contents(core); whole && named {
			tables[s.addr] = newTable(*header, entries, names)
		}
	}
	return tables
}
