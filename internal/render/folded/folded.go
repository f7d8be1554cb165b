// Package folded prints stacks in the one-line form that flame graph tools read.
package folded

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"corewalk/internal/render/digest"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

// Write prints each distinct stack from its oldest frame to its youngest, and the number of threads that have it.
func Write(out io.Writer, answer *report.Stacks) error {
	counts := map[string]int{}
	for _, group := range digest.Groups(answer.Threads) {
		if thread := group.First(); len(thread.Frames) > 0 {
			counts[line(thread)] += len(group.Threads)
		}
	}
	w := bufio.NewWriter(out)
	for _, stack := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintln(w, stack, counts[stack])
	}
	return w.Flush()
}

func line(thread *report.Thread) string {
	names := make([]string, 0, len(thread.Frames)+1)
	if !thread.Complete {
		names = append(names, "[incomplete]")
	}
	for i := len(thread.Frames) - 1; i >= 0; i-- {
		names = append(names, strings.ReplaceAll(text.Escape(thread.Frames[i].Name()), ";", ":"))
	}
	return strings.Join(names, ";")
}
