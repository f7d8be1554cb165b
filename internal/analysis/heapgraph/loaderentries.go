package heapgraph

import (
	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// Entry is a reference from outside to a member of a loader.
type Entry struct {
	Way Way
	// Local says that its path begins in a thread's frame. Depth counts the references on that, up to a limit.
	Local bool
	Depth int

	// root is set if that is the reference. Otherwise from has it.
	root     *rootEdge
	from, to node
}

// Way is equal for the entries that are the same field at the end of one route, or roots of one family.
type Way struct {
	route route
	name  nameID
}

type ownerAndWay struct {
	owner
	Way
}

func (o *ownership) findEntries() {
	g, seen := o.graph, map[ownerAndWay]bool{}
	routes := o.tree.routesTo(func(yield func(node) bool) {
		for _, crossing := range o.crossings {
			if from, _ := halves[node](crossing); !yield(from) {
				return
			}
		}
	})
	defer routes.free()
	add := func(entry Entry) {
		of := o.owners[entry.to]
		seen[ownerAndWay{of, entry.Way}], o.loader(of).Entries = true, append(o.loader(of).Entries, entry)
	}
	lasting := map[node]bool{}
	for tier, roots := range g.roots {
		for i, root := range roots {
			local := rootTier(tier) != lastingRoots
			if !local {
				lasting[root.target] = true
			}
			if !o.members.has(root.target) {
				continue
			}
			if way := (Way{name: routes.nameID(root.family)}); !seen[ownerAndWay{o.owners[root.target], way}] {
				add(Entry{Way: way, Local: local, root: &roots[i], to: root.target})
			}
		}
	}
	for _, crossing := range o.crossings {
		from, to := halves[node](crossing)
		way := Way{routes.of(from), routes.field(from, to)}
		if seen[ownerAndWay{o.owners[to], way}] {
			continue
		}
		if first, depth, outside := o.climb(from, o.owners[to]); outside {
			add(Entry{Way: way, Local: depth < maxClimb && !lasting[first], Depth: depth + 1, from: from, to: to})
		}
	}
}

// maxClimb bounds the work for each reference from a long list.
const maxClimb = 200

// climb goes from a node towards its root. A path that passes a loader's own member says nothing of why the loader stays.
func (o *ownership) climb(n node, of owner) (first node, depth int, outside bool) {
	for ; o.owners[n] != of; n, depth = o.tree.parent[n]-1, depth+1 {
		if o.tree.parent[n]-1 == n || depth == maxClimb {
			return n, depth, true
		}
	}
	return n, depth, false
}

// EntryPath is the path through an entry.
type EntryPath struct {
	Path Path
	// Holder names its last static field or field of the program's own, or else its root.
	Holder heap.Spelling
	// Class and Address are those of the member.
	Class   heap.Class
	Address mem.Addr
}

// Explain finds the path through an entry.
func (c *LoaderCensus) Explain(entry Entry) EntryPath {
	g := c.tree.graph
	found := EntryPath{Class: *g.class(entry.to), Address: g.addr(entry.to)}
	if entry.root != nil {
		found.Path.Root, found.Holder = entry.root.name, entry.root.name
		return found
	}
	last := g.heap.SlotName(g.addr(entry.from), g.classOf(entry.from), g.slotTo(entry.from, entry.to))
	found.Path, found.Holder = c.tree.path(entry.from), last
	found.Path.Steps = append(found.Path.Steps, Step{Spelling: last, Repeats: 1})
	if class := g.class(entry.from); !isOwn(class) && !isMirror(class) || g.isLibraryField(last.Name) {
		found.Holder = c.tree.holder(entry.from).Spelling
	}
	return found
}
