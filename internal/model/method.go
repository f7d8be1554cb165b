package model

import "corewalk/internal/mem"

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
