package heapwalk

import (
	"fmt"
	"math/bits"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

const wordBits = 64

// marks says where the live objects of one part start, up to end. They are the tracer's or G1's.
type marks struct {
	words []uint64
	// Bit n stands for the address first + n<<shift.
	first, end mem.Addr
	shift      uint

	buffer []byte
}

func (s *Scanner) loadMarks(p *part) error {
	m := &s.marks
	m.end = 0
	if s.live != nil {
		m.words, m.first = s.live.Words(p.Range)
		m.end, m.shift = p.End, uint(bits.TrailingZeros(heap.Unit))
		return nil
	}
	if p.MarkedBelow <= p.Start {
		return nil
	}
	end := min(p.MarkedBelow, p.End)
	words, first := p.Marks.Bytes(mem.Range{Start: p.Start, End: end})
	m.buffer = slices.Grow(m.buffer[:0], int(words.Size()))
	data, err := s.Process.ReadBulk(words.Start, m.buffer[:words.Size()])
	if err != nil {
		return fmt.Errorf("G1's marks: %w", err)
	}
	m.words = slices.Grow(m.words[:0], len(data)/8)[:len(data)/8]
	for i := range m.words {
		m.words[i] = s.U64(data[8*i:])
		if s.header.swapped && s.Objects.Memory.WordSize == 4 {
			m.words[i] = bits.RotateLeft64(m.words[i], 32)
		}
	}
	m.first, m.end, m.shift = first, end, uint(bits.TrailingZeros64(uint64(s.Collector.Alignment)))
	return nil
}

// scanCounting is Scan for a region of which G1 has counted the marked bytes.
func (s *Scanner) scanCounting(p *part, visit func([]Object) bool) (mem.Range, error) {
	var sum mem.Offset
	end, err := s.scan(p, func(objects []Object) bool {
		for i := range objects {
			if objects[i].Addr < p.MarkedBelow {
				sum += objects[i].Size
			}
		}
		return visit(objects)
	})
	if miss := p.Marked.Miss(sum); err == nil && end >= p.End && miss > 0 {
		return mem.Span(p.Start, min(miss, p.Size())), fmt.Errorf("G1's marks lead to %d bytes of objects, but it counted %d", sum, p.Marked.Most)
	}
	return mem.Range{Start: end, End: p.End}, err
}

// next returns the first marked address from addr on, or end.
func (m *marks) next(addr mem.Addr) mem.Addr {
	for bit := int((addr - m.first) >> m.shift); bit/wordBits < len(m.words); bit += wordBits - bit%wordBits {
		if set := m.words[bit/wordBits] >> (bit % wordBits); set != 0 {
			return min(m.first+mem.Addr(bit+bits.TrailingZeros64(set))<<m.shift, m.end)
		}
	}
	return m.end
}

// markIterator holds the bits of words[0] that are still to come. The lowest of all is base bits past the start.
type markIterator struct {
	words     []uint64
	set, base uint64
	shift     uint
}

// iterate begins at a marked address.
func (m *marks) iterate(start mem.Addr) markIterator {
	bit := uint64(start-m.first) >> m.shift
	words := m.words[bit/wordBits:]
	return markIterator{words: words, set: words[0] >> (bit % wordBits) << (bit % wordBits), base: -(bit % wordBits), shift: m.shift}
}
