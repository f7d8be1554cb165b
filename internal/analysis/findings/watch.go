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
				MayPoll: finding.mayPoll, Patience: finding.patience,
			})
		}
		if len(finding.alsoWatch) > 0 {
			sets = append(sets, model.WatchSet{Threads: finding.alsoWatch, EnoughMoving: 1})
		}
	}
	for _, threads := range evidence.heldUp() {
		sets = append(sets, model.WatchSet{Threads: threads, EnoughMoving: fewMoving(threads)}) // a remark is worth no further pause
	}
	if evidence.Crash == nil {
		for _, waits := range evidence.Waits.Unowned {
			sets = append(sets, model.WatchSet{Threads: waits.Threads, EnoughMoving: len(waits.Threads), EnoughStill: len(waits.Threads)})
		}
	}
	return sets
}

// WantsLater reports whether, once the threads have been watched, a second snapshot could still prove a finding.
func WantsLater(evidence *Evidence) bool {
	return slices.ContainsFunc(applyRules(evidence), func(finding Finding) bool { return finding.wantsLater })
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

// fewMoving is how many of the threads must move to show that they get on. Of many that are stuck, a few may time out.
func fewMoving(threads []*model.Thread) int { return len(threads)/16 + 1 }

// standStill reports whether most of the threads were still, and not as many as that moved.
func standStill(threads []*model.Thread, moving int) bool {
	return countMotion(threads, model.MotionMoving) < moving && motionOf(threads) == model.MotionStill
}

// countMotion counts the threads that did any of these.
func countMotion(threads []*model.Thread, motions ...model.Motion) int {
	return len(model.Filter(threads, func(thread *model.Thread) bool { return slices.Contains(motions, thread.Motion) }))
}

// anyWatched is false for a file.
func anyWatched(threads []*model.Thread) bool { return countMotion(threads, "") < len(threads) }
