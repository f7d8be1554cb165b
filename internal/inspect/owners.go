package inspect

import (
	"context"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/analysis/memory"
	"corewalk/internal/analysis/owners"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

// Paths are looked for if owners may have this much, and one of so many shares of what is resident.
const pathsFromBytes, pathsFromShare = 1 << 20, 50

// listedOwners is the most groups of owners that an answer has.
const listedOwners = 200

// ownerSearch is what is read of a heap, inside the pause, to find the owners of native memory.
type ownerSearch struct {
	claims *owners.Claims
	// graph is nil if no paths are wanted.
	graph *heapgraph.Graph
	gaps  []model.Gap
}

// searchOwners turns a heap that can't be read into a gap, since the rest of the account does not need it.
func (t *Target) searchOwners(ctx context.Context, evidence *model.MemoryMap, open source.HeapOpener, paths bool) (search ownerSearch) {
	var gaps model.Gaps
	h, err := open()
	if err == nil {
		search.claims, err = owners.Find(ctx, h.Readable, evidence, t.progress)
	}
	if err != nil {
		return ownerSearch{gaps: []model.Gap{{What: "which objects own native memory", Why: err}}}
	}
	gaps.Merge(search.claims.Gaps...)
	if paths && search.claims.Claimed() >= max(pathsFromBytes, int64(evidence.Resident.Size())/pathsFromShare) {
		search.graph, err = heapgraph.Build(ctx, h.Heap, t.space, t.progress)
		gaps.Add("what keeps the owners of native memory alive", err)
		gaps.Merge(h.Gaps().Roots...)
	}
	gaps.Merge(h.Gaps().Objects...)
	search.gaps = gaps.List()
	return search
}

// conclude belongs after the pause.
func (s *ownerSearch) conclude(ctx context.Context) (_ model.Ownership, err error) {
	if s.claims == nil {
		return model.Ownership{}, nil
	}
	var reach *heapgraph.Reachability
	if s.graph != nil {
		if reach, err = s.graph.Reachability(ctx); err != nil {
			return model.Ownership{}, err
		}
		defer reach.Free()
		s.gaps = append(s.gaps, reach.Gaps...)
	}
	return s.claims.Charge(reach, reportPath), nil
}

func reportNativeOwner(owner model.NativeOwner) report.MemoryOwner {
	return report.MemoryOwner{
		Class: owner.Class, Display: owner.Display, Count: owner.Count, Address: owner.Address, Bytes: owner.Bytes, Resident: owner.Resident, Part: owner.Part,
		Summary: memory.OwnerPhrase(owner), Retention: owner.Retention, Disposal: owner.Disposal, Path: owner.Path, DisplayPath: owner.DisplayPath,
	}
}
