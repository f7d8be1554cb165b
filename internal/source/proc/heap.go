package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"corewalk/internal/heap"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/live"
	"corewalk/internal/source"
	"corewalk/internal/vm"
)

// A live process in a collection is let go, and looked at again, this often and this much later.
const (
	collectionTries = 40
	collectionWait  = 100 * time.Millisecond
)

var errCollecting = errors.New("a collection is under way")

// Heap implements source.Source.
func (s *Source) Heap(ctx context.Context, onePass bool, walk func(heap.Heap) error) (source.HeapGaps, error) {
	if onePass {
		s.limitPageCache()
	}
	var gaps []model.Gap
	now, err := s.pauseForHeap(ctx, func(now *instant) error {
		h, err := now.runtime.Heap(ctx, s.heapRequest(now))
		if err != nil {
			return err
		}
		err = walk(h)
		gaps = h.Gaps()
		return err
	})
	if err != nil {
		return source.HeapGaps{}, err
	}
	return source.HeapGaps{Objects: append(s.openingGaps(), gaps...), Roots: rootGaps(now)}, nil
}

// DumpHeap implements source.Source.
func (s *Source) DumpHeap(ctx context.Context, out io.Writer) (dump *heap.Dump, _ error) {
	s.limitPageCache()
	now, err := s.pauseForHeap(ctx, func(now *instant) (err error) {
		dump, err = now.runtime.DumpHeap(ctx, s.heapRequest(now), out)
		return err
	})
	if err != nil {
		return nil, err
	}
	dump.Gaps = slices.Concat(s.openingGaps(), dump.Gaps, rootGaps(now))
	return dump, nil
}

// rootGaps names the managed threads whose stacks, and so whose roots, are incomplete.
func rootGaps(now *instant) []model.Gap {
	return incompleteStacks(model.Filter(modelsOf(now.threads), func(thread *model.Thread) bool { return thread.ID != 0 }))
}

func (s *Source) heapRequest(now *instant) vm.HeapRequest {
	return vm.HeapRequest{Stacks: now.stacks, Walker: s.walker, Progress: s.progress}
}

// limitPageCache keeps down the pages that are cached of a live process, for work that passes over all its stack chunks.
func (s *Source) limitPageCache() {
	const mostCached = 32 << 20
	if running, ok := s.process.Backend.(process.Live); ok {
		running.LimitCache(mostCached)
	}
}

// pauseForHeap is pause at an instant when the heap can be read. It waits for a live process to finish a collection.
func (s *Source) pauseForHeap(ctx context.Context, read func(*instant) error) (now *instant, err error) {
	if err := s.refuseIfPack("a pack holds no heap"); err != nil {
		return nil, err
	}
	err = s.betweenCollections(ctx, func(acceptable vm.Collection) error {
		return s.atWholeInstant(ctx, func(try *attempt) (err error) {
			now, err = s.pause(ctx, func(now *instant) error {
				if acceptable != vm.Moving && now.runtime.Collection() > acceptable {
					return errCollecting
				}
				if err := try.checkStacks(now.stacks); err != nil {
					return err
				}
				return read(now)
			})
			return err
		})
	})
	return now, err
}

// betweenCollections repeats try while it returns errCollecting, which it must do if it finds the collector in
// a later state than the one that is acceptable. The longer that takes, the more is acceptable.
func (s *Source) betweenCollections(ctx context.Context, try func(acceptable vm.Collection) error) error {
	runs := s.process.Kind == model.TargetProcess && !s.process.Stopped
	for tries := 1; ; tries++ {
		acceptable := vm.NotCollecting
		if !runs || tries == collectionTries {
			acceptable = vm.Moving
		} else if tries > collectionTries/4 {
			acceptable = vm.Marking
		}
		if err := try(acceptable); !errors.Is(err, errCollecting) {
			return err
		}
		s.progress.Update("Waiting for a collection to end", 0, 0)
		if source.Sleep(ctx, collectionWait); ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}

// Capture writes a core of a running process into an empty file. It waits for a collection to end, so that
// the core's heap can be read.
func (s *Source) Capture(ctx context.Context, file *os.File) (captured live.Captured, err error) {
	var collection vm.Collection
	err = s.betweenCollections(ctx, func(acceptable vm.Collection) error {
		return s.atWholeInstant(ctx, func(try *attempt) (err error) {
			captured, err = live.Capture(ctx, s.process, file, s.progress, func(threads []process.Thread) error {
				runtime := s.runtime.Snapshot(threads, &model.Gaps{})
				if collection = runtime.Collection(); collection > acceptable {
					return errCollecting
				}
				return try.checkUnread(runtime, threads)
			})
			return err
		})
	})
	if collection == vm.Moving {
		why := model.Because("the process was collecting its garbage whenever it was paused", model.FixOtherInstant)
		captured.Gaps = append(captured.Gaps, model.Gap{What: "a heap that can be read exactly", Why: why})
	}
	return captured, err
}
