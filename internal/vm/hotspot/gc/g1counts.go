package gc

import "corewalk/internal/mem"

// A walk that follows a damaged bitmap would step over live objects and notice nothing. So it is held
// to the bytes that G1 counted while it marked, which a region's record has near the marking's bound.

// Count bounds the bytes of a region's marked objects.
type Count struct {
	Least, Most mem.Offset
	// LeftAlone says that a full collection has counted the region's dead objects too.
	LeftAlone bool
}

// Miss returns how many bytes are missing from a sum, or too many in it.
func (c Count) Miss(sum mem.Offset) mem.Offset { return max(c.Least-sum, sum-c.Most, 0) }

// The places of the count, in words from the bound.
const (
	markedUpTo13 = -6
	markedFrom14 = 2
	// garbageFrom20 counts the bytes that are not marked.
	garbageFrom20 = 1
)

func (g *g1) addCounts(found []g1Region, regions []Region, bound mem.Offset, alternating bool) {
	places := []int{garbageFrom20}
	if alternating {
		places = []int{markedFrom14, markedUpTo13}
	}
	// G1 frees a region in which nothing lives, so at the right place nearly every count is above zero.
	var best []mem.Offset
	var bestPlace, mostVotes int
	for _, place := range places {
		if counts, votes := g.readCounts(found, regions, bound, place); votes > mostVotes {
			best, bestPlace, mostVotes = counts, place, votes
		}
	}
	for i, marked := range best {
		if regions[i].Marks != nil {
			regions[i].Marked = g.bounds(regions[i], marked, bestPlace)
		}
	}
}

// readCounts returns the marked bytes of each region, and how many of these are possible and above zero.
func (g *g1) readCounts(found []g1Region, regions []Region, bound mem.Offset, place int) (counts []mem.Offset, votes int) {
	counts = make([]mem.Offset, len(regions))
	for i, region := range regions {
		if region.Marks == nil {
			continue
		}
		below := region.MarkedBelow.Sub(region.Start)
		counts[i] = mem.Offset(g.memory.Reader().Word(g.word(found[i].record.Add(bound), place)))
		if place == garbageFrom20 {
			counts[i] = below - counts[i]
		}
		if 0 < counts[i] && counts[i] <= below && counts[i]%g.Alignment == 0 {
			votes++
		}
	}
	return counts, votes
}

func (g *g1) bounds(region Region, marked mem.Offset, place int) *Count {
	switch {
	case marked > 0 && g.arrayEnd(g.memory.Reader(), region.Start) >= region.Start.Add(g.grain/2):
		// A humongous object's count may be spread over its regions, and include their unused end.
		return &Count{Least: min(marked, g.grain/2), Most: region.Size()}
	case place == markedFrom14 && marked == region.MarkedBelow.Sub(region.Start):
		// A full collection leaves a region alone that has little garbage, and counts all of it.
		const percent = 100
		garbage, err := g.tables.Flags.Number("MarkSweepDeadRatio")
		if err != nil {
			return &Count{Most: marked, LeftAlone: true}
		}
		return &Count{Least: marked - g.grain*mem.Offset(min(garbage, percent))/percent, Most: marked, LeftAlone: true}
	default:
		return &Count{Least: marked, Most: marked}
	}
}
