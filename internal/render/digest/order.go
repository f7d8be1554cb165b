package digest

import (
	"cmp"
	"slices"
)

// SortByInterest puts first the groups that a reader looks for: a crash, the threads that block others,
// the program's threads from running to waiting, and last the runtime's own.
func SortByInterest(groups []*Group) {
	ranks := make(map[*Group]int, len(groups))
	for _, group := range groups {
		switch first := group.First(); {
		case first.FrameAtFault() >= 0:
			ranks[group] = -2
		case group.BlocksOthers:
			ranks[group] = -1
		case BelongsToRuntime(first):
			ranks[group] = int(Unknown) + 1 + int(ActivityOf(first))
		default:
			ranks[group] = int(ActivityOf(first))
		}
	}
	slices.SortStableFunc(groups, func(a, b *Group) int { return cmp.Compare(ranks[a], ranks[b]) })
}
