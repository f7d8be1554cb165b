package page

import (
	"slices"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/render/jstack"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

// threadData holds each distinct row of a stack once, so that 10,000 threads make a small page.
type threadData struct {
	Rows   []row       `json:"rows"`
	Groups []group     `json:"groups"`
	Sets   []threadSet `json:"sets"`

	rowNumbers map[row]int
	// numbers has the indexes of the triage's threads, which are the numbers of members.
	numbers map[identity][]int
}

// row is a frame, or a remark that stands for several.
type row struct {
	// Kind is "native", "system", "managed", "stub", "signal" or "fold".
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Method is the name as the runtime's own traces spell it, where that differs.
	Method  string `json:"method,omitempty"`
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
	// Whole is the stack with no frame left out. Of is the thread whose it is, if the short form stands for several.
	Whole []int     `json:"whole"`
	Of    string    `json:"of,omitempty"`
	Set   setNumber `json:"set,omitempty"`
}

func newThreadData(page *report.Page) *threadData {
	d := &threadData{Rows: []row{}, Groups: []group{}, Sets: []threadSet{}, rowNumbers: map[row]int{}, numbers: map[identity][]int{}}
	threads, holds := page.Triage.Threads, holdsOf(page.Locks)
	members := make(map[*report.Thread]member, len(threads))
	for i := range threads {
		ref := threads[i].Ref()
		d.numbers[identityOf(ref)] = append(d.numbers[identityOf(ref)], i)
		members[&threads[i]] = newMember(i, &threads[i], holds[ref.Key()])
	}
	d.addGroups(threads, members)
	return d
}

func (d *threadData) titledStack(excerpt digest.Excerpt) titledStack {
	threads, heading := excerpt.Group, digest.HeadingOf(excerpt.Group, excerpt.View)
	titled := titledStack{
		Title: text.Escape(heading.Title), Facts: text.Escape(heading.IDs + heading.Facts), Problem: text.Escape(threads.First().Problem),
		Stack: d.stack(threads, excerpt.View), Whole: d.stack(threads, digest.View{}), Set: d.setOf(heading.Title, threads.Threads),
	}
	if len(threads.Threads) > 1 {
		titled.Of = text.Escape(threads.First().DistinctLabel())
	}
	return titled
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
	var method string
	if f.Name() != digest.FullName(f) {
		method = text.Escape(f.Name())
	}
	return row{Details: strings.Join(details, "\n"), Kind: kind, Method: method, Name: text.Escape(digest.FullName(f)), Place: text.Escape(place),
		Remarks: text.Escape(strings.Join(remarks, ", ")), AtFault: f.AtFault}
}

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
	Number int     `json:"number"`
	Name   string  `json:"name,omitempty"`
	Main   bool    `json:"main,omitempty"`
	TID    int     `json:"tid,omitempty"`
	ID     int64   `json:"id,omitempty"`
	CPU    float64 `json:"cpu,omitempty"`
	// State is the one that jstack prints, such as "WAITING (parking)". Only a managed thread has one.
	State string `json:"state,omitempty"`
	// Holds has a line for each lock that the thread holds, where it is not known which call took it.
	Holds []string `json:"holds,omitempty"`
	// Addresses are those that jstack prints for the thread: its own, and its locks'.
	Addresses []report.Addr `json:"addresses,omitempty"`
}

// addGroups groups threads as triage does, and then joins the groups of one pool that have one status.
func (d *threadData) addGroups(threads []report.Thread, members map[*report.Thread]member) {
	brief, indexOf := digest.BriefGroups(threads), map[*report.Thread]int{}
	digest.SortByInterest(brief)
	for i, groups := range digest.Partition(brief, poolKeyOf) {
		pool := digest.ThreadsOf(groups)
		for _, thread := range pool {
			indexOf[thread] = i
		}
		d.Groups = append(d.Groups, group{Title: text.Escape(digest.Title(pool)), status: statusOf(groups[0])})
	}
	exact := digest.Groups(threads)
	slices.SortStableFunc(exact, digest.LargestFirst)
	for _, same := range exact {
		owner := &d.Groups[indexOf[same.First()]]
		owner.Variants = append(owner.Variants, variant{
			Threads: report.Each(same.Threads, func(thread *report.Thread) member { return members[thread] }),
			Stack:   d.stack(same, digest.View{}), Problem: text.Escape(same.First().Problem),
		})
	}
}

type poolKey struct {
	status
	names   string
	virtual bool
}

func poolKeyOf(threads *digest.Group) poolKey {
	names := report.Each(threads.Threads, func(thread *report.Thread) string { return model.NameShape(thread.Name) })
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

func newMember(number int, thread *report.Thread, holds []report.FrameLock) member {
	m := member{Number: number, Name: text.Escape(thread.Name), Main: thread.Main, TID: thread.TID, ID: thread.ID, CPU: thread.CPUPercent}
	if thread.ID != 0 {
		m.State = jstack.JavaState(thread)
	}
	addresses, shown := []report.Addr{thread.Address}, map[report.LockID]bool{}
	for i := range thread.Frames {
		for _, lock := range thread.Frames[i].Locks {
			addresses = append(addresses, lock.Address)
			if lock.Relation == model.LockHeld {
				shown[withoutField(lock.LockID)] = true
			}
		}
	}
	for _, lock := range holds {
		if !shown[withoutField(lock.LockID)] {
			addresses, m.Holds = append(addresses, lock.Address), append(m.Holds, text.Escape(digest.LockLine(&lock, false)))
		}
	}
	slices.Sort(addresses)
	m.Addresses = slices.DeleteFunc(slices.Compact(addresses), func(address report.Addr) bool { return address == 0 })
	return m
}

func withoutField(id report.LockID) report.LockID {
	id.Field = ""
	return id
}
