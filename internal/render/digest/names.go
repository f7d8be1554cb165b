package digest

import (
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/report"
)

// Names sums up the names of threads, such as `"worker-*", "main"`. It is empty if none has a name.
func Names(threads []*report.Thread) string {
	named := slices.DeleteFunc(slices.Clone(threads), func(thread *report.Thread) bool { return thread.Name == "" })
	pools := Partition(named, func(thread *report.Thread) string { return NameShape(thread.Name) })
	return FirstOf(report.Each(pools, namePattern), 3)
}

// namePattern spells names of one shape, with * for each number in which they differ.
func namePattern(pool []*report.Thread) string {
	pattern := splitNumbers(pool[0].Name)
	for _, thread := range pool[1:] {
		for i, part := range splitNumbers(thread.Name) {
			if part != pattern[i] {
				pattern[i] = "*"
			}
		}
	}
	return `"` + strings.Join(pattern, "") + `"`
}

// NameShape is equal for names that differ only in their numbers.
func NameShape(name string) string {
	parts := splitNumbers(name)
	for i := 1; i < len(parts); i += 2 {
		parts[i] = "0"
	}
	return strings.Join(parts, "")
}

// FirstOf lists up to limit items, and counts the others.
func FirstOf(items []string, limit int) string {
	if len(items) > limit {
		return strings.Join(items[:limit], ", ") + " and " + Count(len(items)-limit) + " more"
	}
	return strings.Join(items, ", ")
}

// splitNumbers cuts a name into alternating text and numbers. The first part is text, even if empty.
func splitNumbers(name string) []string {
	parts := make([]string, 0, 4)
	for number := false; name != ""; number = !number {
		end := strings.IndexFunc(name, func(r rune) bool { return ('0' <= r && r <= '9') != number })
		if end < 0 {
			end = len(name)
		}
		parts, name = append(parts, name[:end]), name[end:]
	}
	return parts
}

// Title names threads, such as `8 threads "worker-*"`.
func Title(threads []*report.Thread) string {
	if len(threads) == 1 {
		return threads[0].Label()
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
