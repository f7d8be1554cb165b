package crash

import (
	"regexp"

	"corewalk/internal/model"
)

// leftBlocking matches the error for a thread that is not to use the heap, and yet polls or takes one of the runtime's locks.
var leftBlocking = regexp.MustCompile(`Cannot transition thread \S+ from (STATE_)?BLOCKING with (DO_BLOCKING|STATE_POLL)`)

// GivenUpFor tells some conditions by the text of a fatal error.
func GivenUpFor(message string) model.GiveUp {
	if leftBlocking.MatchString(message) {
		return model.GiveUpThreadState
	}
	return ""
}
