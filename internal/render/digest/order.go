package digest

import (
	"cmp"
	"slices"

	"corewalk/internal/model"
)

// SortByInterest puts first the groups that a reader looks for: a crash, the threads that block others,
// the program's threads from running to waiting, and last the runtime's own.
func SortByInterest(groups []*Group) {
	ranks := make(map[*Group]int, len(groups))
	for _, group := range groups {
		first := group.First()
		urgency := slices.Index([]bool{first.Activity == model.ActivityRunning, first.Activity == model.ActivityBlocked, first.Activity.Waits(), true}, true)
		switch {
		case first.FrameAtFault() >= 0:
			ranks[group] = -2
		case group.BlocksOthers:
			ranks[group] = -1
		case first.ForRuntime:
			ranks[group] = 4 + urgency
		default:
			ranks[group] = urgency
		}
	}
	slices.SortStableFunc(groups, func(a, b *Group) int { return cmp.Compare(ranks[a], ranks[b]) })
}
