package heap

import (
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Loss sums up the places of a heap that could not be walked.
type Loss struct {
	Bytes  mem.Offset
	Places int
	// First is the lowest place, and Why its reason.
	First mem.Range
	Why   error
}

// Add records one place.
func (l *Loss) Add(bytes mem.Range, why error) {
	l.Merge(Loss{Bytes: bytes.Size(), Places: 1, First: bytes, Why: why})
}

// Merge adds the places of another Loss.
func (l *Loss) Merge(other Loss) {
	if other.Places > 0 && (l.Places == 0 || other.First.Start < l.First.Start) {
		l.First, l.Why = other.First, other.Why
	}
	l.Bytes += other.Bytes
	l.Places += other.Places
}

// Gaps has a gap, if anything was lost.
func (l Loss) Gaps() []model.Gap {
	if l.Places == 0 {
		return nil
	}
	gap := model.Gap{What: fmt.Sprintf("%d bytes of the heap, not walked", l.Bytes), Why: fmt.Errorf("in %v, %w", l.First, l.Why)}
	if l.Places > 1 {
		gap.What += fmt.Sprintf(", in %d places", l.Places)
	}
	return []model.Gap{gap}
}

// UnclearedGap is the gap for memory that a thread had taken to allocate in, and had not yet cleared or recorded.
func UnclearedGap(taken mem.Range) model.Gap {
	return model.Gap{
		What: fmt.Sprintf("exact numbers for %d bytes of the heap", taken.Size()),
		Why:  model.Because(fmt.Sprintf("a thread was taking %v to allocate in, so objects that were collected there may count", taken), model.FixOtherInstant),
	}
}
