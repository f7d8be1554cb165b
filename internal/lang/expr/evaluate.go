package expr

import (
	"fmt"
	"go/constant"
	"go/token"
	"regexp"

	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Evaluate parses an expression and returns its value, named by its text.
func Evaluate(text string, scope Scope) (Value, error) {
	e, err := Parse(text)
	if err != nil {
		return Value{}, err
	}
	return e.Value(scope)
}

// Value returns the expression's value, named by its text.
func (e *Expression) Value(scope Scope) (Value, error) {
	ev := e.In(scope)
	value, failure := ev.Value()
	return value, ev.blame(failure)
}

// Holds reports whether a condition is true.
func (e *Expression) Holds(scope Scope) (bool, error) {
	ev := e.In(scope)
	holds, failure := ev.Holds()
	return holds, ev.blame(failure)
}

// blame puts a mistake first, which the other side of && or || may have hidden.
func (ev *Evaluator) blame(failure *Error) error {
	if mistake := Mistaken(ev); mistake != nil {
		return mistake
	} else if failure != nil {
		return failure
	}
	return nil
}

// Evaluator evaluates an expression again and again at one instant, for one goroutine.
type Evaluator struct {
	*Expression
	scope Scope
	// direct may be nil.
	direct Direct
	// sites is indexed by the numbers of the nodes.
	sites []site
	// subjects have the fields that a bare name may mean, the innermost last.
	subjects []subject
	// object is the outermost subject, if About has set one, and size its own bytes.
	object operand
	size   mem.Offset
}

// subject is an object that is asked about, or an item of a collection.
type subject struct{ value, key *operand }

// site is what an Evaluator keeps for a node.
type site struct {
	result operand
	// settled says that the result is the same for every subject.
	settled bool
	// record is that of working out the value, and use that of taking it as a condition or a key.
	record
	use record
	// isNull and unknown are kept, since a scan may meet them millions of times.
	isNull, unknown *Error
	// class is what a name means to a subject that has no such field.
	class  *Value
	member memberCache
	// byType has the answers of a test that depends only on a type.
	byType  map[*model.Type]bool
	pattern *regexp.Regexp
	// exact is what a literal number comes to.
	exact estimate
	// encoded is set for a literal string.
	encoded *encoded
}

func (s *site) remember(class *model.Type, answer bool) {
	if s.byType == nil {
		s.byType = map[*model.Type]bool{}
	}
	s.byType[class] = answer
}

// record counts the values that a node was right for, and keeps the first mistake.
type record struct {
	successes int
	mistake   *Error
}

// In returns an Evaluator whose names are those of a scope.
func (e *Expression) In(scope Scope) *Evaluator {
	ev := &Evaluator{Expression: e, scope: scope, sites: make([]site, len(e.nodes))}
	for _, n := range e.nodes {
		if s := &ev.sites[n.number]; n.op == token.CONST {
			if s.settled = true; n.literal != nil {
				s.result, s.exact = operandOf(scalar(n.source, n.literal)), estimateOfConstant(n.literal)
				if text := s.result.other.text; text != nil {
					s.encoded = encodeAll(text)
				}
			}
		}
	}
	return ev
}

// Through has the evaluator take a short cut where it can.
func (ev *Evaluator) Through(direct Direct) *Evaluator {
	ev.direct = direct
	return ev
}

// About makes an object the one whose fields the names mean.
func (ev *Evaluator) About(values *lang.Expander, object model.Ref, class *model.Type, size mem.Offset) {
	if ev.object.in == nil {
		ev.subjects = append(ev.subjects, subject{value: &ev.object})
	}
	ev.object.in, ev.object.Kind, ev.object.Ref, ev.object.Type, ev.size = values, model.KindObject, object, class, size
}

// Holds reports whether a condition is true.
func (ev *Evaluator) Holds() (bool, *Error) { return ev.truth(ev.root) }

// Value returns the expression's value, named by its text.
func (ev *Evaluator) Value() (Value, *Error) {
	result, err := ev.eval(ev.root)
	if err != nil {
		return Value{}, err
	}
	value := result.value()
	value.Name = ev.String()
	return value, nil
}

// eval returns a result that is valid until the node is evaluated again.
func (ev *Evaluator) eval(n *node) (result *operand, err *Error) {
	s := &ev.sites[n.number]
	if s.settled {
		return &s.result, nil
	}
	switch n.op { //nolint:exhaustive // the rest are arithmetic
	case token.IDENT:
		err = ev.lookUp(n, s)
	case token.PERIOD:
		err = ev.field(n, s)
	case token.LBRACK:
		err = ev.element(n, &s.result)
	case token.FUNC:
		err = n.function.call(ev, n, &s.result)
	case token.TYPE, token.NOT, token.LAND, token.LOR, token.EQL, token.NEQ, token.LSS, token.LEQ, token.GTR, token.GEQ:
		var holds bool
		holds, err = ev.truth(n)
		s.result = truthOf(holds)
		return &s.result, err
	default:
		err = ev.arithmetic(n, &s.result)
	}
	if err == nil {
		s.successes++
	}
	return &s.result, err
}

// readable is eval, for an operand.
func (ev *Evaluator) readable(n *node) (*operand, *Error) {
	o, err := ev.eval(n)
	if err == nil && o.Err != nil {
		return nil, ev.unreadable(n, o.Err)
	}
	return o, err
}

// nonNull is readable, for an operand that can't be null.
func (ev *Evaluator) nonNull(n *node) (*operand, *Error) {
	o, err := ev.readable(n)
	if err != nil || !o.isNull() {
		return o, err
	}
	s := &ev.sites[n.number]
	if s.isNull == nil {
		s.isNull = ev.absent(n, fmt.Errorf("%s is null", n.source))
	}
	return nil, s.isNull
}

// scalar reads an operand of a node that needs a number, a string or a truth value.
func (ev *Evaluator) scalar(n, of *node) (constant.Value, *Error) {
	o, failure := ev.nonNull(of)
	if failure != nil {
		return nil, failure
	}
	value := o.value()
	if value.Err != nil {
		return nil, ev.unreadable(of, value.Err)
	} else if value.Scalar == nil {
		return nil, ev.mistakef(n, "%s is not a number, a string or a truth value", of.source)
	}
	c, err := value.Scalar()
	if err != nil {
		return nil, ev.unreadable(of, err)
	}
	return c, nil
}

func (ev *Evaluator) truth(n *node) (holds bool, err *Error) {
	switch n.op { //nolint:exhaustive // the rest have a value
	case token.NOT:
		holds, err = ev.truth(n.operands[0])
		return !holds && err == nil, err
	case token.LAND, token.LOR:
		return ev.logic(n)
	case token.EQL, token.NEQ:
		holds, err = ev.equal(n)
		return err == nil && holds == (n.op == token.EQL), err
	case token.LSS, token.LEQ, token.GTR, token.GEQ:
		return ev.ordered(n)
	case token.TYPE:
		return ev.isInstance(n)
	}
	o, err := ev.nonNull(n)
	if err != nil {
		return false, err
	}
	if o.Kind == model.KindBool {
		ev.sites[n.number].use.successes++
		return o.Bits != 0, nil
	}
	if scalar := o.value().Scalar; scalar != nil {
		if c, _ := scalar(); c != nil && c.Kind() == constant.Bool {
			ev.sites[n.number].use.successes++
			return constant.BoolVal(c), nil
		}
	}
	return false, ev.misused(n, "is neither true nor false")
}

// logic lets either side decide, so that a null in the path of one does not hide what the other says.
func (ev *Evaluator) logic(n *node) (bool, *Error) {
	decisive := n.op == token.LOR
	left, leftErr := ev.truth(n.operands[0])
	if leftErr == nil && left == decisive {
		return decisive, nil
	}
	right, rightErr := ev.truth(n.operands[1])
	switch {
	case rightErr == nil && right == decisive:
		return decisive, nil
	case leftErr != nil && (rightErr == nil || leftErr.Failure == Unreadable || rightErr.Failure != Unreadable):
		return false, leftErr
	default:
		return rightErr == nil && !decisive, rightErr
	}
}
