// Package model holds the evidence about a target as typed data. Sources supply it, analyses draw
// conclusions from it, and package report turns both into the output. It knows no format and no runtime.
package model

import (
	"time"

	"corewalk/internal/arch"
)

// Snapshot is the threads of a target at one instant. It is complete when a source returns it.
type Snapshot struct {
	Target Target
	// Time is zero if it is not known. TimeFromFile says that it is only a file's date, which copying changes.
	Time         time.Time
	TimeFromFile bool
	// Resident is the bytes of the process that were in RAM. It is zero if that was not recorded.
	Resident int64
	// Program is nil unless it was asked for, and there is a runtime.
	Program *Program
	// Pressure is nil unless health was asked for, and the runtime tells it and has not crashed.
	Pressure *Pressure
	// Footprint is nil unless health was asked of a process that has not crashed, and the target tells it.
	Footprint *Footprint
	// Dumped is nil unless health was asked of a heap dump.
	Dumped *Dumped
	// RuntimeErr says why a runtime that is there can't be read.
	RuntimeErr error

	// Threads lists the runtime's threads in its own order, and then all others. Chosen has those that were asked for.
	Threads, Chosen []*Thread
	// Crash is nil if the process was healthy, and Stall if the runtime was not kept waiting.
	Crash *Crash
	Stall *Stall
	// Ending is the signal that led to the core, if any.
	Ending *Ending
	// Stopped says that a signal keeps the live process from running.
	Stopped bool

	// Locks has each frame's uses in the order in which they are shown. LocksErr says why some are missing.
	Locks    []LockUse
	LocksErr error
	// UnlistedLocks has the calls that may hold more. No thread is blocked on those.
	UnlistedLocks []FrameRef
	// CarriersTaken says that virtual threads are ready to run, and can't until one that is mounted gives way.
	CarriersTaken bool

	// Pools has those of the runtime's pools that have no idle worker or set Idle, if health was asked for.
	Pools []Pool

	// Notes say what would have kept more values.
	Notes []string
	Gaps  []Gap
}

// FrameRef names one call of a thread.
type FrameRef struct {
	Thread *Thread
	// Frame is an index into the thread's Frames, or NoFrame.
	Frame int
}

// Ending is a signal that ended a process.
type Ending struct {
	arch.Signal
	// FromOutside says that another process or the terminal sent it.
	FromOutside bool
	// SenderUnknown says that the sender may as well have been the process itself.
	SenderUnknown bool
}

// Stall is a runtime that waits for one thread to stop.
type Stall struct {
	Thread *Thread
	// Effect completes the sentence "The thread …".
	Effect string
	// Lasted is zero if it is not known.
	Lasted time.Duration
	// Unproven says why this may yet be the usual short wait. It is then a gap, and no verdict.
	Unproven string
}

// Pauses says what reading has cost a running process.
type Pauses struct {
	Count       int
	Total, Last time.Duration
}

// Progress is told how many of a step's bytes are done; total is zero if it is not known.
// It is safe for concurrent use, and cheap enough to call for every megabyte.
type Progress func(step string, done, total int64)

// Update calls p, unless it is nil.
func (p Progress) Update(step string, done, total int64) {
	if p != nil {
		p(step, done, total)
	}
}
