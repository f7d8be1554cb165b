package model

// Breakpoint is a place where a debugged program is to stop.
type Breakpoint struct {
	ID int
	// Location is as the user gave it: a method's name, or a file and a line.
	Location string
	// Condition is an expression that must be true for a pass to count as a hit.
	Condition string
	// HitCondition says which hits stop the program, such as ">= 3".
	HitCondition string
	Temporary    bool
	Disabled     bool
	Hits         int
	// Places are the methods and lines that the location has come to mean.
	Places []Frame
	// Problem says why there are none yet, or why Mono can't stop at one.
	Problem string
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
	Reason      StopReason
	Thread      *Thread
	Breakpoints []int
	Exception   *Exception
	// Problem says why a breakpoint's condition could not be tested, or what a limit of the runtime has cost.
	Problem string
}

// Exception is one that is being thrown.
type Exception struct {
	Type    string
	Message string
}

func (e *Exception) String() string {
	if e.Message == "" {
		return e.Type
	}
	return e.Type + ": " + e.Message
}
