package owners

import (
	"cmp"
	"slices"
	"strings"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// charge is a claim that has won.
type charge struct {
	claim
	retention       model.Retention
	bytes, resident int64
}

// SpellPath spells the steps of a path, as the runtime does and for display.
type SpellPath func(heapgraph.Path) (names, display []string)

// Charge gives each block to one object, and groups those. Reach may be nil, and the groups are then by class alone.
func (c *Claims) Charge(reach *heapgraph.Reachability, spell SpellPath) model.Ownership {
	charges, owned := c.choose(reach)
	slices.SortFunc(charges, func(a, b charge) int { return cmp.Or(cmp.Compare(a.object, b.object), cmp.Compare(a.class, b.class)) })
	routes := routesOf(charges, reach)
	type key struct {
		// class is the name, so that the copies of a class are one, or else that of a static field.
		class     string
		place     place
		retention model.Retention
		disposal  model.Disposal
		route     uint32
	}
	type group struct {
		model.NativeOwner
		last, example *charge
		byThread      map[model.RootThread]int64
	}
	var groups []*group
	byKey := map[key]*group{}
	for i := range charges {
		charge := &charges[i]
		if charge.retention != model.Garbage {
			charge.disposal = ""
		}
		k := key{c.nameOf(charge), charge.place, charge.retention, charge.disposal, routes[charge.object].number}
		g := byKey[k]
		if g == nil {
			g = &group{example: charge, byThread: map[model.RootThread]int64{}}
			byKey[k], groups = g, append(groups, g)
		}
		if g.last == nil || g.last.object != charge.object {
			g.Count++
		}
		if charge.bytes > g.example.bytes || charge.bytes == g.example.bytes && g.Count&(g.Count-1) == 0 {
			g.example = charge
		}
		if thread := routes[charge.object].thread; thread.Label != "" {
			g.byThread[thread] += charge.bytes
		}
		g.Bytes, g.Resident, g.last = g.Bytes+charge.bytes, g.Resident+charge.resident, charge
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(b.Bytes, a.Bytes) })
	ownership := model.Ownership{Owned: owned}
	for i, g := range groups {
		const mostPaths = 200
		if c.describe(&g.NativeOwner, g.example); g.Retention == model.Reachable && g.Address != 0 && i < mostPaths {
			path, holder := reach.PathTo(g.Address)
			g.Path, g.DisplayPath = spell(path)
			if g.Next != "" && isSameLibrary(holder.Name, g.Class) { // whose insides say nothing of why the program keeps it
				holder.Spelling = path.Root
			}
			g.Holder = cmp.Or(holder.Display, holder.Name)
			if holder.Spelling == path.Root && len(g.byThread) > 0 {
				g.Threads = model.ThreadHolders{Prefix: strings.TrimSuffix(g.Holder, routes[g.Address].thread.Label), Bytes: g.byThread}
				g.Holder = g.Threads.String()
			}
		}
		ownership.Owners = append(ownership.Owners, g.NativeOwner)
	}
	return ownership
}

// isSameLibrary reports whether a field is declared in the package of a class.
func isSameLibrary(field, class string) bool {
	end := strings.LastIndexByte(class, '.')
	return end > 0 && strings.HasPrefix(field, class[:end+1])
}

func (c *Claims) nameOf(charge *charge) string {
	if charge.object == 0 {
		return c.statics[charge.class].Field.Name
	}
	return c.classes[charge.class].Name
}

func (c *Claims) describe(owner *model.NativeOwner, example *charge) {
	owner.Address, owner.Part, owner.Retention, owner.Disposal = example.object, example.place.part(), example.retention, example.disposal
	var class heap.Spelling
	if example.object == 0 {
		static := c.statics[example.class]
		class, owner.Path, owner.DisplayPath, owner.Holder = static.Class, []string{static.Field.Name}, []string{static.Field.Display}, static.Field.Display
	} else {
		class, owner.Next = c.classes[example.class].Spelling, cmp.Or(c.known[example.class], &lang.NativeOwner{}).Next
	}
	owner.Class, owner.Display = class.Name, class.Display
}

// route is how an object is held. Its number is the same in every thread that has such a path.
type route struct {
	number uint32
	thread model.RootThread
}

// routesOf returns the routes of the reachable objects.
func routesOf(charges []charge, reach *heapgraph.Reachability) map[mem.Addr]route {
	var objects []mem.Addr
	for i := range charges {
		if charges[i].retention == model.Reachable && charges[i].object != 0 {
			objects = append(objects, charges[i].object)
		}
	}
	if objects = slices.Compact(objects); len(objects) == 0 {
		return nil
	}
	routes, threads := make(map[mem.Addr]route, len(objects)), reach.Threads(objects)
	for i, number := range reach.Group(objects) {
		routes[objects[i]] = route{number, threads[i]}
	}
	return routes
}

// choose returns the best claim to each block, with the bytes that no better one has. Leases come out of their pools.
func (c *Claims) choose(reach *heapgraph.Reachability) (charges []charge, owned mem.Ranges) {
	var leased, whole mem.Ranges
	take := func(taken *mem.Ranges, lease bool) {
		for rest := c.claims; len(rest) > 0; {
			var best *charge
			start := rest[0].Start
			for ; len(rest) > 0 && rest[0].Start == start; rest = rest[1:] {
				if (rest[0].rank == lang.Leases) != lease {
					continue
				}
				if candidate, ok := weigh(rest[0], reach); ok && (best == nil || candidate.beats(best)) {
					best = new(candidate)
				}
			}
			if n := len(*taken); best != nil && n > 0 {
				best.Start = max(best.Start, (*taken)[n-1].End)
			}
			if best == nil || best.Start >= best.End {
				continue
			}
			own := mem.Ranges{best.Range}
			if !lease {
				own = own.Without(leased.Within(best.Range))
			}
			for _, piece := range own {
				best.bytes += c.blocks.bytes(block{piece, best.place})
				best.resident += int64(c.blocks.evidence.Resident.SizeWithin(piece))
			}
			if *taken = taken.Append(best.Range); best.bytes > 0 {
				charges = append(charges, *best)
			}
		}
	}
	take(&leased, true)
	take(&whole, false)
	return charges, mem.Union(leased, whole)
}

// weigh reports whether a claim counts at all.
func weigh(claim claim, reach *heapgraph.Reachability) (weighed charge, ok bool) {
	weighed.claim = claim
	if claim.object == 0 {
		weighed.retention = model.Reachable
	} else if reach != nil {
		weighed.retention = reach.Retention(claim.object)
	}
	if claim.rank == lang.Repeats {
		return weighed, weighed.retention == model.Reachable
	}
	return weighed, !claim.stale || weighed.retention != model.Garbage
}

func (c *charge) beats(other *charge) bool {
	alive := func(of *charge) int {
		if of.retention == model.Garbage {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(c.rank, other.rank), cmp.Compare(alive(c), alive(other)), cmp.Compare(c.weight, other.weight), cmp.Compare(other.object, c.object)) > 0
}
