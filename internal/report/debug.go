package report

// Breakpoint is a place where a debugged program is to stop.
type Breakpoint struct {
	ID int `json:"id"`
	// Location is as the user gave it: a method's name, or a file and a line.
	Location string `json:"location"`
	// Condition is an expression that must be true for a pass to count as a hit.
	Condition string `json:"condition,omitempty"`
	// HitCondition says which hits stop the program, such as ">= 3".
	HitCondition string `json:"hit_condition,omitempty"`
	Temporary    bool   `json:"temporary,omitempty"`
	Disabled     bool   `json:"disabled,omitempty"`
	Hits         int    `json:"hits"`
	// Places are the methods and lines that the location has come to mean.
	Places []Frame `json:"places,omitempty"`
	// Problem says why there are none yet, or why Mono can't stop at one.
	Problem string `json:"problem,omitempty"`
}

// StopReason says why a debugged program stopped.
type StopReason string

// The reasons to stop.
const (
	StopBreakpoint StopReason = "breakpoint"
	StopStep       StopReason = "step"
	StopPause      StopReason = "pause"
	StopThrown     StopReason = "thrown"
	StopUnhandled  StopReason = "unhandled"
	StopAsked      StopReason = "asked" // the program called Debugger.Break
)

// Stop is a moment at which a debugged program waits for its user.
type Stop struct {
	Reason      StopReason `json:"reason"`
	Thread      Thread     `json:"thread"`
	Breakpoints []int      `json:"breakpoints,omitempty"`
	Exception   *Exception `json:"exception,omitempty"`
	// Problem says why a breakpoint's condition could not be tested, or what a limit of the runtime has cost.
	Problem string `json:"problem,omitempty"`
}

// Exception is one that is being thrown.
type Exception struct {
	Type    string `json:"type"`
	Message string `json:"message,omitempty"`
}

func (e *Exception) String() string {
	if e.Message == "" {
		return e.Type
	}
	return e.Type + ": " + e.Message
}

// Listing is a run of lines from a source file.
type Listing struct {
	First int      `json:"first"`
	Lines []string `json:"lines"`
	// Current is the number of the line at which the program stands, or zero.
	Current int `json:"current,omitempty"`
}
