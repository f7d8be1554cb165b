package code

import "corewalk/internal/mem"

// maxImplicitChecks is above the number of instructions in the largest compiled method.
const maxImplicitChecks = 1 << 20

// ImplicitHandler returns the code that takes over if the instruction at pc faults. Only an instruction
// that doubles as a check for null, or for a zero divisor, has such code.
func (c *Cache) ImplicitHandler(blob *Blob, pc mem.Addr) (mem.Addr, bool) {
	// The table is a count, and then a pair of 32-bit offsets into the code for each check.
	const countSize, entrySize = 4, 8
	table, r := blob.Compiled.implicitChecks, c.memory.Metadata().Reader()
	if table.Size() < countSize+entrySize {
		return 0, false
	}
	count := min(mem.Offset(r.U32(table.Start)), (table.Size()-countSize)/entrySize, maxImplicitChecks)
	entries := mem.NewCursor(r.Bytes(table.Start.Add(countSize), int(count*entrySize)), c.memory.Order)
	for r.Err() == nil && entries.Left() >= entrySize {
		if check, handler := entries.U32(), entries.U32(); mem.Offset(check) == pc.Sub(blob.Code.Start) {
			return blob.Code.Start.Add(mem.Offset(handler)), true
		}
	}
	return 0, false
}

func (c *Cache) implicitChecks(blob mem.Addr) (table mem.Range) {
	l, r := &c.compiled, c.memory.Reader()
	switch {
	case !l.ImplicitChecks.Present:
	case !l.Immutable.Present:
		table = mem.Range{Start: addressIn(r, l.ImplicitChecks, blob, blob), End: addressIn(r, c.blob.Size, blob, blob)}
	case l.Handlers.Present:
		block := l.Immutable.Ptr(r, blob)
		table = mem.Range{Start: addressIn(r, l.ImplicitChecks, blob, block), End: addressIn(r, l.Handlers, blob, block)}
	}
	if r.Err() != nil {
		return mem.Range{}
	}
	return table
}
