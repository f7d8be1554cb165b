package dump

import (
	"context"
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/source"
	"corewalk/internal/vm/hotspot/dumpread"
)

// Target implements source.Source.
func (s *Source) Target() model.Target { return s.target() }

// Snapshot implements source.Source.
func (s *Source) Snapshot(ctx context.Context, request source.Request) (*model.Snapshot, error) {
	snapshot, threads, err := s.snapshot(ctx, request)
	if err == nil && request.Locals {
		err = s.addLocals(ctx, snapshot, threads)
	}
	return snapshot, err
}

// snapshot also returns the dump's own record of each of the snapshot's Threads, in the same order.
func (s *Source) snapshot(_ context.Context, request source.Request) (_ *model.Snapshot, _ []*dumpread.Thread, err error) {
	threads, gaps := s.dump.Threads()
	snapshot := &model.Snapshot{Target: s.Target(), Time: s.dump.Written, Gaps: s.gapsWith(gaps)}
	for _, thread := range threads {
		snapshot.Threads = append(snapshot.Threads, thread.Thread)
		if thread.RanOut {
			snapshot.Crash = &model.Crash{Cause: model.CauseOutOfMemory, Thread: thread.Thread}
		}
	}
	snapshot.Locks = s.dump.Locks(threads)
	if request.OnlyLockUsers || request.SearchLocks || snapshot.Crash == nil && slices.ContainsFunc(snapshot.Threads, awaitsMonitor) {
		snapshot.LocksErr = lacks("the owners of monitors")
	}
	if request.Health || request.OnlyCrash && snapshot.Crash != nil {
		snapshot.Program = new(s.dump.Values().Program())
		snapshot.Dumped = s.dump.Memory(threads, snapshot.Program.Flags)
	}
	source.MarkNamesakes(snapshot.Threads)
	snapshot.Chosen, err = source.Choose(snapshot.Threads, request.Threads)
	return snapshot, threads, err
}

// awaitsMonitor leaves out the runtime's own threads, which the writing of a dump may block.
func awaitsMonitor(thread *model.Thread) bool {
	return thread.State == model.StateBlocked && !thread.Internal
}

// Watch implements source.Source.
func (s *Source) Watch(context.Context, *model.Snapshot, []model.WatchSet) error { return nil }

// Frame implements source.Source.
func (s *Source) Frame(context.Context, string, int) (*model.FrameDetail, []model.Gap, error) {
	return nil, nil, lacks("the memory of stacks")
}

// Pack implements source.Source.
func (s *Source) Pack(context.Context, bool, source.Ask) (*source.Pack, []model.Gap, error) {
	return nil, nil, lacks("the memory that a pack is made of")
}
