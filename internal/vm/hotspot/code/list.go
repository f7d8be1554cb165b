package code

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type listLayout struct {
	Committed   mem.Offset      `vm:"VirtualSpace::_high"`
	HeapSize    mem.Offset      `vm:"sizeof CodeHeap"`
	BlockLength vmstructs.Field `vm:"HeapBlock::Header::_length"`
	ID          vmstructs.Field `vm:"nmethod::_compile_id"`
	State       vmstructs.Field `vm:"nmethod::_state"`
}

// Compilation is a compiled method, with its standing in the code cache.
type Compilation struct {
	*Blob
	ID int
	// Retired says that new calls no longer enter it.
	Retired bool
}

// Compilations lists the compiled methods by address. With an error it still returns all that it could read.
func (c *Cache) Compilations(tables *vmstructs.Tables) ([]Compilation, error) {
	var l listLayout
	if err := vmstructs.Bind(tables, &l); err != nil {
		return nil, err
	}
	var all []Compilation
	failures := c.memory.Reader()
	for i := range c.heaps {
		for addr := range c.blobsOf(failures, &c.heaps[i], &l) {
			compilation, err := c.compilationAt(addr, &l)
			failures.Fail(err)
			if compilation.Blob != nil {
				all = append(all, compilation)
			}
		}
	}
	return all, failures.Err()
}

// blobsOf yields the address of each blob in a heap. The blocks lie end to end, up to the first segment never used.
func (c *Cache) blobsOf(failures *mem.Reader, h *heap, l *listLayout) iter.Seq[mem.Addr] {
	return func(yield func(mem.Addr) bool) {
		r := c.memory.Reader()
		defer func() { failures.Fail(r.Err()) }()
		end := min(r.Ptr(h.addr.Add(c.heap.Memory+l.Committed)), h.reserved.End)
		for block := h.reserved.Start; block < end && r.U8(h.segmentMap.Add(block.Sub(h.reserved.Start)>>h.segmentShift)) != freeSegment; {
			size := mem.Offset(l.BlockLength.Int(r, block)) << h.segmentShift
			if size <= 0 || size > end.Sub(block) {
				r.Fail(fmt.Errorf("the block at %v is damaged", block))
			}
			if r.Err() != nil || r.U8(block.Add(c.heap.BlockUsed)) != 0 && !yield(block.Add(c.heap.BlockHeader)) {
				return
			}
			block = block.Add(size)
		}
	}
}

// compilationAt returns no blob for other code, and for a method that is not yet or no longer whole.
func (c *Cache) compilationAt(addr mem.Addr, l *listLayout) (Compilation, error) {
	const inUse = 0
	r := c.memory.Reader()
	if !isMethodBlob(r.CString(r.Ptr(addr.Add(c.blob.Name)), maxBlobName)) {
		return Compilation{}, r.Err()
	}
	id, state := l.ID.Int(r, addr), int8(r.U8(addr.Add(l.State.Offset)))
	blob, err := c.blobAt(addr)
	switch {
	case state < inUse || state > inUse && err != nil: // being installed, or its class is unloaded
		return Compilation{}, r.Err()
	case err != nil || r.Err() != nil:
		return Compilation{}, cmp.Or(r.Err(), err)
	default:
		return Compilation{Blob: blob, ID: int(id), Retired: state != inUse}, nil
	}
}

// HasGrownToLimit reports whether any code heap has committed most of its room. It is much quicker than Usage.
func (c *Cache) HasGrownToLimit(tables *vmstructs.Tables) bool {
	r := c.memory.Metadata().Reader()
	l := vmstructs.LayoutOf[listLayout](r, tables)
	return slices.ContainsFunc(c.heaps, func(h heap) bool {
		committed := r.Ptr(h.addr.Add(c.heap.Memory + l.Committed)).Sub(h.reserved.Start)
		return r.Err() == nil && committed >= h.reserved.Size()/4*3
	})
}

// Usage says how full each code heap is.
func (c *Cache) Usage(tables *vmstructs.Tables) (spaces []model.CodeSpace, err error) {
	r := c.memory.Reader()
	l := vmstructs.LayoutOf[listLayout](r, tables)
	for i := 0; i < len(c.heaps) && r.Err() == nil; i++ {
		h := &c.heaps[i]
		space := model.CodeSpace{Name: c.heapName(mem.Span(h.addr, l.HeapSize)), Limit: int64(h.reserved.Size())}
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
