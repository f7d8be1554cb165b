package proc

import (
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/source"
)

// resolve returns the addresses of locations. Overloads, and symbols of one name in several libraries, each give one.
// A name that gives none is a gap, unless there is nothing else to answer.
func resolve(modules []*process.Module, locations []source.Location) (addrs []mem.Addr, gaps []model.Gap, err error) {
	for _, location := range locations {
		starts := []mem.Addr{0}
		if location.Name != "" {
			if starts = addressesOf(modules, location.Name); len(starts) == 0 {
				why := model.Because("it is no hexadecimal address, library or native symbol", "`corewalk modules` shows which libraries have symbols")
				gaps = append(gaps, model.Gap{What: fmt.Sprintf("%.80q", location.Name), Why: why})
			}
		}
		for _, start := range starts {
			addrs = append(addrs, start+location.Offset)
		}
	}
	if len(addrs) == 0 && len(gaps) > 0 {
		return nil, nil, fmt.Errorf("%s: %w", gaps[0].What, gaps[0].Why)
	}
	return addrs, gaps, nil
}

func addressesOf(modules []*process.Module, name string) (addrs []mem.Addr) {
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
