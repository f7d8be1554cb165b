package loaders

import (
	"cmp"
	"slices"

	"corewalk/internal/analysis/heapgraph"
)

// Holding is a way in which some loaders are held, with the entry to one of them.
type Holding struct {
	heapgraph.Entry
	Loaders int
}

func countWays(loaders []*Loader) map[heapgraph.Way]int {
	counts := map[heapgraph.Way]int{}
	for _, loader := range loaders {
		for _, entry := range loader.Entries {
			counts[entry.Way]++
		}
	}
	return counts
}

// Holdings returns up to limit ways that together explain the most of some loaders. With all, it goes on to the
// other ways that lead to them, each of which must be ended too.
func Holdings(loaders []*Loader, limit int, all bool) (holdings []Holding) {
	counts, left := countWays(loaders), loaders
	for len(holdings) < limit {
		best, found := bestEntry(left, holdings)
		if !found && all {
			best, found = bestEntry(loaders, holdings)
			found = found && !best.Local
		}
		if !found {
			break
		}
		holdings = append(holdings, Holding{best, counts[best.Way]})
		_, left = split(left, func(l *Loader) bool {
			return slices.ContainsFunc(l.Entries, func(entry heapgraph.Entry) bool { return entry.Way == best.Way })
		})
	}
	return holdings
}

// bestEntry prefers what outlasts a call, then the way that holds the most loaders, and then the shortest.
func bestEntry(loaders []*Loader, taken []Holding) (best heapgraph.Entry, found bool) {
	counts := countWays(loaders)
	for _, holding := range taken {
		delete(counts, holding.Way)
	}
	isBetter := func(a, b heapgraph.Entry) bool {
		if a.Local != b.Local {
			return b.Local
		}
		return cmp.Or(cmp.Compare(counts[b.Way], counts[a.Way]), cmp.Compare(a.Depth, b.Depth)) < 0
	}
	for _, loader := range loaders {
		for _, entry := range loader.Entries {
			if counts[entry.Way] > 0 && (!found || isBetter(entry, best)) {
				best, found = entry, true
			}
		}
	}
	return best, found
}
