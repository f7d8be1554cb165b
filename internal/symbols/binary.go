package symbols

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/native/lines"
	"corewalk/internal/report"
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
	// damage says what could not be read.
	damage string
}

type function struct {
	name string
	addr mem.Addr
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
	case b.damage != "" && !has.Lines:
		b.Summary = "Too much is damaged to tell what a debugger could do with it."
	case b.Kind == kindDebug:
		b.Summary = "It holds no code: it serves the binary that has the same identity."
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
	if wanted != "" {
		b.Find = b.find(wanted, has)
	}
	return b.SymbolFile
}

// search gathers the functions that go by a name.
type search struct {
	wanted string
	// last is the last part of the name, which even a mangled name holds as it is.
	last    string
	matches []report.FunctionMatch
	similar []string
}

const mostSimilar = 5

func newSearch(wanted string, underscored bool) *search {
	if name, _, found := strings.Cut(wanted, "("); found && strings.HasSuffix(wanted, ")") && !strings.HasSuffix(name, "operator") {
		wanted = strings.TrimSpace(name)
	}
	s := &search{wanted: wanted, last: wanted[strings.LastIndex(wanted, ":")+1:]}
	if underscored {
		s.last = strings.TrimPrefix(s.last, "_")
	}
	if strings.HasPrefix(s.last, "operator") || strings.ContainsAny(s.last, "<>~") {
		s.last = ""
	}
	s.last = strings.ToLower(s.last)
	return s
}

// match returns the entry for a function, or nil if it has another name. As in a debugger, a name
// matches in any scope. One that was typed with the linker's underscore matches too.
func (s *search) match(name string, underscored bool) *report.FunctionMatch {
	if !strings.Contains(strings.ToLower(name), s.last) {
		return nil
	}
	bare := elfimage.BareName(name)
	generic, _, _ := strings.Cut(bare, "<")
	is := func(name string) bool { return name == s.wanted || strings.HasSuffix(name, "::"+s.wanted) }
	if !is(name) && !is(bare) && (!is(generic) || !strings.HasSuffix(bare, ">")) && (!underscored || "_"+name != s.wanted) {
		if s.last != "" && len(s.similar) < mostSimilar && !slices.Contains(s.similar, bare) {
			s.similar = append(s.similar, bare)
		}
		return nil
	}
	const longestPower = 12
	whole := demangle.Filter(name, demangle.MaxLength(longestPower))
	i := slices.IndexFunc(s.matches, func(m report.FunctionMatch) bool { return m.Name == whole })
	if i < 0 {
		i, s.matches = len(s.matches), append(s.matches, report.FunctionMatch{Name: whole})
	}
	return &s.matches[i]
}

func (s *search) has(addr mem.Addr) bool {
	return addr != 0 && slices.ContainsFunc(s.matches, func(m report.FunctionMatch) bool { return m.Address == report.Addr(addr) })
}

// add looks through one file's names.
func (s *search) add(b *binary, underscored bool) {
	for _, f := range b.functions {
		if s.has(f.addr) || strings.Contains(f.name, ".cold") { // an alias, or the rarely run part of a function
			continue
		}
		if m := s.match(f.name, underscored); m != nil && m.Address == 0 {
			m.Address = report.Addr(f.addr)
		}
	}
	if b.dwarf == nil {
		return
	}
	for f := range b.dwarf.Functions() {
		if !f.Inlined && s.has(f.Start) {
			continue
		}
		if m := s.match(f.Name, underscored); m != nil && f.Inlined {
			m.Inlined++
		} else if m != nil && m.Address == 0 {
			m.Address = report.Addr(f.Start)
		}
	}
	for i := range s.matches {
		if calls := b.dwarf.At(mem.Addr(s.matches[i].Address)); len(calls) > 0 && calls[len(calls)-1].Line != 0 {
			own := calls[len(calls)-1]
			s.matches[i].File, s.matches[i].Line = baseName(own.File), own.Line
		}
	}
}

func (b *binary) find(wanted string, has report.SymbolContents) *report.FoundFunction {
	underscored := b.Format != "elf"
	s := newSearch(wanted, underscored)
	if s.add(b, underscored); b.debug != nil {
		s.add(b.debug, underscored)
	}
	found := &report.FoundFunction{Name: wanted, Breakable: report.BreakableNo, Matches: s.matches}
	say := func(text string) { found.Summary = fmt.Sprintf(text, wanted) }
	imported := func(name string) bool { return newSearch(wanted, underscored).match(name, underscored) != nil }
	switch {
	case len(s.matches) > 0:
		found.Breakable = report.BreakableYes
		say("Yes: a debugger can break on %s" + matchCaveat(s.matches, has.Lines))
		return found
	case slices.ContainsFunc(b.imports, imported):
		say("Not in this file: it calls %s in another library. A debugger can break there once that is loaded.")
		return found
	case b.DebugFile != "" && b.debug == nil:
		found.Breakable = report.BreakableUnknown
		say("%s is not exported. It may be in the PDB, whose names corewalk does not read: ask WinDbg or llvm-pdbutil.")
	case b.damage != "":
		found.Breakable = report.BreakableUnknown
		say("%s is not in the part of the file that can be read.")
	case has.Lines && has.SymbolTable:
		say("No: this file has no function called %s.")
	case has.SymbolTable:
		say("No: the symbol table has no %s. If the source has it, it was inlined or left out.")
	default:
		say("No: %s is not exported, and the names of other functions were stripped. If it is in this file, only the debug file can say where.")
	}
	found.Similar = s.similar
	return found
}

func matchCaveat(matches []report.FunctionMatch, hasLines bool) string {
	switch {
	case !slices.ContainsFunc(matches, func(m report.FunctionMatch) bool { return m.Address != 0 || m.Inlined == 0 }):
		return ", at each place where it was inlined."
	case !hasLines:
		return ", but can't show its source or variables."
	default:
		return "."
	}
}

// baseName returns the last element of a path from any system.
func baseName(name string) string { return path.Base(strings.ReplaceAll(name, `\`, "/")) }
