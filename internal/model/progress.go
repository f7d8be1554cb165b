package model

// Progress is told how many of a step's bytes are done; total is zero if it is not known.
// It is safe for concurrent use, and cheap enough to call for every megabyte.
type Progress func(step string, done, total int64)

// Update calls p, unless it is nil.
func (p Progress) Update(step string, done, total int64) {
	if p != nil {
		p(step, done, total)
	}
}
