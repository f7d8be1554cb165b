package dumpwrite

import (
	"context"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/meta"
)

// stacks holds the calls of all threads. Each call, and each list of calls, is kept once.
type stacks struct {
	// The id of a frame is its call's index plus one.
	calls  []meta.Position
	frames map[meta.Position]mem.Addr
	// lists holds the ids of frames as a trace record has them, and ofThread an index into it for each thread.
	lists    []string
	listed   map[string]uint32
	ofThread []uint32
	scratch  buffer
}

func (p *preamble) gatherStacks(ctx context.Context) *stacks {
	s := &stacks{frames: map[meta.Position]mem.Addr{}, listed: map[string]uint32{}}
	for _, trace := range p.Traces {
		s.add(trace)
	}
	p.Unmounted(false, func(thread Thread) bool {
		s.add(thread.Trace)
		return ctx.Err() == nil
	})
	return s
}

func (s *stacks) add(trace Trace) {
	s.scratch = s.scratch[:0]
	for _, call := range trace.Calls {
		if s.frames[call] == 0 {
			s.calls = append(s.calls, call)
			s.frames[call] = mem.Addr(len(s.calls))
		}
		s.scratch.id(s.frames[call])
	}
	index, known := s.listed[string(s.scratch)]
	if !known {
		index, s.lists = uint32(len(s.lists)), append(s.lists, string(s.scratch))
		s.listed[s.lists[index]] = index
	}
	s.ofThread = append(s.ofThread, index)
}

// Threads are numbered from one, and their traces from the one after noTrace.
func threadSerial(index int) int { return index + 1 }

func (p *preamble) writeTraces(s *stacks) {
	for _, call := range s.calls {
		p.writeFrame(s.frames[call], call)
	}
	p.writeTrace(0, "")
	for index, list := range s.ofThread {
		p.writeTrace(threadSerial(index), s.lists[list])
	}
}

func (p *preamble) writeTrace(thread int, frames string) {
	p.begin(hprof.TagTrace, 3*4+len(frames))
	p.records.u32(noTrace + thread)
	p.records.u32(thread)
	p.records.u32(len(frames) / idSize)
	p.records = append(p.records, frames...)
}

func (p *preamble) writeFrame(id mem.Addr, call meta.Position) {
	method := call.Method
	p.begin(hprof.TagFrame, 4*idSize+2*4)
	p.records.id(id)
	for _, text := range []string{method.Name, method.Descriptor, method.Class.SourceFile} {
		p.records.id(p.strings[text])
	}
	p.records.u32(p.serials[method.Class.Addr])
	if method.Native {
		p.records.u32(hprof.NativeLine)
	} else if line := method.Line(call.BCI); line > 0 {
		p.records.u32(line)
	} else {
		p.records.u32(hprof.UnknownLine)
	}
}
