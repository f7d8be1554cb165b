// Package memory accounts for the resident memory of a process. It gives each byte to one part, and knows no runtime.
package memory

import (
	"cmp"
	"slices"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Account says where the resident memory went. Sizes are in bytes.
type Account struct {
	// Summary is the conclusion, in one line.
	Summary string
	// Cause is the part that is out of proportion, or empty if none is.
	Cause model.MemoryKind
	Basis model.ResidencyBasis
	// Resident is the sum of the Parts, of which the largest is first.
	Resident, Swap, HugeTLB int64
	Parts                   []Part
	Owners                  []model.NativeOwner
	Cgroup                  *model.Cgroup
	// Allocator names the malloc in use, if that is known.
	Allocator string
	Tracking  *model.Tracking
	Gaps      []model.Gap
	// Time and Main are as in the evidence.
	Time time.Time
	Main string
}

// Part is the memory of one kind.
type Part struct {
	Kind           model.MemoryKind
	Resident, Swap int64
	// MemoryNote has a Next only if the part is large.
	model.MemoryNote
	// Items are the largest that the part is made of, in that order.
	Items []Item

	// all has every item, with each size of chunk apart, and advice is the Next that it has when large. They are for Compare.
	all    []Item
	advice string
	// Of mapped files, the kernel can drop droppable, and shared is in tmpfs or shared memory.
	droppable, shared int64
	knowsDroppable    bool
	// ownedBy names the objects that hold most of the files, if any do.
	ownedBy string
}

// Item is a file, a group of threads, the chunks of one size, or the like.
type Item struct {
	Name     string
	Resident int64
	// Count is that of the threads, chunks or mappings, and Size that of each, where they have one.
	Count, Size int64
	// Address is that of one to look at.
	Address mem.Addr

	key       itemKey
	droppable int64
}

// itemKey tells an item from the others of its part, and is the same in a later account.
type itemKey struct {
	name string
	size int64
	// owner is the class of the objects that hold the memory.
	owner string
}

// Of makes the account. Where claims overlap, the surer one has the bytes.
func Of(evidence *model.MemoryMap) *Account {
	l := newLedger(evidence.Residency)
	l.chargeRegions(regionsOf(evidence.Repeated, model.MemoryRepeated))
	inferred := func(want bool) []model.Region {
		return slices.DeleteFunc(slices.Clone(evidence.Runtime.Regions), func(r model.Region) bool { return r.Inferred != want })
	}
	l.chargeRegions(inferred(false))
	l.chargeStacks(evidence.Stacks)
	l.chargeFiles(evidence)
	l.chargeMalloc(&evidence.Malloc, evidence.Ownership.Owned)
	l.chargeRegions(inferred(true))
	l.chargeRest(evidence.Mappings)
	l.addOwners(evidence.Ownership.Owners)

	account := &Account{
		Basis: evidence.Basis, HugeTLB: evidence.HugeTLB, Cgroup: evidence.Cgroup, Allocator: evidence.Malloc.Allocator,
		Tracking: evidence.Tracking, Parts: l.list(), Owners: evidence.Ownership.Owners, Gaps: basisGaps(evidence.Basis),
		Time: evidence.Time, Main: evidence.Main,
	}
	for i := range account.Parts {
		account.Resident, account.Swap = account.Resident+account.Parts[i].Resident, account.Swap+account.Parts[i].Swap
	}
	account.Cause = account.cause()
	for i := range account.Parts {
		account.describe(&account.Parts[i], evidence)
	}
	account.Conclude()
	return account
}

// Part returns the part of a kind, or nil if there is no such memory.
func (a *Account) Part(kind model.MemoryKind) *Part {
	if i := slices.IndexFunc(a.Parts, func(part Part) bool { return part.Kind == kind }); i >= 0 {
		return &a.Parts[i]
	}
	return nil
}

// Occupied returns the bytes of RAM that the process takes: Resident, less what that counts again.
func (a *Account) Occupied() int64 { return a.Resident - a.resident(model.MemoryRepeated) }

func (a *Account) resident(kind model.MemoryKind) int64 {
	return cmp.Or(a.Part(kind), &Part{}).Resident
}

func regionsOf(ranges []mem.Range, kind model.MemoryKind) (regions []model.Region) {
	for _, r := range ranges {
		regions = append(regions, model.Region{Range: r, Kind: kind})
	}
	return regions
}

func basisGaps(basis model.ResidencyBasis) []model.Gap {
	const fix = "use the running process, or a core from `corewalk capture`"
	switch basis {
	case model.ResidencyExtents:
		return []model.Gap{{What: "the resident pages of mapped files, swap and the container's limit", Why: model.Unsupported(
			"a core from the kernel tells only which anonymous pages the process had, in memory or in swap", fix)}}
	case model.ResidencyContents:
		return []model.Gap{{What: "the resident pages that hold only zeros or an unchanged file, swap and the container's limit", Why: model.Unsupported(
			"this core does not tell which pages the process had, so each figure is a lower bound: the pages that hold data, in memory or in swap",
			fix+"; a kernel's core tells more where it was written, before it is copied or compressed")}}
	default:
		return nil
	}
}
