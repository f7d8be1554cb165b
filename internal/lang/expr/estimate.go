package expr

import (
	"go/constant"
	"go/token"
	"math"

	"corewalk/internal/lang"
	"corewalk/internal/model"
)

// estimate is a number in floating point, with a bound on its error. Nearly every comparison is decided by
// estimates, a hundred times as quickly as by exact arithmetic. The zero estimate says nothing.
type estimate struct {
	value, slack float64
	known        bool
	// whole marks an integer, whose division truncates.
	whole bool
}

const (
	// largestExact is the bound below which a float64 holds every integer.
	largestExact = 1 << 53
	// rounding64 and rounding32 are twice the relative error of a rounding, which leaves room for that of the bounds.
	rounding64, rounding32 = 0x1p-52, 0x1p-23
)

// rounded adds the error of one rounding.
func rounded(value, slack float64, whole bool) estimate {
	if size := math.Abs(value); !whole || size >= largestExact {
		slack += size*rounding64 + math.SmallestNonzeroFloat64
	}
	return estimate{value, slack, true, whole}
}

func estimateOfConstant(c constant.Value) estimate {
	if c.Kind() != constant.Int && c.Kind() != constant.Float {
		return estimate{}
	}
	value, exact := constant.Float64Val(c)
	if exact {
		return estimate{value, 0, true, c.Kind() == constant.Int}
	}
	return rounded(value, 0, c.Kind() == constant.Int)
}

func (ev *Evaluator) estimateOf(n *node, o *operand) estimate {
	if n.op == token.CONST {
		return ev.sites[n.number].exact
	}
	if o.isComposite() {
		return estimateOfBox(o)
	}
	return estimateOfValue(&o.Value)
}

func estimateOfBox(o *operand) estimate {
	if content, boxed := o.node().Content(); boxed {
		return estimateOfValue(&content)
	}
	return estimate{}
}

func estimateOfValue(v *model.Value) estimate {
	switch v.Kind { //nolint:exhaustive // the rest are no numbers
	case model.KindInt:
		return rounded(float64(int64(v.Bits)), 0, true)
	case model.KindChar, model.KindUint, model.KindPointer:
		return rounded(float64(v.Bits), 0, true)
	case model.KindFloat32, model.KindFloat64:
		// A float counts as its shortest digits, which for a small whole number are exact.
		value, width := lang.Float(model.Value{Kind: v.Kind, Bits: v.Bits})
		if value == math.Trunc(value) && math.Abs(value) < 1<<24 {
			return estimate{value: value, known: true}
		} else if width == 32 {
			return rounded(value, math.Abs(value)*rounding32+math.SmallestNonzeroFloat32, false)
		}
		return rounded(value, 0, false)
	default:
		return estimate{}
	}
}

// estimate leaves every failure to the exact evaluation that follows an estimate which says nothing.
func (ev *Evaluator) estimate(n *node) estimate {
	if !isArithmetic(n) {
		o, err := ev.eval(n)
		if err != nil || o.Err != nil {
			return estimate{}
		}
		return ev.estimateOf(n, o)
	}
	x, y := estimate{known: true, whole: true}, ev.estimate(n.operands[len(n.operands)-1])
	if len(n.operands) == 2 {
		x = ev.estimate(n.operands[0])
	}
	result := x.combine(n.op, y)
	if result.known {
		ev.sites[n.number].successes++
	}
	return result
}

func (x estimate) combine(op token.Token, y estimate) estimate {
	whole := x.whole && y.whole
	switch {
	case !x.known || !y.known:
	case op == token.ADD:
		return rounded(x.value+y.value, x.slack+y.slack, whole)
	case op == token.SUB:
		return rounded(x.value-y.value, x.slack+y.slack, whole)
	case op == token.MUL:
		return rounded(x.value*y.value, math.Abs(x.value)*y.slack+math.Abs(y.value)*x.slack+x.slack*y.slack, whole)
	case whole && (x.slack > 0 || y.slack > 0 || y.value == 0 || max(math.Abs(x.value), math.Abs(y.value)) >= largestExact):
	case whole && op == token.AND:
		return rounded(float64(int64(x.value)&int64(y.value)), 0, true)
	case whole && op == token.OR:
		return rounded(float64(int64(x.value)|int64(y.value)), 0, true)
	case whole && op == token.QUO:
		return rounded(float64(int64(x.value)/int64(y.value)), 0, true)
	case whole && op == token.REM:
		return rounded(float64(int64(x.value)%int64(y.value)), 0, true)
	case op == token.QUO && math.Abs(y.value) > 2*y.slack:
		quotient := x.value / y.value
		return rounded(quotient, (x.slack+math.Abs(quotient)*y.slack)/(math.Abs(y.value)-y.slack), false)
	}
	return estimate{}
}

// order compares two numbers, if their estimates can. Those of infinities and not-a-number never can.
func (x estimate) order(y estimate) (order int, sure bool) {
	slack := 2 * (x.slack + y.slack)
	switch difference := x.value - y.value; {
	case !x.known || !y.known:
		return 0, false
	case difference > slack:
		return 1, true
	case difference < -slack:
		return -1, true
	default:
		return 0, slack == 0 && difference == 0
	}
}

// estimatedOrder compares the two operands of a node.
func (ev *Evaluator) estimatedOrder(n *node) (order int, sure bool) {
	if order, sure = ev.estimate(n.operands[0]).order(ev.estimate(n.operands[1])); sure {
		ev.sites[n.number].successes++
	}
	return order, sure
}
