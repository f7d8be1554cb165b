package memory

import (
	"cmp"
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Diff says how the memory changed between two accounts. Its sizes count swap too, since to be swapped out is not to shrink.
type Diff struct {
	Summary string
	// Cause is the part that grew the most, or empty if none grew much.
	Cause model.MemoryKind
	Change
	// Parts and Tracked have what grew the most first.
	Parts   []PartChange
	Tracked []ItemChange
}

// Change is a size before and after, in bytes.
type Change struct {
	Before, After int64
	Bound         model.Bound
}

// Growth is negative for what shrank.
func (c Change) Growth() int64 { return c.After - c.Before }

// PartChange is the change of one kind of memory.
type PartChange struct {
	Kind  model.MemoryKind
	Title string
	Change
	// Items are those that changed the most, with what grew the most first.
	Items []ItemChange
	// Next is set for the Cause.
	Next string

	// droppable is how much of the growth the kernel can drop, if both sides know that.
	droppable      int64
	knowsDroppable bool
}

// ItemChange is the change of a file, a group of threads, the chunks of one size, or the like.
type ItemChange struct {
	// Name is as in the later account, unless the item is gone.
	Name                    string
	Before, After           int64
	CountBefore, CountAfter int64
	Address                 mem.Addr
	// Owner is the class of the managed objects that hold it, if the item is those.
	Owner string

	key itemKey
	// droppable is how much of the growth the kernel can drop.
	droppable int64
}

func (c ItemChange) amount() int64 { return max(c.growth(), -c.growth()) }

func (c ItemChange) growth() int64 { return c.After - c.Before }

// A part is named as the cause once it has grown by this much, and by this fraction of the process.
const (
	leastGrowth      = 4 << 20
	leastGrowthShare = 50
	// Less than this of files may be pages of libraries that a look at the process has made resident.
	leastFileGrowth = 32 << 20
)

// Compare says what grew between two accounts.
func Compare(before, after *Account) *Diff {
	diff := &Diff{
		Change:  Change{before.Occupied() + before.Swap, after.Occupied() + after.Swap, boundOf(before.knows(model.MemoryFiles), after.knows(model.MemoryFiles))},
		Tracked: compareTracking(before.Tracking, after.Tracking),
	}
	for _, part := range slices.Concat(after.Parts, before.Parts) {
		if part.Kind != model.MemoryRepeated && !slices.ContainsFunc(diff.Parts, func(c PartChange) bool { return c.Kind == part.Kind }) {
			diff.Parts = append(diff.Parts, comparePart(before, after, part))
		}
	}
	slices.SortStableFunc(diff.Parts, func(a, b PartChange) int { return cmp.Compare(b.Growth(), a.Growth()) })
	diff.conclude(after)
	return diff
}

// knows reports whether the account has the whole size of a part, and not only a lower bound.
// A kernel's core lacks the unchanged pages of files, and a heap or a runtime's classes may be in one.
func (a *Account) knows(kind model.MemoryKind) bool {
	inFiles := kind == model.MemoryFiles || kind == model.MemoryHeap || kind == model.MemoryMetadata
	return a.Basis == model.ResidencyMeasured || a.Basis == model.ResidencyExtents && !inFiles
}

func boundOf(knowsBefore, knowsAfter bool) model.Bound {
	switch {
	case knowsBefore && knowsAfter:
		return model.BoundExact
	case knowsBefore:
		return model.BoundAtLeast
	case knowsAfter:
		return model.BoundAtMost
	default:
		return model.BoundEstimate
	}
}

func comparePart(before, after *Account, part Part) PartChange {
	was, is := cmp.Or(before.Part(part.Kind), &Part{}), cmp.Or(after.Part(part.Kind), &Part{})
	change := PartChange{
		Kind: part.Kind, Title: part.Title,
		Change: Change{was.Resident + was.Swap, is.Resident + is.Swap, boundOf(before.knows(part.Kind), after.knows(part.Kind))},
	}
	items := compareItems(append(before.ownerItems(part.Kind, after), was.all...), append(after.ownerItems(part.Kind, before), is.all...))
	if change.knowsDroppable = is.knowsDroppable && (was.knowsDroppable || was.Resident == 0 && before.Basis == model.ResidencyMeasured); change.knowsDroppable {
		change.droppable = is.droppable - was.droppable
	} else if is.knowsDroppable { // all that can be dropped now may be new
		change.droppable = is.droppable
	}
	if part.Kind == model.MemoryOther {
		items = changesInBands(items, "mapping")
	} else {
		items = changesInBands(items, "chunk")
	}
	// Items count no swap. So where pages may only have become visible, it is a count that shows a change.
	byCount := before.Basis != after.Basis && change.Bound != model.BoundExact || was.Swap+is.Swap > 0
	change.Items = mostChanged(slices.DeleteFunc(items, func(item ItemChange) bool {
		return byCount && item.CountBefore == item.CountAfter && (item.CountAfter > 0 || min(item.Before, item.After) > 0 || change.Bound != model.BoundExact)
	}))
	return change
}

// ownerItems lists the owners of a part. Where they have too little for their paths to be looked for,
// they are taken to be held like the largest of their class in the other account.
func (a *Account) ownerItems(kind model.MemoryKind, other *Account) (items []Item) {
	for _, owner := range joinedByHolder(a.Owners) {
		if owner.Part != kind {
			continue
		}
		item := ownerItem(owner)
		if owner.Retention == "" && owner.Holder == "" {
			if i := slices.IndexFunc(other.Owners, func(o model.NativeOwner) bool { return o.Class == owner.Class && o.Part == kind }); i >= 0 {
				item.key = ownerKey(other.Owners[i])
			}
		}
		items = append(items, item)
	}
	return items
}

func compareItems(before, after []Item) (changes []ItemChange) {
	places := map[itemKey]int{}
	for side, items := range [][]Item{before, after} {
		for _, item := range items {
			if _, listed := places[item.key]; !listed {
				places[item.key], changes = len(changes), append(changes, ItemChange{Owner: item.key.owner, key: item.key})
			}
			change := &changes[places[item.key]]
			if change.Name = item.Name; side == 0 {
				change.Before, change.CountBefore = item.Resident, item.Count
				change.droppable -= item.droppable
			} else {
				change.After, change.CountAfter, change.Address = item.Resident, item.Count, item.Address
				change.droppable += item.droppable
			}
		}
	}
	return changes
}

// mostChanged keeps the mostItems that changed the most, and puts what grew the most first.
func mostChanged(changes []ItemChange) []ItemChange {
	changes = slices.DeleteFunc(changes, func(c ItemChange) bool { return c.growth() == 0 })
	slices.SortStableFunc(changes, func(a, b ItemChange) int { return cmp.Compare(b.amount(), a.amount()) })
	changes = changes[:min(len(changes), mostItems)]
	slices.SortStableFunc(changes, func(a, b ItemChange) int { return cmp.Compare(b.growth(), a.growth()) })
	return changes
}

func compareTracking(before, after *model.Tracking) []ItemChange {
	if before == nil || after == nil || before.OnlyMalloc != after.OnlyMalloc {
		return nil
	}
	items := func(tracking *model.Tracking) (items []Item) {
		for _, category := range tracking.Categories {
			items = append(items, Item{Name: category.Name, Resident: category.Committed, key: itemKey{name: category.Name}})
		}
		return items
	}
	return mostChanged(compareItems(items(before), items(after)))
}

func (d *Diff) conclude(after *Account) {
	size := model.ByteSize
	atLeast := func(bound bool, bytes int64) string {
		if bound {
			return "at least " + size(bytes)
		}
		return size(bytes)
	}
	whole := "the process went from " + atLeast(d.Bound == model.BoundAtMost || d.Bound == model.BoundEstimate, d.Before) +
		" to " + atLeast(d.Bound == model.BoundAtLeast || d.Bound == model.BoundEstimate, d.After)
	var cause, files *PartChange
	for i := range d.Parts {
		part, least := &d.Parts[i], max(leastGrowth, d.Before/leastGrowthShare)
		if part.mayOnlyShow() {
			continue
		}
		if part.Kind == model.MemoryFiles {
			if files = part; !part.knowsDroppable {
				least = max(least, leastFileGrowth)
			}
		}
		if min(part.weight(), part.Growth()) >= least && (cause == nil || part.weight() > cause.weight()) {
			cause = part
		}
	}
	switch {
	case cause != nil:
		d.Cause, cause.Next = cause.Kind, cause.advice(after)
		d.Summary = fmt.Sprintf("Most growth is in %s: %s%s; %s", cause.Title, cause.spell(), cause.mainItem(), whole)
	case files != nil && files.knowsDroppable && files.droppable >= leastFileGrowth:
		whose := *files
		whose.droppable, whose.knowsDroppable = 0, false
		d.Summary = fmt.Sprintf("Only pages of files that the kernel can drop grew much: %s%s; %s", size(files.droppable), whose.mainItem(), whole)
	case d.Bound == model.BoundExact:
		d.Summary = "No part grew much; " + whole
	default:
		d.Summary = "No growth can be shown; " + whole
	}
}

// weight is the growth of what may get the process killed.
func (p *PartChange) weight() int64 { return p.Growth() - p.droppable }

func (p *PartChange) spell() string {
	if p.knowsDroppable {
		return model.ByteSize(p.weight()) + " that the kernel can't drop"
	}
	return p.Bound.Qualifier() + model.ByteSize(p.Growth())
}

// advice is about what grew, which need not be what has most of the part.
func (p *PartChange) advice(after *Account) string {
	if p.Kind == model.MemoryHeap {
		return "`corewalk heap diff BEFORE AFTER` says which classes grew. If none did, the collector has only spread into more of the heap."
	}
	advice := after.Part(p.Kind).advice
	main, hasMain := p.main()
	for _, owner := range after.Owners {
		switch {
		case owner.Part != p.Kind:
		case hasMain && main.key == ownerKey(owner):
			return ownerAdvice(owner)
		case advice == ownerAdvice(owner):
			advice = usualNote(p.Kind).Next
		}
	}
	if files := after.Part(p.Kind); files.knowsDroppable {
		return files.keptFilesAdvice()
	}
	return advice
}

// main returns the item that has half of the growth. An owner says more than the files or mappings that it holds.
func (p *PartChange) main() (main ItemChange, found bool) {
	for _, item := range p.Items {
		growth, whole := item.growth(), p.Growth()
		if p.knowsDroppable && item.Owner == "" {
			growth, whole = growth-item.droppable, p.weight()
		}
		// It is not known which of an owner's pages can be dropped.
		mayBeDroppable := item.Owner != "" && p.droppable > p.weight()
		if growth >= whole/2 && !mayBeDroppable && (!found || main.Owner == "" && item.Owner != "") {
			main, found = item, true
		}
	}
	return main, found
}

// mayOnlyShow reports whether all the growth may be pages that the earlier account could not see.
func (p *PartChange) mayOnlyShow() bool {
	return p.Bound == model.BoundAtMost && (len(p.Items) == 0 || p.Items[0].growth() < p.Growth()/10)
}

// mainItem continues the summary with the item that has most of the growth, if one does.
func (p *PartChange) mainItem() string {
	item, found := p.main()
	if !found {
		return ""
	}
	clause := ", mostly in " + item.Name
	if item.Owner != "" {
		clause = ", mostly " + item.Name
	}
	if item.CountAfter != item.CountBefore && (p.Kind != model.MemoryFiles || item.CountAfter > 1) {
		clause += " (" + model.Count(item.CountBefore) + " before)"
	}
	return clause
}
