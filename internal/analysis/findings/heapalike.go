package findings

import (
	"cmp"
	"slices"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/model"
)

// holding is equal for suspects of one class that are held in one way, though perhaps by different threads.
type holding struct {
	class, holder string
	keeper        model.KeeperKind
	keeperField   string
}

func (e *Evidence) holdingOf(suspect *heapgraph.Suspect) holding {
	held := holding{class: suspect.Class.Name, holder: suspect.Holder.Name}
	if keeper := e.Dumped.KeeperOn(suspect.Holder.Via); keeper != nil {
		if keeper.Kind == model.KeeperFinalizer { // its two lists cross, which cuts the backlog into pieces
			return holding{keeper: keeper.Kind}
		}
		held.keeper, held.keeperField = keeper.Kind, keeper.Field
		if suspect.Holder.IsRoot && keeper.Field != "" {
			held.holder = ""
		}
	} else if call, isLocal := e.holdingCall(suspect); isLocal && suspect.Holder.IsRoot {
		frame := call.Thread.Frames[call.Frame]
		held.holder = frame.Class + "." + frame.Function
	}
	return held
}

// mergeAlike sums up the suspects that are held alike, as by each of a pool's threads. The largest stands for them.
func (e *Evidence) mergeAlike(suspects []heapgraph.Suspect) (merged []heapgraph.Suspect) {
	places := map[holding]int{}
	for _, suspect := range suspects {
		held := e.holdingOf(&suspect)
		at, seen := places[held]
		if !seen {
			places[held], merged = len(merged), append(merged, suspect)
			continue
		}
		sum := &merged[at]
		sum.Count, sum.Outliers = sum.Count+suspect.Count, nil
		sum.Retained.Add(suspect.Retained)
		sum.Contents, sum.Loaders = addCounts(sum.Contents, suspect.Contents), addCounts(sum.Loaders, suspect.Loaders)
	}
	slices.SortStableFunc(merged, func(a, b heapgraph.Suspect) int { return cmp.Compare(b.Retained.Bytes, a.Retained.Bytes) })
	return merged
}

// addCounts changes neither list, and returns the largest class first.
func addCounts(some, more []heapgraph.ClassCount) []heapgraph.ClassCount {
	sum := slices.Clone(some)
	for _, row := range more {
		if at := slices.IndexFunc(sum, func(other heapgraph.ClassCount) bool { return other.Name == row.Name }); at >= 0 {
			sum[at].Add(row.Amount)
		} else {
			sum = append(sum, row)
		}
	}
	slices.SortStableFunc(sum, func(a, b heapgraph.ClassCount) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return sum
}
