package inspect

import (
	"corewalk/internal/analysis/memory"
	"corewalk/internal/model"
	"corewalk/internal/report"
)

// MemoryCensus is the answer of memory, with the account that DiffMemory compares.
type MemoryCensus struct {
	*report.Memory
	account *memory.Account
}

// DiffMemory says what grew between two accounts.
func DiffMemory(before, after *MemoryCensus) *report.MemoryDiff {
	diff := memory.Compare(before.account, after.account)
	return &report.MemoryDiff{
		Header: headerOfBoth(before.Header, after.Header), Summary: diff.Summary, Cause: diff.Cause, Change: diff.Growth(), Bound: diff.Bound,
		Before: report.MemorySide{Target: before.Target, Bytes: diff.Before, Basis: before.account.Basis},
		After:  report.MemorySide{Target: after.Target, Bytes: diff.After, Basis: after.account.Basis},
		Parts: report.Each(diff.Parts, func(part memory.PartChange) report.MemoryPartChange {
			return report.MemoryPartChange{
				Kind: part.Kind, Title: part.Title, Bytes: part.After, Change: part.Growth(), Bound: part.Bound,
				Items: report.Each(part.Items, reportItemChange), Next: part.Next,
			}
		}),
		Tracked: report.Each(diff.Tracked, reportItemChange),
	}
}

func reportItemChange(item memory.ItemChange) report.MemoryItemChange {
	return report.MemoryItemChange{
		Name: item.Name, Bytes: item.After, Change: item.After - item.Before,
		Count: item.CountAfter, CountChange: item.CountAfter - item.CountBefore, Owner: item.Owner, Address: item.Address,
	}
}

// headerOfBoth has the gaps and the pauses of two answers that are compared.
func headerOfBoth(before, after report.Header) report.Header {
	header := report.NewHeader()
	for i, side := range []report.Header{before, after} {
		for _, gap := range side.Gaps {
			gap.What = []string{"before, ", "after, "}[i] + gap.What
			header.Gaps = append(header.Gaps, gap)
		}
		if side.PausedMS != nil {
			header.AddPauses(model.Pauses{Count: side.Pauses, Total: side.PausedMS.Duration()})
		}
	}
	return header
}
