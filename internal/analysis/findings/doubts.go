package findings

import (
	"slices"

	"corewalk/internal/model"
)

// Doubt returns what a file shows but can't prove: a pool with tasks queued, as a healthy one also has at times. It is no finding.
func Doubt(evidence *Evidence) *Finding {
	if len(evidence.Pools) == 0 {
		return nil
	}
	for _, finding := range poolExhausted(evidence) {
		isBackedUp := func(pool model.Pool) bool {
			return workerGroup{Pool: pool}.queued() > 0 && slices.Contains(pool.Workers, finding.Threads[0])
		}
		if finding.unproven && !anyWatched(finding.watch) && slices.ContainsFunc(evidence.Pools, isBackedUp) {
			return &finding
		}
	}
	return nil
}
