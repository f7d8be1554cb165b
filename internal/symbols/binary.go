package symbols

import (
	"cmp"
	"errors"
	"iter"
	"path"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/native/lines"
	"corewalk/internal/report"
)

var (
	errCutOff       = errors.New("it is cut off")
	errTooManyNames = errors.New("its symbols' names add up to far more than the file holds")
)

// binary is a native file of any format, or one CPU's part of a universal one.
type binary struct {
	report.SymbolFile
	// functions holds those that the exports or the symbol table name, and imports those of other libraries.
	functions []function
	imports   []string
	// dwarf is nil if there is none, or if it is useless before linking.
	dwarf *lines.Table
	// debug is the separate debug file. It is nil for a Windows PDB, which is matched but not read.
	debug *binary
	// missing says why a file that holds part of the DWARF is not at hand, and unread why names that a debugger may have were not read.
	missing, unread error
	// damage says what could not be read.
	damage error
	// nameBudget is how many more bytes of names may be read.
	nameBudget int64
}

// newBinary returns a binary with room for the names of any real file of that size. In a crafted one,
// any number of entries can share a long name.
func newBinary(format string, file []byte) *binary {
	return &binary{SymbolFile: report.SymbolFile{Format: format}, nameBudget: 1<<20 + 16*int64(len(file))}
}

// spend accounts for a name that was read, and reports whether there is room for more.
func (b *binary) spend(name string) bool {
	const entrySize = 16
	if b.nameBudget -= entrySize + int64(len(name)); b.nameBudget < 0 {
		b.damage = errTooManyNames
	}
	return b.nameBudget >= 0
}

func (b *binary) addImports(names iter.Seq[string]) {
	for name := range names {
		if !b.spend(name) {
			return
		}
		b.imports = append(b.imports, name)
	}
}

type function struct {
	name string
	addr mem.Addr
}

// missingPart says why a file with part of the DWARF, of the binary or its debug file, is not at hand.
func (b *binary) missingPart() error {
	if b.debug != nil {
		return b.debug.missing
	}
	return b.missing
}

// unsearched says why a search that is over may have missed a function, or is nil.
func (b *binary) unsearched() error {
	switch {
	case b.debug != nil:
		return b.debug.unsearched()
	case b.dwarf != nil:
		return cmp.Or(b.dwarf.Lost(), b.unread)
	default:
		return b.unread
	}
}

func (b *binary) answer(wanted string) report.SymbolFile {
	has := b.Has
	if b.debug != nil {
		b.DebugFileHas = &b.debug.Has
		has.SymbolTable, has.Lines = has.SymbolTable || b.debug.Has.SymbolTable, has.Lines || b.debug.Has.Lines
	}
	switch {
	case b.DebugFile != "" && b.debug == nil:
		b.Summary = "Its PDB is at hand, so a Windows debugger can break on the functions that the PDB names."
	case b.damage != nil && !has.Lines:
		b.Summary = "Too much is damaged to tell what a debugger could do with it."
	case b.Kind == kindDebug:
		b.Summary = "It holds no code: it serves the binary that has the same identity."
	case b.missingPart() != nil:
		b.Summary = "A debugger has its source lines, but lacks some of its inlined functions and variables."
	case has.Lines:
		b.Summary = "A debugger can break on any function or source line, and show where it stands."
	case has.SymbolTable:
		b.Summary = "A debugger can break on a function by name, but can't show source lines or variables."
	case len(b.functions) > 0:
		b.Summary = "It is stripped: a debugger can break only on exported functions, and shows others as addresses."
	default:
		b.Summary = "It is stripped: a debugger can break on none of its functions by name."
	}
	if has.Lines || b.DebugFile != "" && b.debug == nil {
		b.Fix = ""
	}
	if b.missingPart() != nil {
		b.Fix = "Put the file that is missing beside it, or name its folder with --symbols."
	}
	if wanted != "" {
		b.Find = b.find(wanted, has)
	}
	return b.SymbolFile
}

// baseName returns the last element of a path from any system.
func baseName(name string) string { return path.Base(strings.ReplaceAll(name, `\`, "/")) }
