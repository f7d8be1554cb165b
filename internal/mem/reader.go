package mem

import "bytes"

// Reader reads values at given addresses. After a failure every read returns zero, and Err has the
// first fault: check it before trusting any value.
type Reader struct {
	memory *Memory
	err    error
}

// Reader returns a Reader with no error yet.
func (m *Memory) Reader() *Reader { return &Reader{memory: m} }

// Err returns the first failure.
func (r *Reader) Err() error { return r.err }

// Fail records err, unless an earlier failure is already recorded.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// Bytes returns size read-only bytes, or nil after a failure.
func (r *Reader) Bytes(addr Addr, size int) []byte {
	if r.err != nil {
		return nil
	}
	var data []byte
	data, r.err = r.memory.Bytes(addr, size)
	return data
}

// KeptBytes is Bytes, followed by Memory.KeepWhole.
func (r *Reader) KeptBytes(addr Addr, size int) []byte {
	data := r.Bytes(addr, size)
	r.memory.KeepWhole(Span(addr, Offset(len(data))))
	return data
}

// U8 reads a byte.
func (r *Reader) U8(addr Addr) uint8 {
	if data := r.Bytes(addr, 1); r.err == nil {
		return data[0]
	}
	return 0
}

// U16 reads 16 bits.
func (r *Reader) U16(addr Addr) uint16 {
	if data := r.Bytes(addr, 2); r.err == nil {
		return r.memory.Order.Uint16(data)
	}
	return 0
}

// U32 reads 32 bits.
func (r *Reader) U32(addr Addr) uint32 {
	if data := r.Bytes(addr, 4); r.err == nil {
		return r.memory.Order.Uint32(data)
	}
	return 0
}

// U64 reads 64 bits.
func (r *Reader) U64(addr Addr) uint64 {
	if data := r.Bytes(addr, 8); r.err == nil {
		return r.memory.Order.Uint64(data)
	}
	return 0
}

// I32 reads a signed 32-bit integer.
func (r *Reader) I32(addr Addr) int32 { return int32(r.U32(addr)) }

// I64 reads a signed 64-bit integer.
func (r *Reader) I64(addr Addr) int64 { return int64(r.U64(addr)) }

// Uint reads an unsigned integer of 1, 2, 4 or 8 bytes.
func (r *Reader) Uint(addr Addr, size Offset) uint64 {
	switch size {
	case 1:
		return uint64(r.U8(addr))
	case 2:
		return uint64(r.U16(addr))
	case 4:
		return uint64(r.U32(addr))
	default:
		return r.U64(addr)
	}
}

// Int reads a signed integer of 1, 2, 4 or 8 bytes.
func (r *Reader) Int(addr Addr, size Offset) int64 {
	unused := 64 - 8*uint(size)
	return int64(r.Uint(addr, size)<<unused) >> unused
}

// Word reads an unsigned integer of the target's word size.
func (r *Reader) Word(addr Addr) uint64 { return r.Uint(addr, r.memory.WordSize) }

// Ptr reads an address.
func (r *Reader) Ptr(addr Addr) Addr { return Addr(r.Word(addr)) }

// CString reads text up to a zero byte, or its first limit bytes if it is longer.
func (r *Reader) CString(addr Addr, limit int) string {
	// The end is searched for first, so that a pack records the text and not what follows it.
	source, length := r.memory.Search().Source, 0
	for r.err == nil && length < limit {
		piece, err := source.View(addr.Add(Offset(length)), min(limit-length, smallestPage))
		r.Fail(err)
		if end := bytes.IndexByte(piece, 0); end >= 0 {
			return string(bytes.TrimSuffix(r.Bytes(addr, length+end+1), []byte{0}))
		}
		length += len(piece)
	}
	return string(r.Bytes(addr, length))
}
