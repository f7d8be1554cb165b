package report

import "corewalk/internal/model"

// Stop is a model.Stop with its thread as it is shown.
type Stop struct {
	model.Stop
	Thread Thread
}

// NewStop converts a stop of a debugged program.
func NewStop(stop *model.Stop) *Stop { return &Stop{*stop, NewDebuggedThread(stop.Thread)} }

// NewDebuggedThread converts a thread with its frames. A debugger agent tells only whether it runs.
func NewDebuggedThread(t *model.Thread) Thread {
	thread := NewThread(t)
	if thread.Frames = Each(t.Frames, NewFrame); t.State != model.StateRunning && t.State != model.StateNative {
		thread.Activity = model.ActivityWaiting
	}
	return thread
}

// Listing is a run of lines from a source file.
type Listing struct {
	First int      `json:"first"`
	Lines []string `json:"lines"`
	// Current is the number of the line at which the program stands, or zero.
	Current int `json:"current,omitempty"`
}
