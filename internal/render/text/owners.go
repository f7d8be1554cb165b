package text

import (
	"cmp"
	"slices"

	"corewalk/internal/report"
)

// memoryOwners prints the paths of the owners that have much of what is resident, or of what they have allocated.
func (p *Printer) memoryOwners(account *report.MemoryAccount) {
	owners := slices.SortedStableFunc(slices.Values(account.Owners), func(a, b report.MemoryOwner) int { return cmp.Compare(b.Resident, a.Resident) })
	owners = slices.DeleteFunc(owners, func(owner report.MemoryOwner) bool { return owner.Bytes < account.Resident/shownMemoryShare })
	for _, owner := range owners[:min(len(owners), shownMemoryItems)] {
		var allocated, example string
		if owner.Resident < owner.Bytes-owner.Bytes/10 {
			allocated = " (of " + byteSize(owner.Bytes) + " allocated)"
		}
		if owner.Address != 0 {
			example = ", as at " + owner.Address.String()
		}
		p.paragraph()
		p.line(strong.of(byteSize(owner.Resident)), plain.of(allocated+" is "+owner.Summary), faint.of(example))
		if owner.Address != 0 {
			p.heapPath(owner.DisplayPath)
		}
	}
}
