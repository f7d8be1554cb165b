package source

import (
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Resolve returns the addresses of locations. A name may have several. One that has none is a gap with the reason
// unknown, unless there is nothing else to answer.
func Resolve(locations []Location, addressesOf func(name string) []mem.Addr, unknown error) (addrs []mem.Addr, gaps []model.Gap, err error) {
	for _, location := range locations {
		starts := []mem.Addr{0}
		if location.Name != "" {
			if starts = addressesOf(location.Name); len(starts) == 0 {
				gaps = append(gaps, model.Gap{What: fmt.Sprintf("%.80q", location.Name), Why: unknown})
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
