package code

import (
	"cmp"

	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/aot"
	"corewalk/internal/vm/mono/ilmap"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/names"
)

// A MonoJitInfo is followed by its clauses, and then by the parts that its flags announce.
const (
	clauseSize   = 8 * word
	clauseTry    = word
	clauseCode   = 3 * word
	clauseClass  = 7 * word
	clauseFilter = clauseClass
	genericSize  = 4 * word
)

// firstClause returns where an entry's clauses start. The header gained a field after Mono 5.14; the first
// entries that tell the two sizes apart settle it.
func (m *Map) firstClause(e entry) (mem.Addr, error) {
	roots := m.roots
	if roots.infoHeader == 0 {
		roots.infoHeader = m.headerShownBy(e)
	}
	for other := range openTable(roots.memory.Metadata().Reader(), roots.layout.Root.Add(roots.layout.Domain.CodeTable)).after(0) {
		if roots.infoHeader != 0 {
			break
		}
		roots.infoHeader = m.headerShownBy(other)
	}
	if roots.infoHeader == 0 {
		return 0, m.loader.NotFound(layout.Unknown("MonoJitInfo"))
	}
	return e.addr.Add(roots.infoHeader), nil
}

// headerShownBy returns the one size of header with which an entry makes sense, or zero.
func (m *Map) headerShownBy(e entry) (header mem.Offset) {
	memory := m.roots.memory
	for _, size := range []mem.Offset{6 * word, 7 * word, 8 * word} {
		// A size that is too large leads past the entry's end.
		if !e.hasTrailerAt(memory.Search(), size) || !e.hasTrailerAt(memory, size) {
			continue
		}
		if header != 0 {
			return 0
		}
		header = size
	}
	return header
}

func (e entry) hasTrailerAt(memory *mem.Memory, header mem.Offset) bool {
	const maxArguments = 1 << 12
	r, start := memory.Reader(), e.addr.Add(header)
	if e.flags&clauseCountMask > 0 {
		return r.U32(start) <= uint32(cil.ClauseFault) && e.code.Contains(r.Ptr(start.Add(clauseTry))) &&
			e.code.Contains(r.Ptr(start.Add(clauseCode)))
	}
	if e.flags&hasFrameInfo == 0 {
		return false
	}
	at := frameInfo(r, e, start)
	arguments, epilog := r.U32(at), mem.Offset(r.U32(at.Add(4)))
	return arguments < maxArguments && 0 < epilog && epilog < e.code.Size()
}

func genericInfo(e entry, clauses mem.Addr) mem.Addr {
	return clauses.Add(mem.Offset(e.flags&clauseCountMask) * clauseSize)
}

func frameInfo(r *mem.Reader, e entry, clauses mem.Addr) mem.Addr {
	const holesHeader, holeSize = 4, 8
	at := genericInfo(e, clauses)
	if e.flags&hasGenericInfo != 0 {
		at = at.Add(genericSize)
	}
	if e.flags&hasHoles != 0 {
		at = at.Add(holesHeader + holeSize*mem.Offset(r.U16(at)))
	}
	return at
}

// readUnwind fills in how to unwind a frame of an entry's code.
func (m *Map) readUnwind(u *Unit) error {
	e, r := u.entry, m.roots.memory.Metadata().Reader()
	if e.flags&(hasFrameInfo|hasOwnUnwind) != 0 {
		clauses, err := m.firstClause(e)
		r.Fail(err)
		at := frameInfo(r, e, clauses)
		if e.flags&hasFrameInfo != 0 {
			u.Epilog, at = e.code.End.Add(-mem.Offset(r.U32(at.Add(4)))), at.Add(8)
		}
		if e.flags&hasThunks != 0 {
			at = at.Add(8)
		}
		if e.flags&hasOwnUnwind != 0 {
			u.Unwind = r.Bytes(r.Ptr(at), int(r.U16(at.Add(word))))
			return r.Err()
		}
	}
	u.Unwind = readProgram(r, r.Ptr(m.roots.programs), e.unwind)
	return r.Err()
}

// Clauses returns the code's exception clauses, the innermost first, or with an error what could be read of them.
func (u *Unit) Clauses() ([]aot.Clause, error) {
	if u.compiled != nil {
		return u.compiled.Clauses, nil
	}
	if u.entry.flags&clauseCountMask == 0 || u.clauses != nil {
		return u.clauses, u.clausesErr
	}
	first, err := u.m.firstClause(u.entry)
	for at := first; err == nil && at < genericInfo(u.entry, first); at = at.Add(clauseSize) {
		r := u.m.roots.memory.Metadata().Reader()
		clause := aot.Clause{Kind: cil.ClauseKind(r.U32(at))}
		switch err = r.Err(); clause.Kind {
		case cil.ClauseCatch:
			clause.Class = at.Add(clauseClass)
		case cil.ClauseFilter:
			clause.Entry = r.Ptr(at.Add(clauseFilter))
		default:
			clause.Entry = r.Ptr(at.Add(clauseCode))
		}
		clause.Try = mem.Range{Start: r.Ptr(at.Add(clauseTry)), End: r.Ptr(at.Add(clauseTry + word))}
		u.clauses, u.clausesErr = append(u.clauses, clause), cmp.Or(u.clausesErr, r.Err())
	}
	return u.clauses, cmp.Or(u.clausesErr, err)
}

// FinallyAt returns where the code starts of each finally clause that protects pc.
func (u *Unit) FinallyAt(pc mem.Addr) (handlers []mem.Addr) {
	clauses, _ := u.Clauses()
	for _, clause := range clauses {
		if clause.Kind == cil.ClauseFinally && clause.Try.Contains(pc) {
			handlers = append(handlers, clause.Entry)
		}
	}
	return handlers
}

// Catchers returns the classes that the code catches at pc. A nil one stands for a filter, which may catch any.
func (u *Unit) Catchers(pc mem.Addr) (caught []*names.Type, _ error) {
	clauses, err := u.Clauses()
	for _, clause := range clauses {
		if clause.Try.Contains(pc) && (clause.Kind == cil.ClauseCatch || clause.Kind == cil.ClauseFilter) {
			class, classErr := u.caughtBy(clause)
			caught, err = append(caught, class), cmp.Or(err, classErr)
		}
	}
	return caught, err
}

func (u *Unit) caughtBy(clause aot.Clause) (*names.Type, error) {
	if u.compiled != nil {
		return u.compiled.Caught(clause, u.m.loader.Metadata)
	}
	addr, err := u.m.roots.memory.Ptr(clause.Class)
	if clause.Class == 0 || addr == 0 && err == nil {
		return nil, nil
	}
	class, classErr := u.m.loader.Class(addr)
	if err := cmp.Or(err, classErr); err != nil {
		return nil, err
	}
	return class.Name, nil
}

// Context says where code that several generic instances share keeps what tells them apart: the object,
// the class's vtable or the method's context. It is nil for other code.
func (u *Unit) Context() *ilmap.Location {
	if u.compiled != nil {
		return u.compiled.Context
	}
	if u.entry.flags&hasGenericInfo == 0 {
		return nil
	}
	const offset, register, flags, present, inRegister = 3 * word, 3*word + 4, 3*word + 5, 1, 2
	clauses, err := u.m.firstClause(u.entry)
	r, at := u.m.roots.memory.Metadata().Reader(), genericInfo(u.entry, clauses)
	location := &ilmap.Location{Mode: ilmap.OnStack, Register: int(r.U8(at.Add(register))), Offset: mem.Offset(r.I32(at.Add(offset)))}
	if r.U8(at.Add(flags))&inRegister != 0 {
		location.Mode = ilmap.InRegister
	}
	if r.U8(at.Add(flags))&present == 0 || err != nil {
		return nil
	}
	return location
}
