package process

import (
	"time"

	"corewalk/internal/mem"
)

// Glance is what the kernel tells of a thread of a running process, with no pause.
type Glance struct {
	// Sleep is empty for a thread that is on a processor, or waits for one. SP is known only for one that sleeps.
	Sleep Sleep
	SP    mem.Addr
	// Sleeps counts how often the thread has given up its processor to wait. A yield is no wait.
	Sleeps int64
	// Used is its processor time, and InKernel the kernel's coarse estimate of its own part in that.
	Used, InKernel time.Duration
	// Transfers counts its calls to read and write. It stays zero on a kernel that keeps no such count.
	Transfers int64
}

// Sleep says what can end a thread's sleep in the kernel.
type Sleep string

// The kinds of sleep.
const (
	SleepForTime Sleep = "for_time"
	// SleepTimed is a wait for another thread that has a time limit, or a SleepForTime that a pause has interrupted.
	SleepTimed Sleep = "timed"
	// SleepOther includes every wait for a file or a socket.
	SleepOther Sleep = "other"
)
