package heapgraph

import (
	"strings"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/model"
)

func (l *lister) read(n node) lang.Object {
	o, _ := l.values.Read(model.Reference(model.Ref(l.graph.addr(n))))
	return o
}

// fieldLabel names a reference without its class: "items", "[7]" or "[7].name".
func (l *lister) fieldLabel(holder node, slot heap.Slot) string {
	class := l.graph.classOf(holder)
	slots := l.slotsOf(class)
	switch element, field := slots.locate(slot); {
	case field < 0:
		return l.graph.heap.SlotName(l.graph.addr(holder), class, slot).Display
	case slots.isArray:
		return l.read(holder).ElementLabel(element) + withinElement(slots.Fields[field])
	default:
		return slots.Fields[field].Name
	}
}

func withinElement(field lang.DeclaredField) string {
	if field.Name == "" {
		return ""
	}
	return "." + field.Name
}

// label names a child of a listing, and says whether it is the key of a map.
func (l *lister) label(c child, of *listing) (label string, isKey bool) {
	switch {
	case c.holder == noHolder && c.slot == noRoot:
		return "", false
	case c.holder == noHolder:
		return l.graph.rootNumbered(int(c.slot)).name.Display, false
	case c.role == lang.NoRole || c.role == lang.WrapsRole:
		return l.fieldLabel(c.holder, c.slot), false
	}
	in, slots, holder := of.collections[c.collection], l.slotsOf(l.graph.classOf(c.holder)), l.read(c.holder)
	element, field := slots.locate(c.slot)
	isMap := !in.ofKeys && (len(in.Values) > 0 || in.ValueArray != "" || in.PairArray != "")
	if c.role != lang.KeyRole && c.role != lang.ValueRole {
		if label = l.elementLabel(in, holder, c.role, element); isKeyElement(c.role, element) {
			return label, isMap
		}
		within := slots.Fields[field]
		within.Name = strings.TrimPrefix(strings.TrimPrefix(within.Name, in.Slot), ".")
		return label + withinElement(within), false
	}
	role := slots.rolesFor(in.Structure)[field]
	if slots.isArray {
		holder = holder.At(element)
	}
	switch {
	case in.Key == "":
		return holder.IndexLabel(int(c.index)+role.Item) + role.Within, false
	case c.role == lang.KeyRole && isMap:
		return in.KeyIn(holder).KeyLabel(), true
	default:
		return in.KeyIn(holder).KeyLabel() + role.Within, false
	}
}

// elementLabel gives the key or the index of an element in one of a collection's arrays.
func (l *lister) elementLabel(in collection, array lang.Object, role lang.Role, element int) string {
	switch {
	case role == lang.PairArrayRole:
		return array.At(element &^ 1).KeyLabel()
	case in.KeyArray != "":
		return l.read(in.node).Field(in.KeyArray).At(element).KeyLabel()
	case in.Pieces != nil:
		owner := l.read(in.node)
		return owner.PieceLabel(in.Pieces(owner), array, element)
	case in.Index != nil:
		owner := l.read(in.node)
		return owner.IndexLabel(in.Index(owner, element))
	default:
		return array.IndexLabel(element)
	}
}

// rootNumbered counts through the tiers.
func (g *Graph) rootNumbered(number int) *rootEdge {
	tier := lastingRoots
	for ; number >= len(g.roots[tier]); tier++ {
		number -= len(g.roots[tier])
	}
	return &g.roots[tier][number]
}
