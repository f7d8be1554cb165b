package cil

import (
	"fmt"

	"corewalk/internal/model"
)

// ErrLeftOut is the error for a part of a file that a Guard has refused.
var ErrLeftOut = model.Because("this part of the file was not saved", model.FixUseCore)

// A Guard is shown each slice of a file that a result depends on. It lets one caller note which parts
// are used, and another, who has only those parts, refuse the rest. A nil Guard allows everything.
type Guard func(part []byte) bool

// Allows shows the guard a slice.
func (g Guard) Allows(part []byte) bool { return g == nil || len(part) == 0 || g(part) }

// Check shows the guard what a cursor has consumed from offset on, and fails the cursor if that is refused.
func (g Guard) Check(c *Cursor, offset uint32) {
	if g != nil && c.Err() == nil && !g.Allows(c.data[offset:c.Pos()]) {
		c.Fail(ErrLeftOut)
	}
}

// hasRow shows the guard an existing row, and fails if it is refused.
func (r *Reader) hasRow(token Token) bool {
	t := &r.tables[token.Table()]
	return r.Guard.Allows(t.data[(token.Row()-1)*t.rowSize:][:t.rowSize]) || r.leftOut("row", token)
}

// hasTable is hasRow for a table that is searched.
func (r *Reader) hasTable(id Table) bool {
	return r.Guard.Allows(r.tables[id].data) || r.leftOut("table", id)
}

func (r *Reader) leftOut(kind string, part fmt.Stringer) (allowed bool) {
	r.Failf("%s %v: %w", kind, part, ErrLeftOut)
	return false
}
