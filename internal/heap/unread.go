package heap

import (
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Unread counts the objects whose contents could not be read.
type Unread struct {
	count int64
	// why is the reason for the one at the lowest address, which is first.
	first mem.Addr
	why   error
}

// Add records an object, unless why is nil.
func (u *Unread) Add(object mem.Addr, why error) {
	if why != nil {
		u.Merge(Unread{1, object, why})
	}
}

// Merge adds the objects of another Unread.
func (u *Unread) Merge(other Unread) {
	if other.count > 0 && (u.count == 0 || other.first < u.first) {
		u.first, u.why = other.first, other.why
	}
	u.count += other.count
}

// Count returns the number of objects, and the reason for the first.
func (u Unread) Count() (count int64, why error) { return u.count, u.why }

// GapsAs is Gaps for what else their contents would have told. The format takes their number.
func (u Unread) GapsAs(format string) []model.Gap {
	if u.count == 0 {
		return nil
	}
	return []model.Gap{{What: fmt.Sprintf(format, u.count), Why: fmt.Errorf("at %v, %w", u.first, u.why)}}
}

// Gaps has a gap, if there are such objects.
func (u Unread) Gaps() []model.Gap {
	switch u.count {
	case 0:
		return nil
	case 1:
		return []model.Gap{{What: fmt.Sprintf("the contents of the object at %v", u.first), Why: u.why}}
	default:
		return []model.Gap{{What: fmt.Sprintf("the contents of %d objects, such as that at %v", u.count, u.first), Why: u.why}}
	}
}
