package view

import (
	"cmp"
	"slices"

	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// Tree shows a page of an object's children in the dominator tree, or of the tree's top.
func Tree(here Link, answer *report.HeapTop) *View {
	v, whole := newView("What retains the heap"), answer.Reachable.Bytes
	if object := answer.Object; object == nil {
		v.say(quiet(digest.Counted(answer.Heap.Objects, "object") + " in " + digest.ByteSize(answer.Heap.Bytes) + ", of which " +
			digest.ByteSize(whole) + " is reachable. An object retains what would be freed with it."))
	} else {
		v, whole = newView(object.Display+" retains "+digest.ByteSize(object.Retained)), object.Retained
		v.add(block{Trail: trail(answer)})
		if object.Unreachable {
			v.say(warning("No strong reference keeps it alive, so it retains nothing."))
		}
	}
	start := here.Index(KeyFrom)
	if start == 0 && len(answer.Nodes) > 0 {
		v.add(block{Treemap: tiles(&answer.TreeChildren, answer.Object)})
	}
	nodes := newTable(names("Held by"), names("Object"), column{Title: plain("Own size"), Amount: true, Minor: true}, amounts("Retained"))
	for _, node := range answer.Nodes {
		label := plain(cmp.Or(node.Label, "(shared)"))
		object := line{identity(node.Display, node.Address)}
		if node.Key != nil {
			object = append(object, quiet(" with "), plain("its key").to(ObjectLink(node.Key.Address)))
		} else if node.IsKey {
			object = append(object, quiet(" (the key)"))
		}
		nodes.add(line{label.to(treeLink(node.Address))}, object, line{size(node.Bytes)}, line{size(node.Retained)}).Share = share(node.Retained, whole)
	}
	for _, rest := range remainders(&answer.TreeChildren) {
		nodes.add(line{{Text: rest.Name, Style: asQuiet}}, nil, nil, line{size(rest.Bytes)}).Share = share(rest.Bytes, whole)
	}
	v.addPager(here, KeyFrom, len(answer.Nodes)+int(answer.Others.Count))
	v.addTable(nodes)
	return v.addGaps(answer.Header)
}

// trail leads from the top of the tree down to the object, and on to its fields.
func trail(answer *report.HeapTop) []line {
	const nearest = 12
	steps := []line{{plain("heap").to(To(NameTree))}}
	if len(answer.Dominators) > nearest {
		steps = append(steps, line{quiet("…")})
	}
	for _, above := range slices.Backward(answer.Dominators[:min(len(answer.Dominators), nearest)]) {
		steps = append(steps, line{plain(above.Display).to(treeLink(above.Address))})
	}
	return append(steps, line{identity(answer.Object.Display, answer.Object.Address).as(asStrong)})
}

// tiles add up to what an object retains. It is nil for the top.
func tiles(children *report.TreeChildren, object *report.HeapObject) []tile {
	var all []tile
	for _, node := range children.Nodes {
		name := node.Display
		if node.Label != "" {
			name = node.Label + " " + name
		}
		area := newTile(plain(name).to(treeLink(node.Address)), node.Retained)
		if node.Children != nil && len(node.Children.Nodes) > 0 {
			area.Contents = tiles(node.Children, &node.HeapObject)
		}
		all = append(all, area)
	}
	all = append(all, remainders(children)...)
	if object != nil {
		all = append(all, newTile(quiet("itself"), object.Bytes))
	}
	return all
}

func newTile(name span, bytes int64) tile {
	return tile{Name: name.Text, Link: name.Link, Bytes: bytes, Size: digest.ByteSize(bytes)}
}

// remainders stand for the children that are not listed.
func remainders(children *report.TreeChildren) (rest []tile) {
	if others := children.Others; others.Count > 0 {
		rest = append(rest, newTile(quiet(digest.Counted(others.Count, "other")), others.Bytes))
	}
	if children.Hidden.Bytes > 0 {
		rest = append(rest, newTile(quiet("the collection's own arrays and nodes"), children.Hidden.Bytes))
	}
	return rest
}
