package debugger

import (
	"errors"
	"fmt"
	"go/constant"
	"go/token"
	"strconv"

	"corewalk/internal/model"
)

// Evaluate parses an expression and returns its value, named by its text.
func Evaluate(text string, scope Scope) (Value, error) {
	e, err := Parse(text)
	if err != nil {
		return Value{}, err
	}
	value, err := e.root.value(scope)
	value.Name = e.String()
	return value, err
}

// Holds reports whether a condition is true.
func (e *Expression) Holds(scope Scope) (bool, error) { return e.root.truth(scope) }

func (n *node) value(scope Scope) (Value, error) {
	switch n.op {
	case token.CONST:
		if n.literal == nil {
			null := Text("", "null")
			null.Null = true
			return null, nil
		}
		return scalar(n.source, n.literal), nil
	case token.IDENT:
		return lookUp(n.name, scope)
	case token.PERIOD:
		return n.field(scope)
	case token.LBRACK:
		return n.element(scope)
	}
	result, err := n.compute(scope)
	if err != nil {
		return Value{}, err
	}
	text := result.ExactString()
	if result.Kind() == constant.Float {
		f, _ := constant.Float64Val(result)
		text = strconv.FormatFloat(f, 'g', -1, 64)
	} else if result.Kind() == constant.Unknown {
		text = "NaN"
	}
	return scalar(text, result), nil
}

// unknownNameError is for a name that may yet turn out to be a namespace.
type unknownNameError struct{ name string }

func (e unknownNameError) Error() string {
	return fmt.Sprintf("there is no variable %q here, nor such a field", e.name)
}

func find(members []Member, name string) (Value, bool) {
	// A subclass's own field comes before one of the library's that it hides.
	for _, internal := range []bool{false, true} {
		for _, member := range members {
			if member.Name == name && member.internal == internal {
				return member.Read(), true
			}
		}
	}
	return Value{}, false
}

func lookUp(name string, scope Scope) (Value, error) {
	variables, err := scope.Variables()
	if err != nil {
		return Value{}, err
	}
	if value, ok := find(variables, name); ok {
		return value, nil
	}
	if this, ok := find(variables, "this"); ok {
		fields, err := this.Members()
		if err != nil {
			return Value{}, err
		}
		if value, ok := find(fields, name); ok {
			return value, nil
		}
	}
	if value, ok := scope.Global(name); ok {
		return value, nil
	}
	return Value{}, unknownNameError{name}
}

// readable is value, for an operand.
func (n *node) readable(scope Scope) (Value, error) {
	value, err := n.value(scope)
	if err == nil && value.Err != nil {
		err = fmt.Errorf("%s can't be read: %w", n.source, value.Err)
	}
	return value, err
}

// container is value, for what stands before a dot or a bracket.
func (n *node) container(scope Scope) (Value, error) {
	value, err := n.readable(scope)
	if err == nil && value.Null {
		err = fmt.Errorf("%s is null", n.source)
	}
	return value, err
}

func (n *node) field(scope Scope) (Value, error) {
	whole, err := n.operands[0].container(scope)
	if _, unknown := errors.AsType[unknownNameError](err); unknown {
		if value, ok := scope.Global(n.source); ok {
			return value, nil
		}
	}
	if err != nil {
		return Value{}, err
	}
	fields, err := whole.Members()
	if err != nil {
		return Value{}, err
	}
	if value, ok := find(fields, n.name); ok {
		return value, nil
	}
	return Value{}, fmt.Errorf("%s has no field %q (properties and methods are not run)", n.operands[0].source, n.name)
}

func (n *node) element(scope Scope) (Value, error) {
	whole, err := n.operands[0].container(scope)
	if err != nil {
		return Value{}, err
	}
	if whole.Elements == nil {
		return Value{}, fmt.Errorf("%s has no elements", n.operands[0].source)
	}
	subscripts := make([]constant.Value, len(n.operands)-1)
	for i, operand := range n.operands[1:] {
		if subscripts[i], err = operand.scalar(scope); err != nil {
			return Value{}, err
		}
	}
	position, err := whole.Elements.position(subscripts)
	if err != nil {
		return Value{}, fmt.Errorf("%s: %w", n.source, err)
	}
	values, err := whole.Elements.Read(position, 1)
	if err != nil {
		return Value{}, err
	}
	if len(values) != 1 {
		return Value{}, fmt.Errorf("%s can't be read", n.source)
	}
	return values[0], nil
}

func (e *Elements) position(subscripts []constant.Value) (int, error) {
	if e.Position != nil {
		return e.Position(subscripts)
	}
	if len(subscripts) != 1 {
		return 0, errors.New("it takes one index")
	}
	return indexIn(subscripts[0], model.Dimension{Length: e.Len})
}

func (n *node) scalar(scope Scope) (constant.Value, error) {
	value, err := n.container(scope)
	if err != nil {
		return nil, err
	}
	if value.Scalar == nil {
		return nil, fmt.Errorf("%s is not a number, a string or a truth value", n.source)
	}
	return value.Scalar()
}

func (n *node) truth(scope Scope) (bool, error) {
	c, err := n.scalar(scope)
	if err != nil {
		return false, err
	}
	if c.Kind() != constant.Bool {
		return false, fmt.Errorf("%s is neither true nor false", n.source)
	}
	return constant.BoolVal(c), nil
}

func (n *node) compute(scope Scope) (constant.Value, error) {
	switch n.op {
	case token.NOT:
		truth, err := n.operands[0].truth(scope)
		return constant.MakeBool(!truth), err
	case token.LAND, token.LOR:
		truth, err := n.operands[0].truth(scope)
		if err == nil && truth == (n.op == token.LAND) {
			truth, err = n.operands[1].truth(scope)
		}
		return constant.MakeBool(truth), err
	case token.EQL, token.NEQ:
		equal, err := n.equal(scope)
		return constant.MakeBool(equal == (n.op == token.EQL)), err
	}
	numbers := []constant.Value{constant.MakeInt64(0)} // the left side of a negation
	for _, operand := range n.operands {
		number, err := operand.scalar(scope)
		if err != nil {
			return nil, err
		}
		if !isNumber(number) {
			return nil, fmt.Errorf("%s is not a number", operand.source)
		}
		numbers = append(numbers, number)
	}
	return arithmetic(numbers[len(numbers)-2], n.op, numbers[len(numbers)-1])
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

func (n *node) equal(scope Scope) (bool, error) {
	left, err := n.operands[0].readable(scope)
	if err != nil {
		return false, err
	}
	right, err := n.operands[1].readable(scope)
	switch {
	case err != nil:
		return false, err
	case left.Null || right.Null:
		return left.Null == right.Null, nil
	case left.Scalar != nil && right.Scalar != nil:
		x, leftErr := left.Scalar()
		y, rightErr := right.Scalar()
		if err := errors.Join(leftErr, rightErr); err != nil {
			return false, err
		}
		if areComparable(x, y) {
			return constant.Compare(x, token.EQL, y), nil
		}
	case left.Ref != 0 && right.Ref != 0:
		return left.Ref == right.Ref, nil
	}
	return false, fmt.Errorf("%s can't be compared with %s", n.operands[0].source, n.operands[1].source)
}

// areComparable reports whether two scalars are both numbers, both strings or both truth values.
func areComparable(x, y constant.Value) bool {
	return x.Kind() == y.Kind() || isNumber(x) && isNumber(y)
}
