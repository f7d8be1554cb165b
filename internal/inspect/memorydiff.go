package inspect

import (
	"fmt"
	"path"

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
	header := headerOfBoth(before.Header, after.Header)
	if brief, warning := mismatch(before, after); warning != "" {
		diff.Summary, header.Warnings = brief+". "+diff.Summary, append(header.Warnings, warning)
	}
	return &report.MemoryDiff{
		Header: header, Summary: diff.Summary, Cause: diff.Cause, Change: diff.Growth(), Bound: diff.Bound,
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

// mismatch says, in brief and in full, why two accounts do not show how one program grew. Both are empty if they may.
func mismatch(before, after *MemoryCensus) (brief, warning string) {
	for _, names := range [][2]string{{before.Target.Executable, after.Target.Executable}, {before.account.Main, after.account.Main}} {
		if names[0] != "" && names[1] != "" && programName(names[0]) != programName(names[1]) {
			return "These are different programs", fmt.Sprintf("BEFORE is %s, and AFTER is %s: their difference is no growth.", names[0], names[1])
		}
	}
	if was, is := before.account.Time, after.account.Time; !is.IsZero() && was.After(is) {
		return "BEFORE is the later one", "BEFORE was taken after AFTER, so what grew seems to shrink: name the earlier one first."
	}
	return "", ""
}

// programName leaves out the folder and numbers, which another release or machine may change.
func programName(file string) string { return model.NameShape(path.Base(file)) }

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
