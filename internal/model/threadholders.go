package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// RootThread is the thread that a root of the heap belongs to.
type RootThread struct {
	// Number tells threads of one name apart, among the roots of one family.
	Number int
	Label  string
}

// ThreadHolders is the same root in one or more threads.
type ThreadHolders struct {
	// Prefix is the root's name up to the thread's label, such as "a variable of Shop.run (Shop.java:9) in ".
	Prefix string
	// Bytes is what each thread holds.
	Bytes map[RootThread]int64
}

// Plus returns the sum of two that have one Prefix.
func (h ThreadHolders) Plus(other ThreadHolders) ThreadHolders {
	h.Bytes = maps.Clone(h.Bytes)
	for thread, bytes := range other.Bytes {
		h.Bytes[thread] += bytes
	}
	return h
}

// String counts the threads, and names one only if it has nearly all.
func (h ThreadHolders) String() string {
	const mostPatterns = 2
	threads := slices.SortedFunc(maps.Keys(h.Bytes), func(a, b RootThread) int {
		return cmp.Or(cmp.Compare(h.Bytes[b], h.Bytes[a]), cmp.Compare(a.Label, b.Label))
	})
	switch len(threads) {
	case 0:
		return ""
	case 1:
		return h.Prefix + threads[0].Label
	}
	var total int64
	var names []string
	for _, thread := range threads {
		_, quoted, _ := strings.Cut(thread.Label, `"`)
		total, names = total+h.Bytes[thread], append(names, strings.TrimSuffix(quoted, `"`))
	}
	text, patterns := h.Prefix+Counted(len(threads), "thread"), NamePatterns(names)
	if len(patterns) > 0 {
		text += " " + strings.Join(patterns[:min(len(patterns), mostPatterns)], ", ")
		if len(patterns) > mostPatterns || slices.Contains(names, "") {
			text += " and others"
		}
	}
	if h.Bytes[threads[0]] > total/4*3 {
		text += ", above all " + threads[0].Label
	}
	return text
}
