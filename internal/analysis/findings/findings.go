// Package findings says what is wrong with a process, besides a crash, a deadlock or a stall.
// Each kind of finding is a rule in a file of its own, and is listed in rules.
package findings

import (
	"corewalk/internal/analysis/waits"
	"corewalk/internal/model"
)

// Kind names a rule, for scripts.
type Kind string

// Finding is one thing that is wrong.
type Finding struct {
	Kind    Kind
	Summary string
	// Threads are those that suffer from it.
	Threads []*model.Thread
	// Next is the step to take. The word TARGET in it stands for the target.
	Next string
}

// Evidence is what a rule reads.
type Evidence struct {
	*model.Snapshot
	Waits *waits.Graph
}

// rule returns nil if it finds nothing.
type rule func(Evidence) *Finding

// rules lists the gravest first.
func rules() []rule {
	return []rule{
		heapFull,
		lockAbandoned,
	}
}

// Find applies every rule.
func Find(evidence Evidence) (found []Finding) {
	for _, rule := range rules() {
		if finding := rule(evidence); finding != nil {
			found = append(found, *finding)
		}
	}
	return found
}
