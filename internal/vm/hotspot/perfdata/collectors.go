package perfdata

import "time"

// Concurrent lists the pauses of a cycle that otherwise runs beside the program.
const Concurrent Collector = "2"

// Pauses is the account that the counters keep of one collector.
type Pauses struct {
	Count int64
	// Total leaves out a pause that has not ended.
	Total time.Duration
	// Entered and Left are the VM's ages at the last start and the last end of a pause.
	Entered, Left time.Duration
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
