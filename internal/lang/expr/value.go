// Package expr is the one language of expressions, for what, heap objects, the debugger, editors and the browser.
// Its values expand into fields and elements.
package expr

import (
	"cmp"
	"fmt"
	"go/constant"
	"strings"

	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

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
	// internal marks a hidden one that is a field.
	internal bool
}

// Value is a variable with the ways to look further into it. Those that don't apply are nil.
type Value struct {
	Name string
	Role model.VariableRole
	// Err says why there is no value.
	Err  error
	Null bool
	// Ref is set for an object.
	Ref model.Ref
	// line spells the value. It is put off, since a breakpoint's condition needs none.
	line func() model.Shown
	// Scalar returns a number, a truth value or a whole string. Not-a-number is constant.Unknown.
	Scalar   func() (constant.Value, error)
	Fields   func() ([]Member, error)
	Elements *Elements
	// Classes is set for a class of a Recorded program. It has all that have the name.
	Classes []model.ClassName

	// read is set for a value of the program, and in reads its parts.
	read model.Value
	in   *lang.Expander
	// text is set for a string that is not the program's. A literal has its char if it is one, and its address if it is in hex.
	text    []uint16
	char    string
	address mem.Addr
	// typeOf is set for the name of an object's class. A literal that is compared with one keeps its test in names.
	typeOf *model.Type
	names  func(whole string) bool
}

// shownChars is how much of a text is shown.
const shownChars = 1000

// NewValue returns a variable of a program.
func NewValue(e *lang.Expander, v model.Variable) Value {
	node := e.Node(v.Value)
	value := Value{Name: v.Name, Role: v.Role, Err: node.Err, Null: node.Err == nil && node.Kind == model.KindNull, Ref: node.Ref, Scalar: node.Scalar()}
	value.read, value.in = node.Value, e
	value.line = func() model.Shown {
		line := node.Line(shownChars)
		line.Type = cmp.Or(v.Type, line.Type)
		return line
	}
	if !node.IsComposite() {
		return value
	}
	shape, hasItems := node.Shape()
	if hasItems {
		value.Elements = itemsOf(e, node, shape)
	}
	value.Fields = func() ([]Member, error) {
		members, err := membersOf(e, node)
		if hasItems { // in Java's spelling and in C#'s
			names := []string{"size", "Count"}
			if shape.Dimensions != nil {
				names = []string{"length", "Length"}
			}
			for _, name := range names {
				count := model.Variable{Name: name, Type: "int", Value: model.Value{Kind: model.KindInt, Bits: uint64(shape.Len)}}
				members = append(members, Member{Name: name, Hidden: true, Read: func() Value { return NewValue(e, count) }})
			}
		}
		return members, err
	}
	return value
}

func membersOf(e *lang.Expander, node lang.Node) (members []Member, err error) {
	if exception, ok := node.Exception(); ok {
		members = []Member{
			{Name: "cause", Read: func() Value { return NewValue(e, model.Variable{Name: "cause", Value: exception.Cause}) }},
			{Name: "frames", Read: func() Value { return framesOf(exception) }},
		}
	}
	if problem := node.Problem(); problem != nil {
		members = append(members, Member{Name: "(problem)", Read: func() Value { return Value{Name: "(problem)", Err: problem} }})
	}
	fields, err := node.Members()
	for _, field := range fields {
		members = append(members, Member{Name: field.Name, Hidden: field.Internal, internal: field.Internal, Read: func() Value { return NewValue(e, node.Read(field)) }})
	}
	return members, err
}

func framesOf(exception lang.Exception) Value {
	frames, err := exception.Frames()
	if err != nil && len(frames) == 0 {
		return Value{Name: "frames", Err: err}
	}
	text := fmt.Sprintf("(%d)", len(frames))
	if err != nil {
		text += ", without " + err.Error()
	}
	list := Text("frames", text)
	list.Elements = &Elements{Len: len(frames), Read: func(start, count int) (values []Value, err error) {
		for i := start; i < start+count; i++ {
			values = append(values, Text(fmt.Sprintf("[%d]", i), frames[i].String()))
		}
		return values, nil
	}}
	return list
}

// Text returns a value that is not the program's own, such as the result of arithmetic.
func Text(name, text string) Value {
	return Value{Name: name, line: func() model.Shown { return model.Shown{Text: text} }}
}

// Shown spells the value in one line.
func (v Value) Shown() model.Shown {
	shown := model.Shown{Err: v.Err}
	if v.line != nil {
		shown = v.line()
	}
	shown.Name, shown.Role = v.Name, v.Role
	return shown
}

// Show shows the value as far as a view reaches.
func (v Value) Show(view model.View) model.Shown {
	if v.in == nil {
		return v.Shown()
	}
	return v.in.Show(model.Variable{Name: v.Name, Role: v.Role, Type: v.Shown().Type, Value: v.read}, view)
}

// scalar returns a value that an expression has written or computed.
func scalar(text string, c constant.Value) Value {
	value := Text("", text)
	value.Scalar = func() (constant.Value, error) { return c, nil }
	switch {
	case c.Kind() == constant.String:
		value.text = encode(constant.StringVal(c))
	case strings.HasPrefix(text, "'"):
		char, _ := constant.Int64Val(c)
		value.char = string(rune(char))
	case strings.HasPrefix(text, "0x"):
		addr, _ := constant.Uint64Val(c)
		value.address = mem.Addr(addr)
	}
	return value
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
