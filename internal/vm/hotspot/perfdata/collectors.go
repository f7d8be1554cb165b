package perfdata

import (
	"time"

	"corewalk/internal/mem"
)

// Concurrent lists the pauses of a cycle that otherwise runs beside the program.
const Concurrent Collector = "2"

const noCause = "No GC"

// Pauses is the account that the counters keep of one collector.
type Pauses struct {
	Count int64
	// Total leaves out a pause that has not ended.
	Total time.Duration
	// Entered and Left are the VM's ages at the last start and the last end of a pause.
	Entered, Left time.Duration
}

// In returns the same counters, read from another view of the VM's memory.
func (c *Counters) In(memory *mem.Memory) *Counters {
	viewed := *c
	viewed.memory = memory
	return &viewed
}

// Pauses returns the account of a collector, and whether the VM keeps one.
func (c *Counters) Pauses(collector Collector) (pauses Pauses, kept bool) {
	prefix := "sun.gc.collector." + string(collector) + "."
	pauses.Count, kept = c.Number(prefix + "invocations")
	pauses.Total, _ = c.duration(prefix + "time")
	pauses.Entered, _ = c.duration(prefix + "lastEntryTime")
	pauses.Left, _ = c.duration(prefix + "lastExitTime")
	return pauses, kept
}

// Cause returns what led to the collection that is under way, or else to the last one. It is empty if there was none.
func (c *Counters) Cause() string {
	const longest = 80
	for _, name := range []string{"sun.gc.cause", "sun.gc.lastCause"} {
		if cause := c.memory.Metadata().Reader().CString(c.values[name], longest); cause != noCause {
			return cause
		}
	}
	return ""
}
