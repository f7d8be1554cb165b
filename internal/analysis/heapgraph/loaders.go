package heapgraph

import (
	"context"
	"math"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/spill"
)

// A loader's members are itself, its classes and their instances. Each keeps all the classes loaded, so no one of them
// dominates the rest: what a loader retains is what only its members lead to.

// LoaderCensus says which class loaders are alive, what they retain, and what refers to their members.
type LoaderCensus struct {
	// Loaders has the given ones in their order, and then those that have defined no class.
	Loaders []Loader
	Gaps    []model.Gap
	tree    *pathTree
}

// Loader is a class loader's place in the graph.
type Loader struct {
	heap.Loader
	Reach Reach
	// Instances counts those that are strongly reachable.
	Instances heap.Amount
	// Retained and Entries are not set for a permanent loader. Entries has one for each Way that leads to it.
	Retained int64
	Entries  []Entry
}

// Reach says how firmly a loader is held.
type Reach uint8

// The degrees of reach. What only weak references hold is garbage too.
const (
	Garbage Reach = iota
	SoftlyReached
	StronglyReached
)

// owner is an index into the census's loaders, plus one.
type owner uint32

// shared stands for the roots, or for several owners.
const shared owner = math.MaxUint32

// ownership finds each node's owner: the loader whose member it is, or whose members alone lead to it.
type ownership struct {
	*LoaderCensus
	graph   *Graph
	members bitset[node]
	owners  []owner
	// done has the members whose references were followed, and settled the nodes that earlier roots have reached.
	done, settled bitset[node]
	pending       []node
	// crossings pairs a node with a member of another owner to which it refers.
	crossings []uint64
}

// Loaders returns a census, which the caller must free.
func (g *Graph) Loaders(ctx context.Context, loaded *heap.Loaded) (*LoaderCensus, error) {
	tree, err := g.shortestPaths(ctx)
	c := &LoaderCensus{tree: tree, Gaps: danglingGaps(tree.dangling)}
	for _, loader := range loaded.Loaders {
		c.Loaders = append(c.Loaders, Loader{Loader: loader})
	}
	if err == nil {
		err = c.take(ctx, loaded.IsPermanent)
	}
	if err != nil {
		c.Free()
		return nil, err
	}
	return c, nil
}

// Free ends the use of Explain.
func (c *LoaderCensus) Free() { c.tree.free() }

func (c *LoaderCensus) take(ctx context.Context, isPermanent func(class string) bool) error {
	g := c.tree.graph
	o := &ownership{
		LoaderCensus: c, graph: g, owners: spill.Make[owner](g.space, g.count),
		members: newBitset[node](g.space, g.count), done: newBitset[node](g.space, g.count), settled: newBitset[node](g.space, g.count),
	}
	defer o.free()
	unreached := o.findMembers(isPermanent)
	if o.members.count() > 0 {
		if err := o.spread(ctx); err != nil {
			return err
		}
		o.findEntries()
	}
	if len(unreached) == 0 {
		return nil
	}
	search, err := c.tree.searchWeakly(ctx)
	defer search.free()
	for _, nodes := range search.runs(heap.Soft) {
		for _, n := range nodes {
			if loader := unreached[n]; loader != 0 {
				o.loader(loader).Reach = SoftlyReached
			}
		}
	}
	return err
}

func (o *ownership) free() {
	space := o.graph.space
	spill.Free(space, o.owners)
	spill.Free(space, o.pending)
	spill.Free(space, o.crossings)
	for _, set := range []bitset[node]{o.members, o.done, o.settled} {
		spill.Free(space, set)
	}
}

func (o *ownership) loader(of owner) *Loader { return &o.Loaders[of-1] }

func (o *ownership) addMember(n node, of owner) {
	if !o.loader(of).Permanent && o.tree.reached.has(n) {
		o.owners[n] = of
		o.members.add(n)
	}
}

// findMembers counts the instances too. It returns the loaders that no strong path reaches.
func (o *ownership) findMembers(isPermanent func(class string) bool) (unreached map[node]owner) {
	g, reached, byAddress := o.graph, o.tree.reached, map[mem.Addr]owner{}
	for i := range o.Loaders {
		loader := &o.Loaders[i]
		if byAddress[loader.Address] = owner(i + 1); loader.Permanent {
			loader.Reach = StronglyReached
		}
	}
	definers := make([]owner, len(g.classes))
	for id, class := range g.classes {
		if class.Definer != (model.ClassLoader{}) {
			definers[id] = byAddress[class.Definer.Address]
		}
	}
	unreached = map[node]owner{}
	for n := range node(g.count) {
		id, size := g.shapeOf(n)
		if definer := definers[id]; definer != 0 && reached.has(n) {
			o.loader(definer).Instances.Add(heap.Amount{Count: 1, Bytes: int64(size)})
			o.addMember(n, definer)
		}
		if class := &g.classes[id]; class.Loader {
			own := byAddress[g.addr(n)]
			if own == 0 {
				empty := heap.Loader{ClassLoader: model.ClassLoader{Class: class.Name, Address: g.addr(n)}, Permanent: isPermanent(class.Name)}
				o.Loaders = append(o.Loaders, Loader{Loader: empty})
				own = owner(len(o.Loaders))
			}
			o.addMember(n, own)
			if reached.has(n) || o.loader(own).Permanent {
				o.loader(own).Reach = StronglyReached
			} else {
				unreached[n] = own
			}
		}
	}
	for i := range o.Loaders {
		for _, class := range o.Loaders[i].Classes {
			if n, found := g.nodeAt(class.Object); found {
				o.addMember(n, owner(i+1))
			}
		}
	}
	return unreached
}

// spread passes owners along the references. A node's owner changes at most twice, so the time is linear.
func (o *ownership) spread(ctx context.Context) error {
	const checkEvery = 1 << 12
	g := o.graph
	for _, roots := range g.roots {
		for _, root := range roots {
			o.offer(root.target, shared)
		}
		for steps := 0; len(o.pending) > 0; steps++ {
			if steps%checkEvery == 0 && ctx.Err() != nil {
				return context.Cause(ctx)
			}
			n := o.pending[len(o.pending)-1]
			o.pending = o.pending[:len(o.pending)-1]
			o.follow(n)
		}
		for n, of := range o.owners {
			if of != 0 {
				o.settled.add(node(n))
			}
		}
	}
	for n, of := range o.owners {
		if of != 0 && of != shared {
			o.loader(of).Retained += int64(g.size(node(n)))
		}
	}
	return nil
}

func (o *ownership) follow(n node) {
	own := o.owners[n]
	last := own
	for target := range o.graph.edges(n) {
		if o.members.has(target) && o.owners[target] != own && o.owners[target] != last {
			o.crossings = append(grow(o.graph.space, o.crossings, 1), pair(n, target))
			if o.graph.class(n).Kind == heap.Array { // its elements are all one way to a loader
				last = o.owners[target]
			}
		}
		o.offer(target, own)
	}
}

func (o *ownership) offer(n node, from owner) {
	switch present := o.owners[n]; {
	case o.members.has(n):
		if o.done.has(n) {
			return
		}
		o.done.add(n)
	case present == 0:
		o.owners[n] = from
	case present == from || present == shared || o.settled.has(n):
		return
	default:
		o.owners[n] = shared
	}
	o.pending = append(grow(o.graph.space, o.pending, 1), n)
}
