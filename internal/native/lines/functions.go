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

// Functions yields every function that has code, and every place where one was inlined. It reads all of the DWARF.
func (t *Table) Functions() iter.Seq[Function] {
	return func(yield func(Function) bool) {
		for _, offset := range t.main.allStarts() {
			u := t.main.readUnit(offset) // not kept, which bounds memory
			if u == nil {
				continue
			}
			u.indexScopes()
			for i, s := range u.scopes {
				if i > 0 && u.scopes[i-1].entry == s.entry {
					continue
				}
				e := u.entryAt(s.entry)
				if !yield(Function{u.name(&e, 0), s.Start, s.entry != s.function}) {
					return
				}
			}
		}
	}
}
