package ilmap

import (
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/eglib"
)

// Stream reads consecutive values of a record whose length is not known beforehand. After a failure
// every read returns zero.
type Stream struct {
	memory *mem.Memory
	r      *mem.Reader
	at     mem.Addr
	// ahead holds the bytes from aheadAt on, since most values are read a byte at a time.
	ahead   []byte
	aheadAt mem.Addr
}

// NewStream returns a Stream at an address.
func NewStream(memory *mem.Memory, at mem.Addr) *Stream {
	return &Stream{memory: memory, r: memory.Metadata().Reader(), at: at}
}

// Err returns the first failure.
func (s *Stream) Err() error { return s.r.Err() }

// Failf records a failure, unless there is one already.
func (s *Stream) Failf(format string, args ...any) { s.r.Fail(fmt.Errorf(format, args...)) }

// At returns the address of the next byte.
func (s *Stream) At() mem.Addr { return s.at }

// MoveTo continues at an address.
func (s *Stream) MoveTo(at mem.Addr) { s.at = at }

// Skip passes over bytes without reading them.
func (s *Stream) Skip(size int) { s.at = s.at.Add(mem.Offset(size)) }

// Peek returns the next byte without moving on.
func (s *Stream) Peek() byte {
	if s.r.Err() == nil && s.at-s.aheadAt >= mem.Addr(len(s.ahead)) {
		s.readAhead()
	}
	if s.r.Err() != nil {
		return 0
	}
	return s.ahead[s.at-s.aheadAt]
}

func (s *Stream) readAhead() {
	size := 256
	if _, packing := s.memory.Source.(mem.Recorder); packing {
		size = 1 // what follows the record may be anyone's data
	}
	var err error
	s.ahead, err = s.memory.Metadata().Source.View(s.at, size)
	s.aheadAt = s.at
	s.r.Fail(err)
}

// U8 reads a byte.
func (s *Stream) U8() byte {
	b := s.Peek()
	s.at++
	return b
}

// Bytes reads size bytes.
func (s *Stream) Bytes(size int) []byte {
	data := s.r.Bytes(s.at, size)
	s.Skip(size)
	return data
}

// Ptr reads a pointer, which need not be aligned.
func (s *Stream) Ptr() mem.Addr {
	value := s.r.Ptr(s.at)
	s.at = s.at.Add(eglib.Word)
	return value
}

// CString reads text and the zero byte after it.
func (s *Stream) CString() string {
	const limit = 4096
	text := s.r.CString(s.at, limit)
	s.Skip(len(text) + 1)
	return text
}

// ULEB reads an unsigned LEB128 number of 32 bits.
func (s *Stream) ULEB() int {
	value, _ := s.leb()
	return int(value)
}

// SLEB reads a signed LEB128 number of 32 bits.
func (s *Stream) SLEB() int {
	value, bits := s.leb()
	unused := 32 - min(bits, 32)
	return int(int32(value<<unused) >> unused)
}

func (s *Stream) leb() (value uint32, bits uint) {
	for more := true; more; bits += 7 {
		if bits > 32 {
			s.Failf("the number before %v is too long", s.at)
		}
		b := s.U8()
		value |= uint32(b&0x7f) << bits
		more = b >= 0x80
	}
	return value, bits
}

// Value reads a number as the AOT compiler writes them: like ECMA-335's compressed integers, with
// 0xff announcing all 32 bits.
func (s *Stream) Value() int {
	first := s.U8()
	value, more := uint32(first), 0
	switch {
	case first == 0xff:
		value, more = 0, 4
	case first >= 0xc0:
		value, more = value&0x1f, 3
	case first >= 0x80:
		value, more = value&0x3f, 1
	}
	for range more {
		value = value<<8 | uint32(s.U8())
	}
	return int(int32(value))
}

// Bounded fails unless count is a believable number of items, and returns it.
func (s *Stream) Bounded(count, limit int) int {
	if count < 0 || count > limit {
		s.Failf("implausible count %d before %v", count, s.at)
	}
	if s.Err() != nil {
		return 0
	}
	return count
}
