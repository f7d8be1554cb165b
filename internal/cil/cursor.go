package cil

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// ErrCutOff means that a structure runs past the end of the bytes that hold it.
var ErrCutOff = errors.New("the data ends early")

// A Cursor decodes little-endian values and ECMA-335's compressed integers from
// a slice. After its first error it returns zeros, and Err keeps that error.
// It does not build on mem.Cursor, whose choice of byte order slows a pass over an assembly by several percent.
type Cursor struct {
	data []byte
	pos  int
	err  error
}

// NewCursor returns a cursor at offset in data.
func NewCursor(data []byte, offset uint32) Cursor {
	if uint64(offset) > uint64(len(data)) {
		return Cursor{err: ErrCutOff}
	}
	return Cursor{data: data, pos: int(offset)}
}

// Err returns the first error.
func (c *Cursor) Err() error { return c.err }

// Left returns the number of bytes left, which is 0 after an error.
func (c *Cursor) Left() int { return len(c.data) - c.pos }

// Rest returns the bytes left, without consuming them.
func (c *Cursor) Rest() []byte { return c.data[c.pos:] }

// Pos returns the offset of the next byte.
func (c *Cursor) Pos() int { return c.pos }

// Fail stops the cursor, unless it has stopped already.
func (c *Cursor) Fail(err error) {
	if c.err == nil {
		c.pos, c.err = len(c.data), err
	}
}

// Failf is Fail with a new error.
func (c *Cursor) Failf(format string, args ...any) { c.Fail(fmt.Errorf(format, args...)) }

// Bytes consumes n bytes, without copying them.
func (c *Cursor) Bytes(n uint32) []byte {
	if uint64(n) > uint64(c.Left()) || c.err != nil {
		c.Fail(ErrCutOff)
		return nil
	}
	start := c.pos
	c.pos += int(n)
	return c.data[start:c.pos:c.pos]
}

// Sized consumes a compressed length, and that many bytes.
func (c *Cursor) Sized() []byte { return c.Bytes(c.Uint()) }

// U8 consumes one byte.
func (c *Cursor) U8() uint8 {
	if c.pos >= len(c.data) {
		c.Fail(ErrCutOff)
		return 0
	}
	c.pos++
	return c.data[c.pos-1]
}

// U16 consumes two bytes.
func (c *Cursor) U16() uint16 {
	if b := c.Bytes(2); b != nil {
		return binary.LittleEndian.Uint16(b)
	}
	return 0
}

// U32 consumes four bytes.
func (c *Cursor) U32() uint32 {
	if b := c.Bytes(4); b != nil {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

// U64 consumes eight bytes.
func (c *Cursor) U64() uint64 { return uint64(c.U32()) | uint64(c.U32())<<32 }

// GUID consumes sixteen bytes.
func (c *Cursor) GUID() (g GUID) {
	copy(g[:], c.Bytes(16))
	return g
}

// Uint consumes a compressed unsigned integer (II.23.2).
func (c *Cursor) Uint() uint32 {
	value, _ := c.compressed()
	return value
}

// Int consumes a compressed signed integer, whose sign is rotated into bit 0.
func (c *Cursor) Int() int32 {
	value, bits := c.compressed()
	if value&1 != 0 {
		return int32(value>>1) - 1<<(bits-1)
	}
	return int32(value >> 1)
}

func (c *Cursor) compressed() (value uint32, bits int) {
	first := uint32(c.U8())
	switch {
	case first < 0x80:
		return first, 7
	case first < 0xc0:
		return first&0x3f<<8 | uint32(c.U8()), 14
	case first < 0xe0:
		return first&0x1f<<24 | uint32(c.U8())<<16 | uint32(c.U8())<<8 | uint32(c.U8()), 29
	}
	c.Failf("%#x does not start a compressed integer", first)
	return 0, 7
}

// Count consumes the number of items that follow. Each takes a byte at least,
// so the result is safe to allocate for.
func (c *Cursor) Count() int {
	n := int(c.Uint())
	if n > c.Left() {
		c.Failf("%d items cannot fit in %d bytes", n, c.Left())
		return 0
	}
	return n
}

// maxName bounds a name, so that a heap without terminators costs little.
const maxName = 16 << 10

// CString consumes a string and the zero byte that ends it.
func (c *Cursor) CString() string {
	n := bytes.IndexByte(c.Rest()[:min(c.Left(), maxName+1)], 0)
	if n < 0 {
		c.Failf("a name is unterminated, or longer than %d bytes", maxName)
		return ""
	}
	return string(c.Bytes(uint32(n + 1))[:n])
}
