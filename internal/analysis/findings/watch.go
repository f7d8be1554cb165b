package findings

import (
	"cmp"
	"slices"

	"corewalk/internal/model"
)

// ToWatch lists the threads of a running process whose motion would confirm or dismiss a finding, or close a gap.
func ToWatch(evidence *Evidence) (sets []model.WatchSet) {
	for _, finding := range applyRules(evidence) {
		if count := len(finding.watch); count > 0 {
			sets = append(sets, model.WatchSet{
				Threads: finding.watch, EnoughMoving: cmp.Or(finding.dismissedBy, (count+1)/2), EnoughStill: cmp.Or(finding.provedBy, count/2+1),
				MayPoll: finding.mayPoll,
			})
		}
	}
	if evidence.Crash == nil {
		for _, waits := range evidence.Waits.Unowned {
			sets = append(sets, model.WatchSet{Threads: waits.Threads, EnoughMoving: len(waits.Threads), EnoughStill: len(waits.Threads)})
		}
	}
	return sets
}

// motionOf returns what most of the threads did. It is empty if they were not watched.
func motionOf(threads []*model.Thread) model.Motion {
	counts := map[model.Motion]int{}
	for _, thread := range threads {
		if counts[thread.Motion]++; 2*counts[thread.Motion] > len(threads) {
			return thread.Motion
		}
	}
	return model.MotionMoving
}

// countMotion counts the threads that did any of these.
func countMotion(threads []*model.Thread, motions ...model.Motion) int {
	return len(model.Filter(threads, func(thread *model.Thread) bool { return slices.Contains(motions, thread.Motion) }))
}

// anyWatched is false for a file.
func anyWatched(threads []*model.Thread) bool { return countMotion(threads, "") < len(threads) }
