// Package code reads HotSpot's code cache: blobs, compiled methods with their scope records, and
// the pieces of the interpreter.
package code

import (
	"cmp"
	"errors"
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type heapLayout struct {
	// JDK 8 has one code heap; later releases have a list of them.
	Only       mem.Addr   `vm:"CodeCache::_heap,optional"`
	List       mem.Addr   `vm:"CodeCache::_heaps,optional"`
	ListLength mem.Offset `vm:"GrowableArrayBase::_len|GenericGrowableArray::_len"`
	ListData   mem.Offset `vm:"GrowableArray<int>::_data"`

	Memory       mem.Offset `vm:"CodeHeap::_memory"`
	SegmentMap   mem.Offset `vm:"CodeHeap::_segmap"`
	SegmentShift mem.Offset `vm:"CodeHeap::_log2_segment_size"`
	Low          mem.Offset `vm:"VirtualSpace::_low"`
	High         mem.Offset `vm:"VirtualSpace::_high_boundary"`

	BlockHeader mem.Offset `vm:"sizeof HeapBlock"`
	BlockUsed   mem.Offset `vm:"HeapBlock::Header::_used"`
}

// heap is one code heap. It is cut into segments, and its map has a byte for each: zero at the
// start of a block, and otherwise a number of segments to step back.
type heap struct {
	addr         mem.Addr
	reserved     mem.Range
	segmentMap   mem.Addr
	segmentShift uint
}

const (
	freeSegment = 0xff
	maxHeaps    = 16
	// maxBlobSize bounds the search for a block's start. The largest blobs have a few megabytes.
	maxBlobSize = 64 << 20
)

// Layout holds what is fixed once a VM has started: offsets, the code heaps and the interpreter.
type Layout struct {
	memory   *mem.Memory
	heap     heapLayout
	blob     blobLayout
	compiled compiledLayout
	site     siteLayout
	heaps    []heap
	routines routineList

	// A failure to resolve these costs the values in frames, not the stacks.
	value               valueLayout
	oopMap              oopMapLayout
	valueErr, oopMapErr error

	Interpreter Interpreter
}

// NewLayout resolves the layouts, and finds the code heaps and the interpreter.
// The list of stubs is looked for among the variables of libjvm.
func NewLayout(tables *vmstructs.Tables, libjvm mem.Range, variables []mem.Range) (*Layout, error) {
	l := &Layout{memory: tables.Memory, routines: routineList{library: libjvm, variables: variables}}
	err := cmp.Or(
		vmstructs.Bind(tables, &l.heap),
		vmstructs.Bind(tables, &l.blob),
		vmstructs.Bind(tables, &l.compiled),
		vmstructs.Bind(tables, &l.site),
	)
	if err != nil {
		return nil, err
	}
	l.valueErr, l.oopMapErr = l.value.bind(tables), l.oopMap.bind(tables)
	if err := l.readHeaps(); err != nil {
		return nil, fmt.Errorf("the code cache: %w", err)
	}
	if l.Interpreter, err = readInterpreter(tables); err != nil {
		return nil, fmt.Errorf("the interpreter: %w", err)
	}
	return l, nil
}

func (l *Layout) readHeaps() error {
	r := l.memory.Reader()
	slots, count := l.heap.Only, int32(1)
	if l.heap.List != 0 {
		list := r.Ptr(l.heap.List)
		if list == 0 { // the VM died while it started
			return r.Err()
		}
		slots, count = r.Ptr(list.Add(l.heap.ListData)), r.I32(list.Add(l.heap.ListLength))
	}
	for i := range mem.Offset(min(count, maxHeaps)) {
		addr := r.Ptr(slots.Add(i * l.memory.WordSize))
		space := addr.Add(l.heap.Memory)
		l.heaps = append(l.heaps, heap{
			addr:         addr,
			reserved:     mem.Range{Start: r.Ptr(space.Add(l.heap.Low)), End: r.Ptr(space.Add(l.heap.High))},
			segmentMap:   r.Ptr(addr.Add(l.heap.SegmentMap + l.heap.Low)),
			segmentShift: uint(r.U32(addr.Add(l.heap.SegmentShift))),
		})
	}
	return r.Err()
}

// Reserved returns the addresses of the code heaps, and of their maps.
func (l *Layout) Reserved() (ranges []mem.Range) {
	for _, h := range l.heaps {
		segmentMap := mem.Range{Start: h.segmentMap, End: h.segmentMap.Add(h.reserved.Size() >> h.segmentShift).AlignUp(4096)}
		ranges = append(ranges, h.reserved, segmentMap)
	}
	return ranges
}

// Contains reports whether addr lies in the space reserved for generated code.
func (l *Layout) Contains(addr mem.Addr) bool { return l.heapAt(addr) != nil }

func (l *Layout) heapAt(addr mem.Addr) *heap {
	for i := range l.heaps {
		if l.heaps[i].reserved.Contains(addr) {
			return &l.heaps[i]
		}
	}
	return nil
}

// Cache reads the code cache at one instant. It is not safe for concurrent use.
type Cache struct {
	*Layout
	meta  *meta.Metadata
	blobs map[mem.Addr]*Blob // by the blob's address
	byPC  map[mem.Addr]*Blob
}

// Open returns a Cache that has read nothing yet.
func (l *Layout) Open(metadata *meta.Metadata) *Cache {
	return &Cache{Layout: l, meta: metadata, blobs: map[mem.Addr]*Blob{}, byPC: map[mem.Addr]*Blob{}}
}

// BlobAt returns the blob whose code holds pc.
func (c *Cache) BlobAt(pc mem.Addr) (*Blob, error) {
	return memo.Try(c.byPC, pc, func() (*Blob, error) {
		blob, err := c.BlobAround(pc)
		if err == nil && !blob.Code.Contains(pc) {
			err = fmt.Errorf("it is outside the code of %s", blob.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("no generated code at %v: %w", pc, err)
		}
		return blob, nil
	})
}

// BlobAround returns the blob that holds addr in its code, header or tables.
func (c *Cache) BlobAround(addr mem.Addr) (*Blob, error) {
	block, err := c.blockAt(addr)
	if err != nil {
		return nil, err
	}
	return c.blobAt(block.Add(c.heap.BlockHeader))
}

// blockAt returns the start of the used block that holds addr.
func (c *Cache) blockAt(addr mem.Addr) (mem.Addr, error) {
	h := c.heapAt(addr)
	if h == nil {
		return 0, errors.New("it is outside the code cache")
	}
	r := c.memory.Metadata().Reader()
	segment := addr.Sub(h.reserved.Start) >> h.segmentShift
	lowest := max(0, segment-maxBlobSize>>h.segmentShift)
	for segment >= lowest {
		back := r.U8(h.segmentMap.Add(segment))
		if back == freeSegment {
			break
		}
		if back == 0 {
			block := h.reserved.Start.Add(segment << h.segmentShift)
			if used := r.U8(block.Add(c.heap.BlockUsed)) != 0; used || r.Err() != nil {
				return block, r.Err()
			}
			break
		}
		segment -= mem.Offset(back)
	}
	return 0, errFree
}
