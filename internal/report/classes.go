package report

import "corewalk/internal/model"

// LoadedClasses is the answer of class.
type LoadedClasses struct {
	Header
	Target  Target        `json:"target"`
	Classes []LoadedClass `json:"classes"`
}

// LoadedClass is a class as a runtime holds it, with any changes that an agent has made.
type LoadedClass struct {
	Name string `json:"name"`
	// Address is that of the runtime's record of the class, or in a heap dump that of the class's object.
	Address Addr `json:"address"`
	// Loader is absent for the boot loader.
	Loader *ClassLoader `json:"loader,omitempty"`
	// Kind is "class", "interface", "enum", "record" or "annotation". It is empty where a heap dump does not tell a class from an interface.
	Kind       string   `json:"kind"`
	Modifiers  []string `json:"modifiers,omitempty"`
	Super      string   `json:"super,omitempty"`
	Interfaces []string `json:"interfaces,omitempty"`
	SourceFile string   `json:"source_file,omitempty"`
	// Version is the major version of the class file format. It is zero for a heap dump.
	Version int `json:"version"`
	// LacksStackMaps says that the JVM dropped the tables that a verifier needs, as it does for classes that it does not verify.
	LacksStackMaps bool `json:"lacks_stack_maps,omitempty"`
	// File is where the class was written, if that was asked for.
	File    string        `json:"file,omitempty"`
	Fields  []ClassField  `json:"fields,omitempty"`
	Methods []ClassMethod `json:"methods,omitempty"`
}

// ClassLoader is the object that defined a class.
type ClassLoader struct {
	Class   string `json:"class"`
	Address Addr   `json:"address"`
	Name    string `json:"name,omitempty"`
}

// ClassField is the declaration of a field.
type ClassField struct {
	Name string `json:"name"`
	// Type is empty for a reference in a heap dump.
	Type      string   `json:"type"`
	Modifiers []string `json:"modifiers,omitempty"`
	// Constant is the value that the class file gives it, as a Java literal.
	Constant string `json:"constant,omitempty"`
}

// ClassMethod is the declaration of a method, with its body.
type ClassMethod struct {
	Name       string   `json:"name"`
	Descriptor string   `json:"descriptor"`
	Parameters []string `json:"parameters,omitempty"`
	Returns    string   `json:"returns"`
	Modifiers  []string `json:"modifiers,omitempty"`
	// Bytecode is absent for an abstract or native method.
	Bytecode []Bytecode         `json:"bytecode,omitempty"`
	Handlers []ExceptionHandler `json:"handlers,omitempty"`
}

// Bytecode is one instruction, as the class file had it.
type Bytecode struct {
	Offset   int    `json:"offset"`
	Opcode   string `json:"opcode"`
	Operands string `json:"operands,omitempty"`
	// Line is set on the instruction with which a source line begins.
	Line int `json:"line,omitempty"`
}

// ExceptionHandler leads exceptions from the bytecodes from Start to before End to Target.
type ExceptionHandler struct {
	Start  int `json:"start"`
	End    int `json:"end"`
	Target int `json:"target"`
	// Class is absent for a handler of all exceptions.
	Class string `json:"class,omitempty"`
}

// NewLoadedClass converts a class.
func NewLoadedClass(c model.LoadedClass) LoadedClass {
	return LoadedClass{
		c.Name, c.Address, (*ClassLoader)(c.Loader), c.Kind, c.Modifiers, c.Super, c.Interfaces, c.SourceFile, c.Version, c.LacksStackMaps, "",
		Each(c.Fields, func(f model.ClassField) ClassField { return ClassField(f) }),
		Each(c.Methods, func(m model.ClassMethod) ClassMethod {
			return ClassMethod{
				m.Name, m.Descriptor, m.Parameters, m.Returns, m.Modifiers, Each(m.Bytecode, func(b model.Bytecode) Bytecode { return Bytecode(b) }),
				Each(m.Handlers, func(h model.ExceptionHandler) ExceptionHandler { return ExceptionHandler(h) }),
			}
		}),
	}
}
