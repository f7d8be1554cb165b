package heapgraph

import (
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/spill"
)

// Outliers is a few entries of a suspect, or a few of its objects, that hold most of it. Then the
// trouble is their size, and not the number of entries.
type Outliers struct {
	// Class is set if they all have one, and Of counts the entries of that class. Otherwise it counts all.
	Class     heap.Spelling
	Count, Of int64
	// Retained is what they retain together, and Largest has the first few.
	Retained mem.Offset
	Largest  []Outlier
}

// Outlier is one of them.
type Outlier struct {
	Address  mem.Addr
	Retained mem.Offset
}

const (
	maxOutliers    = 100
	listedOutliers = 5
	// Outliers are at most one in fewEntries. Each retains outlierFactor times what the other entries do on average.
	fewEntries    = 4
	outlierFactor = 10
)

// findOutliers returns those of each suspect, or nil.
func (g *Graph) findOutliers(tree *dominatorTree, suspects []suspect) []*Outliers {
	found, l := make([]*Outliers, len(suspects)), newLister(g, tree, nil)
	defer l.free()
	uneven := l.findUneven(suspects)
	if !slices.Contains(uneven[:], true) {
		return found
	}
	owner := tree.owners(suspects)
	tree.vertexOf = tree.verticesOf(g.count, func(v vertex) bool { return uneven[owner[v]] && len(suspects[owner[v]-1].members) == 1 })
	spill.Free(g.space, owner)
	for i, s := range suspects {
		if uneven[i+1] {
			found[i] = l.outliersIn(l.entriesOf(s), s.retained)
		}
	}
	spill.Free(g.space, tree.vertexOf)
	tree.vertexOf = nil
	return found
}

// findUneven marks, by their index plus one, the suspects that may have a large entry or member. It spares the others a listing.
func (l *lister) findUneven(suspects []suspect) (uneven [MaxSuspects + 1]bool) {
	tree, classes := l.tree, l.graph.classes
	mayBeNode := func(v vertex) bool {
		class := tree.classOf(v)
		return classes[class].Library && classes[class].Kind == heap.Ordinary && l.slotsOf(class).structure == nil
	}
	least := mem.Offset(float64(tree.retained(0)) * minShare)
	// Only the large vertices get an owner here: one for each vertex would add to the peak of memory.
	owner := map[vertex]uint8{}
	for i, s := range suspects {
		for _, member := range s.members {
			if tree.retained(member) >= least {
				owner[member] = uint8(i + 1)
			}
		}
	}
	for v := range tree.retainingAtLeast(least) {
		above := tree.dominator[v]
		if owner[above] != 0 {
			owner[v] = owner[above]
		}
		if own := owner[v]; own == 0 || uneven[own] {
			continue
		} else if owner[above] == 0 {
			uneven[own] = len(suspects[own-1].members) > 1
		} else if len(suspects[own-1].members) == 1 {
			uneven[own] = !mayBeNode(v) && (mayBeNode(above) || classes[tree.classOf(above)].Kind == heap.Array)
		}
	}
	return uneven
}

// entriesOf lists the members of a group, or else the entries of the collection or array that has most of a suspect.
// It returns nil if there is none.
func (l *lister) entriesOf(s suspect) *listing {
	if len(s.members) > 1 {
		l.into = &listing{keep: maxOutliers + 1}
		for _, v := range s.members {
			l.add(&child{object: v})
		}
		return l.finish().trim()
	}
	for v, depth := s.members[0], 0; depth < maxDepth; depth++ {
		entries, slots := l.list(v, maxOutliers+1), l.slotsOf(l.tree.classOf(v))
		if slots.isArray || slots.structure != nil {
			return entries
		}
		if len(entries.largest) == 0 || float64(entries.largest[0].retained) < passShare*float64(s.retained) {
			break
		}
		v = entries.largest[0].object
	}
	return nil
}

// outliersIn ends them where the sizes drop the most.
func (l *lister) outliersIn(entries *listing, whole mem.Offset) *Outliers {
	if entries == nil {
		return nil
	}
	var few []child
	var sum, held mem.Offset
	var steepest float64
	for i := 1; i < len(entries.largest) && int64(i)*fewEntries <= entries.all.Count; i++ {
		last := entries.largest[i-1].retained
		sum += last
		average, drop := (entries.all.Bytes-int64(sum))/(entries.all.Count-int64(i)), float64(last)/float64(entries.largest[i].retained)
		if 2*sum > whole && int64(last) >= outlierFactor*average && drop > steepest {
			few, held, steepest = entries.largest[:i], sum, drop
		}
	}
	if few == nil {
		return nil
	}
	outliers, class := &Outliers{Count: int64(len(few)), Of: entries.all.Count, Retained: held}, l.tree.classOf(few[0].object)
	if !slices.ContainsFunc(few, func(c child) bool { return l.tree.classOf(c.object) != class }) {
		// Beside entries of other classes, "2 of 2" would say nothing.
		if of := entries.classes[slices.IndexFunc(entries.classes, func(c classAmount) bool { return c.class == class })].Count; of >= fewEntries*outliers.Count {
			outliers.Class, outliers.Of = l.graph.classes[class].Spelling, of
		}
	}
	for _, c := range few[:min(len(few), listedOutliers)] {
		outliers.Largest = append(outliers.Largest, Outlier{l.graph.addr(l.tree.nodeOf.at(c.object)), c.retained})
	}
	return outliers
}
