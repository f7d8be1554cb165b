package vm

import "time"

// Clock is a Snapshot whose runtime keeps the time, and so can date a core.
type Clock interface {
	// Date returns the time of the instant, or zero if it is not known. It may be called after the pause.
	Date() time.Time
}
