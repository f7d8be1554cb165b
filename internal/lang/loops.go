package lang

import (
	"slices"

	"corewalk/internal/model"
)

// Loops is the loops of one method, with the calls that tell what they are for. Positions are offsets in its code.
type Loops struct {
	spans []span
	// Fetches has the calls that take the next task, and Guards those that wait on a condition.
	Fetches, Guards []int
}

// span is the code from the target of a backward jump to the last such jump.
type span struct{ first, last int }

func (s span) contains(offset int) bool { return s.first <= offset && offset <= s.last }

// AddJump notes a jump. They must come in the order of the code.
func (l *Loops) AddJump(from, to int) {
	switch same := slices.IndexFunc(l.spans, func(s span) bool { return s.first == to }); {
	case to > from:
	case same >= 0:
		l.spans[same].last = from
	default:
		l.spans = append(l.spans, span{to, from})
	}
}

// Contain reports whether an offset is in any loop.
func (l *Loops) Contain(offset int) bool {
	return slices.ContainsFunc(l.spans, func(s span) bool { return s.contains(offset) })
}

// At says where a call stands that is known to lie from first to last.
func (l *Loops) At(first, last int) model.Loop {
	call := span{first, last}
	around := slices.DeleteFunc(slices.Clone(l.spans), func(s span) bool { return !s.contains(first) })
	slices.SortStableFunc(around, func(a, b span) int { return (a.last - a.first) - (b.last - b.first) })
	if len(around) > 0 && slices.ContainsFunc(l.Guards, call.contains) {
		around = around[1:]
	}
	switch {
	case len(around) == 0:
		return model.LoopNone
	case !slices.ContainsFunc(l.Fetches, call.contains) && slices.ContainsFunc(around, func(s span) bool { return slices.ContainsFunc(l.Fetches, s.contains) }):
		return model.LoopDispatches
	default:
		return model.LoopRepeats
	}
}
