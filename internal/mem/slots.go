package mem

import (
	"encoding/binary"
	"slices"
)

// Slots are consecutive words among which registers were saved. A register can hold anything, so a
// pack may lack some of them.
type Slots struct {
	data     []byte
	order    binary.ByteOrder
	wordSize Offset
	// withheld is nil if every word is there.
	withheld []bool
}

// Slots reads count words. It fails if one can't be read, unless a pack has withheld it.
func (m *Memory) Slots(addr Addr, count int) (Slots, error) {
	size := Offset(count) * m.WordSize
	data, err := m.Bytes(addr, int(size))
	if err == nil || !IsWithheld(err) {
		return Slots{data: data, order: m.Order, wordSize: m.WordSize}, err
	}
	slots := Slots{make([]byte, size), m.Order, m.WordSize, make([]bool, count)}
	for i := range Offset(count) {
		word, err := m.Bytes(addr.Add(i*m.WordSize), int(m.WordSize))
		if err != nil && !IsWithheld(err) {
			return Slots{}, err
		}
		copy(slots.data[i*m.WordSize:], word)
		slots.withheld[i] = err != nil
	}
	return slots, nil
}

// Slot reads one saved register, and reports whether it is known.
func (m *Memory) Slot(addr Addr) (Addr, bool) {
	slots, _ := m.Slots(addr, 1)
	return slots.At(0)
}

// IsWithheld reports whether a read failed because a pack left out what could be private.
func IsWithheld(err error) bool { return FailedFor(err, Withheld) }

// Len returns the number of words.
func (s *Slots) Len() int {
	if len(s.data) == 0 {
		return 0
	}
	return len(s.data) / int(s.wordSize)
}

// At returns a word, and false if it is withheld or lies past the end.
func (s *Slots) At(i int) (Addr, bool) {
	at := i * int(s.wordSize)
	switch {
	case at < 0 || at >= len(s.data) || s.withheld != nil && s.withheld[i]:
		return 0, false
	case s.wordSize == 4:
		return Addr(s.order.Uint32(s.data[at:])), true
	default:
		return Addr(s.order.Uint64(s.data[at:])), true
	}
}

// From returns the words from the one at index i on.
func (s *Slots) From(i int) Slots {
	rest := *s
	i = min(i, s.Len())
	rest.data = s.data[i*int(s.wordSize):]
	if s.withheld != nil {
		rest.withheld = s.withheld[i:]
	}
	return rest
}

// Prefix returns the bytes before the first withheld word.
func (s *Slots) Prefix() []byte {
	if i := slices.Index(s.withheld, true); i >= 0 {
		return s.data[:i*int(s.wordSize)]
	}
	return s.data
}
