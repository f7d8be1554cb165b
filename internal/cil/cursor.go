package cil

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"corewalk/internal/mem"
)

// ErrCutOff means that a structure runs past the end of the bytes that hold it.
var ErrCutOff = errors.New("the data ends early")

// A Cursor is a little-endian mem.Cursor that also reads ECMA-335's compressed integers, and takes its 32-bit sizes.
type Cursor struct {
	mem.Cursor
	data []byte
}

// NewCursor returns a cursor at offset in data.
func NewCursor(data []byte, offset uint32) Cursor {
	c := Cursor{*mem.NewCursor(data, binary.LittleEndian), data}
	c.MoveTo(int(offset))
	return c
}

// Err returns the first error.
func (c *Cursor) Err() error {
	if err := c.Cursor.Err(); err != io.ErrUnexpectedEOF { //nolint:errorlint // mem.Cursor does not wrap it
		return err
	}
	return ErrCutOff
}

// Rest returns the bytes left, without consuming them.
func (c *Cursor) Rest() []byte { return c.data[len(c.data)-c.Left():] }

// Failf stops the cursor, unless it has stopped already.
func (c *Cursor) Failf(format string, args ...any) { c.Fail(fmt.Errorf(format, args...)) }

// Bytes consumes n bytes, without copying them.
func (c *Cursor) Bytes(n uint32) []byte { return c.Cursor.Bytes(int(n)) }

// Sized consumes a compressed length, and that many bytes.
func (c *Cursor) Sized() []byte { return c.Bytes(c.Uint()) }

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
