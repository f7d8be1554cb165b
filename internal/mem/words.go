package mem

import "iter"

// Words yields each aligned, readable word of a range with its address. Any of them can be the
// program's data, so a pack holds only what Keep would.
func (m *Memory) Words(within Range) iter.Seq2[Addr, Addr] {
	return func(yield func(slot, value Addr) bool) {
		for start, piece := range m.want(within, AnyData).Pieces(within) {
			c := NewCursor(piece, m.Order)
			c.MoveTo(int(start.AlignUp(m.WordSize).Sub(start)))
			for c.Left() >= int(m.WordSize) {
				if !yield(start.Add(Offset(c.Pos())), Addr(c.Word(m.WordSize))) {
					return
				}
			}
		}
	}
}
