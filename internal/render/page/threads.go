package page

import (
	"strings"

	"corewalk/internal/render/digest"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

// threadData holds each distinct row of a stack once, so that 10,000 threads make a small page.
type threadData struct {
	Rows   []row   `json:"rows"`
	Groups []group `json:"groups"`
	// Evidence holds the stacks that the verdict is about.
	Evidence []titledStack `json:"evidence"`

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

type group struct {
	Title string `json:"title"`
	State string `json:"state"`
	// Class is the filter that the group falls under: "crashed", "running", "blocked", "waiting" or "runtime".
	Class   string   `json:"class"`
	Where   string   `json:"where"`
	Problem string   `json:"problem,omitempty"`
	Threads []member `json:"threads"`
	Stack   []int    `json:"stack"`
}

// titledStack is the short form of one thread's stack.
type titledStack struct {
	Title   string `json:"title"`
	Stack   []int  `json:"stack"`
	Problem string `json:"problem,omitempty"`
}

type member struct {
	Name string  `json:"name,omitempty"`
	TID  int     `json:"tid,omitempty"`
	ID   int64   `json:"id,omitempty"`
	CPU  float64 `json:"cpu,omitempty"`
}

const (
	briefRows    = 16
	mostEvidence = 4
)

func newThreadData(triage *report.Triage) *threadData {
	d := &threadData{Evidence: []titledStack{}, Rows: []row{}, Groups: []group{}, rowNumbers: map[row]int{}}
	groups := digest.Groups(triage.Threads)
	digest.SortByInterest(groups)
	for _, alike := range groups {
		first := alike.First()
		g := group{
			Title: text.Escape(digest.Title(alike.Threads)), State: digest.State(first), Class: classOf(first),
			Where: text.Escape(digest.Where(first)), Problem: text.Escape(first.Problem),
			Stack: d.stack(first, digest.View{NoTiers: alike.MixedTiers, Grouped: len(alike.Threads) > 1}),
		}
		for _, thread := range alike.Threads {
			g.Threads = append(g.Threads, member{text.Escape(thread.Name), thread.TID, thread.ID, thread.CPUPercent})
		}
		d.Groups = append(d.Groups, g)
	}
	culprits, _ := digest.Culprits(triage)
	for _, thread := range culprits[:min(len(culprits), mostEvidence)] {
		d.Evidence = append(d.Evidence, d.briefStack(thread))
	}
	return d
}

func (d *threadData) briefStack(thread *report.Thread) titledStack {
	return titledStack{text.Escape(thread.Label() + digest.IDs(thread)), d.stack(thread, digest.View{Brief: true, Most: briefRows}), text.Escape(thread.Problem)}
}

func classOf(thread *report.Thread) string {
	switch activity := digest.ActivityOf(thread); {
	case thread.FrameAtFault() >= 0:
		return "crashed"
	case digest.BelongsToRuntime(thread):
		return "runtime"
	case activity == digest.Running:
		return "running"
	case activity == digest.Blocked:
		return "blocked"
	default:
		return "waiting"
	}
}

func (d *threadData) stack(thread *report.Thread, view digest.View) []int {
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
	case f.Kind == report.FrameNative:
		if place = f.Module; f.File != "" {
			place, remarks = f.Source(), append([]string{f.Module}, remarks...)
		}
		if f.InSystemLibrary() {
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
