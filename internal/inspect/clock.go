package inspect

import (
	"time"

	"corewalk/internal/vm"
)

// date returns when the target was as shown, or zero if nothing in it tells. A core file's own date is
// no answer, since copying changes it.
func (now *instant) date() time.Time {
	if clock, ok := now.snapshot.(vm.Clock); ok {
		return clock.Date()
	}
	return now.process.RecordedTime()
}
