package memory

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// mostItems is how many items a part lists.
const mostItems = 20

// ledger gives out the bytes of a process, each once.
type ledger struct {
	// resident and swapped are what has not been given out.
	resident, swapped mem.Ranges
	taken             mem.Ranges
	parts             map[model.MemoryKind]*Part
}

func newLedger(residency model.Residency) *ledger {
	return &ledger{resident: residency.Resident, swapped: residency.Swapped, parts: map[model.MemoryKind]*Part{}}
}

func (l *ledger) part(kind model.MemoryKind) *Part {
	if l.parts[kind] == nil {
		l.parts[kind] = &Part{Kind: kind}
	}
	return l.parts[kind]
}

func (l *ledger) remove(taken mem.Ranges) {
	l.resident, l.swapped = l.resident.Without(taken), l.swapped.Without(taken)
	l.taken = mem.Union(l.taken, taken)
}

// charge gives each region what is left in it, and tells took the resident bytes of each, by its index.
// Of two that overlap, the one that starts first has the bytes.
func (l *ledger) charge(regions []model.Region, took func(index int, resident int64)) {
	l.chargeWithin(regions, func(index int, _ model.Region, resident int64) { took(index, resident) })
}

// chargeWithin is charge, and also tells what an overlap has left of each region.
func (l *ledger) chargeWithin(regions []model.Region, took func(index int, left model.Region, resident int64)) {
	order := make([]int, len(regions))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(regions[a].Start, regions[b].Start) })
	var taken mem.Ranges
	var floor mem.Addr
	for _, i := range order {
		r, part := mem.Range{Start: max(regions[i].Start, floor), End: regions[i].End}, l.part(regions[i].Kind)
		resident := int64(l.resident.SizeWithin(r))
		part.Resident, part.Swap = part.Resident+resident, part.Swap+int64(l.swapped.SizeWithin(r))
		taken, floor = taken.Append(r), max(floor, r.End)
		left := regions[i]
		left.Range = r
		took(i, left, resident)
	}
	l.remove(taken)
}

// chargeRegions lists the regions of one name as one item.
func (l *ledger) chargeRegions(regions []model.Region) {
	type key struct {
		kind model.MemoryKind
		name string
	}
	sums := map[key]int64{}
	l.charge(regions, func(i int, resident int64) { sums[key{regions[i].Kind, regions[i].Name}] += resident })
	for k, resident := range sums {
		if k.name == "" {
			continue
		}
		part := l.part(k.kind)
		part.Items = append(part.Items, Item{Name: k.name, Resident: resident, key: itemKey{name: k.name}})
	}
}

// chargeStacks lists the threads whose names differ only in numbers as one item.
func (l *ledger) chargeStacks(stacks []model.StackRegion) {
	type key struct {
		shape string
		ended bool
	}
	type group struct {
		Item
		names []string
	}
	regions, groups := make([]model.Region, len(stacks)), map[key]*group{}
	for i, stack := range stacks {
		regions[i] = model.Region{Range: stack.Range, Kind: model.MemoryStacks}
	}
	l.charge(regions, func(i int, resident int64) {
		k := key{model.NameShape(stacks[i].Thread), stacks[i].Ended}
		g := cmp.Or(groups[k], &group{})
		g.Count, g.Resident, g.names, groups[k] = g.Count+1, g.Resident+resident, append(g.names, stacks[i].Thread), g
	})
	part := l.part(model.MemoryStacks)
	for k, g := range groups {
		g.Name, g.key = model.Counted(g.Count, "thread"), itemKey{name: fmt.Sprint(k)}
		if patterns := model.NamePatterns(g.names); k.ended {
			g.Name = model.Counted(g.Count, "ended thread")
		} else if len(patterns) > 0 {
			g.Name += " " + patterns[0]
		}
		part.Items = append(part.Items, g.Item)
	}
}

// chargeRest lists what is left by its mapping. Those of one size, or of sizes alike, are one item.
func (l *ledger) chargeRest(mappings []mem.Range) {
	var pieces []mem.Range // the kernel merges mappings that touch, whoever made them
	for _, mapping := range mappings {
		pieces = append(pieces, mem.Ranges{mapping}.Without(l.taken.Within(mapping))...)
	}
	bySize := map[mem.Offset]*Item{}
	l.charge(regionsOf(pieces, model.MemoryOther), func(i int, resident int64) {
		if size := pieces[i].Size(); resident > 0 {
			item := cmp.Or(bySize[size], &Item{Size: int64(size), key: itemKey{size: int64(size)}, Address: l.resident.Within(pieces[i])[0].Start})
			item.Count, item.Resident, bySize[size] = item.Count+1, item.Resident+resident, item
		}
	})
	part := l.part(model.MemoryOther)
	named := part.Items
	for _, item := range bySize {
		item.Name = model.Counted(item.Count, "mapping") + " of " + model.ByteSize(item.Size)
		part.all = append(part.all, *item)
	}
	slices.SortFunc(part.all, func(a, b Item) int { return cmp.Or(cmp.Compare(b.Resident, a.Resident), cmp.Compare(a.Size, b.Size)) })
	part.Items = append(part.Items, inBands(part.all, "mapping")...)
	part.all = append(part.all, named...)
	// A running process may have unmapped these since they were measured.
	part.Resident, part.Swap = part.Resident+int64(l.resident.Size()), part.Swap+int64(l.swapped.Size())
}

// list returns the parts that have any memory, and their items, the largest first.
func (l *ledger) list() (parts []Part) {
	for _, kind := range slices.Sorted(maps.Keys(l.parts)) {
		part := *l.parts[kind]
		part.Items = slices.DeleteFunc(part.Items, func(item Item) bool { return item.Resident == 0 })
		slices.SortFunc(part.Items, func(a, b Item) int {
			return cmp.Or(cmp.Compare(b.Resident, a.Resident), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Address, b.Address))
		})
		if part.all == nil {
			part.all = part.Items
		}
		if part.Items = part.Items[:min(len(part.Items), mostItems)]; part.Resident+part.Swap > 0 {
			parts = append(parts, part)
		}
	}
	slices.SortStableFunc(parts, func(a, b Part) int { return cmp.Compare(b.Resident, a.Resident) })
	return parts
}
