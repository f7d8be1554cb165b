package expr

import (
	"cmp"
	"errors"
	"fmt"
	"unicode/utf8"

	"corewalk/internal/lang"
)

// Failure says why an expression has no value.
type Failure uint8

// The failures.
const (
	// Mistake is an expression that is wrong, at least for this value.
	Mistake Failure = iota
	// Absent is a path that meets null, or lacks an element; or a division by zero.
	Absent
	// Unreadable is a value that the evidence does not have.
	Unreadable
)

// Error is a failure at a place in an expression.
type Error struct {
	Failure Failure
	// Column counts characters from one.
	Column int
	Err    error
}

func (e *Error) Error() string { return fmt.Sprintf("column %d: %v", e.Column, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

func newError(failure Failure, text string, at int, err error) *Error {
	return &Error{failure, utf8.RuneCountInString(text[:at]) + 1, err}
}

// didYouMean is empty if none of the names is near.
func didYouMean(typed string, names []string) string {
	if nearest := lang.Nearest(typed, names); nearest != "" {
		return "; did you mean " + nearest + "?"
	}
	return ""
}

// Mistaken returns the first part of an expression that was wrong for some value, and right for none, in any of its evaluators.
func Mistaken(evaluators ...*Evaluator) *Error {
	for i := 0; len(evaluators) > 0 && i < len(evaluators[0].sites); i++ {
		var all [2]record
		for _, ev := range evaluators {
			for j, own := range [...]record{ev.sites[i].record, ev.sites[i].use} {
				all[j] = record{all[j].successes + own.successes, cmp.Or(all[j].mistake, own.mistake)}
			}
		}
		for _, sum := range all {
			if sum.mistake != nil && sum.successes == 0 {
				return sum.mistake
			}
		}
	}
	return nil
}

// misused records that a node's value is not of the kind that is needed.
func (ev *Evaluator) misused(n *node, why string) *Error {
	use := &ev.sites[n.number].use
	if use.mistake == nil {
		use.mistake = newError(Mistake, ev.text, n.at, errors.New(n.source+" "+why))
	}
	return use.mistake
}

// mistakef records that a node is wrong for its present operands.
func (ev *Evaluator) mistakef(n *node, format string, args ...any) *Error {
	s := &ev.sites[n.number]
	err := newError(Mistake, ev.text, n.at, fmt.Errorf(format, args...))
	if s.mistake == nil {
		s.mistake = err
	}
	return err
}

// mistakeOnce is mistakef for one that a scan may meet millions of times.
func (ev *Evaluator) mistakeOnce(n *node, why func() error) *Error {
	if known := ev.sites[n.number].mistake; known != nil {
		return known
	}
	return ev.mistakef(n, "%w", why())
}

func (ev *Evaluator) unreadable(n *node, err error) *Error {
	return newError(Unreadable, ev.text, n.at, fmt.Errorf("%s can't be read: %w", n.source, err))
}

func (ev *Evaluator) absent(n *node, err error) *Error { return newError(Absent, ev.text, n.at, err) }
