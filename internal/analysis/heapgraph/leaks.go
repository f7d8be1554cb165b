package heapgraph

import (
	"cmp"
	"context"
	"math"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/spill"
)

const (
	// MaxSuspects is the most that Leaks can list.
	MaxSuspects = math.MaxUint8
	// maxContents is the number of classes listed for each suspect.
	maxContents = 5

	// Shares of all reachable bytes: a suspect has at least the first. Objects with less than the
	// second that only the roots dominate are suspected together with the others of their class.
	minShare = 0.01
	ownShare = 0.05
)

// Leaks says what retains a heap.
type Leaks struct {
	Reachable heap.Amount
	// Suspects is sorted by retained bytes, the largest first. No object counts for two of them.
	Suspects []Suspect
	// StandsOut says that some suspect, listed or not, is more than the largest holder of a healthy heap.
	StandsOut bool
	NotStrong NotStrong
	Gaps      []model.Gap
}

// Suspect is an accumulation point: an object that retains much of the heap, or many of one class that do so together.
type Suspect struct {
	Class heap.Spelling
	// Address and Path are those of one of the Count objects.
	Address mem.Addr
	Count   int64
	Path    Path
	Holder  Holder
	// Retained is what would be freed with them.
	Retained heap.Amount
	// Dominant says that this is more than half of all that is reachable.
	Dominant bool
	// Contents has the largest classes of what is retained, and Loaders the class loaders among it.
	Contents, Loaders []ClassCount
	// Outliers is nil unless a few of its entries, or of its objects, hold most of it.
	Outliers *Outliers
}

// Health returns the health of a process with this heap, given what its threads show.
func (l *Leaks) Health(ofThreads model.Health) model.Health {
	if ofThreads == model.HealthGood && l.StandsOut && len(l.Suspects) > 0 && l.Suspects[0].Dominant {
		return model.HealthWarning
	}
	return ofThreads
}

// suspect is a candidate with the member that stands for it.
type suspect struct {
	candidate
	example node
}

// Leaks finds up to limit objects, or groups of objects, that retain most of the heap.
func (g *Graph) Leaks(ctx context.Context, limit int, progress model.Progress) (*Leaks, error) {
	tree, err := g.dominators(ctx, progress, false)
	if err != nil {
		return nil, err
	}
	leaks, all := &Leaks{Reachable: tree.Reachable(), Gaps: tree.Gaps()}, g.findSuspects(tree)
	defer func() {
		for _, s := range all {
			spill.Free(g.space, s.members)
		}
	}()
	suspects := all[:min(len(all), limit, MaxSuspects)]
	outliers := g.findOutliers(tree, suspects)
	tree.freeSizes()
	owner := tree.owners(suspects)
	var examples []node
	for i, contents := range g.contents(tree, suspects, owner) {
		described := g.describe(suspects[i], contents)
		described.Dominant, described.Outliers = 2*described.Retained.Bytes > leaks.Reachable.Bytes, outliers[i]
		leaks.Suspects = append(leaks.Suspects, described)
		examples = append(examples, suspects[i].example)
	}
	leaks.StandsOut = g.standsOut(all, leaks.Suspects, leaks.Reachable.Bytes)
	spill.Free(g.space, owner)
	tree.free()
	weak, err := g.searchWeakly(ctx, tree.reached)
	if err != nil {
		return nil, err
	}
	defer weak.free()
	holders := weak.leaksQuery(leaks.Reachable, limit)
	paths, err := weak.pathsFor(ctx, holders, examples)
	if err != nil {
		return nil, err
	}
	defer paths.free()
	leaks.NotStrong = weak.answer(paths, holders)
	for i, example := range examples {
		leaks.Suspects[i].Path, leaks.Suspects[i].Holder = paths.path(example), paths.holder(example)
	}
	return leaks, nil
}

func (g *Graph) describe(s suspect, contents tally) Suspect {
	rows := contents.rows(g.classes)
	loaders := slices.DeleteFunc(slices.Clone(rows), func(row ClassCount) bool { return !row.Loader })
	described := Suspect{
		Class: g.class(s.example).Spelling, Address: g.addr(s.example), Count: int64(len(s.members)),
		Contents: rows[:min(len(rows), maxContents)], Loaders: loaders[:min(len(loaders), maxContents)],
	}
	for _, row := range rows {
		described.Retained.Add(row.Amount)
	}
	return described
}

// findSuspects looks at the objects that only the roots dominate.
func (g *Graph) findSuspects(tree *dominatorTree) []suspect {
	least, own := max(mem.Offset(float64(tree.retained(0))*minShare), 1), mem.Offset(float64(tree.retained(0))*ownShare)
	tops := g.childrenOf(tree, []vertex{0}, own)
	var candidates []candidate
	for _, top := range largeVertices(tree, least).children {
		if top.retained < own {
			if top.retained*2 <= mem.Offset(tops.amounts[g.classOf(top.node)].Bytes) {
				continue
			}
			tops.remove(tree, top.vertex) // it is most of its group
		}
		for _, point := range g.accumulationPoints(top) {
			candidates = append(candidates, candidate{g.classOf(point.node), []vertex{point.vertex}, point.retained})
		}
	}
	for _, group := range tops.groups(tree, least) {
		candidates = append(candidates, g.narrow(tree, group))
	}
	var suspects []suspect
	for _, c := range candidates {
		suspects = append(suspects, suspect{c, tree.nodeOf.at(c.example(tree))})
	}
	slices.SortFunc(suspects, func(a, b suspect) int {
		return cmp.Or(cmp.Compare(b.retained, a.retained), cmp.Compare(a.example, b.example))
	})
	return suspects
}

// owners gives each vertex the index of the suspect that retains it plus one, or zero.
func (t *dominatorTree) owners(suspects []suspect) []uint8 {
	owner := spill.Make[uint8](t.space, len(t.dominator))
	for i, s := range suspects {
		for _, member := range s.members {
			owner[member] = uint8(i + 1)
		}
	}
	for v, dominator := range t.dominator {
		owner[v] |= owner[dominator] // no suspect is within another
	}
	return owner
}

// contents counts, by class, the objects that each suspect retains.
func (g *Graph) contents(tree *dominatorTree, suspects []suspect, owner []uint8) []tally {
	runs := overVertices(tree, 1, func(from, to vertex) []tally {
		contents, counts := make([]tally, len(suspects)), make([]*[rareShape]uint32, len(suspects))
		owners := owner[from:to]
		for i, code := range tree.codes[from:to] {
			switch index := int(owners[i]) - 1; {
			case index < 0:
			case code >= rareShape:
				class, size := tree.shapeOf(from + vertex(i))
				contents[index].of(class).Add(heap.Amount{Count: 1, Bytes: int64(size)})
			case counts[index] == nil:
				counts[index] = new([rareShape]uint32)
				fallthrough
			default:
				counts[index][code]++
			}
		}
		for index, ofCodes := range counts {
			g.addCodes(&contents[index], ofCodes)
		}
		return contents
	})
	contents := make([]tally, len(suspects))
	for _, run := range runs {
		for i, more := range run {
			contents[i].merge(more)
		}
	}
	return contents
}

// addCodes adds the objects of each common shape, if counts is not nil.
func (g *Graph) addCodes(to *tally, counts *[rareShape]uint32) {
	for code := 0; counts != nil && code < len(counts); code++ {
		if shape, count := g.shapes[code], int64(counts[code]); count > 0 {
			to.of(shape.class).Add(heap.Amount{Count: count, Bytes: count * int64(shape.units) * heap.Unit})
		}
	}
}
