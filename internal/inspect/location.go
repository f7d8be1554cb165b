package inspect

import (
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/report"
)

// Location is an address, or a distance from a native symbol or from a library's start.
type Location struct {
	// Name is a symbol's, as the linker or the programmer spells it, or a library's. It is empty for a plain address.
	Name   string
	Offset mem.Addr
}

// resolve returns the addresses of locations. Overloads, and symbols of one name in several libraries, each give one.
// A name that gives none is a gap, unless there is nothing else to answer.
func (t *Target) resolve(locations []Location) (addrs []mem.Addr, gaps []report.Gap, err error) {
	for _, location := range locations {
		starts := []mem.Addr{0}
		if location.Name != "" {
			if starts = t.addressesOf(location.Name); len(starts) == 0 {
				gaps = append(gaps, report.Gap{
					What: fmt.Sprintf("%.80q", location.Name), Why: "it is no hexadecimal address, library or native symbol",
					Fix: "`corewalk modules` shows which libraries have symbols",
				})
			}
		}
		for _, start := range starts {
			addrs = append(addrs, start+location.Offset)
		}
	}
	if len(addrs) == 0 && len(gaps) > 0 {
		return nil, nil, fmt.Errorf("%s: %s; %s", gaps[0].What, gaps[0].Why, gaps[0].Fix)
	}
	return addrs, gaps, nil
}

func (t *Target) addressesOf(name string) (addrs []mem.Addr) {
	modules := t.process.Modules
	if i := slices.IndexFunc(modules, func(m *process.Module) bool { return m.Name == name }); i >= 0 {
		return []mem.Addr{modules[i].Start}
	}
	// Only a mangled name that holds the last identifier is worth demangling.
	identifier := name[strings.LastIndexAny(name, ":~")+1:]
	identifier, _, _ = strings.Cut(identifier, "<")
	for _, module := range modules {
		for symbol := range module.Symbols() {
			if strings.Contains(symbol.Name, identifier) && (symbol.Name == name || symbol.Bare() == name && !strings.HasSuffix(symbol.Name, ".cold")) {
				addrs = append(addrs, symbol.Start)
			}
		}
	}
	slices.Sort(addrs)
	return slices.Compact(addrs)
}
