package lines

import (
	"iter"

	"corewalk/internal/mem"
)

// Function is one copy of a function's code.
type Function struct {
	// Name is the linker's name where there is one, and so may be mangled.
	Name string
	// Start is that of the code's first range.
	Start   mem.Addr
	Inlined bool
}

// Functions yields every function that has code, and every place where one was inlined. It reads all of
// the DWARF. Afterwards Lost says whether any may have been left out.
func (t *Table) Functions() iter.Seq[Function] {
	return func(yield func(Function) bool) {
		for compiled := range t.units() {
			u, scopes, err := t.readScopes(compiled)
			if err != nil {
				t.budget.lose(err)
			}
			for i, s := range scopes {
				if i > 0 && scopes[i-1].entry == s.entry {
					continue
				}
				e := u.entryAt(s.entry)
				name := u.name(&e, 0)
				if name == "" {
					t.budget.lose(t.supplementErr)
				} else if !yield(Function{name, s.Start, s.entry != s.function}) {
					return
				}
			}
		}
	}
}

// units yields the units of the file itself. They are not kept, which bounds memory.
func (t *Table) units() iter.Seq[*unit] {
	return func(yield func(*unit) bool) {
		for _, offset := range t.main.allStarts() {
			if u := t.main.readUnit(offset); u != nil && !yield(u) {
				return
			}
		}
	}
}

// MissingFile looks for the other files that hold parts of the DWARF, and says why the first that is
// absent can't be had.
func (t *Table) MissingFile() error {
	if t.supplementErr != nil || len(t.main.prefix(".debug_addr", 1)) == 0 { // skeletons keep their addresses there
		return t.supplementErr
	}
	for u := range t.units() {
		if u.isSkeleton() {
			if _, err := t.splits.unitFor(u); err != nil {
				return err
			}
		}
	}
	return nil
}
