package report

import "time"

// Page is all that the report command shows, read at one instant. It is not printed as JSON.
type Page struct {
	// Triage holds the gaps of the whole page.
	Triage  *Triage
	Locks   []Lock
	Modules *Modules
	// Time is when the process was as shown, or zero. For a core it is only the file's date.
	Time time.Time
}
