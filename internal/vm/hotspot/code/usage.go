package code

import (
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type usageLayout struct {
	HeapSize mem.Offset `vm:"sizeof CodeHeap"`
}

// Usage says how full each code heap is.
func (c *Cache) Usage(tables *vmstructs.Tables) (spaces []model.CodeSpace, err error) {
	var l listLayout
	var own usageLayout
	r := c.memory.Reader()
	r.Fail(vmstructs.Bind(tables, &l))
	r.Fail(vmstructs.Bind(tables, &own))
	for i := 0; i < len(c.heaps) && r.Err() == nil; i++ {
		h := &c.heaps[i]
		space := model.CodeSpace{Name: c.heapName(mem.Span(h.addr, own.HeapSize)), Limit: int64(h.reserved.Size())}
		for blob := range c.blobsOf(r, h, &l) {
			space.Used += l.BlockLength.Int(r, blob.Add(-c.heap.BlockHeader)) << h.segmentShift
		}
		if r.Err() == nil {
			spaces = append(spaces, space)
		}
	}
	return spaces, r.Err()
}

// heapName finds the field that names one of several heaps, which is not exported.
func (c *Cache) heapName(record mem.Range) string {
	for _, pointer := range c.memory.Search().Words(record) {
		if name, ok := strings.CutPrefix(c.memory.Search().Reader().CString(pointer, maxBlobName), "CodeHeap '"); ok {
			return strings.TrimSuffix(name, "'")
		}
	}
	return "code cache"
}
