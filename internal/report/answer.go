package report

// Answer is the whole result of a command: any type that embeds a Header.
type Answer interface {
	// Head returns the part that every answer has. An answer with no gaps is whole.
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
