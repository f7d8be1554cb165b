package expr

import (
	"errors"
	"go/constant"
	"go/token"
	"math"
	"slices"
	"strconv"

	"corewalk/internal/model"
)

func (ev *Evaluator) equal(n *node) (bool, *Error) {
	a, b := n.operands[0], n.operands[1]
	if isArithmetic(a) || isArithmetic(b) {
		if order, sure := ev.estimatedOrder(n); sure {
			return order == 0, nil
		}
	}
	left, failure := ev.readable(a)
	if failure != nil {
		return false, failure
	}
	right, failure := ev.readable(b)
	if failure != nil {
		return false, failure
	}
	if left.isNull() || right.isNull() { // that says nothing of whether they could be compared
		return left.isNull() == right.isNull(), nil
	}
	if same, sure := ev.directTest(left, b, sameBytes); sure {
		ev.sites[n.number].successes++
		return same, nil
	}
	if order, sure := ev.estimateOf(a, left).order(ev.estimateOf(b, right)); sure {
		ev.sites[n.number].successes++
		return order == 0, nil
	}
	same, err := sameValue(left, right)
	switch {
	case err == nil:
		ev.sites[n.number].successes++
		return same, nil
	case !errors.Is(err, errIncomparable):
		return false, ev.unreadable(n, err)
	case ev.sites[n.number].mistake != nil:
		return false, ev.sites[n.number].mistake
	default:
		return false, ev.mistakef(n, "%s can't be compared with %s", a.source, b.source)
	}
}

var errIncomparable = errors.New("they can't be compared")

// sameValue compares texts and numbers by value, an enum's constant also with its name, and objects by address. Neither operand is null.
func sameValue(left, right *operand) (bool, error) {
	if left.in == nil { // so that a literal is on the right, and tells how much to read
		left, right = right, left
	}
	wanted, length, rightIsText, err := right.units(math.MaxInt)
	if err != nil {
		return false, err
	}
	if rightIsText {
		if units, own, isText, err := left.units(length); isText || err != nil {
			return own == length && slices.Equal(units, wanted), err
		}
		return isNamed(left, decode(wanted))
	}
	x, y := left.value(), right.value()
	if x.Scalar != nil && y.Scalar != nil {
		a, errA := x.Scalar()
		b, errB := y.Scalar()
		if err := errors.Join(errA, errB); err != nil {
			return false, err
		} else if areComparable(a, b) {
			return constant.Compare(a, token.EQL, b), nil
		} else if right.other != nil && right.other.char != "" && a.Kind() == constant.String {
			return constant.StringVal(a) == right.other.char, nil
		}
	}
	switch {
	case x.Ref != 0 && y.Ref != 0:
		return x.Ref == y.Ref, nil
	case x.Ref != 0 && y.address != 0 && x.Scalar == nil:
		return x.Shown().Address == y.address, nil
	default:
		return false, errIncomparable
	}
}

// isNamed compares an enum's constant or a character with a text.
func isNamed(o *operand, text string) (bool, error) {
	if o.in == nil {
		return false, errIncomparable
	}
	name, isEnum, err := o.in.Node(o.Value).Constant()
	if value, ok := o.primitive(); ok && value.Kind == model.KindChar && !isEnum {
		return string(rune(value.Bits)) == text, nil
	} else if !isEnum {
		return false, errIncomparable
	}
	return name == text, err
}

// areComparable reports whether two scalars are both numbers, both strings or both truth values.
func areComparable(x, y constant.Value) bool {
	return x.Kind() == y.Kind() || isNumber(x) && isNumber(y)
}

func isNumber(c constant.Value) bool { return c.Kind() != constant.String && c.Kind() != constant.Bool }

func (ev *Evaluator) ordered(n *node) (bool, *Error) {
	if order, sure := ev.estimatedOrder(n); sure {
		return order < 0 && (n.op == token.LSS || n.op == token.LEQ) || order > 0 && (n.op == token.GTR || n.op == token.GEQ) ||
			order == 0 && (n.op == token.LEQ || n.op == token.GEQ), nil
	}
	x, err := ev.scalar(n, n.operands[0])
	if err != nil {
		return false, err
	}
	y, err := ev.scalar(n, n.operands[1])
	if err != nil {
		return false, err
	}
	if !areComparable(x, y) || x.Kind() == constant.Bool {
		return false, ev.mistakef(n, "%s can't be compared with %s", n.operands[0].source, n.operands[1].source)
	}
	ev.sites[n.number].successes++
	return constant.Compare(x, n.op, y), nil
}

func isArithmetic(n *node) bool { return n.op >= token.ADD && n.op <= token.REM }

// arithmetic is exact.
func (ev *Evaluator) arithmetic(n *node, into *operand) *Error {
	numbers := []constant.Value{constant.MakeInt64(0)} // the left side of a negation
	for _, operand := range n.operands {
		number, err := ev.scalar(n, operand)
		if err != nil {
			return err
		} else if !isNumber(number) {
			return ev.mistakef(n, "%s is not a number", operand.source)
		}
		numbers = append(numbers, number)
	}
	x, op, y := numbers[len(numbers)-2], n.op, numbers[len(numbers)-1]
	switch integers := x.Kind() == constant.Int && y.Kind() == constant.Int; {
	case (op == token.QUO || op == token.REM) && constant.Sign(y) == 0:
		return ev.absent(n, errors.New("division by zero"))
	case op == token.REM && !integers:
		return ev.mistakef(n, "%% needs integers")
	case op == token.QUO && integers:
		op = token.QUO_ASSIGN // go/constant's name for the division that truncates
	}
	*into = computed(constant.BinaryOp(x, op, y))
	return nil
}

func computed(number constant.Value) operand {
	switch number.Kind() { //nolint:exhaustive // it is a number
	case constant.Float:
		f, _ := constant.Float64Val(number)
		return operandOf(scalar(strconv.FormatFloat(f, 'g', -1, 64), number))
	case constant.Unknown:
		return operandOf(scalar("NaN", number))
	default:
		return operandOf(scalar(number.ExactString(), number))
	}
}
