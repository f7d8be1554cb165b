// Package ilmap decodes what Mono's compilers record about a method's code: which IL each native
// instruction stands for, and where variables live.
package ilmap

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"corewalk/internal/cil/seqpoint"
	"corewalk/internal/mem"
)

// Map holds what was kept for one method. It must be filled in before it is asked anything.
type Map struct {
	// Statements are Mono's sequence points, which it keeps by default.
	Statements []seqpoint.Point
	// Fine is the table that --debug adds, with a point for most IL instructions.
	Fine []seqpoint.Point
	// Variables is nil unless their locations were kept.
	Variables *Variables

	// statementILs lists the statements' IL offsets in order. It is nil until the points have been sorted.
	statementILs []int
}

func (m *Map) sort() {
	if m.statementILs != nil {
		return
	}
	byNative := func(a, b seqpoint.Point) int { return cmp.Compare(a.Native, b.Native) }
	slices.SortStableFunc(m.Statements, byNative)
	slices.SortStableFunc(m.Fine, byNative)
	m.statementILs = make([]int, len(m.Statements))
	for i, point := range m.Statements {
		m.statementILs[i] = point.IL
	}
	slices.Sort(m.statementILs)
}

// ILOffset returns the IL offset for a native offset. It prefers the fine table, as Mono does, but not
// where that contradicts the sequence points: it gives code that was moved out of line, such as a
// throw, to whatever statement comes next.
func (m *Map) ILOffset(native int) (int, bool) {
	m.sort()
	statement, hasStatement := preceding(m.Statements, native)
	fine, hasFine := preceding(m.Fine, native)
	if !hasStatement || (hasFine && statement <= fine && fine < m.StatementAfter(statement)) {
		return fine, hasFine
	}
	return statement, true
}

// preceding returns the IL offset of the last point at or before a native offset.
func preceding(points []seqpoint.Point, native int) (il int, ok bool) {
	next := sort.Search(len(points), func(i int) bool { return points[i].Native > native })
	if next == 0 {
		return -1, false
	}
	point := points[next-1]
	return point.IL, point.Native >= 0 && point.InBody()
}

// StatementAfter returns the next IL offset that has a sequence point, or the largest int.
func (m *Map) StatementAfter(il int) int {
	m.sort()
	if next, _ := slices.BinarySearch(m.statementILs, il+1); next < len(m.statementILs) {
		return m.statementILs[next]
	}
	return math.MaxInt
}

// Starts lists in order the native offsets at which either table has a point.
func (m *Map) Starts() []int {
	var starts []int
	for _, point := range slices.Concat(m.Statements, m.Fine) {
		starts = append(starts, point.Native)
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

// InPrologue reports whether a native offset comes before every point that stands for IL.
func (m *Map) InPrologue(native int) bool {
	first := math.MaxInt
	for _, point := range slices.Concat(m.Statements, m.Fine) {
		if point.InBody() {
			first = min(first, point.Native)
		}
	}
	return native < first && first != math.MaxInt
}

// ReadStatements reads a MonoSeqPointInfo: a header, then the points or a pointer to them.
func ReadStatements(memory *mem.Memory, info mem.Addr) ([]seqpoint.Point, error) {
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
	return seqpoint.Decode(data, header&forDebugger != 0)
}
