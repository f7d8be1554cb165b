package sym

import (
	"slices"
	"strings"

	"corewalk/internal/cil"
)

// FramePosition returns the source position of a stack frame, given the IL
// offset that Mono reports for it. A caller is any frame but the youngest.
//
// Mono reports the last of its own points before the instruction, and has those
// only after calls and where the evaluation stack is empty. Optimized code keeps
// values on the stack from one statement to the next, so the instruction can be
// in a later statement than the offset is. The IL tells when it is.
func FramePosition(img *cil.Image, f File, method cil.Token, offset int, caller bool) (Point, bool, error) {
	points, err := f.Points(method)
	if err != nil {
		return Point{}, false, err
	}
	if body, err := img.Body(method); err == nil {
		offset = executing(img.BoundedReader(), method, body, offset, caller)
	}
	p, ok := points.At(offset)
	return p, ok, nil
}

// executing returns the offset of the first instruction from a reported offset
// that can have made the frame, or else the reported one.
func executing(r *cil.Reader, method cil.Token, body cil.Body, reported int, caller bool) int {
	code, err := cil.DecodeAll(nil, body.Code)
	first, ok := cil.IndexAt(code, reported)
	if err != nil || !ok {
		return reported
	}
	depths, err := r.StackDepths(method, body, code)
	if err != nil || r.Err() != nil {
		return reported
	}
	for i := first; i < len(code) && (i == first || depths[i] > 0); i++ {
		switch op := code[i].Op; {
		case op == cil.OpNewobj && i > 0 && code[i-1].Op.String() == "ldftn": // a delegate is made in line, with no point after it
		case op.Calls(), op == cil.OpThrow, !caller && !onlyMoves(code[i]):
			return code[i].Offset
		case !op.Continues():
			return reported
		}
	}
	return reported
}

// onlyMoves recognizes the instructions that shuffle values and cannot fault.
func onlyMoves(in cil.Instruction) bool {
	_, isVariable := in.Variable()
	stem, _, _ := strings.Cut(in.Op.String(), ".")
	return isVariable || slices.Contains([]string{"nop", "dup", "pop", "ldc", "ldnull", "ldstr", "ldftn", "ldsfld", "stsfld"}, stem)
}
