package process

import "corewalk/internal/model"

// CgroupRecord is a model.Cgroup as a capture or a pack records it.
type CgroupRecord struct {
	Limit  int64 `json:"limit"`
	High   int64 `json:"high"`
	Used   int64 `json:"used"`
	Cache  int64 `json:"cache"`
	Shared int64 `json:"shared"`
	Kernel int64 `json:"kernel"`
	Kills  int64 `json:"kills"`
}

// FootprintFunc returns a process's footprint, without the runtime's part, or nil if the target does not tell it.
// A running process is measured once, at the first call, which belongs outside a pause. Only if unrecorded is set does it
// also work one out from a core that corewalk did not capture.
type FootprintFunc func(unrecorded bool) *model.Footprint

// Take is safe to call on nil.
func (f FootprintFunc) Take(unrecorded bool) *model.Footprint {
	if f == nil {
		return nil
	}
	return f(unrecorded)
}
