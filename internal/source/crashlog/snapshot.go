package crashlog

import (
	"context"

	"corewalk/internal/locate"
	"corewalk/internal/model"
	"corewalk/internal/source"
)

// Snapshot implements source.Source.
func (s *Source) Snapshot(_ context.Context, request source.Request) (_ *model.Snapshot, err error) {
	switch {
	case request.OnlyLockUsers || request.SearchLocks:
		return nil, errLacksLocks
	case request.Locals:
		return nil, lacks("the values of variables")
	}
	outcome := s.log.Outcome()
	snapshot := &model.Snapshot{Target: s.Target(), Crash: outcome.Crash, Ending: outcome.Ending, Gaps: outcome.Gaps}
	if outcome.Crash == nil { // whoever sent the signal may have seen a hang
		snapshot.LocksErr = errLacksLocks
	}
	if crash := outcome.Crash; crash != nil && crash.Signal.FoundNoPage() && crash.Address.Mapping != nil && !crash.Address.Mapping.Deleted {
		crash.Address.FileSize = locate.SizeAt(crash.Address.Mapping.Path, s.written)
	}
	if request.OnlyCrash && outcome.Reporter != nil {
		snapshot.Threads = []*model.Thread{outcome.Reporter}
	} else {
		snapshot.Threads, snapshot.Time = s.log.Threads(outcome.Reporter), s.log.Time()
	}
	if request.Health {
		snapshot.Program = new(s.log.Program())
	}
	snapshot.Chosen, err = source.Choose(snapshot.Threads, request.Threads)
	return snapshot, err
}

// Watch implements source.Source.
func (s *Source) Watch(context.Context, *model.Snapshot, []model.WatchSet) error { return nil }
