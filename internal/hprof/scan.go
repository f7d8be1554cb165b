package hprof

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"corewalk/internal/guard"
	"corewalk/internal/mem"
)

const (
	partSize = 4 << 20
	// runSize bounds the bytes that Find reads of a run.
	runSize = 16 << 10
	// longestStep is the most that one id in a run lies above the last.
	longestStep = 1 << 20
	// alignment is what an address is a multiple of.
	alignment = 8
)

// findings is what the one pass over the segments gives.
type findings struct {
	// whole are the parts, and damage is what lies between them that is no record.
	whole, damage []span
	classRecords  []span
	roots         []Root
	ascending     []run
	// shuffled is set if ids are too far from ascending for runs, which are then incomplete.
	shuffled bool
	// strays counts the objects whose id is no address.
	strays int
	tally  tally
}

// run is a short stretch of a part in which the ids ascend.
type run struct {
	first, last mem.Addr
	span
}

func isAddress(id mem.Addr) bool { return id%alignment == 0 && id-1 < 1<<63 }

// share has each goroutine call work once, with the indexes of the spans that it takes.
func (r *reader) share(ctx context.Context, step string, spans []span, work func(indexes iter.Seq[int]) error) error {
	var total int64
	var done atomic.Int64
	for _, s := range spans {
		total += int64(s.size())
	}
	return guard.Share(ctx, workers(), len(spans), func(indexes iter.Seq[int]) error {
		return work(func(yield func(int) bool) {
			for i := range indexes {
				if !yield(i) {
					return
				}
				if size := int64(spans[i].size()); size > runSize*2 {
					r.progress.Update(step, done.Add(size), total)
				}
			}
		})
	})
}

// workers bounds the memory of their tallies. More would only wait for the memory bus.
func workers() int { return min(runtime.GOMAXPROCS(0), 8) }

var errWrongGuess = errors.New("no record ends where the next seemed to begin")

// scan reads all segments. Only a walk from its start tells for sure where a segment's records begin. To share a large
// one all the same, it guesses, and each piece then proves the start of the next.
func (r *reader) scan(ctx context.Context) error {
	err := r.scanSegments(ctx, r.divided())
	if errors.Is(err, errWrongGuess) {
		err = r.scanSegments(ctx, r.segments)
	}
	if err == nil && len(r.whole) == 0 && r.cutOff {
		return errNoHeap
	}
	for _, part := range r.whole {
		r.Parts = append(r.Parts, mem.Range{Start: mem.Addr(part.start), End: mem.Addr(part.end)})
	}
	r.Roots = r.roots
	return err
}

func (r *reader) divided() (pieces []segment) {
	const searched = 4 << 10
	for _, s := range r.segments {
		for at := s.start + partSize; at+partSize/2 < s.end && !s.headless; at += partSize {
			if guess := r.seek(span{at, at + searched}, s.end); guess < at+searched {
				pieces, s.start = append(pieces, segment{span: span{s.start, guess}, guessedEnd: true}), guess
			}
		}
		pieces = append(pieces, s)
	}
	return pieces
}

func (r *reader) scanSegments(ctx context.Context, segments []segment) error {
	var tasks [][]segment
	var spans []span
	for len(segments) > 0 {
		count := 1
		for count < len(segments) && segments[count].end-segments[0].start <= partSize {
			count++
		}
		spans = append(spans, span{segments[0].start, segments[count-1].end})
		tasks, segments = append(tasks, segments[:count]), segments[count:]
	}
	var mutex sync.Mutex
	var total tally
	results := make([]findings, len(tasks))
	err := r.share(ctx, "Reading the dump", spans, func(indexes iter.Seq[int]) error {
		s := &scanner{File: r.File}
		for i := range indexes {
			for _, segment := range tasks[i] {
				if err := s.segment(ctx, segment); err != nil {
					return err
				}
			}
			results[i], s.findings, s.scanned = s.findings, findings{tally: s.tally}, 0
		}
		mutex.Lock()
		defer mutex.Unlock()
		total.merge(&s.tally)
		return nil
	})
	if err == nil {
		r.tally = total
		r.join(results)
	}
	return err
}

// join adds up findings in the file's order.
func (f *findings) join(all []findings) {
	roots, runs := 0, 0
	for _, more := range all {
		roots, runs = roots+len(more.roots), runs+len(more.ascending)
	}
	f.roots, f.ascending = slices.Grow(f.roots, roots), slices.Grow(f.ascending, runs)
	for _, more := range all {
		f.whole, f.damage = append(f.whole, more.whole...), append(f.damage, more.damage...)
		f.classRecords, f.roots = append(f.classRecords, more.classRecords...), append(f.roots, more.roots...)
		f.ascending = append(f.ascending, more.ascending...)
		f.shuffled, f.strays = f.shuffled || more.shuffled, f.strays+more.strays
	}
}

// scanner is one goroutine's.
type scanner struct {
	*File
	findings
	// scanned counts the bytes that findings is of.
	scanned int
}

func (s *scanner) segment(ctx context.Context, segment segment) error {
	for at, broken := segment.start, segment.headless; at < segment.end && ctx.Err() == nil; {
		if broken {
			if segment.guessedEnd {
				return errWrongGuess
			}
			next := s.seek(span{at + 1, segment.end}, segment.end)
			s.damage, at, broken = append(s.damage, span{at, next}), next, false
			continue
		}
		part := span{at, 0}
		part.end, broken = s.records(at, at+partSize, segment.end)
		if at == segment.start && part.size() > 0 {
			s.whole = extend(s.whole, part, RecordHeader)
		} else if part.size() > 0 {
			s.whole = append(s.whole, part)
		}
		at, s.scanned = part.end, s.scanned+part.size()
	}
	return context.Cause(ctx)
}

// records reads those that begin before pause and end by end. It returns where it stopped, and whether damage is there.
func (s *scanner) records(at, pause, end int) (_ int, broken bool) {
	var h header
	current, data := run{span: span{at, at}}, s.data[:end]
	if end-pause < partSize/2 {
		pause = end
	}
	for at < pause {
		size := s.subrecord(data[at:], &h)
		if broken = size == 0 || h.tag > TagInstance && s.overruns(&h, span{at, at + size}, end); broken {
			break
		}
		switch {
		case h.tag == 0:
			s.other(span{at, at + size})
		case !isAddress(h.id):
			s.strays++
		default:
			if h.id-current.last-1 >= longestStep || at-current.start >= runSize || current.first == 0 {
				s.endRun(current, at)
				current.first, current.start = h.id, at
			}
			current.last = h.id
			s.tally.add(h.kind(), 1, int64(h.length))
		}
		at += size
	}
	s.endRun(current, at)
	return at, broken
}

func (s *scanner) endRun(ended run, end int) {
	const fewRuns, shortRun = 4 << 10, 512
	if ended.first != 0 && !s.shuffled {
		ended.end = end
		s.ascending = append(s.ascending, ended)
		if len(s.ascending) > fewRuns+s.scanned/shortRun {
			s.ascending, s.shuffled = nil, true
		}
	}
}

func (s *scanner) other(record span) {
	switch s.data[record.start] {
	case TagClass:
		s.classRecords = append(s.classRecords, record)
	case TagHeapInfo, TagUnreachable:
	default:
		s.roots = append(s.roots, s.root(s.data[record.start:record.end]))
	}
}

// overruns reports whether an array has swallowed the records after it. A damaged length can end just where a later
// record begins. It shows in that the next object lies within the array, or the last element is no address.
func (s *scanner) overruns(h *header, record span, end int) bool {
	elements := span{record.start + int(h.size), record.end}
	least := elements.size()
	if h.tag == TagObjectArray {
		least = 4 * int(h.length)
	}
	suspect := end-record.end > s.IDSize && s.ID(s.data[record.end+1:])-h.id < mem.Addr(least)
	if h.tag == TagObjectArray && h.length > 2 {
		last := s.data[record.end-3*s.IDSize:]
		suspect = suspect || !isAddress(s.ID(last)|s.ID(last[s.IDSize:])|s.ID(last[2*s.IDSize:])|alignment)
	}
	return suspect && s.seek(elements, end) < record.end
}
