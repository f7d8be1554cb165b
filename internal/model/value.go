package model

import "corewalk/internal/mem"

// VariableRole says what a variable is to its method or class.
type VariableRole string

// The roles of a variable. Instance fields and array elements have none.
const (
	RoleThis     VariableRole = "this"
	RoleArgument VariableRole = "argument"
	RoleLocal    VariableRole = "local"
	RoleStatic   VariableRole = "static"
)

// Variable is an argument, a local, a field or an element. It has either a Value or a reason why not.
type Variable struct {
	Name                     string
	Role                     VariableRole
	Type, Value, Unavailable string
	Address                  mem.Addr
	Length                   *int
	DeclaredIn               string
	Removed                  bool
	Fields                   []Variable
	Omitted                  int
}

// Class is a class with its static fields.
type Class struct {
	Name    string
	Extends []string
	Statics []Variable
}

// View says how much of an object to show.
type View struct {
	// Depth is the number of levels of fields: zero for one line, one for the object's own fields.
	Depth int
	// Elements limits the elements of each array. Those of the outermost array start at First.
	First, Elements int
	// Text limits the characters of the outermost string. Others are cut at BriefText.
	Text int
}

// BriefText is the number of characters that a string shows as a variable or field.
const BriefText = 200

// MaxShown bounds the variables in one object's tree, however deep it was asked for.
const MaxShown = 100_000

// OpenLevels offers open each variable below the first level that lies within the view's depth. It goes level by
// level, so that an object which is opened only once is opened where it is nearest to the top.
func (view View) OpenLevels(first []Variable, open func(*Variable)) {
	level := [][]Variable{first}
	for depth := 1; depth < view.Depth && len(level) > 0; depth++ {
		var next [][]Variable
		for _, variables := range level {
			for i := range variables {
				open(&variables[i])
				if fields := variables[i].Fields; len(fields) > 0 {
					next = append(next, fields)
				}
			}
		}
		level = next
	}
}
