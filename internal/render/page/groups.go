package page

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

// group is a line in the list of threads. No two read the same: what differs only further down is a variant.
type group struct {
	Title string `json:"title"`
	doing
	// Variants come the commonest first.
	Variants []variant `json:"variants"`
}

// doing is what a line says beside the names of its threads.
type doing struct {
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

func (d *threadData) addGroups(threads []report.Thread) {
	lines, lineOf := linesOf(threads), map[*report.Thread]*line{}
	for _, l := range lines {
		for _, thread := range l.threads {
			lineOf[thread] = l
		}
	}
	for _, same := range digest.Groups(threads) {
		l := lineOf[same.First()]
		l.variants = append(l.variants, d.variant(same))
	}
	for _, l := range lines {
		slices.SortStableFunc(l.variants, func(a, b variant) int { return cmp.Compare(len(b.Threads), len(a.Threads)) })
		d.Groups = append(d.Groups, group{text.Escape(digest.Title(l.threads)), l.doing, l.variants})
	}
}

// line is a group in the making.
type line struct {
	doing
	threads  []*report.Thread
	variants []variant
}

var digits = regexp.MustCompile(`[0-9]+`)

// linesOf groups threads as triage does, and then joins the groups of one pool that are doing the same.
func linesOf(threads []report.Thread) (lines []*line) {
	type lineKey struct {
		doing
		names   string
		virtual bool
	}
	groups, byKey := digest.BriefGroups(threads), map[lineKey]*line{}
	digest.SortByInterest(groups)
	for _, alike := range groups {
		pools := map[string]bool{}
		for _, thread := range alike.Threads {
			pools[digits.ReplaceAllString(thread.Name, "*")] = true
		}
		key := lineKey{doingOf(alike), strings.Join(slices.Sorted(maps.Keys(pools)), "\n"), alike.First().Virtual}
		if byKey[key] == nil {
			byKey[key] = &line{doing: key.doing}
			lines = append(lines, byKey[key])
		}
		byKey[key].threads = append(byKey[key].threads, alike.Threads...)
	}
	return lines
}

func doingOf(alike *digest.Group) doing {
	first := alike.First()
	where := digest.Where(first)
	if blocker := digest.Blocker(first); blocker != nil {
		where = "by " + blocker.Label() + " " + where
	}
	if alike.BlocksOthers {
		where += "; blocks others"
	}
	return doing{State: digest.State(first), Class: classOf(first), Where: text.Escape(where)}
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
