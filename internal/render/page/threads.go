package page

import (
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

// threadData holds each distinct row of a stack once, so that 10,000 threads make a small page.
type threadData struct {
	Rows   []row   `json:"rows"`
	Groups []group `json:"groups"`

	rowNumbers map[row]int
}

// row is a frame, or a remark that stands for several.
type row struct {
	// Kind is "native", "system", "managed", "stub", "signal" or "fold".
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Place   string `json:"place,omitempty"`
	Remarks string `json:"remarks,omitempty"`
	Details string `json:"details,omitempty"`
	AtFault bool   `json:"atFault,omitempty"`
	// Folded is the number of frames that a remark stands for.
	Folded int `json:"folded,omitempty"`
}

// titledStack is the short form of a stack.
type titledStack struct {
	Title   string `json:"title"`
	Facts   string `json:"facts"`
	Stack   []int  `json:"stack"`
	Problem string `json:"problem,omitempty"`
}

func newThreadData(triage *report.Triage) *threadData {
	d := &threadData{Rows: []row{}, Groups: []group{}, rowNumbers: map[row]int{}}
	d.addGroups(triage.Threads)
	return d
}

func (d *threadData) titledStack(excerpt digest.Excerpt) titledStack {
	heading := digest.HeadingOf(excerpt.Group, excerpt.View)
	return titledStack{Title: text.Escape(heading.Title), Facts: text.Escape(heading.IDs + heading.Facts),
		Stack: d.stack(excerpt.Group, excerpt.View), Problem: text.Escape(excerpt.Group.First().Problem)}
}

func (d *threadData) stack(threads *digest.Group, view digest.View) []int {
	thread := threads.First()
	view.NoTiers, view.Grouped = threads.MixedTiers, len(threads.Threads) > 1
	numbers := []int{}
	for _, laidOut := range view.Rows(thread) {
		r := row{Kind: "fold", Name: laidOut.Remark, Folded: laidOut.Frames}
		if laidOut.Remark == "" {
			r = frameRow(&thread.Frames[laidOut.Index], view)
		}
		number, ok := d.rowNumbers[r]
		if !ok {
			number = len(d.Rows)
			d.Rows, d.rowNumbers[r] = append(d.Rows, r), number
		}
		numbers = append(numbers, number)
	}
	return numbers
}

func frameRow(f *report.Frame, view digest.View) row {
	kind, place, remarks := string(f.Kind), "", digest.Remarks(f, !view.NoTiers)
	switch {
	case f.Managed():
		kind, place = "managed", digest.Place(f)
	case f.Kind == model.FrameNative:
		if place = f.Module; f.File != "" {
			place, remarks = f.Source(), append([]string{f.Module}, remarks...)
		}
		if f.Origin == model.OriginSystem {
			kind = "system"
		}
	}
	var details []string
	for i := range f.Locks {
		details = append(details, text.Escape(digest.LockLine(&f.Locks[i], view.Grouped)))
	}
	return row{Details: strings.Join(details, "\n"), Kind: kind, Name: text.Escape(digest.FullName(f)), Place: text.Escape(place),
		Remarks: text.Escape(strings.Join(remarks, ", ")), AtFault: f.AtFault}
}
