package report

import "corewalk/internal/model"

// Variable is an argument, a local, a field or an element. It has either a Value or a reason why not.
type Variable struct {
	Name string             `json:"name"`
	Role model.VariableRole `json:"role,omitempty"`
	// Type is the declared type as the language spells it, or the value's where none was declared.
	Type string `json:"type,omitempty"`
	// Value is one line: a literal, a quoted string, or an object's class and address, with a little of what it holds.
	Value       string `json:"value,omitempty"`
	Unavailable string `json:"unavailable,omitempty"`
	// Address is that of the object which the value refers to.
	Address Addr `json:"address,omitempty"`
	// Length counts the elements of an array or the characters of a string.
	Length *int `json:"length,omitempty"`
	// DeclaredIn names the superclass from which a field is inherited.
	DeclaredIn string `json:"declared_in,omitempty"`
	// Removed marks an object that the compiler never allocated. It has no Address, but has Fields.
	Removed bool `json:"removed,omitempty"`
	// Fields holds the fields or elements, as deep as was asked. A value that has no Address to ask
	// about later, such as a struct, always has them.
	Fields []Variable `json:"fields,omitempty"`
	// Omitted counts the elements that follow the last of Fields.
	Omitted int `json:"omitted,omitempty"`
	// Internal marks a field of a library's class, for which its object's value, elements or entries stand.
	Internal bool `json:"internal,omitempty"`
	// Size counts all the items of a collection. Elements has the first of a list, set or queue, and Entries those of a map.
	Size     *int       `json:"size,omitempty"`
	Elements []Variable `json:"elements,omitempty"`
	Entries  []Entry    `json:"entries,omitempty"`
	// Message, Frames and Cause are those of an exception.
	Message string           `json:"message,omitempty"`
	Frames  []ExceptionFrame `json:"frames,omitempty"`
	Cause   *Variable        `json:"cause,omitempty"`
	// Problem says why the value of a library's object, a collection's items, or an exception's frames or further causes are not shown.
	Problem string `json:"problem,omitempty"`
}

// Entry is an item of a map. Its key and value have no names.
type Entry struct {
	Key   Variable `json:"key"`
	Value Variable `json:"value"`
}

// ExceptionFrame is a call that an exception has recorded.
type ExceptionFrame struct {
	Class    string `json:"class,omitempty"`
	Function string `json:"function"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	// NativeMethod marks a method that is implemented in native code, and Wrapper is the kind of one that the runtime generated.
	NativeMethod bool   `json:"native_method,omitempty"`
	Wrapper      string `json:"wrapper,omitempty"`
	// Text is a line of a trace that the exception holds as a string. Function is then empty.
	Text string `json:"text,omitempty"`
}

// What is the answer of the what command.
type What struct {
	Header
	Target Target  `json:"target"`
	Places []Place `json:"places"`
}

// Place says what lies at an address.
type Place struct {
	Address Addr            `json:"address"`
	Kind    model.PlaceKind `json:"kind"`
	// Summary says it in one line, without the address.
	Summary string `json:"summary"`
	// Start is where the function, object, record or module begins, and Offset the distance from there.
	Start  Addr  `json:"start,omitempty"`
	Offset int64 `json:"offset,omitempty"`
	// Size is its length in bytes, if that is known.
	Size int64 `json:"size,omitempty"`
	// Calls has the calls at an address in code, the innermost inlined one first; the method of
	// a record; or the calls of the frame that holds an address in a stack.
	Calls  []Frame   `json:"calls,omitempty"`
	Object *Variable `json:"object,omitempty"`
	// Class is set for the runtime's record of a class, and for the object that stands for one.
	Class  *Class     `json:"class,omitempty"`
	Thread *ThreadRef `json:"thread,omitempty"`
	// Frame is the number of the first of Calls in Thread's stack.
	Frame  *int   `json:"frame,omitempty"`
	Module string `json:"module,omitempty"`
	Symbol string `json:"symbol,omitempty"`
	Chunk  *Chunk `json:"chunk,omitempty"`
	// Instructions are those around an address in code, and Memory the bytes from an address on.
	Instructions []Instruction `json:"instructions,omitempty"`
	Memory       *RawMemory    `json:"memory,omitempty"`
	// Expression is what was asked, if that was no address or symbol. In tells which class it is of, if its name fits several.
	Expression string `json:"expression,omitempty"`
	In         string `json:"in,omitempty"`
}

// Class is a class with its static fields.
type Class struct {
	Name string `json:"name"`
	// Extends lists the superclasses, the nearest first.
	Extends []string   `json:"extends,omitempty"`
	Statics []Variable `json:"statics,omitempty"`
}

// NewVariable converts a variable with its fields.
func NewVariable(v model.Shown) Variable {
	variable := Variable{
		Name: v.Name, Role: v.Role, Type: v.Type, Value: v.Text, Address: v.Address, Length: v.Length, DeclaredIn: v.DeclaredIn,
		Removed: v.Removed, Fields: Each(v.Fields, NewVariable), Omitted: v.Omitted, Internal: v.Internal,
	}
	if v.Err != nil {
		variable.Unavailable = v.Err.Error()
	}
	if c := v.Contents; c != nil {
		variable.Size, variable.Elements = c.Size, Each(c.Elements, NewVariable)
		variable.Entries = Each(c.Entries, func(e model.Entry) Entry { return Entry{NewVariable(e.Key), NewVariable(e.Value)} })
		variable.Message, variable.Cause = c.Message, optional(c.Cause, NewVariable)
		variable.Frames = Each(c.Frames, func(f model.ExceptionFrame) ExceptionFrame { return ExceptionFrame(f) })
		if c.Err != nil {
			variable.Problem = c.Err.Error()
		}
	}
	return variable
}

// NewPlace converts a place.
func NewPlace(p model.Place) Place {
	place := Place{
		p.Address, p.Kind, p.Summary, p.Start, p.Offset, p.Size, Each(p.Calls, func(f model.Frame) Frame { return NewFrame(&f) }),
		optional(p.Object, NewVariable), optional(p.Class, func(c model.Class) Class { return Class{c.Name, c.Extends, Each(c.Statics, NewVariable)} }),
		(*ThreadRef)(p.Thread), p.Frame, p.Module, p.Symbol, optional(p.Chunk, newChunk), NewInstructions(p.Instructions), (*RawMemory)(p.Memory), p.Expression, p.In,
	}
	if p.AtFault {
		place.Calls[0].AtFault = true
	}
	return place
}
