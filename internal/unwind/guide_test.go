package unwind

import (
	"errors"
	"slices"
	"testing"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

// script is a Guide that knows the callers of some pcs, and one anchor. A frame's sp is 16 times its pc.
type script struct {
	callers map[mem.Addr]mem.Addr
	anchor  mem.Addr
	whole   bool
	endless bool
}

const first = 0 // the caller of a thread's first frame

func frameAt(pc mem.Addr, foundBy model.FoundBy) Frame {
	frame := Frame{Regs: arch.Regs{PC: pc}, FoundBy: foundBy}
	frame.Regs.Set(arch.RSP, pc*16)
	return frame
}

func (s *script) Describe(calls []model.Frame) []model.Frame {
	return append(calls, model.Frame{Inlined: true}, model.Frame{})
}

func (s *script) Step(stack []Frame) (Frame, error) {
	frame := &stack[len(stack)-1]
	caller, claimed := s.callers[frame.Regs.PC]
	if s.endless {
		caller, claimed = frame.Regs.PC+1, true
	}
	if !claimed {
		return Frame{}, ErrNotClaimed
	}
	if frame.Code = s; caller == first {
		return Frame{}, ErrOutermost
	}
	return frameAt(caller, model.FoundByRuntime), nil
}

func (s *script) Amend([]Frame, *Frame) []Frame { return nil }

func (s *script) Restart([]Frame) (Frame, bool, bool) {
	return frameAt(s.anchor, model.FoundByAnchor), s.whole, s.anchor != 0
}

func emptyWalker() *Walker {
	cpu := arch.AMD64()
	return New(&process.Process{CPU: cpu, Memory: &mem.Memory{Source: mem.Image{}, Order: cpu.Order, WordSize: cpu.WordSize}}, nil)
}

func TestGuidedWalks(t *testing.T) {
	type links = map[mem.Addr]mem.Addr
	for name, test := range map[string]struct {
		guide    script
		start    mem.Addr // zero for a thread with no registers
		want     []mem.Addr
		complete bool
	}{
		"to the start":           {script{callers: links{1: 2, 2: first}}, 1, []mem.Addr{1, 2}, true},
		"down to another stack":  {script{callers: links{9: 2, 2: first}}, 9, []mem.Addr{9, 2}, true},
		"a loop":                 {script{callers: links{1: 2, 2: 3, 3: 4, 4: 2}}, 1, []mem.Addr{1, 2, 3, 4}, false},
		"a loop of one":          {script{callers: links{1: 1}}, 1, []mem.Addr{1}, false},
		"a caller in no code":    {script{callers: links{1: 5}}, 1, []mem.Addr{1}, false},
		"restart with a loss":    {script{callers: links{7: first}, anchor: 7}, 1, []mem.Addr{1, 7}, false},
		"restart with none":      {script{callers: links{7: first}, anchor: 7, whole: true}, 1, []mem.Addr{1, 7}, true},
		"the same anchor always": {script{callers: links{7: 8, 8: 9}, anchor: 7}, 1, []mem.Addr{1, 7, 8}, false},
		"no registers":           {script{callers: links{7: first}, anchor: 7}, 0, []mem.Addr{7}, false},
		"nothing at all":         {script{}, 0, nil, false},
	} {
		var thread process.Thread
		if test.start != 0 {
			thread.Regs = frameAt(test.start, "").Regs
		}
		stack := emptyWalker().Walk(&thread, &test.guide)
		var got []mem.Addr
		for _, frame := range stack.Frames {
			got = append(got, frame.Regs.PC)
		}
		if !slices.Equal(got, test.want) || (stack.Err == nil) != test.complete {
			t.Errorf("%s: frames %v, error %v; want %v", name, got, stack.Err, test.want)
		}
	}
}

func TestCallsHaveThePCOfTheirFrame(t *testing.T) {
	walker := emptyWalker()
	stack := walker.WalkFrom(frameAt(1, model.FoundByAnchor), &script{callers: map[mem.Addr]mem.Addr{1: 2, 2: first}})
	if calls := walker.Describe(stack); len(calls) != 4 || calls[1].PC != 1 || calls[2].PC != 2 || calls[2].FoundBy != model.FoundByRuntime {
		t.Errorf("the calls are %+v", calls)
	}
}

func TestEndlessStackSaysSo(t *testing.T) {
	walker := emptyWalker()
	walker.limit = 1000
	if stack := walker.WalkFrom(frameAt(1, ""), &script{endless: true}); len(stack.Frames) != 1000 || !errors.Is(stack.Err, ErrTooDeep) ||
		(model.Gap{Why: stack.Err}).Fix() != model.FixOverLimit {
		t.Errorf("%d frames, error %v", len(stack.Frames), stack.Err)
	}
}
