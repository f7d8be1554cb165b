// Package dumpwrite writes a HotSpot heap in the binary HPROF format, version 1.0.2, as a stream.
package dumpwrite

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"sync"
	"time"

	"corewalk/internal/guard"
	"corewalk/internal/heap"
	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/heapwalk"
	"corewalk/internal/vm/hotspot/meta"
)

const (
	// idSize is that of the ids of objects, which are their addresses.
	idSize = 8
	// noTrace is an empty trace, which stands for where each object was allocated.
	noTrace = 1
	// segmentSize fits the processor's cache beside the objects that it is made from.
	segmentSize = 512 << 10
)

// Source is what goes into a dump.
type Source struct {
	Heap *heapwalk.Heap
	// Traces is indexed by the Thread of a root.
	Traces []Trace
	// Unmounted shows visit each further thread until it returns false, always in the same order.
	Unmounted func(withRoots bool, visit func(Thread) bool)
	Time      time.Time
	Progress  model.Progress
}

// Trace is a thread's object and its Java calls, the youngest first.
type Trace struct {
	Thread mem.Addr
	Calls  []meta.Position
}

// Thread is one whose roots the heap does not list. They are valid only during a visit.
type Thread struct {
	Trace
	Roots []heapwalk.Root
}

// output is the file, which goroutines take turns to add whole records to.
type output struct {
	mutex sync.Mutex
	out   io.Writer
	// fail cancels the dump.
	fail context.CancelCauseFunc
}

// write needs the mutex.
func (o *output) write(data []byte) {
	if _, err := o.out.Write(data); err != nil {
		o.fail(err)
	}
}

// buffer is big-endian data being put together.
type buffer []byte

func (b *buffer) u8(value uint8)    { *b = append(*b, value) }
func (b *buffer) u16(value int)     { *b = binary.BigEndian.AppendUint16(*b, uint16(value)) }
func (b *buffer) u32(value int)     { *b = binary.BigEndian.AppendUint32(*b, uint32(value)) }
func (b *buffer) id(value mem.Addr) { *b = binary.BigEndian.AppendUint64(*b, uint64(value)) }

func (b *buffer) record(tag uint8, length int) {
	b.u8(tag)
	b.u32(0)
	b.u32(length)
}

// segments gathers the contents of the heap for one goroutine.
type segments struct {
	*output
	// buffer begins with the room for a record's header.
	buffer
}

func (o *output) newSegments() segments {
	return segments{o, make(buffer, hprof.RecordHeader, 2*segmentSize)}
}

// next is called between two entries.
func (s *segments) next() {
	if len(s.buffer) >= segmentSize {
		s.flush()
	}
}

func (s *segments) flush() {
	if length := len(s.buffer) - hprof.RecordHeader; length > 0 {
		header := s.buffer[:0]
		header.record(hprof.TagSegment, length)
		s.mutex.Lock()
		s.write(s.buffer)
		s.mutex.Unlock()
		s.buffer = s.buffer[:hprof.RecordHeader]
	}
}

// Write writes a whole dump.
func Write(ctx context.Context, out io.Writer, source Source) (*heap.Dump, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	h, file := source.Heap, &output{out: out, fail: fail}
	head := &preamble{
		Source: source, file: file, scanner: h.NewScanner(heap.Scattered),
		strings: map[string]mem.Addr{}, serials: map[mem.Addr]int{}, mirrors: map[mem.Addr]mem.Addr{},
	}
	head.write(ctx)

	dumped := &heap.Dump{Summary: h.Summary()}
	var total mem.Offset
	for _, part := range h.Parts() {
		total += part.Size()
	}
	meter, truncated := heap.NewMeter(source.Progress, "Writing objects", total), 0
	var results sync.Mutex
	err := guard.Share(ctx, heap.Workers(), len(h.Parts()), func(indexes iter.Seq[int]) error {
		w := &objectWriter{segments: file.newSegments(), scanner: h.NewScanner(heap.InOrder), plans: head.plans}
		for part := range indexes {
			w.writePart(ctx, part, meter)
		}
		w.flush()
		results.Lock()
		defer results.Unlock()
		dumped.Summary.Objects, dumped.Summary.Bytes = dumped.Summary.Objects+w.written.Count, dumped.Summary.Bytes+w.written.Bytes
		dumped.Lost.Merge(w.lost)
		truncated += w.truncated
		return nil
	})
	if err != nil {
		return nil, err
	}
	var end buffer
	end.record(hprof.TagSegmentEnd, 0)
	file.write(end)

	dumped.Lost.Merge(head.lost)
	dumped.Summary.NotWalked += int64(dumped.Lost.Bytes)
	dumped.Gaps = h.Gaps()
	if truncated > 0 {
		dumped.Gaps = append(dumped.Gaps, model.Gap{What: fmt.Sprintf("the end of each array over 4 GB, %d in all", truncated), Why: model.Unsupported("an HPROF record holds at most 4 GB", "read those elements from the target, with `corewalk what`")})
	}
	return dumped, context.Cause(ctx)
}
