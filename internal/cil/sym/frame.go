package sym

import (
	"slices"
	"strings"

	"corewalk/internal/cil"
)

// Executing returns the IL offset from which to take a stack frame's line, given
// the offset that Mono reports for it. A caller is any frame but the youngest.
//
// Mono reports the last of its own points before the instruction, and has those
// only after calls and where the evaluation stack is empty. Optimized code keeps
// values on the stack from one statement to the next, so the instruction can be
// in a later statement than the offset is. The IL tells when it is.
func (points Points) Executing(img *cil.Image, method cil.Token, reported int, caller bool) int {
	body, code, err := img.Decode(method)
	first, ok := cil.IndexAt(code, reported)
	if err != nil || !ok {
		return reported
	}
	last := firstToStop(code, first, caller)
	startsBetween := func(p Point) bool { return reported < p.Offset && p.Offset <= code[last].Offset }
	if !slices.ContainsFunc(points, startsBetween) {
		return reported
	}
	r := img.BoundedReader()
	depths, err := r.StackDepths(method, body, code)
	if err != nil || r.Err() != nil || slices.Min(depths[first+1:last+1]) <= 0 {
		return reported
	}
	return code[last].Offset
}

// firstToStop returns the first instruction from a given one on at which a frame can stand, or else the given one.
func firstToStop(code []cil.Instruction, first int, caller bool) int {
	for i := first; i < len(code); i++ {
		switch op := code[i].Op; {
		case op == cil.OpNewobj && i > 0 && code[i-1].Op.String() == "ldftn": // a delegate is made in line, with no point after it
		case op.Calls(), op == cil.OpThrow, !caller && !onlyMoves(code[i]):
			return i
		case !op.Continues():
			return first
		}
	}
	return first
}

// onlyMoves recognizes the instructions that shuffle values and cannot fault.
func onlyMoves(in cil.Instruction) bool {
	_, isVariable := in.Variable()
	stem, _, _ := strings.Cut(in.Op.String(), ".")
	return isVariable || slices.Contains([]string{"nop", "dup", "pop", "ldc", "ldnull", "ldstr", "ldftn", "ldsfld", "stsfld"}, stem)
}
