package expr

import (
	"cmp"
	"errors"
	"fmt"
	"go/constant"
	"go/token"
	"math"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/lang"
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
		if class := cmp.Or(classNode(a, left), classNode(b, right)); class != nil && len(ev.subjects) > 0 {
			return false, ev.mistakeOnce(n, func() error { return ev.unknownName(class.source) })
		}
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
		if ev.checkConstant(n, left, right) && ev.checkConstant(n, right, left) {
			ev.sites[n.number].successes++
		}
		return same, nil
	case !errors.Is(err, errIncomparable):
		return false, ev.unreadable(n, err)
	default:
		return false, ev.mistakeOnce(n, func() error { return fmt.Errorf("%s can't be compared with %s", a.source, b.source) })
	}
}

// classNode returns a node whose value is a class. Beside null, its name was meant for a field.
func classNode(n *node, value *operand) *node {
	if value.other != nil && value.other.Classes != nil {
		return n
	}
	return nil
}

var errIncomparable = errors.New("they can't be compared")

// sameValue compares texts and numbers by value, an enum's constant also with its name, and objects by address. Neither operand is null.
func sameValue(left, right *operand) (bool, error) {
	if left.in == nil { // so that a literal is on the right, and tells how much to read
		left, right = right, left
	}
	if order, areDates := orderInTime(left, right); areDates {
		return order == 0, nil
	}
	if same, areClasses := sameClass(left, right); areClasses {
		return same, nil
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
	a, isSpelled := left.spelled()
	switch b, alike := right.spelled(); {
	case isSpelled && alike:
		return a == b && left.node().Type == right.node().Type, nil
	case x.Ref != 0 && y.Ref != 0:
		return x.Ref == y.Ref, nil
	case x.Ref != 0 && y.address != 0 && x.Scalar == nil:
		addr, err := left.in.Address(x.Ref)
		return addr == y.address, err
	default:
		return false, errIncomparable
	}
}

// sameClass compares an object's class with a class, or with a name that may lack its package.
func sameClass(left, right *operand) (same, ok bool) {
	if right.other != nil && right.other.typeOf != nil {
		left, right = right, left
	}
	if left.other == nil || left.other.typeOf == nil || right.other == nil {
		return false, false
	}
	class, typed := left.other.typeOf, right.other
	if typed.Classes != nil {
		return slices.ContainsFunc(typed.Classes, func(c model.ClassName) bool { return c.Name == class.Name }), true
	} else if typed.text == nil || typed.typeOf != nil {
		return false, false
	}
	if typed.names == nil {
		typed.names = lang.ClassTests(decode(typed.text))[lang.Generic]
	}
	return typed.names(class.Name) || typed.names(class.Definition), true
}

// isNamed compares an enum's constant, a character, or a value such as a UUID with a text.
func isNamed(o *operand, text string) (bool, error) {
	if o.in == nil {
		return false, errIncomparable
	}
	name, isEnum, err := o.in.Node(o.Value).Constant()
	spelled, isSpelled := o.spelled()
	switch value, isPrimitive := o.primitive(); {
	case isEnum && isPrimitive:
		return isConstantNamed(value, text), nil
	case isEnum:
		return name == text, err
	case isPrimitive && value.Kind == model.KindChar:
		return string(rune(value.Bits)) == text, nil
	case isSpelled && o.value().Scalar == nil:
		if _, isDate := o.moment(false); !isDate {
			return strings.EqualFold(spelled, text), nil
		}
	}
	return false, errIncomparable
}

// areComparable reports whether two scalars are both numbers, both strings or both truth values.
func areComparable(x, y constant.Value) bool {
	return x.Kind() == y.Kind() || isNumber(x) && isNumber(y)
}

func isNumber(c constant.Value) bool { return c.Kind() != constant.String && c.Kind() != constant.Bool }

func (ev *Evaluator) ordered(n *node) (bool, *Error) {
	order, sure := ev.estimatedOrder(n)
	if !sure {
		order, sure = ev.datedOrder(n)
	}
	if sure {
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

func (ev *Evaluator) datedOrder(n *node) (order int, ok bool) {
	left, leftErr := ev.readable(n.operands[0])
	right, rightErr := ev.readable(n.operands[1])
	if leftErr != nil || rightErr != nil {
		return 0, false
	}
	if order, ok = orderInTime(left, right); ok {
		ev.sites[n.number].successes++
	}
	return order, ok
}

func isArithmetic(n *node) bool { return n.op >= token.ADD && n.op <= token.OR }

// arithmetic is exact.
func (ev *Evaluator) arithmetic(n *node, into *operand) *Error {
	numbers := []constant.Value{constant.MakeInt64(0)} // the left side of a negation
	for _, operand := range n.operands {
		number, err := ev.scalar(n, operand)
		switch {
		case err != nil:
			return err
		case number.Kind() == constant.Bool && (n.op == token.AND || n.op == token.OR):
			return ev.mistakef(n, "write %v%[1]v between conditions", n.op)
		case !isNumber(number):
			return ev.mistakef(n, "%s is not a number", operand.source)
		}
		numbers = append(numbers, number)
	}
	x, op, y := numbers[len(numbers)-2], n.op, numbers[len(numbers)-1]
	switch integers := x.Kind() == constant.Int && y.Kind() == constant.Int; {
	case (op == token.QUO || op == token.REM) && constant.Sign(y) == 0:
		return ev.absent(n, errors.New("division by zero"))
	case (op == token.REM || op == token.AND || op == token.OR) && !integers:
		return ev.mistakef(n, "%v needs integers", op)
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
