package model

import "corewalk/internal/mem"

// Module is a loaded executable or library.
type Module struct {
	Name, Path                        string
	Start, End                        mem.Addr
	BuildID, File, IdentifiedBy       string
	InTarget                          bool
	Symbols, DebugFile, Missing, Cost string
}

// Loaded holds the assemblies of a Mono process.
type Loaded struct {
	DebugEnabled *bool
	Domains      []Domain
}

// Domain is an AppDomain that has not been unloaded.
type Domain struct {
	ID         int
	Name       string
	Assemblies []Assembly
}

// AssemblyOrigin says how an assembly came into a process.
type AssemblyOrigin string

// The origins of an assembly.
const (
	FromFile  AssemblyOrigin = "file"
	FromBytes AssemblyOrigin = "bytes"
	Emitted   AssemblyOrigin = "emitted"
)

// Assembly is an assembly that a domain has loaded.
type Assembly struct {
	Name                                                     string
	Origin                                                   AssemblyOrigin
	Path, File, Missing, MVID, AOTImage, Symbols, SymbolFile string
	SymbolsInTarget                                          bool
	SymbolsRefused                                           string
}

// Problem is metadata that breaks a runtime or its AOT compiler.
type Problem struct {
	Rule, Assembly, Type, Member, Token, Message, Remedy string
}
