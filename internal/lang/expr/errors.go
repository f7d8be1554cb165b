package expr

import (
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
