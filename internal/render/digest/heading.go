package digest

import (
	"fmt"
	"strconv"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// Heading names the threads of a stack, and says what they were doing. Its parts read as one line when joined.
type Heading struct{ Title, IDs, Facts string }

// HeadingOf returns the line that stands above a group's stack.
func HeadingOf(group *Group, view View) Heading {
	switch first := group.First(); {
	case view.Thrown:
		return Heading{first.Label(), IDs(first), ", where the exception came through"}
	case len(group.Threads) == 1:
		return Heading{first.Label(), IDs(first), threadFacts(first)}
	default:
		return Heading{Title(group.Threads), groupIDs(group.Threads), stateOf(first) + movement(first)}
	}
}

func threadFacts(thread *report.Thread) string {
	var facts string
	if thread.Virtual {
		facts += ", virtual"
	} else if thread.Daemon {
		facts += ", daemon"
	}
	facts += stateOf(thread)
	if thread.Carrier != nil {
		facts += ", on " + thread.Carrier.Label()
	}
	if thread.Carrying != nil {
		facts += ", carrying " + thread.Carrying.Label()
	}
	facts += movement(thread)
	if thread.CPUPercent > 0 {
		facts += fmt.Sprintf(", %.0f%% CPU", thread.CPUPercent)
	}
	return facts
}

// stateOf returns such as ", blocked in pthread_mutex_lock".
func stateOf(thread *report.Thread) string {
	state := State(thread)
	if awaitsCarrier(thread) && thread.Activity == model.ActivityRunning {
		state = readyToRun
	}
	if call := nativeLockCall(thread); call != "" && thread.FrameAtFault() < 0 {
		state += " in " + call
	}
	return strings.TrimSuffix(", "+state, ", ") + strings.TrimSuffix(", "+dutyOf(thread), ", ")
}

// groupIDs lists enough ids to go on with --thread.
func groupIDs(threads []*report.Thread) string {
	const maxIDs = 4
	if threads[0].TID == 0 && threads[0].ID == 0 { // a log may have neither
		return ""
	}
	var ids []string
	for _, thread := range threads[:min(len(threads), maxIDs)] {
		if thread.TID != 0 {
			ids = append(ids, strconv.Itoa(thread.TID))
		} else {
			ids = append(ids, fmt.Sprintf("#%d", thread.ID))
		}
	}
	if len(threads) > maxIDs {
		ids = append(ids, "…")
	}
	if threads[0].TID == 0 {
		return " (" + strings.Join(ids, ", ") + ")"
	}
	return " (tids " + strings.Join(ids, ", ") + ")"
}

func movement(thread *report.Thread) string {
	if thread.StoodStill() {
		return ", did not move"
	}
	return ""
}

// Names sums up the names of threads, such as `"worker-*", "main"`. It is empty if none has a name.
func Names(threads []*report.Thread) string {
	return FirstOf(model.NamePatterns(report.Each(threads, func(thread *report.Thread) string { return thread.Name })), 3)
}

// FirstOf lists up to limit items, and counts the others.
func FirstOf(items []string, limit int) string {
	if len(items) > limit {
		return strings.Join(items[:limit], ", ") + " and " + Count(len(items)-limit) + " more"
	}
	return strings.Join(items, ", ")
}

// Title names threads, such as `8 threads "worker-*"`.
func Title(threads []*report.Thread) string {
	if len(threads) == 1 {
		return threads[0].DistinctLabel()
	}
	noun := "thread"
	if threads[0].Virtual {
		noun = "virtual thread"
	}
	return strings.TrimSpace(Counted(len(threads), noun) + " " + Names(threads))
}

// IDs returns the ids that a thread's label does not show.
func IDs(thread *report.Thread) string {
	var ids string
	if (thread.Name != "" || thread.Main) && thread.ID != 0 {
		ids = fmt.Sprintf(" #%d", thread.ID)
	}
	if thread.TID != 0 && (thread.Name != "" || thread.ID != 0) {
		ids += fmt.Sprintf(" (tid %d)", thread.TID)
	}
	return ids
}
