// Package mem reads the memory of a target: addresses, typed faults, and readers with a sticky error.
package mem

import "strconv"

// Addr is an address in the target.
type Addr uint64

// Offset is a distance in bytes, such as that of a field from the start of its structure.
type Offset int64

// Add returns the address that lies offset bytes after a.
func (a Addr) Add(offset Offset) Addr { return a + Addr(offset) }

// Sub returns the distance from base to a.
func (a Addr) Sub(base Addr) Offset { return Offset(a - base) }

// AlignDown rounds a down to a multiple of unit, a power of two.
func (a Addr) AlignDown(unit Offset) Addr { return a &^ Addr(unit-1) }

// AlignUp rounds a up to a multiple of unit, a power of two.
func (a Addr) AlignUp(unit Offset) Addr { return a.Add(unit - 1).AlignDown(unit) }

func (a Addr) String() string { return "0x" + strconv.FormatUint(uint64(a), 16) }

// IsData reports whether a is too far from any address to have been one, and is no repeated filler such as
// 0x4141414141414141. A message must not show it: what overwrites a pointer can be a password.
func (a Addr) IsData() bool {
	top := int64(a) >> 48
	return top != 0 && top != -1 && a>>32 != a&(1<<32-1)
}

// Range holds the addresses from Start up to, but not including, End.
type Range struct {
	Start, End Addr
}

// Span returns the range of size bytes that begins at start.
func Span(start Addr, size Offset) Range { return Range{start, start.Add(size)} }

// Contains reports whether addr lies in the range.
func (r Range) Contains(addr Addr) bool { return r.Start <= addr && addr < r.End }

// Size returns the number of bytes in the range.
func (r Range) Size() Offset { return r.End.Sub(r.Start) }

func (r Range) String() string { return r.Start.String() + "-" + r.End.String() }

// MarshalText writes hex, since a number in JSON is not safe beyond 53 bits.
func (a Addr) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Addr) UnmarshalText(text []byte) error {
	value, err := strconv.ParseUint(string(text), 0, 64)
	*a = Addr(value)
	return err
}
