package hprof

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"corewalk/internal/mem"
)

const (
	pageWords = 128
	wordSpan  = 64 * alignment
	pageSpan  = pageWords * wordSpan
)

// idSet is a bitmap of addresses, with pages only where it has some.
type idSet struct {
	mutex sync.Mutex
	pages map[mem.Addr]*page
	most  int
}

type page struct {
	words [pageWords]uint64
	// before counts the ids in earlier pages, and within those before each eighth word. Only number sets them.
	before int
	within [pageWords / 8]uint16
}

// newIDSet returns a set whose memory stays in proportion to the size of a file.
func newIDSet(fileSize int) *idSet {
	const anyFile, bytesForAPage = 1 << 16, 4 << 10
	return &idSet{pages: map[mem.Addr]*page{}, most: anyFile + fileSize/bytesForAPage}
}

// idView is one goroutine's way into a set.
type idView struct {
	set    *idSet
	recent [1 << 15]struct {
		start mem.Addr
		page  *page
	}
	// full is set once the set had no room for an id.
	full bool
}

func (s *idSet) newView() *idView { return &idView{set: s} }

// page returns that of an id, or nil if the set has no room for it.
func (v *idView) page(id mem.Addr) *page {
	start, recent := id.AlignDown(pageSpan), &v.recent[id/pageSpan%mem.Addr(len(v.recent))]
	if recent.page == nil || recent.start != start {
		recent.start, recent.page = start, v.set.page(start)
	}
	return recent.page
}

func (s *idSet) page(start mem.Addr) *page {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.pages[start] == nil && len(s.pages) < s.most {
		s.pages[start] = &page{}
	}
	return s.pages[start]
}

func bitOf(id mem.Addr) (word int, bit uint64) {
	return int(id / wordSpan % pageWords), 1 << (id / alignment % 64)
}

// add reports whether an id is new, and had room.
func (v *idView) add(id mem.Addr) bool {
	p := v.page(id)
	if p == nil {
		v.full = true
		return false
	}
	word, bit := bitOf(id)
	return atomic.OrUint64(&p.words[word], bit)&bit == 0
}

// number gives each id a number from zero on, and returns how many there are. The set must not change any more.
func (s *idSet) number() (count int) {
	for _, p := range s.pages {
		p.before = count
		for i, word := range p.words {
			if i%8 == 0 {
				p.within[i/8] = uint16(count - p.before)
			}
			count += bits.OnesCount64(word)
		}
	}
	return count
}

// numberOf returns the number of an id, if the page has it.
func (p *page) numberOf(id mem.Addr) (int, bool) {
	word, bit := bitOf(id)
	if p == nil || p.words[word]&bit == 0 || !isAddress(id) {
		return 0, false
	}
	number := p.before + int(p.within[word/8]) + bits.OnesCount64(p.words[word]&(bit-1))
	for _, earlier := range p.words[word&^7 : word] {
		number += bits.OnesCount64(earlier)
	}
	return number, true
}
