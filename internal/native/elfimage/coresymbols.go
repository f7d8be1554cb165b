package elfimage

import (
	"debug/elf"

	"corewalk/internal/mem"
)

// CoreSymbols returns the symbol tables that a Solaris core carries as sections, each by the
// address at which its object was loaded.
func CoreSymbols(header *Header, core []byte) map[mem.Addr]*Table {
	tables, sections := map[mem.Addr]*Table{}, sectionHeaders(core)
	for _, s := range sections {
		if s.Type != elf.SHT_SYMTAB || int(s.Link) >= len(sections) {
			continue
		}
		entries, whole := slice(core, s.Offset, s.FileSize)
		if names, named := slice(core, sections[s.Link].Offset, sections[s.Link].FileSize); whole && named {
			tables[mem.Addr(s.Addr)] = newTable(*header, entries, names)
		}
	}
	return tables
}
