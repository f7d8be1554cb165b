// Package eglib reads the containers of Mono's own C library out of a 64-bit target.
package eglib

import (
	"errors"
	"fmt"

	"corewalk/internal/mem"
)

// Word is the size of a pointer in every Mono that is supported.
const Word mem.Offset = 8

// maxEntries bounds a container, which can be garbage or cyclic.
const maxEntries = 1 << 24

// ErrShape says that memory does not hold the container that was expected there.
var ErrShape = errors.New("not the expected container")

// Entry is a key with its value.
type Entry struct{ Key, Value mem.Addr }

// List returns the items of a GSList that has at most limit of them.
func List(memory *mem.Memory, node mem.Addr, limit int) ([]mem.Addr, error) {
	var items []mem.Addr
	for r := memory.Reader(); node != 0; {
		item, next := r.Ptr(node), r.Ptr(node.Add(Word))
		if r.Err() != nil {
			return items, r.Err()
		}
		if len(items) == limit {
			return items, fmt.Errorf("list at %v has over %d items: %w", node, limit, ErrShape)
		}
		items, node = append(items, item), next
	}
	return items, nil
}

// Words reads an array of pointers.
func Words(memory *mem.Memory, start mem.Addr, count int) ([]mem.Addr, error) {
	data, err := memory.Bytes(start, count*int(Word))
	words := make([]mem.Addr, len(data)/int(Word))
	for i := range words {
		words[i] = mem.Addr(memory.Order.Uint64(data[i*int(Word):]))
	}
	return words, err
}

// Table is a GHashTable or a MonoGHashTable. Both start with a hash function and a comparison.
type Table struct {
	memory *mem.Memory
	// buckets holds the chains of a GHashTable, or the keys of a MonoGHashTable, which also has values.
	buckets, values mem.Addr
	size, used      int
}

// OpenTable reads the header of a GHashTable.
func OpenTable(memory *mem.Memory, addr mem.Addr) (Table, error) {
	r := memory.Reader()
	table := Table{memory: memory, buckets: r.Ptr(addr.Add(2 * Word))}
	return table.withCounts(r, addr, 3*Word)
}

// OpenObjectTable reads the header of a MonoGHashTable, whose entries the collector can see.
func OpenObjectTable(memory *mem.Memory, addr mem.Addr) (Table, error) {
	r := memory.Reader()
	table := Table{memory: memory, buckets: r.Ptr(addr.Add(2 * Word)), values: r.Ptr(addr.Add(3 * Word))}
	if table.values == 0 {
		r.Fail(ErrShape)
	}
	return table.withCounts(r, addr, 4*Word)
}

func (t Table) withCounts(r *mem.Reader, addr mem.Addr, counts mem.Offset) (Table, error) {
	t.size, t.used = int(r.I32(addr.Add(counts))), int(r.I32(addr.Add(counts+4)))
	const maxLoad = 4
	if r.Ptr(addr) == 0 || t.buckets == 0 || t.size < 1 || t.size > maxEntries || t.used < 0 || t.used > maxLoad*t.size {
		r.Fail(ErrShape)
	}
	if r.Err() != nil {
		return Table{}, r.Err()
	}
	t.memory.KeepWhole(mem.Span(addr.Add(counts), 8))
	return t, nil
}

// Len returns the number of entries that the table claims to have.
func (t Table) Len() int { return t.used }

// Entries returns the first limit entries, or with an error those that could be read.
func (t Table) Entries(limit int) ([]Entry, error) {
	if t.size == 0 {
		return nil, nil
	}
	var entries []Entry
	// One more than used: a thread may have been stopped between inserting and counting.
	limit = min(limit, t.used+1)
	r := t.memory.Metadata().Reader()
	for i := 0; i < t.size && len(entries) < limit && r.Err() == nil; i++ {
		at := mem.Offset(i) * Word
		first := r.Ptr(t.buckets.Add(at))
		if t.values == 0 {
			entries = appendChain(r, entries, first, limit)
		} else if first != 0 {
			if value := r.Ptr(t.values.Add(at)); r.Err() == nil {
				entries = append(entries, Entry{first, value})
			}
		}
	}
	return entries, r.Err()
}

// All returns every entry, or with an error those that could be read.
func (t Table) All() ([]Entry, error) { return t.Entries(maxEntries) }

func appendChain(r *mem.Reader, entries []Entry, slot mem.Addr, limit int) []Entry {
	for ; slot != 0 && len(entries) < limit; slot = r.Ptr(slot.Add(2 * Word)) {
		if entry := (Entry{r.Ptr(slot), r.Ptr(slot.Add(Word))}); r.Err() == nil {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Lookup returns the value for a pointer key in a GHashTable, or zero if there is none.
// The table's hash function is target code, so each that Mono uses for pointers is tried.
func (t Table) Lookup(key mem.Addr) (mem.Addr, error) {
	if t.size == 0 {
		return 0, nil
	}
	const goldenRatio, maxChain = 2654435761, 1 << 12
	r := t.memory.Metadata().Reader()
	for _, hash := range [...]uint32{uint32(key), uint32(key) >> 3 * goldenRatio, uint32(key) >> 3} {
		first := r.Ptr(t.buckets.Add(mem.Offset(hash%uint32(t.size)) * Word))
		for _, entry := range appendChain(r, nil, first, maxChain) {
			if entry.Key == key {
				return entry.Value, nil
			}
		}
	}
	return 0, r.Err()
}
