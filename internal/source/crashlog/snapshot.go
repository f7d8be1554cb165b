package crashlog

import (
	"context"
	"slices"

	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/address"
	"corewalk/internal/source"
	"corewalk/internal/vm"
)

// Snapshot implements source.Source.
func (s *Source) Snapshot(_ context.Context, request source.Request) (_ *model.Snapshot, err error) {
	switch {
	case request.OnlyLockUsers || request.SearchLocks:
		return nil, s.lacksLocks()
	case request.Locals:
		return nil, s.lacksVariables()
	}
	outcome := s.outcome(request.OnlyCrash)
	snapshot := &model.Snapshot{Target: s.Target(), Crash: outcome.Crash, Ending: outcome.Ending, Gaps: outcome.Gaps}
	if outcome.Crash == nil { // whoever sent the signal may have seen a hang
		snapshot.LocksErr = s.lacksLocks()
	}
	if crash := outcome.Crash; crash != nil && crash.Signal.FoundNoPage() && crash.Address.Mapping != nil && !crash.Address.Mapping.Deleted {
		crash.Address.FileSize = locate.SizeAt(crash.Address.Mapping.Path, s.written)
	}
	if crash := outcome.Crash; crash != nil && outcome.Reporter != nil {
		context := s.log.Context()
		if frames := outcome.Reporter.Frames; context.CPU == nil && context.Regs.PC == 0 && len(frames) > 0 {
			context.Regs.PC = frames[0].PC
		}
		site := source.FaultSite(context.CPU, context.Memory, &context.Regs, s.libraryFrame)
		site.FaultSigns = address.Fault{CPU: context.CPU, Memory: context.Memory, Regs: &context.Regs, Signal: crash.Signal, Mappings: s.log.Mappings()}.Signs()
		crash.SetSite(site)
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

func (s *Source) libraryFrame(pc mem.Addr) *model.Frame {
	library, found := s.libraryAt(pc)
	if !found || slices.ContainsFunc(s.log.Mappings(), func(m process.Mapping) bool { return m.Contains(pc) && !m.Execute }) {
		return nil
	}
	frame := &model.Frame{Kind: model.FrameNative, Module: library.Name, ModuleOffset: pc - library.Start}
	s.log.Classify(frame)
	return frame
}

// outcome has the names and lines that the files at hand add, unless it is to be bare.
func (s *Source) outcome(bare bool) vm.LogOutcome {
	if bare {
		return s.log.Outcome(nil)
	}
	files := s.files()
	outcome := s.log.Outcome(files.nameFrames)
	outcome.Gaps = append(outcome.Gaps, files.gaps()...)
	return outcome
}

// Watch implements source.Source.
func (s *Source) Watch(context.Context, *model.Snapshot, []model.WatchSet) error { return nil }
