package proc

import (
	"cmp"
	"context"
	"slices"
	"time"

	"corewalk/internal/model"
	"corewalk/internal/source"
	"corewalk/internal/vm"
)

// Snapshot implements source.Source.
func (s *Source) Snapshot(ctx context.Context, request source.Request) (*model.Snapshot, error) {
	snapshot, _, err := s.Browse(ctx, request)
	return snapshot, err
}

// Browse implements source.Source.
func (s *Source) Browse(ctx context.Context, request source.Request) (*model.Snapshot, source.Browser, error) {
	if request.Locals && s.process.LacksLocals {
		return nil, nil, errPackLacksLocals
	}
	var cpu map[int]float64
	if request.Health {
		cpu = sampleCPU(ctx, s.process)
	}
	earlier, err := s.takeSamples(ctx, request.Samples-1)
	if err != nil {
		return nil, nil, err
	}
	now, read, err := s.readWhole(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	s.resolveBacklogs(ctx, read)
	snapshot := s.finish(now, read, request)
	if request.Health && read.crash == nil {
		snapshot.Pressure = now.runtime.Pressure(ctx, snapshot.Threads)
		snapshot.Footprint = withRuntime(s.process.Footprint.Take(false), now.runtime)
	}
	for _, thread := range snapshot.Threads {
		thread.CPUPercent = cpu[thread.TID]
	}
	if request.Health && s.process.IsLive() {
		s.latest = &sighting{snapshot, now.runtime, read.threads}
	}
	if earlier != nil {
		earlier.markMoved(snapshot.Chosen, s.process.CPUTimes())
	}
	return snapshot, &browser{s.newDescriber(), now.runtime, read.threads, s.process.LacksLocals}, nil
}

// reading is what a snapshot takes from inside the pause.
type reading struct {
	threads, chosen []*thread
	crash           *vm.Crash
	locks           lockReading
	stall           *vm.Stall
	pools           []vm.Pool
	backlogs        []vm.Backlog
	locals          map[*thread]frameLocals
	notes           []string
}

// readWhole pauses a running process again if it was caught in the middle of a change.
func (s *Source) readWhole(ctx context.Context, request source.Request) (now *instant, read *reading, err error) {
	if request.SearchLocks {
		now, err = s.pauseForHeap(ctx, func(now *instant) (err error) {
			read, err = s.read(ctx, now, request)
			return err
		})
		return now, read, err
	}
	err = s.atWholeInstant(ctx, func(try *attempt) (err error) {
		now, err = try.pause(ctx, func(now *instant) (err error) {
			if err := try.checkStacks(now.stacks); err != nil {
				return err
			}
			if read, err = s.read(ctx, now, request); err != nil {
				return err
			}
			if err := try.checkStall(read.stall); err != nil {
				return err
			}
			return try.checkRecords(now, read.threads, read.locks.Err)
		})
		return err
	})
	return now, read, err
}

func (s *Source) read(ctx context.Context, now *instant, request source.Request) (read *reading, err error) {
	read = &reading{}
	var missingThreads error
	read.threads, read.crash, missingThreads = s.allThreads(now)
	if read.crash != nil && read.crash.Signal.Fault {
		read.crash.SetSite(s.faultSite(read.crash))
	}
	if read.chosen, err = choose(read.threads, request.Threads); err != nil {
		return nil, err
	}
	var search *vm.HeapRequest
	if request.SearchLocks {
		search = new(s.heapRequest(now))
	}
	if read.locks, err = readLocks(ctx, s.process, now.runtime, read.threads, search); err != nil {
		return nil, err
	}
	read.locks.Err = cmp.Or(missingThreads, read.locks.Err)
	if request.Health || request.OnlyCrash {
		addressFinder{s.process, now.runtime, read.threads, read.crash}.explain()
	}
	if read.crash != nil && read.crash.Stack != nil && (request.Health || request.OnlyCrash) {
		now.runtime.FindDamage(now.stacks, read.crash)
		s.findDamagedChunk(ctx, now.stacks, read.crash)
	}
	if request.Health && read.crash == nil {
		read.stall, read.pools = now.runtime.Stall(now.stacks), now.runtime.Pools(read.locks.stacks)
		read.locks.markSleepers(read.pools)
		read.backlogs = now.runtime.Backlogs(read.locks.stacks)
	}
	if request.Locals {
		read.locals, read.notes, err = readLocals(ctx, now.runtime, read.chosen)
	}
	return read, err
}

// finish names the frames of a reading, and joins its parts.
func (s *Source) finish(now *instant, read *reading, request source.Request) *model.Snapshot {
	snapshot := &model.Snapshot{
		Target: s.Target(), Resident: s.process.Resident, RuntimeErr: s.runtimeErr, Threads: modelsOf(read.threads), Chosen: modelsOf(read.chosen),
		Ending: crashFinder{s.process, s.walker}.ending(now.stacks), Stopped: s.process.Stopped, LocksErr: read.locks.Err, Notes: read.notes,
	}
	snapshot.Pools = read.locks.resolvePools(read.pools)
	snapshot.CarriersTaken = read.locks.CarriersTaken
	source.MarkNamesakes(snapshot.Threads)
	uses := read.locks.withNative(now.runtime)
	wanted := read.chosen
	if request.OnlyLockUsers {
		wanted = read.locks.users(uses)
		for _, th := range read.threads {
			if snapshot.CarriersTaken && (th.Carrier != nil || th.Carrying != nil) {
				wanted = append(wanted, th)
			}
		}
	}
	describer, awaited, named := s.newDescriber(), awaitedLocks(uses), make(map[*vm.Stack]namedStack, len(wanted))
	for _, th := range wanted {
		named[th.stack] = describer.describe(th, awaited[th.stack])
		th.Locals = read.locals[th].byCall(named[th.stack])
	}
	if request.Health || snapshot.CarriersTaken {
		read.locks.markNaps(uses)
	}
	snapshot.Locks, snapshot.UnlistedLocks = read.locks.resolve(uses, named, read.crash != nil)
	if read.crash != nil {
		snapshot.Crash = &read.crash.Crash
		snapshot.Crash.Thrown = describer.name(read.crash.Trace).calls
		if th := crashedThread(read.threads, read.crash); th != nil {
			snapshot.Crash.Thread = th.Thread
		}
		markInstigator(snapshot)
	}
	if stall := read.stall; stall != nil {
		thread := threadOn(read.threads, stall.Stack.Thread.TID).Thread
		snapshot.Stall = &model.Stall{Thread: thread, Effect: stall.Effect, Lasted: stall.Lasted, Unproven: stall.Unproven}
	}
	if request.Health && snapshot.Target.Runtime != nil {
		snapshot.Program = new(now.runtime.Program())
	} else if request.Locals && snapshot.Target.Runtime == nil {
		snapshot.Notes = []string{"Variables are read only from managed frames."}
	}
	if !request.OnlyLockUsers {
		snapshot.Time, snapshot.TimeFromFile = s.date(now.runtime)
	}
	snapshot.Gaps = s.gaps(now, read.chosen)
	return snapshot
}

// markInstigator gives a frame at fault to the thread whose own fault probably led to the crash of another.
func markInstigator(snapshot *model.Snapshot) {
	fault := snapshot.Crash.Instigator()
	if fault == nil {
		return
	}
	for _, thread := range snapshot.Threads {
		if thread.TID != fault.TID || thread.Carrying != nil {
			continue
		}
		if at := slices.IndexFunc(thread.Frames, func(f *model.Frame) bool { return f.PC == fault.Frames[0].PC }); at >= 0 {
			thread.AtFault = &at
		}
	}
}

// date says when the process was as shown. With no clock in it, that is only its file's date.
func (s *Source) date(runtime vm.StateReader) (date time.Time, fromFile bool) {
	for _, date := range []time.Time{runtime.Date(), s.process.RecordedTime()} {
		if !date.IsZero() {
			return date, false
		}
	}
	return s.process.Time, !s.process.Time.IsZero()
}
