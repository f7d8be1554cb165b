// Package debugger holds what the debuggers share: values that expand, expressions over them, and
// the search for source files.
//
// Below it, sdb speaks Mono's wire protocol, soft controls a live Mono program, and postmortem shows
// a core as a stopped program. The front ends are prompt, for a terminal, and adapter, for editors.
package debugger

import (
	"go/constant"
	"strconv"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// Stopped is a program that can be looked at. Threads are named by their Key.
type Stopped interface {
	// Threads lists the threads, perhaps without their frames.
	Threads() ([]report.Thread, error)
	// Thread returns a thread with its frames.
	Thread(key int64) (report.Thread, error)
	// Scope returns the names that a thread's frame can see, until the program resumes.
	Scope(key int64, frame int) (Scope, error)
	// Key returns the number by which the other methods know a thread.
	Key(thread *report.Thread) int64
}

// Scope holds the names that an expression can start from.
type Scope interface {
	// Variables lists this, the arguments and the locals.
	Variables() ([]Member, error)
	// Global finds a static field of the frame's class, or a type, whose fields are then its static ones.
	Global(name string) (Value, bool)
}

// Member is a variable or a field that has not been read yet.
type Member struct {
	Name string
	Role model.VariableRole
	// Hidden marks one that is found by name, but not listed, such as an array's Length.
	Hidden bool
	Read   func() Value
}

// Value is a variable with the ways to look further into it. Those that don't apply are nil.
type Value struct {
	report.Variable
	Null bool
	// Scalar returns a number, a truth value or a whole string. Not-a-number is constant.Unknown.
	Scalar   func() (constant.Value, error)
	Fields   func() ([]Member, error)
	Elements *Elements
}

// Elements are those of an array or a collection.
type Elements struct {
	Len int
	// Read reads a run that lies within Len.
	Read func(start, count int) ([]Value, error)
	// Position turns the subscripts of an expression into a position for Read. If it is nil, one
	// subscript that counts from zero is taken.
	Position func(subscripts []constant.Value) (int, error)
}

// Page reads as much of a run as there is.
func (e *Elements) Page(start, count int) ([]Value, error) {
	if e == nil || start < 0 || start >= e.Len || count <= 0 {
		return nil, nil
	}
	return e.Read(start, min(count, e.Len-start))
}

// Unavailable returns a value that can't be read.
func Unavailable(name, typeName string, why error) Value {
	return Value{Variable: report.Variable{Name: name, Type: typeName, Unavailable: why.Error()}}
}

// Known returns the Scalar of a value that has been read.
func Known(c constant.Value) func() (constant.Value, error) {
	return func() (constant.Value, error) { return c, nil }
}

// Count returns a hidden member for a length.
func Count(name string, n int) Member {
	return Member{Name: name, Hidden: true, Read: func() Value {
		return Value{Variable: report.Variable{Name: name, Type: "int", Value: strconv.Itoa(n)}, Scalar: Known(constant.MakeInt64(int64(n)))}
	}}
}

// IsArgument reports whether the caller gave the variable.
func (m Member) IsArgument() bool { return m.Role == model.RoleThis || m.Role == model.RoleArgument }

// ReadAll reads the members that are not hidden.
func ReadAll(members []Member) []Value {
	var values []Value
	for _, member := range members {
		if !member.Hidden {
			value := member.Read()
			value.Role = member.Role
			values = append(values, value)
		}
	}
	return values
}

// Members lists a value's fields, if it has any.
func (v Value) Members() ([]Member, error) {
	if v.Fields == nil {
		return nil, nil
	}
	return v.Fields()
}

// Expands reports whether a value has parts to show.
func (v Value) Expands() bool {
	return v.Scalar == nil && (v.Fields != nil || v.Elements != nil)
}

// Path returns an expression for a part of what another expression names.
func Path(whole, part string) string {
	if whole == "" || strings.HasPrefix(part, "[") {
		return whole + part
	}
	return whole + "." + part
}
