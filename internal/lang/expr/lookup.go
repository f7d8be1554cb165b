package expr

import (
	"errors"
	"fmt"
	"go/token"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// lookUp finds what a bare name means: a part of a subject, a variable, a field of this, a static field or a class.
func (ev *Evaluator) lookUp(n *node, s *site) *Error {
	if len(ev.subjects) > 0 {
		if found, err := ev.inSubject(n, s); found || err != nil {
			return err
		}
	}
	if s.unknown != nil {
		return s.unknown
	}
	if s.class != nil {
		s.result = operand{other: s.class}
		return nil
	}
	found, err := ev.inScope(n, s)
	if found || err != nil {
		if err == nil && s.result.other != nil && s.result.other.Classes != nil {
			s.class = s.result.other
		}
		return err
	}
	s.unknown = ev.mistakef(n, "%w", UnknownNameError{ev.unknownName(n.name)})
	return s.unknown
}

// inSubject looks only at the innermost, so that a field which an element lacks is never taken from its owner.
func (ev *Evaluator) inSubject(n *node, s *site) (found bool, _ *Error) {
	switch about := &ev.subjects[len(ev.subjects)-1]; {
	case n.name == "it" && about.value != &ev.object, about.key != nil && n.name == "value":
		s.result = *about.value
	case n.name == "this" && ev.object.in != nil:
		s.result = ev.object
	case n.name == "key" && about.key != nil:
		s.result = *about.key
	case about.value.Err != nil:
		return false, ev.unreadable(n, about.value.Err)
	case about.value.isNull():
		return false, ev.absent(n, errors.New("the element is null"))
	default:
		return ev.member(n, s, about.value)
	}
	return true, nil
}

func (ev *Evaluator) inScope(n *node, s *site) (found bool, err *Error) {
	if found, err = ev.find(n, s, ev.scope.Variables, n.name); found || err != nil {
		return found, err
	}
	if found, err = ev.find(n, s, ev.scope.Variables, "this"); found && s.result.Err == nil {
		this := s.result
		if found, err = ev.member(n, s, &this); found {
			return true, err
		}
	}
	if err != nil {
		return false, err
	}
	value, found := ev.scope.Global(n.name)
	s.result = operandOf(value)
	return found, nil
}

// UnknownNameError is for a name that may yet turn out to be a package or a namespace.
type UnknownNameError struct{ error }

func (ev *Evaluator) unknownName(name string) error {
	if len(ev.subjects) > 0 {
		return noField(ev.subjects[len(ev.subjects)-1].value, "", name)
	}
	if ev.isBare() {
		return ev.unknownClass(name)
	}
	variables, _ := ev.scope.Variables()
	names := namesOf(variables)
	if i := slices.IndexFunc(variables, func(m Member) bool { return m.Name == "this" }); i >= 0 {
		fields, _ := variables[i].Read().Members()
		names = append(names, namesOf(fields)...)
	}
	return fmt.Errorf("there is no variable %q here, nor such a field%s", name, didYouMean(name, names))
}

func (ev *Evaluator) unknownClass(name string) error {
	if recorded, ok := ev.scope.(*Recorded); ok {
		return recorded.Unknown(name)
	}
	return fmt.Errorf("there is no class %q", name)
}

func namesOf(members []Member) (names []string) {
	for _, member := range members {
		if !slices.Contains(names, member.Name) {
			names = append(names, member.Name)
		}
	}
	return names
}

// qualified takes names with dots for one class's, after the first of them have failed on their own.
func (ev *Evaluator) qualified(n *node, s *site, failure *Error) *Error {
	if s.unknown != nil && errors.As(failure, new(UnknownNameError)) {
		return s.unknown
	} else if s.unknown != nil {
		return failure
	}
	class, found := ev.scope.Global(strings.Join(strings.Fields(n.source), ""))
	first, _ := utf8.DecodeRuneInString(n.source)
	last, _ := utf8.DecodeRuneInString(n.name)
	endsPackage := errors.As(failure, new(UnknownNameError)) && unicode.IsLower(first) && unicode.IsUpper(last) && ev.isBare()
	if !found && (!endsPackage || strings.ToLower(n.operands[0].source) != n.operands[0].source) {
		s.unknown = failure
		return failure
	}
	for part := n; part.op == token.PERIOD; part = part.operands[0] {
		ev.sites[part.number].mistake, ev.sites[part.operands[0].number].mistake = nil, nil
	}
	if !found {
		s.unknown = ev.mistakef(n, "%w", UnknownNameError{ev.unknownClass(n.source)})
		return s.unknown
	}
	s.result, s.settled = operandOf(class), true
	return nil
}

// isBare reports whether a name can only be a class's, since there is no frame and no subject.
func (ev *Evaluator) isBare() bool {
	recorded, ok := ev.scope.(*Recorded)
	return ok && recorded.Class == "" && len(recorded.Locals) == 0 && len(ev.subjects) == 0
}

// CheckNames looks up the bare names in the present subject, even those that && or || would pass over, so that
// Mistaken knows of a mistyped one.
func (ev *Evaluator) CheckNames() { ev.checkNames(ev.root) }

func (ev *Evaluator) checkNames(n *node) {
	switch {
	case n.op == token.IDENT:
		_, _ = ev.eval(n)
	case n.op == token.PERIOD && isName(n):
		if _, err := ev.eval(n); err != nil && !errors.As(err, new(UnknownNameError)) {
			// What lies further down may be of another class in the objects for which it counts.
			for ; n.op == token.PERIOD; n = n.operands[0] {
				if s := &ev.sites[n.number]; s.member.missing == s.mistake && s.member.class != nil {
					s.mistake, s.member.missing = nil, nil
				}
			}
		}
	case n.op == token.FUNC && n.function.overItems:
		ev.checkNames(n.operands[0])
	default:
		for _, operand := range n.operands {
			ev.checkNames(operand)
		}
	}
}
