package mem

import (
	"bytes"
	"encoding/binary"
	"io"
)

// Cursor reads consecutive values from a slice. Past the end every read returns zero, and Err is
// io.ErrUnexpectedEOF.
type Cursor struct {
	data  []byte
	pos   int
	order binary.ByteOrder
	err   error
}

// NewCursor returns a Cursor at the start of data.
func NewCursor(data []byte, order binary.ByteOrder) *Cursor {
	return &Cursor{data: data, order: order}
}

// Err returns the first failure.
func (c *Cursor) Err() error { return c.err }

// Fail records err, unless an earlier failure is already recorded.
func (c *Cursor) Fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// Pos returns the offset of the next byte.
func (c *Cursor) Pos() int { return c.pos }

// Left returns the number of unread bytes: none after a failure, so that loops end.
func (c *Cursor) Left() int {
	if c.err != nil {
		return 0
	}
	return len(c.data) - c.pos
}

// MoveTo continues reading at an offset from the start.
func (c *Cursor) MoveTo(pos int) {
	if pos < 0 || pos > len(c.data) {
		c.Fail(io.ErrUnexpectedEOF)
		return
	}
	c.pos = pos
}

// Bytes returns the next size bytes without copying, or nil after a failure.
func (c *Cursor) Bytes(size int) []byte {
	if size < 0 || size > c.Left() {
		c.Fail(io.ErrUnexpectedEOF)
		return nil
	}
	c.pos += size
	return c.data[c.pos-size : c.pos : c.pos]
}

// U8 reads a byte.
func (c *Cursor) U8() uint8 {
	if data := c.Bytes(1); data != nil {
		return data[0]
	}
	return 0
}

// U16 reads 16 bits.
func (c *Cursor) U16() uint16 {
	if data := c.Bytes(2); data != nil {
		return c.order.Uint16(data)
	}
	return 0
}

// U32 reads 32 bits.
func (c *Cursor) U32() uint32 {
	if data := c.Bytes(4); data != nil {
		return c.order.Uint32(data)
	}
	return 0
}

// U64 reads 64 bits.
func (c *Cursor) U64() uint64 {
	if data := c.Bytes(8); data != nil {
		return c.order.Uint64(data)
	}
	return 0
}

// Word reads an unsigned integer of 4 or 8 bytes.
func (c *Cursor) Word(size Offset) uint64 {
	if size == 4 {
		return uint64(c.U32())
	}
	return c.U64()
}

// ULEB reads an unsigned LEB128 number. Bits past the 64th are dropped.
func (c *Cursor) ULEB() uint64 {
	value, _ := c.leb()
	return value
}

// SLEB reads a signed LEB128 number.
func (c *Cursor) SLEB() int64 {
	value, bits := c.leb()
	unused := 64 - min(bits, 64)
	return int64(value<<unused) >> unused
}

func (c *Cursor) leb() (value uint64, bits uint) {
	for {
		b := c.U8()
		value |= uint64(b&0x7f) << bits
		bits += 7
		if b < 0x80 {
			return value, bits
		}
	}
}

// CString reads text up to a zero byte, and moves past that byte.
func (c *Cursor) CString() string {
	text := c.Bytes(bytes.IndexByte(c.data[c.pos:], 0))
	c.U8()
	return string(text)
}
