package sdb

import "corewalk/internal/cil"

// Type describes a type.
type Type struct {
	Namespace string
	// FullName is as reflection has it, with nesting and any arguments: "Acme.Cache`1+Entry[[…]]".
	FullName string
	Assembly AssemblyID
	Base     TypeID
	// Element is what an array holds, or a pointer points at.
	Element TypeID
	Token   cil.Token
	Rank    int
	Pointer bool
	Nested  []TypeID
	// Definition is the generic type of which this is an instance, or which this is.
	Definition TypeID
	// Args are the arguments of a generic instance, or the parameters of a definition.
	Args []TypeID
}

// Type describes a type.
func (c *Conn) Type(id TypeID) (Type, error) { return ask(c, typeInfo, about(id), (*reader).typeInfo) }

func (r *reader) typeInfo() (t Type) {
	const isPointer = 2
	t.Namespace, _, t.FullName = r.text(), r.text(), r.text()
	t.Assembly, _ = AssemblyID(r.int()), ModuleID(r.int())
	t.Base, t.Element = TypeID(r.int()), TypeID(r.int())
	t.Token, t.Rank, _ = cil.Token(r.int()), int(r.byte()), cil.TypeFlags(r.int())
	t.Pointer = r.byte()&isPointer != 0
	t.Nested, t.Definition, t.Args = readList[TypeID](r), TypeID(r.int()), readList[TypeID](r)
	return t
}

// LoadType has Mono load a type of an assembly, named as for reflection. It returns zero if there is none.
func (c *Conn) LoadType(assembly AssemblyID, name string) (TypeID, error) {
	const ignoreCase = false
	return ask(c, assemblyType, about(assembly).text(name).flag(ignoreCase), readID[TypeID])
}

// SourceFiles lists the files in which a type's own methods have code.
func (c *Conn) SourceFiles(id TypeID) ([]string, error) {
	r := c.call(typeSourceFiles, about(id))
	files := make([]string, r.count(4))
	for i := range files {
		files[i] = r.text()
	}
	return files, r.end()
}

// Initialized reports whether a type's static constructor has run.
func (c *Conn) Initialized(id TypeID) (bool, error) {
	done, err := ask(c, typeIsInitialized, about(id), readID[int32])
	return done != 0, err
}

// Methods lists the methods that a type declares.
func (c *Conn) Methods(id TypeID) ([]MethodID, error) {
	return ask(c, typeMethods, about(id), readList[MethodID])
}

// Field describes a field.
type Field struct {
	ID    FieldID
	Name  string
	Type  TypeID
	Flags cil.FieldFlags
}

// Fields lists the fields that a type declares.
func (c *Conn) Fields(id TypeID) ([]Field, error) {
	r := c.call(typeFields, about(id))
	fields := make([]Field, r.count(16))
	for i := range fields {
		fields[i] = Field{FieldID(r.int()), r.text(), TypeID(r.int()), cil.FieldFlags(r.int())}
	}
	return fields, r.end()
}

// MethodName returns a method's bare name.
func (c *Conn) MethodName(id MethodID) (string, error) {
	return ask(c, methodName, about(id), (*reader).text)
}

// DeclaringType returns the type that declares a method.
func (c *Conn) DeclaringType(id MethodID) (TypeID, error) {
	return ask(c, methodType, about(id), readID[TypeID])
}

// Method describes a method.
type Method struct {
	Flags cil.MethodFlags
	Token cil.Token
	// Args are the method's own generic arguments or parameters.
	Args []TypeID
}

// Method describes a method.
func (c *Conn) Method(id MethodID) (m Method, err error) {
	r := c.call(methodInfo, about(id))
	m.Flags, _, m.Token = cil.MethodFlags(r.int()), cil.ImplFlags(r.int()), cil.Token(r.int())
	_, _ = r.byte(), MethodID(r.int()) // whether it is generic, and its definition
	m.Args = readList[TypeID](r)
	return m, r.end()
}

// Point ties an IL offset to a place in a source file.
type Point struct {
	Offset       int
	File         string
	Line, Column int
}

// Code is what is known of a method's body.
type Code struct {
	// Size is that of the IL, and zero for a method that has none.
	Size int
	// Points leaves out those that the compiler marked hidden.
	Points []Point
}

// Code returns a method's size and source lines.
func (c *Conn) Code(id MethodID) (Code, error) {
	return ask(c, methodDebugInfo, about(id), (*reader).code)
}

func (r *reader) code() Code {
	const hashSize, hiddenLine = 16, 0xfeefee
	code := Code{Size: r.int()}
	files := make([]string, r.count(4+hashSize))
	for i := range files {
		files[i], _ = r.text(), r.fixed(hashSize)
	}
	for range r.count(24) {
		offset, line, file, column, _, _ := r.int(), r.int(), r.int(), r.int(), r.int(), r.int()
		if line > 0 && line != hiddenLine && file >= 0 && file < len(files) {
			code.Points = append(code.Points, Point{offset, files[file], line, max(column, 0)})
		}
	}
	return code
}

// Handler is a catch clause.
type Handler struct {
	// Start and End bound the IL that it guards.
	Start, End int
	// Catches is zero for a clause with a filter.
	Catches TypeID
}

// Handlers lists a method's catch clauses.
func (c *Conn) Handlers(id MethodID) ([]Handler, error) {
	r := c.call(methodBody, about(id))
	r.fixed(r.count(1)) // the IL
	var handlers []Handler
	for range r.count(20) {
		kind, start, length, _, _ := cil.ClauseKind(r.int()), r.int(), r.int(), r.int(), r.int()
		switch kind {
		case cil.ClauseCatch:
			handlers = append(handlers, Handler{start, start + length, TypeID(r.int())})
		case cil.ClauseFilter:
			handlers, _ = append(handlers, Handler{start, start + length, 0}), r.int()
		default:
		}
	}
	return handlers, r.end()
}

// Variable is a parameter or a local.
type Variable struct {
	Name string
	Type TypeID
	// Slot is its number for FrameValue.
	Slot int
	// Start and End bound the IL in which a local is in scope.
	Start, End int
}

// Params lists a method's parameters, without this.
func (c *Conn) Params(id MethodID) ([]Variable, error) {
	r := c.call(methodParams, about(id))
	_, params := r.int(), make([]Variable, r.count(8)) // after the calling convention
	_, _ = r.int(), TypeID(r.int())                    // the number of generic parameters, and the result
	r.variables(params)
	for i := range params {
		params[i].Slot = -i - 1
	}
	return params, r.end()
}

// Locals lists a method's locals. Without symbols they are called V_0 and so on.
func (c *Conn) Locals(id MethodID) ([]Variable, error) {
	return ask(c, methodLocals, about(id), (*reader).locals)
}

func (r *reader) locals() []Variable {
	r.fixed(8 * r.count(8)) // scopes, which each local repeats
	locals := make([]Variable, r.count(16))
	r.variables(locals)
	for i := range locals {
		locals[i].Slot, locals[i].Start, locals[i].End = i, r.int(), r.int()
	}
	return locals
}

func (r *reader) variables(list []Variable) {
	for i := range list {
		list[i].Type = TypeID(r.int())
	}
	for i := range list {
		list[i].Name = r.text()
	}
}
