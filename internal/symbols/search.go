package symbols

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/report"
)

// search gathers the functions that go by a name.
type search struct {
	wanted string
	// last is the last part of the name, which even a mangled name holds as it is.
	last string
	// underscored says that the format's linker puts an underscore before each name.
	underscored bool

	matches []report.FunctionMatch
	// byName indexes matches, and placed holds their addresses.
	byName  map[string]int
	placed  map[mem.Addr]bool
	similar []string
	// matchOf caches compare, since a function can be inlined in any number of places.
	matchOf map[string]int
}

const mostSimilar = 5

func newSearch(wanted string, underscored bool) *search {
	if name, _, found := strings.Cut(wanted, "("); found && strings.HasSuffix(wanted, ")") && !strings.HasSuffix(name, "operator") {
		wanted = strings.TrimSpace(name)
	}
	s := &search{
		wanted: wanted, last: wanted[strings.LastIndex(wanted, ":")+1:], underscored: underscored,
		byName: map[string]int{}, placed: map[mem.Addr]bool{}, matchOf: map[string]int{},
	}
	if underscored {
		s.last = strings.TrimPrefix(s.last, "_")
	}
	if strings.HasPrefix(s.last, "operator") || strings.ContainsAny(s.last, "<>~") {
		s.last = ""
	}
	s.last = strings.ToLower(s.last)
	return s
}

// resembles is the quick test that nearly all names fail.
func (s *search) resembles(name string) bool { return strings.Contains(strings.ToLower(name), s.last) }

// match returns the entry for a function, or nil if it has another name.
func (s *search) match(name string) *report.FunctionMatch {
	if !s.resembles(name) {
		return nil
	}
	index, seen := s.matchOf[name]
	if !seen {
		index = s.compare(name)
		s.matchOf[name] = index
	}
	if index < 0 {
		return nil
	}
	return &s.matches[index]
}

// compare returns a name's place in matches, or -1. As in a debugger, a name matches in any scope. One that
// was typed with the linker's underscore matches too.
func (s *search) compare(name string) int {
	bare := elfimage.BareName(name)
	generic, _, _ := strings.Cut(bare, "<")
	is := func(name string) bool { return name == s.wanted || strings.HasSuffix(name, "::"+s.wanted) }
	if !is(name) && !is(bare) && (!is(generic) || !strings.HasSuffix(bare, ">")) && (!s.underscored || "_"+name != s.wanted) {
		if s.last != "" && len(s.similar) < mostSimilar && !slices.Contains(s.similar, bare) {
			s.similar = append(s.similar, bare)
		}
		return -1
	}
	const longestPower = 12
	whole := demangle.Filter(name, demangle.MaxLength(longestPower))
	if _, known := s.byName[whole]; !known {
		s.byName[whole], s.matches = len(s.matches), append(s.matches, report.FunctionMatch{Name: whole})
	}
	return s.byName[whole]
}

// place notes where a function lies, unless that is an alias of one that matched already.
func (s *search) place(name string, addr mem.Addr) {
	if addr != 0 && s.placed[addr] {
		return
	}
	if m := s.match(name); m != nil && m.Address == 0 {
		m.Address, s.placed[addr] = addr, true
	}
}

// add looks through one file's names.
func (s *search) add(b *binary) {
	for _, f := range b.functions {
		if !strings.Contains(f.name, ".cold") { // the rarely run part of a function
			s.place(f.name, f.addr)
		}
	}
	if b.dwarf == nil {
		return
	}
	for f := range b.dwarf.Functions() {
		if _, seen := s.matchOf[f.Name]; !seen && s.resembles(f.Name) && !b.spend(f.Name) {
			b.unread = b.damage
			break
		}
		if !f.Inlined {
			s.place(f.Name, f.Start)
		} else if m := s.match(f.Name); m != nil {
			m.Inlined++
		}
	}
	for i := range s.matches {
		if calls := b.dwarf.At(s.matches[i].Address); len(calls) > 0 && calls[len(calls)-1].Line != 0 {
			own := calls[len(calls)-1]
			s.matches[i].File, s.matches[i].Line = baseName(own.File), own.Line
		}
	}
}

func (b *binary) find(wanted string, has report.SymbolContents) *report.FoundFunction {
	underscored := b.Format != "elf"
	s := newSearch(wanted, underscored)
	s.add(b)
	if b.debug != nil {
		s.add(b.debug)
	}
	found := &report.FoundFunction{Name: wanted, Breakable: report.BreakableNo, Matches: s.matches}
	say := func(text string) { found.Summary = fmt.Sprintf(text, wanted) }
	amongImports := newSearch(wanted, underscored)
	imported := func(name string) bool { return amongImports.match(name) != nil }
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
	case b.damage != nil:
		found.Breakable = report.BreakableUnknown
		say("%s is not in the part of the file that can be read.")
	case b.unsearched() != nil:
		found.Breakable = report.BreakableUnknown
		found.Summary = fmt.Sprintf("Unknown: %s is not among the names that could be read: %v.", wanted, b.unsearched())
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
