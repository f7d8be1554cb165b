package model

import (
	"errors"

	"corewalk/internal/mem"
)

// Method is one compilation of a method.
type Method struct {
	Kind                                     FrameKind
	Module, Class, Function, Signature, File string
	NativeMethod                             bool
	Wrapper, Compiler                        string
	Tier, ID                                 int
	OSR, Retired                             bool
	Ranges                                   []CodeRange
	Lines                                    []LineEntry
}

// CodeRange is a run of machine code, up to but not including End.
type CodeRange struct {
	Name       string
	Start, End mem.Addr
}

// LineEntry ties machine code to bytecode and source.
type LineEntry struct {
	NativeOffset, Offset, Line int
	Inlined                    []Position
}

// Position is a place in a method.
type Position struct {
	Class, Function string
	Offset          int
	File            string
	Line            int
}

// LoadedClass is a class as a runtime holds it, with any changes that an agent has made.
type LoadedClass struct {
	Name           string
	Address        mem.Addr
	Loader         *ClassLoader
	Kind           string
	Modifiers      []string
	Super          string
	Interfaces     []string
	SourceFile     string
	Version        int
	LacksStackMaps bool
	Fields         []ClassField
	Methods        []ClassMethod
}

// ClassLoader is the object that defined a class.
type ClassLoader struct {
	Class   string
	Address mem.Addr
	Name    string
}

// ClassField is the declaration of a field.
type ClassField struct {
	Name, Type string
	Modifiers  []string
	Constant   string
}

// ClassMethod is the declaration of a method, with its body.
type ClassMethod struct {
	Name, Descriptor string
	Parameters       []string
	Returns          string
	Modifiers        []string
	Bytecode         []Bytecode
	Handlers         []ExceptionHandler
}

// Bytecode is one instruction, as the class file had it.
type Bytecode struct {
	Offset           int
	Opcode, Operands string
	Line             int
}

// ExceptionHandler leads exceptions from the bytecodes from Start to before End to Target.
type ExceptionHandler struct {
	Start, End, Target int
	Class              string
}

// ErrNoBytecode says that a kind of evidence has nothing to make any class's file of.
var ErrNoBytecode = errors.New("no methods or bytecode to make class files of")

// ClassCopy is a copy of a loaded class. Its methods belong after the pause.
type ClassCopy interface {
	// Describe fails if the class's code makes no sense.
	Describe(withMembers bool) (LoadedClass, error)
	// File returns the class as a compiler would write it, and the path, with slashes, that its name calls for.
	// The path is the target's own text, and may lead anywhere.
	File() (path string, content []byte, err error)
}
