package process

import (
	"iter"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/native/lines"
)

// Module is a loaded executable or library. It is safe for concurrent use.
type Module struct {
	mem.Range
	// Path is the file's name in the process, and Name its last element.
	Path, Name string
	// Bias turns an address in the file into one in the process.
	Bias mem.Offset
	// Layout is empty if neither the target nor a file has the module's headers.
	Layout Layout
	Tables
}

// Layout is what a module's headers say, with addresses as in the process.
type Layout struct {
	// BuildID is in hex.
	BuildID       string
	Entry         mem.Addr
	Segments      []Segment
	EHFrameHeader mem.Range
}

// Segment is a range that was loaded from a module's file.
type Segment struct {
	mem.Range
	Write, Execute bool
}

// Tables is what a module's files add to its memory. Each file is looked for when it is first needed.
// Addresses are as in the process, unless a method says otherwise.
type Tables interface {
	// Export finds a symbol that the module offers to the dynamic linker. It is quick.
	Export(name string) (mem.Addr, bool)
	// Exports lists all those symbols.
	Exports() []Symbol
	// Lookup finds a symbol by its linker name in any table, which takes a pass over each.
	Lookup(name string) (mem.Addr, bool)
	// Symbols yields those of every table, so that one can come twice.
	Symbols() iter.Seq[Symbol]
	// SymbolAt returns the symbol that covers addr; never merely the nearest one before it.
	SymbolAt(addr mem.Addr) (Symbol, bool)
	// CallsAt returns, from DWARF, the calls that are executing at pc: the innermost first, and all
	// but the last inlined.
	CallsAt(pc mem.Addr) []lines.Call
	// EHFrame returns where .eh_frame lies in memory. It needs the file: ask EHFrameHeader first.
	EHFrame() (mem.Range, bool)
	// DebugFrame returns the bytes of .debug_frame, whose addresses lack the bias, or nil.
	DebugFrame() []byte
	// Missing says why the module's code and constants can't be read. It is nil if the target holds
	// them or the file was found.
	Missing() error
	// Status looks for all of the module's files, and says what was found.
	Status() ModuleStatus
}

// Symbol is a function or variable, with its range in the process.
type Symbol = elfimage.Symbol

// ModuleStatus says what there is of a module.
type ModuleStatus struct {
	// File is the module's file on this machine, and Proof how it was identified.
	File  string
	Proof Proof
	// Missing says why File is empty. It is nil for the vDSO, which has no file.
	Missing error
	// InTarget says that the target itself holds the code, unwind tables and exported names.
	InTarget bool
	Symbols  SymbolSource
	// DebugFile is the file with the DWARF, if any. It may be File.
	DebugFile string
}

// Proof says how a file was shown to be a module's.
type Proof string

// The kinds of proof.
const (
	ProofBuildID  Proof = "build id"
	ProofInode    Proof = "inode"
	ProofContents Proof = "contents"
	// ProofLayout is all that is left when a truncated core has lost every page of the module.
	ProofLayout Proof = "layout"
)

// SymbolSource says where a module's names come from.
type SymbolSource string

// The sources of symbols, from the richest to the poorest.
const (
	SymbolsFull    SymbolSource = "symtab"
	SymbolsMini    SymbolSource = "minidebuginfo"
	SymbolsDynamic SymbolSource = "dynsym"
	SymbolsNone    SymbolSource = "none"
)

// EHFrameHeader returns where .eh_frame_hdr lies in the process's memory.
func (m *Module) EHFrameHeader() (mem.Range, bool) {
	return m.Layout.EHFrameHeader, m.Layout.EHFrameHeader.Size() > 0
}

// Data returns the ranges that hold the module's variables.
func (m *Module) Data() []mem.Range { return m.ranges(func(s Segment) bool { return s.Write }) }

// Code returns the ranges that hold the module's instructions.
func (m *Module) Code() []mem.Range { return m.ranges(func(s Segment) bool { return s.Execute }) }

// Segments returns all the ranges that were loaded from the module's file.
func (m *Module) Segments() []mem.Range { return m.ranges(func(Segment) bool { return true }) }

func (m *Module) ranges(wanted func(Segment) bool) []mem.Range {
	var ranges []mem.Range
	for _, s := range m.Layout.Segments {
		if wanted(s) {
			ranges = append(ranges, s.Range)
		}
	}
	return ranges
}

// IsCLibrary reports whether the module is named as glibc is: "libc.so.6" or "libc-2.17.so".
func (m *Module) IsCLibrary() bool {
	return strings.HasPrefix(m.Name, "libc.") || strings.HasPrefix(m.Name, "libc-")
}
