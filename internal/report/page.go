package report

import "time"

// Page is all that the report command shows. It is not printed as JSON.
type Page struct {
	// Triage holds the gaps of the whole page.
	Triage  *Triage
	Locks   []Lock
	Modules *Modules
	// Classes and Leaks are set if the heap was asked for, and could be read.
	Classes []ClassCount
	Leaks   *HeapLeaks
	// Time is when the process was as shown, or zero if nothing in the target tells.
	Time time.Time
}

// Head implements Answer.
func (p *Page) Head() *Header { return &p.Triage.Header }
