package malloc

import (
	"context"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

// ReadAround is Read for only the arenas and mappings that hold some addresses. The totals are of those alone.
func ReadAround(ctx context.Context, p *process.Process, threads []process.Thread, addrs []mem.Addr) (*Heap, error) {
	t, err := open(p)
	if err != nil {
		return nil, err
	}
	main, unclaimed := t.arenas[0], t.unclaimed(t.heaps())
	if main.contiguous {
		unclaimed = unclaimed.Without(mem.Ranges{t.contiguousRange()})
	}
	arenas := slices.DeleteFunc(slices.Clone(t.arenas), func(a *arena) bool {
		within := mem.Union(a.heaps)
		if a.main && a.contiguous {
			within = mem.Ranges{t.contiguousRange()}
		} else if a.main {
			within = unclaimed
		}
		return !slices.ContainsFunc(addrs, within.Contains)
	})
	h := &Heap{}
	if len(arenas) > 0 {
		if h, err = t.readArenas(ctx, arenas, Options{Threads: threads}); err != nil {
			return nil, err
		}
	}
	unclaimed = unclaimed.Without(mem.Union(h.index.ranges()))
	if addrs = slices.DeleteFunc(slices.Clone(addrs), func(addr mem.Addr) bool { return !unclaimed.Contains(addr) }); len(addrs) > 0 {
		h.mapped = t.mappedAround(ctx, unclaimed, addrs)
	}
	return h, ctx.Err()
}

// mappedAround spares the search of every page, which a managed heap would prolong. If malloc's count does not confirm the
// chunks at the edges of mappings, one is believed only if the address is exactly its data's, or it has a neighbour.
func (t *target) mappedAround(ctx context.Context, ranges mem.Ranges, addrs []mem.Addr) (found []model.Chunk) {
	if t.parameters.mappedCount == 0 {
		return nil
	}
	for _, within := range ranges {
		found = append(found, t.scanMapped(ctx, within, false)...)
	}
	if t.addsUp(int64(len(found)), sizeOf(found)) {
		return found
	}
	found = nil
	slices.Sort(addrs)
	var searched mem.Addr
	for _, addr := range addrs {
		within := ranges[firstEndingAfter(len(ranges), addr, func(i int) mem.Addr { return ranges[i].End })]
		lowest := max(searched, within.Start, addr-min(addr, mem.Addr(t.parameters.mappedBytes)))
		searched = max(searched, addr.AlignDown(t.page))
		for page := addr.AlignDown(t.page); page >= lowest && page != 0 && ctx.Err() == nil; page = page.Add(-t.page) {
			chunk, ok := t.mappedAt(page, within.End)
			if !ok {
				continue
			}
			if mapping, _ := t.process.MappingAt(page); chunk.Contains(addr) && (chunk.Data == addr || chunk.Start == mapping.Start || t.isEdge(chunk.End)) {
				found, searched = append(found, chunk), chunk.End
			}
			break
		}
	}
	return found
}
