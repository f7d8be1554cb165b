package vm

import "corewalk/internal/report"

// StateReader is a Snapshot that can tell the runtime's own state.
type StateReader interface {
	// State fills in all but the Header, Target and Program. What can't be read goes to Gaps.
	// Unless private is set, it leaves out what is apt to hold passwords, such as properties.
	State(private bool) report.RuntimeState
}
