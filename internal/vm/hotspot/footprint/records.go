package footprint

import (
	"corewalk/internal/mem"
	"corewalk/internal/process"
)

// The JVM exports few of the records in which it keeps its reservations. They are found by following pointers
// from what it does export, and known by an address and a size that agree with the process's mappings.

const smallestPage = 4096

// search follows pointers through the JVM's native records.
type search struct {
	process *process.Process
	// records is where they can be: in pages that the process holds, anonymous, and in no region that is known.
	records mem.Ranges
	// anonymous is where a reservation can be.
	anonymous mem.Ranges
}

func newSearch(p *process.Process, held, known mem.Ranges) *search {
	var anonymous, writable mem.Ranges
	for _, m := range p.Mappings {
		if m.Path == "" || m.Path == hugePagesPath {
			anonymous = anonymous.Append(m.Range)
		}
		if m.Path == "" && m.Write {
			writable = writable.Append(m.Range)
		}
	}
	return &search{p, writable.Intersect(held).Without(known), anonymous.Without(known)}
}

// hugePagesPath is what the kernel calls anonymous memory from its pool of huge pages.
const hugePagesPath = "/anon_hugepage"

// words returns those of a record, up to the first that can't be read.
func (s *search) words(record mem.Range) []mem.Addr {
	memory := s.process.Memory
	c := mem.NewCursor(memory.Search().Peek(record), memory.Order)
	words := make([]mem.Addr, c.Left()/int(memory.WordSize))
	for i := range words {
		words[i] = mem.Addr(c.Word(memory.WordSize))
	}
	return words
}

// crawl visits the records that some words point to, and those that these do, to a depth. Each has at most size words.
func (s *search) crawl(roots []mem.Addr, depth, size int, visit func(record mem.Addr, words []mem.Addr)) {
	const mostRecords = 100_000
	word, seen := s.process.Memory.WordSize, map[mem.Addr]bool{}
	for ; depth > 0; depth-- {
		var next []mem.Addr
		for _, record := range roots {
			if record.AlignDown(word) != record || seen[record] || !s.records.Contains(record) || len(seen) == mostRecords {
				continue
			}
			seen[record] = true
			words := s.words(mem.Span(record, mem.Offset(size)*word))
			visit(record, words)
			next = append(next, words...)
		}
		roots = next
	}
}

// isReservation reports whether a range begins a page, and lies wholly in anonymous memory of no known use.
func (s *search) isReservation(r mem.Range, most mem.Offset) bool {
	return r.Start%smallestPage == 0 && r.Size() > 0 && r.Size() <= most && s.anonymous.SizeWithin(r) == r.Size()
}

// variables returns the words of libjvm's data that may point to a record.
func (f *Reader) variables() (words []mem.Addr) {
	for _, data := range f.Libjvm.Data() {
		for _, value := range f.Process.Memory.Search().Words(data) {
			if value >= smallestPage && !f.Libjvm.Contains(value) {
				words = append(words, value)
			}
		}
	}
	return words
}
