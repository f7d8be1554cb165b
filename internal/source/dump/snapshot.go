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
	snapshot := &model.Snapshot{Target: s.Target(), Time: s.dump.Written, Gaps: slices.Concat(s.file.Gaps("dump"), s.dump.Gaps, gaps)}
	for _, thread := range threads {
		snapshot.Threads = append(snapshot.Threads, thread.Thread)
	}
	source.MarkNamesakes(snapshot.Threads)
	snapshot.Chosen, err = source.Choose(snapshot.Threads, request.Threads)
	return snapshot, threads, err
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
