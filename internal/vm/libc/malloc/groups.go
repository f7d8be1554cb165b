package malloc

import (
	"cmp"
	"math/bits"
	"slices"

	"corewalk/internal/model"
)

// Groups returns the used chunks by size, the most bytes first. It leaves out those for which skip, which may be nil,
// is true. A size that has a twentieth of the bytes is a group of its own, and the others go by powers of two.
func (h *Heap) Groups(skip func(model.Chunk) bool) []model.ChunkGroup {
	const notableShare, commonSizes, unit = 20, 1 << 12, 8
	common, others := make([]model.ChunkGroup, commonSizes), map[int64]*model.ChunkGroup{}
	var total int64
	for chunk := range h.Chunks() {
		if chunk.State != model.ChunkUsed || skip != nil && skip(chunk) {
			continue
		}
		size := int64(chunk.Size())
		var group *model.ChunkGroup
		if size < commonSizes*unit {
			group = &common[size/unit]
		} else if group = others[size]; group == nil {
			group = &model.ChunkGroup{}
			others[size] = group
		}
		// Of a leak's chunks, one from the middle is more typical than the first, which may be from the program's start.
		if group.Count++; group.Count&(group.Count-1) == 0 {
			group.Smallest, group.Largest, group.Example = size, size, chunk.Data
		}
		group.Bytes, total = group.Bytes+size, total+size
	}
	for _, group := range others {
		common = append(common, *group)
	}
	byBytes := func(a, b model.ChunkGroup) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Smallest, b.Smallest))
	}
	common = slices.DeleteFunc(common, func(g model.ChunkGroup) bool { return g.Count == 0 })
	slices.SortFunc(common, byBytes)
	var groups []model.ChunkGroup
	byPower := map[int]int{}
	for _, group := range common {
		power := bits.Len64(uint64(group.Smallest - 1))
		if i, begun := byPower[power]; begun {
			into := &groups[i]
			into.Smallest, into.Largest = min(into.Smallest, group.Smallest), max(into.Largest, group.Largest)
			into.Count, into.Bytes = into.Count+group.Count, into.Bytes+group.Bytes
			continue
		}
		if group.Bytes < total/notableShare {
			byPower[power] = len(groups)
		}
		groups = append(groups, group)
	}
	slices.SortFunc(groups, byBytes)
	return groups
}
