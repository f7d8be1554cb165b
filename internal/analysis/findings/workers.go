package findings

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/analysis/activity"
	"corewalk/internal/model"
)

// workerGroup is a pool of the runtime's, or any other threads that do one job.
type workerGroup struct{ model.Pool }

// isFull reports whether a new task would have to wait.
func (c workerGroup) isFull() bool {
	return c.queued() > 0 && !c.CatchesUp(len(c.Workers)) || c.Limit > 0 && len(c.Workers) >= c.Limit
}

func (c workerGroup) queued() int {
	if c.Queued == nil {
		return 0
	}
	return *c.Queued
}

// backlog returns such as ", and 3 tasks are queued". It is empty if none is known to be.
func (c workerGroup) backlog() string {
	if c.queued() == 0 {
		return ""
	}
	return ", and " + model.Counted(c.queued(), "task") + agreeing(c.queued(), " is", " are") + " queued"
}

// size is a line on how many threads the pool has, and may have.
func (c workerGroup) size() string {
	line := "The pool has " + model.Counted(len(c.Workers)+c.Idle, "thread")
	switch {
	case c.Idle > 0:
		return line + ", of which " + strconv.Itoa(c.Idle) + agreeing(c.Idle, " is", " are") + " idle"
	case c.Limit > len(c.Workers) && c.queued() == 0:
		line += ", and may grow to " + strconv.Itoa(c.Limit)
	case c.Limit > len(c.Workers):
		line += ", of at most " + strconv.Itoa(c.Limit)
	case c.Limit > 0:
		line += ", which is its limit"
	}
	if c.Queued != nil && *c.Queued == 0 {
		line += "; no task is queued"
	}
	return line
}

// workerGroups lists the runtime's busy pools, and then the other threads by their loops and their names.
func (e *Evidence) workerGroups() (workerGroups []workerGroup) {
	for _, pool := range e.Pools {
		workerGroups = append(workerGroups, workerGroup{pool})
	}
	type job struct{ class, function, name string }
	byJob := map[job]int{}
	for _, thread := range e.Threads {
		status := e.Activities.Of(thread)
		if e.poolOf(thread) != nil || status.ForRuntime || thread.Carrying != nil {
			continue
		}
		// A pool numbers its threads last, and any earlier number is the pool's own.
		key := job{name: strings.TrimRight(thread.Name, "0123456789")}
		// The loop of a thread that borrows may be the lender's.
		if status.Loop != nil && (status.Stage != activity.StageBetweenTasks || !status.Wants.IsBorrowed()) {
			key.class, key.function = status.Loop.Class, status.Loop.Function
		}
		index, known := byJob[key]
		if !known {
			index, workerGroups = len(workerGroups), append(workerGroups, workerGroup{})
			byJob[key] = index
		}
		if status.Stage == activity.StageBetweenTasks && !status.Wants.IsBorrowed() {
			workerGroups[index].Idle++
		} else {
			workerGroups[index].Workers = append(workerGroups[index].Workers, thread)
		}
	}
	return slices.DeleteFunc(workerGroups, func(c workerGroup) bool { return len(c.Workers) == 0 })
}

// byPlace groups threads that stand at one place, the largest group first.
func (e *Evidence) byPlace(threads []*model.Thread) [][]*model.Thread {
	return largestFirst(threads, e.where)
}

// largestFirst groups threads by a key.
func largestFirst[K comparable](threads []*model.Thread, keyOf func(*model.Thread) K) (groups [][]*model.Thread) {
	indices := map[K]int{}
	for _, thread := range threads {
		key := keyOf(thread)
		index, known := indices[key]
		if !known {
			index, groups = len(groups), append(groups, nil)
			indices[key] = index
		}
		groups[index] = append(groups[index], thread)
	}
	slices.SortStableFunc(groups, func(a, b []*model.Thread) int { return cmp.Compare(len(b), len(a)) })
	return groups
}

// someOf names a part of a pool, such as `all 8 "worker-*" threads` or `6 of 8 "worker-*" threads`.
func someOf(part []*model.Thread, total int) string {
	switch {
	case total == 1:
		return title(part)
	case len(part) == 1:
		return title(part) + ", of a pool of " + strconv.Itoa(total) + ","
	case len(part) == total:
		return "all " + title(part)
	default:
		count, rest, _ := strings.Cut(title(part), " ")
		return count + " of " + strconv.Itoa(total) + " " + rest
	}
}
