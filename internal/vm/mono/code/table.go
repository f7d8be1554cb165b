package code

import (
	"fmt"
	"iter"
	"sort"

	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/eglib"
)

const word = eglib.Word

// Offsets in MonoJitInfo. Entries are checked against their table's bounds as they are read.
const (
	infoCode   = 2 * word
	infoUnwind = 3 * word
	infoSize   = 3*word + 4
	infoFlags  = 4 * word
)

// The flags of a MonoJitInfo.
const (
	clauseCountMask = 1<<15 - 1
	hasGenericInfo  = 1 << 16
	hasHoles        = 1 << 17
	hasFrameInfo    = 1 << 18
	hasThunks       = 1 << 19
	hasOwnUnwind    = 1 << 20
	fromAOT         = 1 << 21
	isAsync         = 1 << 25
	debuggerFlags   = 3<<23 | 3<<26
	isTrampoline    = 1 << 28
	isInterpreted   = 1 << 29
)

// entry is the head of a MonoJitInfo.
type entry struct {
	addr mem.Addr
	// owner is a method, a trampoline's record or an image. It is zero for code that was freed.
	owner         mem.Addr
	code          mem.Range
	unwind, flags uint32
}

func readEntry(r *mem.Reader, addr mem.Addr) entry {
	return entry{
		addr: addr, owner: r.Ptr(addr), unwind: r.U32(addr.Add(infoUnwind)), flags: r.U32(addr.Add(infoFlags)),
		code: mem.Span(r.Ptr(addr.Add(infoCode)), mem.Offset(r.U32(addr.Add(infoSize)))),
	}
}

// isJumpTrampoline reports whether the entry stands for a method that had no code when its address was taken, as
// for a delegate. The runtime files that trampoline under the method, with nothing filled in but its extent.
func (e entry) isJumpTrampoline() bool {
	const longest = 64
	return e.unwind == 0 && e.flags&^debuggerFlags == 0 && e.code.Size() <= longest
}

// table is a MonoJitInfoTable: chunks of entries, sorted by where their code ends. Mono reads it
// without a lock, so it is in order at every instant, though an entry may stand in it twice.
type table struct {
	r      *mem.Reader
	addr   mem.Addr
	chunks int
}

// Offsets in a table and in its chunks.
const (
	tableChunkCount = word
	tableChunks     = 2 * word
	chunkCount      = 4
	chunkCodeEnd    = word
	chunkEntries    = 3 * word

	chunkCapacity = 64
	maxChunks     = 1 << 20
)

// openTable opens the table to which a field of a domain points. A failure is left in r.
func openTable(r *mem.Reader, field mem.Addr) table {
	t := table{r: r, addr: r.Ptr(field)}
	if t.addr != 0 {
		t.chunks = int(r.U32(t.addr.Add(tableChunkCount)))
	}
	if t.chunks > maxChunks {
		r.Fail(fmt.Errorf("the code table at %v is damaged", t.addr))
		t.chunks = 0
	}
	return t
}

func (t table) chunk(i int) mem.Addr { return t.r.Ptr(t.addr.Add(tableChunks + mem.Offset(i)*word)) }

// after yields, in order, the entries whose code ends after addr.
func (t table) after(addr mem.Addr) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		// The last chunk's end is updated after an entry is added to it, so that chunk is always looked at.
		first := sort.Search(t.chunks-1, func(i int) bool { return addr < t.r.Ptr(t.chunk(i).Add(chunkCodeEnd)) })
		var last mem.Addr
		for i := max(first, 0); i < t.chunks && t.r.Err() == nil; i++ {
			chunk := t.chunk(i)
			at := func(j int) entry { return readEntry(t.r, t.r.Ptr(chunk.Add(chunkEntries+mem.Offset(j)*word))) }
			count := min(int(t.r.U32(chunk.Add(chunkCount))), chunkCapacity)
			for j := sort.Search(count, func(j int) bool { return addr < at(j).code.End }); j < count; j++ {
				e := at(j)
				if t.r.Err() != nil || e.addr != last && !yield(e) {
					return
				}
				last = e.addr
			}
		}
	}
}

// find returns the entry whose code holds addr. Freed code counts only if no other has taken its place.
func (t table) find(addr mem.Addr) (found entry, ok bool) {
	for e := range t.after(addr) {
		if e.code.Contains(addr) {
			found, ok = e, true
		}
		if e.owner != 0 {
			break
		}
	}
	return found, ok
}
