package proc

import (
	"context"
	"slices"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/source"
	"corewalk/internal/vm"
	"corewalk/internal/vm/libc"
)

// staleResidency is how old a measurement may be at the pause, which may have had to wait for a collection.
const staleResidency = 250 * time.Millisecond

// Memory implements source.Source.
func (s *Source) Memory(ctx context.Context, withHeap bool, account func(*model.MemoryMap, source.HeapOpener)) ([]model.Gap, error) {
	p := s.process
	if p.Residency == nil {
		return nil, model.Unsupported("a pack holds only the memory that its stacks need", "use the running process, or a core from `corewalk capture`")
	}
	residency, err := p.Residency()
	if err != nil {
		return nil, err
	}
	measured := time.Now()
	var gaps model.Gaps
	began := measured
	read := func(threads []process.Thread, open source.HeapOpener) (err error) {
		if live, ok := p.Backend.(process.Live); ok && time.Since(measured) > staleResidency {
			residency, err = p.Residency()
			measured = time.Now()
		} else if ok { // malloc's count of its mappings is of this very instant
			err = live.RefreshMappings()
		}
		if err != nil {
			return err
		}
		gaps = model.Gaps{}
		gaps.Add("the memory of the runtime", s.runtimeErr)
		held := mem.Union(residency.Resident.Without(residency.Repeated), residency.Swapped)
		runtime := s.runtime.Snapshot(threads, &gaps)
		evidence := &model.MemoryMap{
			Residency: residency, Time: p.RecordedTime(), Runtime: runtime.Memory(held),
			Stacks: stackRegions(p, runtime, threads, held), Files: fileRegions(p),
		}
		evidence.Main = s.runtime.Snapshot(threads, &model.Gaps{}).Program().Main // what that lacks is no gap of the account
		for _, mapping := range p.Mappings {
			evidence.Mappings = append(evidence.Mappings, mapping.Range)
		}
		if changing := s.addMalloc(ctx, evidence, threads, &gaps); changing && p.IsLive() && !p.Stopped && time.Since(began) < longestRefused {
			return errMidChange
		}
		evidence.Tracking = runtime.Tracking(evidence.Malloc.Chunks)
		account(evidence, open)
		return ctx.Err()
	}
	if s.runtime.Info().Name == "" || !withHeap {
		err = s.atWholeInstant(ctx, func(*attempt) error {
			return p.Pause(func(threads []process.Thread) error { return read(threads, nil) })
		})
	} else {
		_, err = s.pauseForHeap(ctx, func(now *instant) error {
			return read(threadsOf(now.stacks), func() (*source.OpenHeap, error) { return s.openHeapAt(ctx, now) })
		})
	}
	return slices.Concat(p.Gaps, gaps.List()), err
}

func stackRegions(p *process.Process, runtime vm.Snapshot, threads []process.Thread, held mem.Ranges) (regions []model.StackRegion) {
	unwalked := make([]vm.Stack, len(threads))
	for i := range threads {
		unwalked[i].Thread = &threads[i]
	}
	var running []mem.Range
	for _, th := range joinThreads(p, runtime.Threads(), unwalked) {
		if th.stack == nil {
			continue
		}
		if stack, ok := libc.StackOf(p, th.stack.Thread); ok {
			regions, running = append(regions, model.StackRegion{Range: stack, Thread: th.Name}), append(running, stack)
		}
	}
	for _, stack := range libc.EndedStacks(p, mem.Union(running), held) {
		regions = append(regions, model.StackRegion{Range: stack, Ended: true})
	}
	return regions
}

func fileRegions(p *process.Process) (regions []model.Region) {
	for _, mapping := range p.Mappings {
		if mapping.Path != "" {
			regions = append(regions, model.Region{Range: mapping.Range, Kind: model.MemoryFiles, Name: mapping.Path, Deleted: mapping.Deleted && !mapping.IsNamelessMemory()})
		}
	}
	for _, module := range p.Modules {
		for _, segment := range module.Layout.Segments { // their zeroed variables are anonymous memory
			pages := mem.Range{Start: segment.Start, End: segment.End.AlignUp(4096)}
			regions = append(regions, model.Region{Range: pages, Kind: model.MemoryFiles, Name: module.Path})
		}
	}
	return regions
}
