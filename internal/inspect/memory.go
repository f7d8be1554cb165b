package inspect

import (
	"context"

	"corewalk/internal/analysis/memory"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

// MemoryOptions leave out the parts of an account that take a walk of the managed heap.
type MemoryOptions struct{ NoOwners, NoPaths bool }

// Memory says where the resident memory went. A running process should have been opened ForMemory.
func (t *Target) Memory(ctx context.Context, options MemoryOptions) (*MemoryCensus, error) {
	var evidence *model.MemoryMap
	var search ownerSearch
	gaps, err := t.source.Memory(ctx, !options.NoOwners, func(read *model.MemoryMap, open source.HeapOpener) {
		if evidence = read; open != nil {
			search = t.searchOwners(ctx, evidence, open, !options.NoPaths)
		}
	})
	if err == nil {
		evidence.Ownership, err = search.conclude(ctx)
	}
	if err != nil {
		return nil, withFix(err)
	}
	account := memory.Of(evidence)
	return &MemoryCensus{&report.Memory{Header: report.NewHeader(gaps, account.Gaps, search.gaps), Target: t.info(), Memory: memoryReport(account)}, account}, nil
}

func memoryReport(account *memory.Account) report.MemoryAccount {
	return report.MemoryAccount{
		Summary: account.Summary, Cause: account.Cause, Resident: account.Resident, Basis: account.Basis, Swap: account.Swap,
		HugeTLB: account.HugeTLB, Allocator: account.Allocator, Cgroup: (*report.Cgroup)(account.Cgroup), Tracking: reportTracking(account.Tracking),
		Owners: report.Each(account.Owners[:min(len(account.Owners), listedOwners)], reportNativeOwner),
		Parts: report.Each(account.Parts, func(part memory.Part) report.MemoryPart {
			return report.MemoryPart{
				Kind: part.Kind, Resident: part.Resident, Swap: part.Swap, Title: part.Title, Facts: part.Facts, Next: part.Next,
				Items: report.Each(part.Items, func(item memory.Item) report.MemoryItem {
					return report.MemoryItem{Name: item.Name, Resident: item.Resident, Count: item.Count, Size: item.Size, Address: item.Address}
				}),
			}
		}),
	}
}

func reportTracking(tracking *model.Tracking) *report.Tracking {
	if tracking == nil {
		return nil
	}
	reported := &report.Tracking{Title: tracking.Title, OnlyMalloc: tracking.OnlyMalloc}
	for _, category := range tracking.Categories {
		reported.Committed, reported.Categories = reported.Committed+category.Committed, append(reported.Categories, report.TrackedCategory(category))
	}
	return reported
}
