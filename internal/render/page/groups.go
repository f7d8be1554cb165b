package page

import (
	"slices"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

// group is a line in the list of threads. No two have the same text: threads that differ only in their stacks are its variants.
type group struct {
	Title string `json:"title"`
	status
	// Variants is sorted by the number of threads, the largest first.
	Variants []variant `json:"variants"`
}

// status is what a line says beside the names of its threads.
type status struct {
	State string `json:"state"`
	// Class is the filter that the group falls under: "crashed", "running", "blocked", "waiting" or "runtime".
	Class string `json:"class"`
	Where string `json:"where"`
}

// variant is the threads of a group that have the very same stack.
type variant struct {
	Threads []member `json:"threads"`
	Stack   []int    `json:"stack"`
	Problem string   `json:"problem,omitempty"`
}

type member struct {
	Name string  `json:"name,omitempty"`
	Main bool    `json:"main,omitempty"`
	TID  int     `json:"tid,omitempty"`
	ID   int64   `json:"id,omitempty"`
	CPU  float64 `json:"cpu,omitempty"`
	// Addresses are those that jstack prints for the thread: its own, and its locks'.
	Addresses []report.Addr `json:"addresses,omitempty"`
}

// addGroups groups threads as triage does, and then joins the groups of one pool that have one status.
func (d *threadData) addGroups(threads []report.Thread) {
	brief, indexOf := digest.BriefGroups(threads), map[*report.Thread]int{}
	digest.SortByInterest(brief)
	for i, groups := range digest.Partition(brief, poolKeyOf) {
		members := digest.ThreadsOf(groups)
		for _, thread := range members {
			indexOf[thread] = i
		}
		d.Groups = append(d.Groups, group{Title: text.Escape(digest.Title(members)), status: statusOf(groups[0])})
	}
	exact := digest.Groups(threads)
	slices.SortStableFunc(exact, digest.LargestFirst)
	for _, same := range exact {
		owner := &d.Groups[indexOf[same.First()]]
		owner.Variants = append(owner.Variants, d.variant(same))
	}
}

type poolKey struct {
	status
	names   string
	virtual bool
}

func poolKeyOf(threads *digest.Group) poolKey {
	names := report.Each(threads.Threads, func(thread *report.Thread) string { return digest.NameShape(thread.Name) })
	slices.Sort(names)
	return poolKey{statusOf(threads), strings.Join(slices.Compact(names), "\n"), threads.First().Virtual}
}

func statusOf(threads *digest.Group) status {
	first := threads.First()
	where := digest.Where(first)
	if blocker := digest.Blocker(first); blocker != nil {
		where = "by " + blocker.Label() + " " + where
	}
	if threads.BlocksOthers {
		where += "; blocks others"
	}
	return status{State: digest.State(first), Class: classOf(first), Where: text.Escape(where)}
}

func classOf(thread *report.Thread) string {
	switch {
	case thread.FrameAtFault() >= 0:
		return "crashed"
	case thread.ForRuntime:
		return "runtime"
	case thread.Activity == model.ActivityRunning:
		return "running"
	case thread.Activity == model.ActivityBlocked:
		return "blocked"
	default:
		return "waiting"
	}
}

func (d *threadData) variant(same *digest.Group) variant {
	v := variant{Stack: d.stack(same, digest.View{}), Problem: text.Escape(same.First().Problem)}
	for _, thread := range same.Threads {
		v.Threads = append(v.Threads, member{text.Escape(thread.Name), thread.Main, thread.TID, thread.ID, thread.CPUPercent, addressesOf(thread)})
	}
	return v
}

func addressesOf(thread *report.Thread) []report.Addr {
	addresses := []report.Addr{thread.Address}
	for i := range thread.Frames {
		for _, lock := range thread.Frames[i].Locks {
			addresses = append(addresses, lock.Address)
		}
	}
	slices.Sort(addresses)
	return slices.DeleteFunc(slices.Compact(addresses), func(address report.Addr) bool { return address == 0 })
}
