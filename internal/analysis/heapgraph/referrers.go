package heapgraph

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"corewalk/internal/guard"
	"corewalk/internal/heap"
	"corewalk/internal/spill"
)

// referrerIndex has all references by their targets. It comes from walks of its own, since a graph's
// records lack those to what most lasting roots hold, and the slots of those that are not strong.
type referrerIndex struct {
	// sources pairs a node with its slot. Those that refer to node n lie from starts[n] up to starts[n+1].
	sources []uint64
	starts  []uint32
	// weak has, sorted for each strength, the sources that are not strong.
	weak  weakEdges
	roots map[node][]rootRun
}

// rootRun stands for an object's roots that have one name, such as the variables of a frame.
type rootRun struct {
	*rootEdge
	repeats int
}

// Referrer is a reference to an object.
type Referrer struct {
	// Object is nil for a root.
	Object *Object
	// Label names the root, or the object's field or element.
	Label    string
	Strength heap.Strength
	// Repeats counts the roots that have this Label. It is zero for an object.
	Repeats int
}

// Referrers returns a page of the references to an object, and the number of all. Roots of one name count as one. They come first,
// then the reachable objects by address, and then the others.
func (t *Tree) Referrers(ctx context.Context, to Object, page Page) (referrers []Referrer, count int, _ error) {
	index, err := t.referrerIndex(ctx)
	if err != nil {
		return nil, 0, err
	}
	roots, sources := index.roots[to.node], index.of(to.node)
	count = len(roots) + len(sources)
	for i, end := page.bounds(count); i < end; i++ {
		if i < len(roots) {
			referrers = append(referrers, Referrer{Label: roots[i].name.Display, Strength: roots[i].strength, Repeats: roots[i].repeats})
			continue
		}
		from, slot := halves[node](sources[i-len(roots)])
		referrer := Referrer{Object: new(t.object(from)), Label: t.lister.fieldLabel(from, heap.Slot(slot)), Strength: index.strengthOf(sources[i-len(roots)])}
		if referrer.Strength != heap.Strong {
			referrer.Label = t.lister.slotsOf(t.graph.classOf(from)).Referent
		}
		referrers = append(referrers, referrer)
	}
	return referrers, count, nil
}

func (x *referrerIndex) of(n node) []uint64 { return x.sources[x.starts[n]:x.starts[n+1]] }

func (x *referrerIndex) strengthOf(source uint64) heap.Strength {
	for strength := heap.Soft; strength <= heap.Phantom; strength++ {
		if _, found := slices.BinarySearch(x.weak[strength], source); found {
			return strength
		}
	}
	return heap.Strong
}

// compareSources gives the order of a node's referrers.
func (t *Tree) compareSources(a, b uint64) int {
	first, _ := halves[node](a)
	second, _ := halves[node](b)
	return cmp.Or(t.reached.bit(second)-t.reached.bit(first), cmp.Compare(a, b))
}

// slotTo is the graph's, but takes no longer for a large array once the referrers are known.
func (t *Tree) slotTo(from, target node) heap.Slot {
	if t.referrers == nil || t.graph.class(from).Kind != heap.Array {
		return t.graph.slotTo(from, target)
	}
	sources := t.referrers.of(target)
	first, _ := slices.BinarySearchFunc(sources, pair(from, heap.Slot(0)), t.compareSources)
	_, slot := halves[heap.Slot](sources[first])
	return slot
}

func (t *Tree) referrerIndex(ctx context.Context) (_ *referrerIndex, err error) {
	if t.referrers != nil {
		return t.referrers, nil
	}
	g := t.graph
	numbers, free := g.index.Numbering(g.space)
	defer free()
	index := &referrerIndex{starts: spill.Make[uint32](g.space, g.count+1)}
	defer func() {
		if err != nil {
			spill.Free(g.space, index.starts)
			spill.Free(g.space, index.sources)
		}
	}()
	walk := func(step string) ([]*referrerFinder, error) {
		finders, _, err := heap.Walk(ctx, g.heap, heap.Pass{Step: step, Progress: t.progress, WithRefs: true}, func() *referrerFinder {
			return &referrerFinder{space: g.space, numbers: numbers, index: index}
		})
		return finders, err
	}
	if _, err := walk("Counting references"); err != nil {
		return nil, err
	}
	var total uint64
	for n, count := range index.starts { // each list is filled from its end
		total += uint64(count)
		index.starts[n] = uint32(total)
	}
	if total > math.MaxUint32 {
		return nil, errors.New("the heap has too many references to list them by their targets; the limit is 4 billion")
	}
	index.sources = spill.Make[uint64](g.space, int(total)+1)
	finders, err := walk("Sorting references")
	if err != nil {
		return nil, err
	}
	for strength := range index.weak {
		for _, finder := range finders {
			more := finder.weak[strength]
			index.weak[strength] = append(grow(g.space, index.weak[strength], len(more)), more...)
			spill.Free(g.space, more)
		}
		slices.Sort(index.weak[strength])
	}
	t.sortReferrers(index)
	index.roots, t.referrers = t.rootRuns(index), index
	return index, nil
}

// rootRuns leaves out a static field that is a reference of its class too, since that is one holder.
func (t *Tree) rootRuns(index *referrerIndex) map[node][]rootRun {
	type named struct {
		target   node
		label    string
		strength heap.Strength
	}
	g, runs, places := t.graph, map[node][]rootRun{}, map[named]int{}
	ofClasses, searched := map[named]bool{}, map[node]bool{}
	for _, roots := range append(g.roots[:], g.weakRoots) {
		for i, root := range roots {
			if strings.HasPrefix(root.name.Display, "static ") && !searched[root.target] {
				searched[root.target] = true
				for _, source := range index.of(root.target) {
					if from, slot := halves[node](source); g.class(from).Kind == heap.Scope {
						ofClasses[named{root.target, t.lister.fieldLabel(from, heap.Slot(slot)), heap.Strong}] = true
					}
				}
			}
			key := named{root.target, root.name.Display, root.strength}
			if place, seen := places[key]; seen {
				runs[root.target][place].repeats++
			} else if !ofClasses[key] {
				places[key] = len(runs[root.target])
				runs[root.target] = append(runs[root.target], rootRun{&roots[i], 1})
			}
		}
	}
	return runs
}

func (t *Tree) sortReferrers(index *referrerIndex) {
	workers, compare := heap.Workers(), t.compareSources
	guard.Parallel(workers, func(i int) {
		for n := t.graph.count * i / workers; n < t.graph.count*(i+1)/workers; n++ {
			if sources := index.of(node(n)); len(sources) > 1 {
				slices.Sort(sources) // which is quicker, and mostly all that is needed
				if !slices.IsSortedFunc(sources, compare) {
					slices.SortFunc(sources, compare)
				}
			}
		}
	})
}

// referrerFinder takes the references of one goroutine's walk. It counts them until the index has room for their sources.
type referrerFinder struct {
	space   *spill.Space
	numbers *heap.Numbering
	index   *referrerIndex
	weak    weakEdges
	// nodes and targets are those of a batch. From is the object that its first references belong to.
	nodes, targets []uint32
	from           node
}

func (f *referrerFinder) Begin(int) {}

func (f *referrerFinder) Consume(objects []heap.Object, refs []heap.Reference) {
	f.nodes, f.targets = slices.Grow(f.nodes[:0], len(objects))[:len(objects)], slices.Grow(f.targets[:0], len(refs))[:len(refs)]
	f.numbers.NumberTargets(refs, f.targets)
	if f.index.sources == nil {
		for _, target := range f.targets {
			if node(target) != dangling {
				atomic.AddUint32(&f.index.starts[target], 1)
			}
		}
		return
	}
	f.numbers.NumberObjects(objects, f.nodes)
	next := 0
	for i, target := range f.targets {
		for ; next < len(objects) && int(objects[next].FirstRef) <= i; next++ {
			f.from = node(f.nodes[next])
		}
		if node(target) == dangling {
			continue
		}
		f.index.sources[atomic.AddUint32(&f.index.starts[target], math.MaxUint32)] = pair(f.from, refs[i].Slot)
		if refs[i].Strength != heap.Strong {
			f.weak.add(f.space, refs[i].Strength, origin(f.from), node(refs[i].Slot))
		}
	}
	if len(objects) > 0 {
		f.from = node(f.nodes[len(objects)-1])
	}
}
