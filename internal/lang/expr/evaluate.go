package expr

import (
	"cmp"
	"errors"
	"fmt"
	"go/constant"
	"go/token"
	"strconv"
	"sync"
)

// Evaluate parses an expression and returns its value, named by its text.
func Evaluate(text string, scope Scope) (Value, error) {
	e, err := Parse(text)
	if err != nil {
		return Value{}, err
	}
	ev := evaluation{scope: scope}
	value := ev.value(e.root)
	value.Name = e.String()
	return value, ev.err
}

// Holds reports whether a condition is true.
func (e *Expression) Holds(scope Scope) (bool, error) {
	ev := evaluation{scope: scope}
	holds := ev.truth(e.root)
	return holds, ev.err
}

// evaluation keeps its first failure. After that every value is empty, every scalar is unknown, and nothing more is read.
type evaluation struct {
	scope Scope
	err   error
}

func (ev *evaluation) fail(err error) { ev.err = cmp.Or(ev.err, err) }

func (ev *evaluation) failf(format string, args ...any) { ev.fail(fmt.Errorf(format, args...)) }

func (ev *evaluation) value(n *node) Value {
	switch {
	case ev.err != nil:
		return Value{}
	case n.op == token.CONST && n.literal == nil:
		null := Text("", "null")
		null.Null = true
		return null
	case n.op == token.CONST:
		return scalar(n.source, n.literal)
	case n.op == token.IDENT:
		return ev.lookUp(n.name)
	case n.op == token.PERIOD:
		return ev.field(n)
	case n.op == token.LBRACK:
		return ev.element(n)
	}
	switch result := ev.compute(n); {
	case ev.err != nil:
		return Value{}
	case result.Kind() == constant.Float:
		f, _ := constant.Float64Val(result)
		return scalar(strconv.FormatFloat(f, 'g', -1, 64), result)
	case result.Kind() == constant.Unknown:
		return scalar("NaN", result)
	default:
		return scalar(result.ExactString(), result)
	}
}

// unknownNameError is for a name that may yet turn out to be a namespace.
type unknownNameError struct{ name string }

func (e unknownNameError) Error() string {
	return fmt.Sprintf("there is no variable %q here, nor such a field", e.name)
}

// find reads the member with a name, among those that list gives.
func (ev *evaluation) find(list func() ([]Member, error), name string) (Value, bool) {
	members, err := list()
	ev.fail(err)
	// A subclass's own field comes before one of the library's that it hides.
	for _, internal := range []bool{false, true} {
		for _, member := range members {
			if member.Name == name && member.internal == internal && ev.err == nil {
				return member.Read(), true
			}
		}
	}
	return Value{}, false
}

func (ev *evaluation) lookUp(name string) Value {
	variables := sync.OnceValues(ev.scope.Variables)
	value, found := ev.find(variables, name)
	if !found {
		this, _ := ev.find(variables, "this")
		value, found = ev.find(this.Members, name)
	}
	if !found && ev.err == nil {
		value, found = ev.scope.Global(name)
	}
	if !found {
		ev.fail(unknownNameError{name})
		return Value{}
	}
	return value
}

// readable is value, for an operand.
func (ev *evaluation) readable(n *node) Value {
	value := ev.value(n)
	if value.Err != nil {
		ev.failf("%s can't be read: %w", n.source, value.Err)
	}
	return value
}

// nonNull is readable, for an operand that can't be null.
func (ev *evaluation) nonNull(n *node) Value {
	value := ev.readable(n)
	if value.Null {
		ev.failf("%s is null", n.source)
	}
	return value
}

func (ev *evaluation) field(n *node) Value {
	whole := ev.nonNull(n.operands[0])
	if _, unknown := errors.AsType[unknownNameError](ev.err); unknown {
		if value, ok := ev.scope.Global(n.source); ok {
			ev.err = nil
			return value
		}
	}
	value, found := ev.find(whole.Members, n.name)
	if !found {
		ev.failf("%s has no field %q (properties and methods are not run)", n.operands[0].source, n.name)
	}
	return value
}

func (ev *evaluation) element(n *node) Value {
	elements := ev.nonNull(n.operands[0]).Elements
	if elements == nil {
		ev.failf("%s has no elements", n.operands[0].source)
	}
	var subscripts []constant.Value
	for _, operand := range n.operands[1:] {
		subscripts = append(subscripts, ev.scalar(operand))
	}
	if ev.err != nil {
		return Value{}
	}
	position, err := elements.position(subscripts)
	if err != nil {
		ev.failf("%s: %w", n.source, err)
		return Value{}
	}
	values, err := elements.Read(position, 1)
	if ev.fail(err); len(values) != 1 {
		ev.failf("%s can't be read", n.source)
		return Value{}
	}
	return values[0]
}

func (ev *evaluation) scalar(n *node) constant.Value { return ev.scalarOf(n, ev.nonNull(n)) }

func (ev *evaluation) scalarOf(n *node, value Value) constant.Value {
	if value.Scalar == nil {
		ev.failf("%s is not a number, a string or a truth value", n.source)
	} else if c, err := value.Scalar(); err != nil {
		ev.fail(err)
	} else {
		return c
	}
	return constant.MakeUnknown()
}

func (ev *evaluation) truth(n *node) bool {
	c := ev.scalar(n)
	if c.Kind() != constant.Bool {
		ev.failf("%s is neither true nor false", n.source)
	}
	return ev.err == nil && constant.BoolVal(c)
}

func (ev *evaluation) compute(n *node) constant.Value {
	switch n.op {
	case token.NOT:
		return constant.MakeBool(!ev.truth(n.operands[0]))
	case token.LAND:
		return constant.MakeBool(ev.truth(n.operands[0]) && ev.truth(n.operands[1]))
	case token.LOR:
		return constant.MakeBool(ev.truth(n.operands[0]) || ev.truth(n.operands[1]))
	case token.EQL, token.NEQ:
		return constant.MakeBool(ev.equal(n.operands[0], n.operands[1]) == (n.op == token.EQL))
	}
	numbers := []constant.Value{constant.MakeInt64(0)} // the left side of a negation
	for _, operand := range n.operands {
		number := ev.scalar(operand)
		if !isNumber(number) {
			ev.failf("%s is not a number", operand.source)
			return nil
		}
		numbers = append(numbers, number)
	}
	result, err := arithmetic(numbers[len(numbers)-2], n.op, numbers[len(numbers)-1])
	ev.fail(err)
	return result
}

func isNumber(c constant.Value) bool { return c.Kind() != constant.String && c.Kind() != constant.Bool }

func arithmetic(x constant.Value, op token.Token, y constant.Value) (constant.Value, error) {
	integers := x.Kind() == constant.Int && y.Kind() == constant.Int
	switch {
	case op.Precedence() == token.LSS.Precedence():
		return constant.MakeBool(constant.Compare(x, op, y)), nil
	case (op == token.QUO || op == token.REM) && constant.Sign(y) == 0:
		return nil, errors.New("division by zero")
	case op == token.REM && !integers:
		return nil, errors.New("% needs integers")
	case op == token.QUO && integers:
		op = token.QUO_ASSIGN // go/constant's name for the division that truncates
	}
	return constant.BinaryOp(x, op, y), nil
}

func (ev *evaluation) equal(a, b *node) bool {
	switch left, right := ev.readable(a), ev.readable(b); {
	case left.Null || right.Null:
		return left.Null == right.Null
	case left.Scalar != nil && right.Scalar != nil:
		if x, y := ev.scalarOf(a, left), ev.scalarOf(b, right); areComparable(x, y) {
			return constant.Compare(x, token.EQL, y)
		}
	case left.Ref != 0 && right.Ref != 0:
		return left.Ref == right.Ref
	}
	ev.failf("%s can't be compared with %s", a.source, b.source)
	return false
}

// areComparable reports whether two scalars are both numbers, both strings or both truth values.
func areComparable(x, y constant.Value) bool {
	return x.Kind() == y.Kind() || isNumber(x) && isNumber(y)
}
