package model

import (
	"slices"
	"time"
)

// WatchSet is threads of a running process whose motion would settle one doubt.
type WatchSet struct {
	Threads []*Thread
	// EnoughMoving is how many of them must move for the rest not to matter. EnoughStill is how many must be
	// still for the rest not to be worth another pause.
	EnoughMoving, EnoughStill int
	// MayPoll says that a thread counts as still if it sleeps in a loop that it never leaves.
	MayPoll bool
	// Patience is for how long a thread must stay in its wait to be still, if that is more than a second.
	Patience time.Duration
}

// LongestNap is the longest wait for which a thread counts as Napping.
const LongestNap = 50 * time.Millisecond

// Spin describes a thread whose motion is MotionSpinning.
type Spin struct {
	// Call is the index of the youngest of the program's frames that it never left.
	Call int
	// Watched is for how long it was seen there, and CPUPercent the share of one CPU that it had meanwhile.
	Watched    time.Duration
	CPUPercent float64
	// Used is its processor time since it started.
	Used time.Duration
}

// InProgram reports whether a call is neither the platform's nor generated.
func (f *Frame) InProgram() bool {
	return f.Origin == OriginApplication && f.Role != RoleGlue && f.Wrapper == "" && f.Kind != FrameStub && f.Kind != FrameSignal
}

// MayBeStopped reports whether a thread that has just used a CPU may sleep only because its runtime has stopped it.
func (t *Thread) MayBeStopped() bool {
	const leastPercent = 2
	return t.InSystemCall && t.CPUPercent >= leastPercent && t.State != StateBlocked && t.State != StateWaiting && t.State != StateTimedWaiting &&
		IsRuntimesStop(t.Frames)
}

// IsRuntimesStop reports whether managed code has come to its youngest call through a signal, or with no call of a native method.
func IsRuntimesStop(calls []*Frame) bool {
	method := slices.IndexFunc(calls, (*Frame).Managed)
	return method > 0 && (!calls[method].NativeMethod && calls[method].Wrapper == "" ||
		slices.ContainsFunc(calls[:method], func(frame *Frame) bool { return frame.Kind == FrameSignal }))
}
