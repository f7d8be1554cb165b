package page

import (
	"fmt"
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

// threadSet is the threads that a line or a box stands for. A link to it narrows the list of threads to them.
type threadSet struct {
	Title string `json:"title"`
	// Threads has the numbers of members.
	Threads []int `json:"threads"`
}

// setNumber counts the sets from 1. Zero stands for a set with no thread, to which nothing links.
type setNumber int

// Link returns the fragment that shows the set, whatever was searched for before.
func (n setNumber) Link() string { return fmt.Sprintf("#threads?set=%d&q=&filter=&open=", n) }

// identity finds a thread again from a copy or a reference. A log may know nothing of one but its name.
type identity struct {
	key  report.ThreadKey
	name string
}

func identityOf(ref report.ThreadRef) identity {
	if key := ref.Key(); key != 0 {
		return identity{key: key}
	}
	return identity{name: ref.Name}
}

func (d *threadData) addSet(title string, refs []report.ThreadRef) setNumber {
	var numbers []int
	for _, ref := range refs {
		if !ref.Ended {
			numbers = append(numbers, d.numbers[identityOf(ref)]...)
		}
	}
	if len(numbers) == 0 {
		return 0
	}
	slices.Sort(numbers)
	d.Sets = append(d.Sets, threadSet{text.Escape(title), slices.Compact(numbers)})
	return setNumber(len(d.Sets))
}

func (d *threadData) setOf(title string, threads []*report.Thread) setNumber {
	return d.addSet(title, report.Each(threads, (*report.Thread).Ref))
}

// setLink is a text that leads to a set.
type setLink struct {
	Text string
	Set  setNumber
}

// verdictLinks lead from the verdict, whose lines name only a few threads, to all of them.
type verdictLinks struct {
	Findings []setLink
	// Busy and Others have a link for each such line of the overview.
	Busy, Others []setLink
}

func (d *threadData) verdictLinks(triage *report.Triage, overview digest.Overview) verdictLinks {
	return verdictLinks{
		Findings: d.findingLinks(triage),
		Busy:     report.Each(overview.Busy, func(load digest.Load) setLink { return setLink{load.Threads, d.setOf(load.Threads, load.Members)} }),
		Others: report.Each(overview.Others, func(line digest.Summary) setLink {
			return setLink{line.Threads, d.setOf(line.Threads+", "+line.Activity, line.Members)}
		}),
	}
}

func (d *threadData) findingLinks(triage *report.Triage) (links []setLink) {
	add := func(title string, refs []report.ThreadRef) {
		if set := d.addSet("the threads of the finding \""+title+"\"", refs); set != 0 {
			links = append(links, setLink{title + ": " + digest.Counted(len(d.Sets[set-1].Threads), "thread"), set})
		}
	}
	var deadlocked []report.ThreadRef
	for _, cycle := range triage.Deadlocks {
		for i := range cycle.IDs {
			deadlocked = append(deadlocked, cycle.Thread(i))
		}
	}
	add("Deadlock", deadlocked)
	unmanaged := map[string][]report.ThreadRef{}
	for i := range triage.Threads {
		if thread := &triage.Threads[i]; thread.ID == 0 {
			unmanaged[thread.Name] = append(unmanaged[thread.Name], thread.Ref())
		}
	}
	for _, finding := range triage.Findings {
		refs := slices.Clone(finding.Culprits)
		for i, name := range finding.Threads {
			if i < len(finding.IDs) && finding.IDs[i] != 0 {
				refs = append(refs, report.ThreadRef{ID: finding.IDs[i]})
			} else if len(unmanaged[name]) == 1 { // a finding does not say which of several namesakes it means
				refs = append(refs, unmanaged[name]...)
			}
		}
		add(digest.FindingTitle(finding.Kind), refs)
	}
	return links
}

// holdsOf lists for each thread the locks that it holds.
func holdsOf(locks []report.Lock) map[report.ThreadKey][]report.FrameLock {
	holds := map[report.ThreadKey][]report.FrameLock{}
	for _, lock := range locks {
		for _, holder := range holdersOf(&lock) {
			if key := holder.Key(); key != 0 && !holder.Ended && !lock.Kind.IsThread() {
				holds[key] = append(holds[key], report.FrameLock{LockID: lock.LockID, Relation: model.LockHeld, Shared: holder.Shared, Blocked: len(lock.Blocked)})
			}
		}
	}
	return holds
}

func holdersOf(lock *report.Lock) []report.LockUser {
	if lock.Owner == nil {
		return lock.Readers
	}
	return append([]report.LockUser{*lock.Owner}, lock.Readers...)
}
