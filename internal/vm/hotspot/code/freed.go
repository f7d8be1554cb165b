package code

import (
	"bytes"
	"errors"

	"corewalk/internal/mem"
)

var errFree = errors.New("that part of the code cache is free")

// IsFree reports whether addr lies in a part of the code cache that holds no blob.
func (c *Cache) IsFree(addr mem.Addr) bool {
	_, err := c.blockAt(addr)
	return errors.Is(err, errFree)
}

// WasBlob reports whether pc, in a free part of the cache, is in the code of a blob of that name which is still whole.
// A release build does not clear what it frees, and its list of free blocks overwrites only the blob's first word.
func (c *Cache) WasBlob(pc mem.Addr, name string) bool {
	const longest = 16 << 10
	h := c.heapAt(pc)
	if h == nil {
		return false
	}
	segment := mem.Offset(1) << h.segmentShift
	for block := pc.AlignDown(segment); block >= h.reserved.Start && pc.Sub(block) < longest; block = block.Add(-segment) {
		r, addr := c.memory.Search().Reader(), block.Add(c.heap.BlockHeader)
		if text := r.Ptr(addr.Add(c.blob.Name)); c.InVM(text) && bytes.Equal(r.Bytes(text, len(name)+1), []byte(name+"\x00")) {
			blob, err := c.blobAt(addr)
			return err == nil && blob.Code.Contains(pc)
		}
	}
	return false
}

// InVM reports whether addr lies in the VM's own library.
func (l *Layout) InVM(addr mem.Addr) bool { return l.routines.library.Contains(addr) }

// WasUsed reports whether some blob has held addr. The part of the cache that none has reached is zeros, or can't be read.
func (c *Cache) WasUsed(addr mem.Addr) bool {
	return c.memory.Metadata().Reader().Word(addr.AlignDown(c.memory.WordSize)) != 0
}
