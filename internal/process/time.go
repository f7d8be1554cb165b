package process

import (
	"time"

	"corewalk/internal/model"
)

// RecordedTime is Time if a clock gave it, as for a live process and for a core that corewalk captured.
// It is zero if Time is only a file's date.
func (p *Process) RecordedTime() time.Time {
	if p.Kind != model.TargetProcess && p.Started.IsZero() {
		return time.Time{}
	}
	return p.Time
}
