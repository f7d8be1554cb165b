package proc

import (
	"cmp"
	"context"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm"
	"corewalk/internal/vm/libc"
	"corewalk/internal/vm/libc/malloc"
)

func threadsOf(stacks []vm.Stack) []process.Thread {
	threads := make([]process.Thread, len(stacks))
	for i := range stacks {
		threads[i] = *stacks[i].Thread
	}
	return threads
}

// placeChunks fills in the places in malloc's memory that nothing else explains. It belongs inside the pause.
func (s *Source) placeChunks(ctx context.Context, stacks []vm.Stack, threads []*thread, asked, places []model.Place) []model.Gap {
	p := s.process
	if p.Kind == model.TargetPack {
		return nil
	}
	var claims *threadMap
	var wanted []int
	for i := range asked {
		addr := asked[i].Address
		if mapping, _ := p.MappingAt(addr); places[i].Kind != "" || !mapping.Write || p.ModuleAt(addr) != nil {
			continue
		}
		if claims == nil {
			claims = mapThreads(p, threads)
		}
		_, inFrame := partAt(claims.frames, addr)
		if _, inStack := partAt(claims.stacks, addr); !inFrame && !inStack && claims.records[addr] == nil {
			wanted = append(wanted, i)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	around := make([]mem.Addr, len(wanted))
	for n, i := range wanted {
		around[n] = asked[i].Address
	}
	h, err := malloc.ReadAround(ctx, p, threadsOf(stacks), around)
	if err != nil { // the address is then described as in any mapping
		return nil
	}
	var gaps []model.Gap
	for _, i := range wanted {
		if chunk, found := h.ChunkAt(asked[i].Address); found && chunk.State != model.ChunkForeign {
			if places[i] = chunkPlace(chunk, asked[i].Address); chunk.State == model.ChunkUnread {
				gaps = h.Gaps
			}
		}
	}
	return gaps
}

func chunkPlace(chunk model.Chunk, addr mem.Addr) model.Place {
	summary := map[model.ChunkState]string{
		model.ChunkUsed: "a chunk of malloc's, in use", model.ChunkCached: "a free chunk of malloc's, in a thread's tcache",
		model.ChunkFast: "a free chunk of malloc's, in a fastbin", model.ChunkFree: "a free chunk of malloc's",
		model.ChunkTop: "the free top of one of malloc's arenas",
	}[chunk.State]
	switch {
	case chunk.State == model.ChunkOverhead:
		return model.PlaceIn(model.PlaceChunk, chunk.Range, addr, "malloc's own records of an arena")
	case chunk.State == model.ChunkUnread:
		return model.PlaceIn(model.PlaceUnknown, chunk.Range, addr, "in a part of malloc's memory that can't be walked")
	case chunk.Mapped:
		summary += ", with a mapping of its own"
	}
	place := model.Place{Kind: model.PlaceChunk, Summary: summary, Start: chunk.Data, Offset: int64(addr.Sub(chunk.Data)), Size: int64(chunk.Size()), Chunk: &chunk}
	if addr < chunk.Data {
		place.Summary, place.Start, place.Offset = "the header of "+summary, chunk.Start, int64(addr.Sub(chunk.Start))
	}
	return place
}

// findDamagedChunk walks malloc's arenas after a crash in it. A pack holds the conclusion, and none of that memory.
func (s *Source) findDamagedChunk(ctx context.Context, stacks []vm.Stack, crash *vm.Crash) {
	notes, whole := &s.process.Fault, cmp.Or(s.whole, s.process)
	failure := cmp.Or(crash.Failure, &model.Failure{})
	aborted := slices.Contains([]model.FailureKind{model.FailureDoubleFree, model.FailureInvalidFree, model.FailureMallocDamaged}, failure.Kind)
	if notes.Chunk == nil && whole.Kind != model.TargetPack {
		frames := crash.Stack.Frames[:min(crash.Frame+1, len(crash.Stack.Frames))]
		if aborted || crash.Signal.IsMemory() && libc.FaultsInMalloc(whole, addressFinder{crash: crash}.interrupted()) {
			notes.Chunk = malloc.Diagnose(ctx, whole, threadsOf(stacks), failure.Text, frames)
		}
	}
	crash.Chunk = notes.Chunk
}
