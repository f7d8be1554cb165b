// Package ilmap decodes what Mono's compilers record about a method's code: which IL each native
// instruction stands for, and where variables live.
package ilmap

import (
	"encoding/binary"
	"math"

	"corewalk/internal/mem"
)

// Point ties native code from an offset on to an IL offset.
type Point struct{ Native, IL int }

// Map holds what was kept for one method.
type Map struct {
	// Statements are Mono's sequence points, which it keeps by default.
	Statements []Point
	// Fine is the table that --debug adds, with a point for most IL instructions.
	Fine []Point
	// Variables is nil unless their locations were kept.
	Variables *Variables
}

// noIL is the IL offset of a method's exit. That of its entry is -1.
const noIL = 0xffffff

// ILOffset returns the IL offset for a native offset. It prefers the fine table, as Mono does, but not
// where that contradicts the sequence points: it gives code that was moved out of line, such as a
// throw, to whatever statement comes next.
func (m *Map) ILOffset(native int) (int, bool) {
	statement, hasStatement := preceding(m.Statements, native)
	fine, hasFine := preceding(m.Fine, native)
	if !hasStatement || (hasFine && statement <= fine && fine < m.statementAfter(statement)) {
		return fine, hasFine
	}
	return statement, true
}

func preceding(points []Point, native int) (il int, ok bool) {
	best := Point{Native: -1, IL: -1}
	for _, point := range points {
		if best.Native <= point.Native && point.Native <= native {
			best = point
		}
	}
	return best.IL, best.Native >= 0 && 0 <= best.IL && best.IL < noIL
}

func (m *Map) statementAfter(il int) int {
	next := math.MaxInt
	for _, point := range m.Statements {
		if il < point.IL {
			next = min(next, point.IL)
		}
	}
	return next
}

// DecodeStatements decodes sequence points. With forDebugger each also has flags and successors.
func DecodeStatements(data []byte, forDebugger bool) ([]Point, error) {
	const exitFlag = 2
	var points []Point
	var last Point
	c := mem.NewCursor(data, binary.LittleEndian)
	for c.Left() > 0 {
		last.IL += zigzag(c.ULEB())
		last.Native += zigzag(c.ULEB())
		if forDebugger {
			if c.ULEB()&exitFlag != 0 {
				last.IL = noIL
			}
			for successors := c.ULEB(); successors > 0 && c.Err() == nil; successors-- {
				c.ULEB()
			}
		}
		if last.Native >= 0 { // dead code has none
			points = append(points, last)
		}
	}
	return points, c.Err()
}

func zigzag(value uint64) int { return int(int32(value>>1) ^ -int32(value&1)) }

// ReadStatements reads a MonoSeqPointInfo: a header, then the points or a pointer to them.
func ReadStatements(memory *mem.Memory, info mem.Addr) ([]Point, error) {
	const forDebugger, inline = 1, 2
	s := NewStream(memory, info)
	header := s.ULEB()
	if header&inline == 0 {
		s.MoveTo(s.Ptr())
	}
	data := s.Bytes(header >> 2)
	if s.Err() != nil {
		return nil, s.Err()
	}
	return DecodeStatements(data, header&forDebugger != 0)
}

// InPrologue reports whether a native offset comes before every point that stands for IL.
func (m *Map) InPrologue(native int) bool {
	first := math.MaxInt
	for _, points := range [][]Point{m.Statements, m.Fine} {
		for _, point := range points {
			if 0 <= point.IL && point.IL < noIL {
				first = min(first, point.Native)
			}
		}
	}
	return native < first && first != math.MaxInt
}
