package elfimage

import (
	"debug/elf"

	"corewalk/internal/mem"
)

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
