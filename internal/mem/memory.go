package mem

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
)

// MaxCopy limits a read that must be pieced together, so that a garbage length can't exhaust memory.
const MaxCopy = 1 << 30

// smallestPage is the step by which a scan skips a hole of unknown size.
const smallestPage = 4096

// Source supplies a target's bytes. It is safe for concurrent use.
type Source interface {
	// View returns the bytes at addr: at least one and at most size, as many as lie together.
	// They are read-only and stay valid until the target is closed. The error is a *Fault.
	View(addr Addr, size int) ([]byte, error)
}

// Memory is the address space of a target, with its word size and byte order.
type Memory struct {
	Source   Source
	Order    binary.ByteOrder
	WordSize Offset
}

// Bytes returns exactly size read-only bytes at addr. It copies only if they lie in several pieces.
func (m *Memory) Bytes(addr Addr, size int) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	if size < 0 {
		return nil, fmt.Errorf("implausible length %d at %v", size, addr)
	}
	piece, err := m.Source.View(addr, size)
	if err != nil || len(piece) == size {
		return piece, err
	}
	if size > MaxCopy {
		return nil, fmt.Errorf("implausible length %d at %v", size, addr)
	}
	// Grown piece by piece: a garbage length mostly faults before it costs much.
	joined := append(make([]byte, 0, min(size, 1<<16)), piece...)
	for len(joined) < size {
		if piece, err = m.Source.View(addr.Add(Offset(len(joined))), size-len(joined)); err != nil {
			return nil, err
		}
		joined = append(joined, piece...)
	}
	return joined, nil
}

// Ptr reads one word. For several reads with one error check, use Reader.
func (m *Memory) Ptr(addr Addr) (Addr, error) {
	r := m.Reader()
	value := r.Ptr(addr)
	return value, r.Err()
}

// Pieces yields the readable parts of a range in order, and skips its holes.
func (m *Memory) Pieces(within Range) iter.Seq2[Addr, []byte] {
	return func(yield func(Addr, []byte) bool) {
		source := m.readFor(ForScan).Source
		for addr := within.Start; addr < within.End; {
			piece, err := source.View(addr, int(min(within.End-addr, MaxCopy)))
			next := addr.Add(Offset(len(piece)))
			if err != nil {
				next = afterHole(addr, err)
			} else if !yield(addr, piece) {
				return
			}
			if next <= addr { // wrapped around
				return
			}
			addr = next
		}
	}
}

// Words yields each aligned, readable word of a range with its address.
func (m *Memory) Words(within Range) iter.Seq2[Addr, Addr] {
	return func(yield func(slot, value Addr) bool) {
		for start, piece := range m.Pieces(within) {
			c := NewCursor(piece, m.Order)
			c.MoveTo(int(start.AlignUp(m.WordSize).Sub(start)))
			for c.Left() >= int(m.WordSize) {
				if !yield(start.Add(Offset(c.Pos())), Addr(c.Word(m.WordSize))) {
					return
				}
			}
		}
	}
}

// Peek returns a range up to its first hole. It is for a record whose end only decoding tells.
func (m *Memory) Peek(within Range) []byte {
	scan := m.readFor(ForScan)
	data, err := scan.Bytes(within.Start, int(within.Size()))
	if fault, ok := errors.AsType[*Fault](err); ok && within.Contains(fault.Addr) {
		data, _ = scan.Bytes(within.Start, int(fault.Addr.Sub(within.Start)))
	}
	return data
}

func afterHole(addr Addr, err error) Addr {
	if fault, ok := errors.AsType[*Fault](err); ok && fault.Resume > addr {
		return fault.Resume
	}
	return (addr + 1).AlignUp(smallestPage)
}
