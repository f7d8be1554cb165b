package report

// Answer is the whole result of a command: any type that embeds a Header.
type Answer interface {
	// Lost returns the gaps. An answer with none is whole.
	Lost() []Gap
	// Head returns the part that every answer has.
	Head() Header
}

// TargetAnswer is an answer about a target, which is finished once the target has been read.
type TargetAnswer interface {
	// Editable returns the answer's own header.
	Editable() *Header
}

// Head implements Answer.
func (h Header) Head() Header { return h }

// Editable implements TargetAnswer.
func (h *Header) Editable() *Header { return h }

// Lost implements Answer.
func (h Header) Lost() []Gap { return h.Gaps }

// Progress is told how many of a step's bytes are done; total is zero if it is not known.
// It is safe for concurrent use, and cheap enough to call for every megabyte.
type Progress func(step string, done, total int64)

// Update calls p, unless it is nil.
func (p Progress) Update(step string, done, total int64) {
	if p != nil {
		p(step, done, total)
	}
}
