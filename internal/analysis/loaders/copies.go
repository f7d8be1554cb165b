package loaders

import (
	"cmp"
	"slices"
	"strings"

	"corewalk/internal/model"
)

// sameCode sorts the loaders that have classes into sets of copies. Copies are one application of a server,
// or have nearly the same classes. Applications that merely bring the same library are no copies.
func sameCode(loaders []*Loader) (sets [][]*Loader) {
	// A set is found by its origin, and by each class of its first loader that no earlier set has.
	byOrigin, byClass := map[string]int{}, map[string]int{}
	largestFirst := slices.SortedStableFunc(slices.Values(loaders), func(a, b *Loader) int { return cmp.Compare(len(b.names), len(a.names)) })
	for _, loader := range largestFirst {
		if len(loader.names) == 0 && loader.State != model.LoaderStopped {
			continue
		}
		at, found := byOrigin[loader.Origin]
		if found && !loader.isManaged() && !overlap(loader, sets[at][0]) { // many loaders can begin with one library
			found = false
		}
		if !found {
			at, found = setWithClassesOf(loader, sets, byClass)
		}
		if !found {
			at, sets = len(sets), append(sets, nil)
			for _, name := range loader.names {
				if _, known := byClass[name]; !known {
					byClass[name] = at
				}
			}
			if loader.Origin != "" {
				byOrigin[loader.Origin] = at
			}
		}
		sets[at] = append(sets[at], loader)
	}
	return sets
}

// isManaged reports whether a server has made the loader for the application at its origin.
func (l *Loader) isManaged() bool {
	return l.Origin != "" && (l.State == model.LoaderRunning || l.State == model.LoaderStopped)
}

func setWithClassesOf(loader *Loader, sets [][]*Loader, byClass map[string]int) (at int, found bool) {
	const mostTried = 8
	if loader.isManaged() {
		return 0, false
	}
	var tried []int
	for _, name := range loader.names {
		if at, found = byClass[name]; !found || len(tried) == mostTried || slices.Contains(tried, at) {
			continue
		}
		if hasPackagesOf(sets[at][0], loader) && overlap(loader, sets[at][0]) {
			return at, true
		}
		tried = append(tried, at)
	}
	return 0, false
}

// overlap reports whether the larger loader has nine in ten of the smaller one's classes. It need not have all, since
// classes are loaded as they are needed.
func overlap(smaller, larger *Loader) bool {
	missing := 0
	for _, name := range smaller.names {
		if _, found := slices.BinarySearch(larger.names, name); !found {
			missing++
		}
	}
	return missing <= len(smaller.names)/10
}

// hasPackagesOf tells a copy from another plug-in whose few own classes come with the same large library.
func hasPackagesOf(larger, smaller *Loader) bool {
	return !slices.ContainsFunc(smaller.names, func(name string) bool {
		prefix := name[:strings.LastIndexByte(name, '.')+1]
		at, _ := slices.BinarySearch(larger.names, prefix)
		return at == len(larger.names) || !strings.HasPrefix(larger.names[at], prefix)
	})
}
