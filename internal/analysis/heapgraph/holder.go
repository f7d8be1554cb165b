package heapgraph

import (
	"slices"
	"strings"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// Holder sums up a path in the one reference that a programmer would look for.
type Holder struct {
	// Spelling names the last static field or field of the program's own on the path, or else its root.
	heap.Spelling
	IsRoot bool
	// Local is the path's first object, if only a thread's frames hold that.
	Local mem.Addr
	// Via has the path's objects, from the root on. Of a long path it has only the last.
	Via []mem.Addr
}

// holder sums up the path to a reached node.
func (t *pathTree) holder(n node) (holder Holder) {
	const mostVia = 32
	g := t.graph
	holder.Via = []mem.Addr{g.addr(n)}
	for ; t.parent[n]-1 != n; n = t.parent[n] - 1 {
		from := t.parent[n] - 1
		if len(holder.Via) < mostVia {
			holder.Via = slices.Insert(holder.Via, 0, g.addr(from))
		}
		class := g.class(from)
		isOwnField := isOwn(class) && g.namesakeOf(from) != g.namesakeOf(n)
		if holder.Name == "" && (isOwnField || isMirror(class)) {
			if field := g.heap.SlotName(g.addr(from), g.classOf(from), g.slotTo(from, n)); !g.isLibraryField(field.Name) {
				holder.Spelling = field
			}
		}
	}
	if holder.Name == "" {
		holder.Spelling, holder.IsRoot = t.roots[n].name, true
	}
	if !slices.ContainsFunc(g.roots[lastingRoots], func(root rootEdge) bool { return root.target == n }) {
		holder.Local = g.addr(n)
	}
	return holder
}

// isLibraryField reports whether a field is declared by one of the platform's classes, which the program's may extend.
func (g *Graph) isLibraryField(name string) bool {
	declaring := name[:max(strings.LastIndexByte(name, '.'), 0)]
	return slices.ContainsFunc(g.classes, func(class heap.Class) bool { return class.Library && class.Name == declaring })
}
