package meta

import "corewalk/internal/mem"

// Stream reads the VM's compressed streams: line tables, field lists, scope records and oop maps.
type Stream struct {
	*mem.Cursor
	// excluded is 1 where the encoding avoids zero bytes by storing each byte plus one.
	excluded uint32
}

// zeroFreeSince is the first release whose compressed integers hold no zero byte.
const zeroFreeSince = 20

// Stream returns a Stream at the start of data.
func (l *Layout) Stream(data []byte) Stream {
	s := Stream{Cursor: mem.NewCursor(data, l.tables.Memory.Order)}
	if l.tables.Version.Feature >= zeroFreeSince {
		s.excluded = 1
	}
	return s
}

// Uint reads an integer in Pack200's UNSIGNED5 coding: up to five digits in base 64, the least
// significant first, of which all but the last are among a byte's top 64 values.
func (s Stream) Uint() uint32 {
	const maxBytes, digitBits, firstHighByte = 5, 6, 192
	var sum uint32
	for i := range maxBytes {
		b := uint32(s.U8())
		sum += (b - s.excluded) << (digitBits * i)
		if b < firstHighByte {
			break
		}
	}
	return sum
}

// Int reads an integer whose sign is in its lowest bit.
func (s Stream) Int() int32 {
	folded := s.Uint()
	return int32(folded>>1) ^ -int32(folded&1)
}
