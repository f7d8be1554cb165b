package proc

import (
	"context"
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/pack"
	"corewalk/internal/source"
	"corewalk/internal/vm"
)

// Pack implements source.Source. It has the questions asked while it notes what they read, and saves that.
func (s *Source) Pack(ctx context.Context, locals bool, ask source.Ask) (*source.Pack, []model.Gap, error) {
	if s.process.Kind == model.TargetProcess {
		// A rehearsal loads symbols and line tables, which would otherwise prolong the one long pause.
		if err := s.rehearse(ctx); err != nil {
			return nil, nil, err
		}
	}
	result := &source.Pack{Locals: locals && !s.process.LacksLocals}
	var contents *pack.Contents
	var compare source.Compare
	err := s.atWholeInstant(ctx, func(try *attempt) error {
		return try.hold(ctx, func(threads []process.Thread) (err error) {
			result.Threads = len(threads)
			contents, compare, err = s.record(ctx, try, threads, result.Locals, ask)
			return err
		})
	})
	if err != nil {
		return nil, nil, err
	}
	var changed []string
	if result.Data, changed, err = encodeChecked(contents, compare); len(changed) > 0 {
		err = contents.AddNeeded(len(changed), func(p *process.Process) (int, error) {
			changed, err := compare(New(p, nil))
			return len(changed), err
		})
		if err == nil {
			result.Data, changed, err = encodeChecked(contents, compare)
		}
	}
	var gaps []model.Gap
	for _, question := range changed {
		why := model.Because("the pack does not answer exactly as the target does", "keep the core as well")
		gaps = append(gaps, model.Gap{What: "part of the answer to " + question, Why: why})
	}
	return result, gaps, err
}

// rehearse reads what a pack will, at whatever instant.
func (s *Source) rehearse(ctx context.Context) error {
	s.process.Footprint.Take(false) // which is kept for the pause
	var read *reading
	now, err := s.pause(ctx, func(now *instant) (err error) {
		read, err = s.read(ctx, now, source.Request{})
		return err
	})
	if err != nil {
		return err
	}
	s.finish(now, read, source.Request{})
	_, _, _, err = s.Modules(ctx)
	return err
}

// record returns all that the questions read, and the means to compare their answers. It belongs inside the pause.
func (s *Source) record(ctx context.Context, try *attempt, threads []process.Thread, locals bool, ask source.Ask) (*pack.Contents, source.Compare, error) {
	recording := pack.Record(s.process, threads, locals)
	recorded := New(recording.Process, s.progress)
	recorded.whole = s.process
	var walked pack.Walked
	_, err := recorded.pause(ctx, func(now *instant) error {
		if err := try.checkStacks(now.stacks); err != nil {
			return err
		}
		if !try.final {
			if err := try.checkStall(now.runtime.Stall(now.stacks)); err != nil {
				return err
			}
		}
		threads, _, missing := recorded.allThreads(now)
		if err := try.checkRecords(now, threads, missing); err != nil {
			return err
		}
		if locals {
			frameReader{recorded.process, now.runtime}.readAll(threads)
		}
		for i := range now.stacks { // all frames, so that a later build can read more of them
			addWalk(&walked, s.process, &now.stacks[i])
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	compare, err := ask(recorded, locals)
	// The files' gaps show only once the files are read. The pack has them from the start, in every answer.
	if late := s.process.FileGaps(); err == nil && len(late) > 0 {
		recording.Process.Gaps = slices.Concat(s.process.Gaps, late)
		compare, err = ask(recorded, locals)
	}
	if err != nil {
		return nil, nil, err
	}
	contents, err := recording.Finish(&walked)
	return contents, compare, err
}

// encodeChecked asks the finished pack the same questions, since its maker may be about to delete the core.
// It returns the pack, and the questions that it answers differently.
func encodeChecked(contents *pack.Contents, compare source.Compare) (data []byte, changed []string, err error) {
	if data, err = contents.Encode(); err != nil {
		return nil, nil, err
	}
	p, err := pack.Open(data)
	if err != nil {
		return nil, nil, fmt.Errorf("the result %w", err)
	}
	changed, err = compare(New(p, nil))
	return data, changed, err
}

// addWalk adds the pc and the memory of each frame. What lies next to a stack can be any data, such as the
// rest of the heap in which a signal stack was allocated, so nothing is taken on a guess.
func addWalk(walked *pack.Walked, p *process.Process, stack *vm.Stack) {
	const keptRedZone, largestKeptFrame = 128, 16 << 20
	var sp mem.Addr
	var limit mem.Offset
	var mapping process.Mapping
	for i := range stack.Frames {
		frame := &stack.Frames[i]
		walked.PCs = append(walked.PCs, frame.Regs.PC)
		next, known := p.CPU.StackPointer(&frame.Regs)
		if !known {
			continue
		}
		if mapping.Contains(next) && sp < next && next.Sub(sp) <= limit {
			walked.Stacks = append(walked.Stacks, mem.Range{Start: sp, End: next})
		}
		if sp, limit = next, largestKeptFrame; frame.Signal != nil {
			limit = signalFrameRoom
		}
		if mapping, _ = p.MappingAt(sp); frame.Interrupted && mapping.Contains(sp-keptRedZone) {
			walked.Stacks = append(walked.Stacks, mem.Range{Start: sp - keptRedZone, End: sp})
		}
	}
	if stack.Err == nil {
		return
	}
	// The walk ended early. The C library puts a thread's control block at the top of its stack, and
	// the kernel its random bytes at the top of the first thread's.
	for _, top := range [...]mem.Addr{stack.Thread.ThreadPointer, p.Auxv[process.AuxRandom]} {
		if mapping.Contains(top) && sp < top && top.Sub(sp) <= largestKeptFrame {
			walked.Stacks = append(walked.Stacks, mem.Range{Start: sp, End: top})
			return
		}
	}
}
