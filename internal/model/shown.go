package model

import (
	"strconv"

	"corewalk/internal/mem"
)

// View says how much of an object to show. The zero View is one line.
type View struct {
	// Depth is the number of levels of fields: one for the object's own.
	Depth int
	// Elements limits the elements of each array or collection.
	Elements int
	// Text limits the characters of the outermost string. Others are cut short.
	Text int
	// Raw asks for fields in place of what a library's class makes of them.
	Raw bool
}

// Shown is a Variable as far as a View reaches. It is output only, and outlasts the instant that was read.
type Shown struct {
	Name string
	Role VariableRole
	// Type is the declared type, or else the value's. Text is the value in one line, unless Err says why not.
	Type, Text string
	Err        error
	Address    mem.Addr
	// Length counts the elements of an array or the characters of a text.
	Length     *int
	DeclaredIn string
	// Removed marks an object that the compiler never allocated.
	Removed bool
	// Internal marks a field for which its object's Text or Contents stand.
	Internal bool
	// Fields holds an object's fields, or an array's elements, of which Omitted more follow.
	Fields   []Shown
	Omitted  int
	Contents *Contents
}

// Contents is what a collection or an exception holds.
type Contents struct {
	// Size counts all the items of a collection. Elements or Entries has the first of them.
	Size     *int
	Elements []Shown
	Entries  []Entry
	Message  string
	Cause    *Shown
	Frames   []ExceptionFrame
	// Err says why the value, the items, the frames or the further causes are not shown.
	Err error
}

// Entry is an item of a map.
type Entry struct{ Key, Value Shown }

// ExceptionFrame is a call that an exception has recorded.
type ExceptionFrame struct {
	Class, Function, File string
	Line                  int
	// NativeMethod and Wrapper are as in a Frame.
	NativeMethod bool
	Wrapper      string
	// Text, in place of all those, is a line of a trace that the exception holds as a string.
	Text string
}

func (f ExceptionFrame) String() string {
	name := f.Class + "." + f.Function
	switch {
	case f.Text != "":
		return f.Text
	case f.NativeMethod:
		return name + " (native method)"
	case f.Wrapper != "":
		return name + " (wrapper " + f.Wrapper + ")"
	case f.File == "":
		return name
	case f.Line == 0:
		return name + " (" + f.File + ")"
	default:
		return name + " (" + f.File + ":" + strconv.Itoa(f.Line) + ")"
	}
}

// Class is a class with its static fields.
type Class struct {
	Name    string
	Extends []string
	Statics []Shown
}
