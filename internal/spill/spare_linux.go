package spill

import (
	"io/fs"

	"corewalk/internal/cgroup"
)

// unlimited is more than any memory, and far from overflow.
const unlimited = 1 << 60

// spareMemory returns how much private memory this process can have in all, within the machine, its
// control groups and a limit on its data segments. What can't be read sets no limit.
func spareMemory(root fs.FS, dataLimit int64) int64 {
	status := cgroup.Counters(root, "proc/self/status")
	spare := dataLimit - status["VmData"]
	if available, known := cgroup.Counters(root, "proc/meminfo")["MemAvailable"]; known {
		spare = min(spare, available)
	}
	for _, group := range cgroup.Limits(root, "self") {
		spare = min(spare, group.Ceiling()-group.Held())
	}
	return max(spare, 0) + status["RssAnon"]
}
