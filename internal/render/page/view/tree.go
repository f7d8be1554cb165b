package view

import (
	"cmp"
	"slices"
	"strconv"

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
	start, others := here.Index(KeyFrom), (*Link)(nil)
	if start == 0 {
		others = new(here.With(KeyGrouping, ByClass).With(KeyFrom, ""))
	}
	if start == 0 && len(answer.Nodes) > 0 {
		v.add(block{Treemap: tiles(&answer.TreeChildren, answer.Object, others)})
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
	for _, rest := range remainders(&answer.TreeChildren, others) {
		nodes.add(line{{Text: rest.Name, Style: asQuiet, Link: rest.Link}}, nil, nil, line{size(rest.Bytes)}).Share = share(rest.Bytes, whole)
	}
	v.addPager(here, KeyFrom, len(answer.Nodes)+int(answer.Others.Count))
	v.addTable(nodes)
	if slices.ContainsFunc(answer.Nodes, func(node report.TreeNode) bool { return node.Label == "" }) {
		v.say(quiet("(shared) marks an object that several others hold, so that none of them retains it alone."))
	}
	return v.addGaps(answer.Header)
}

// ByClass is the KeyGrouping that leads from a tree to its Others.
const ByClass = "class"

// Others sums up by class the children that the first page of a tree does not list.
func Others(here Link, answer *report.HeapTop) *View {
	v := newView(digest.Counted(answer.Others.Count, "other") + ": " + digest.ByteSize(answer.Others.Bytes))
	if answer.Object != nil {
		v.add(block{Trail: trail(answer)})
	}
	v.say(quiet("What follows the "+digest.Count(PageSize)+" largest, by class. A class leads to all its instances. "),
		plain("List them one by one").to(here.With(KeyGrouping, "").With(KeyFrom, strconv.Itoa(PageSize))))
	classes, all := newTable(names("Class"), amounts("Objects"), amounts("Retained")), answer.OtherClasses
	start := min(here.Index(KeyFrom), len(all))
	for _, class := range all[start:min(start+PageSize, len(all))] {
		name := line{plain(class.Display).to(instancesLink(class.Display))}
		classes.add(name, line{number(class.Count)}, line{size(class.Bytes)}).Share = share(class.Bytes, answer.Others.Bytes)
	}
	v.addPager(here, KeyFrom, len(all))
	v.addTable(classes)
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
func tiles(children *report.TreeChildren, object *report.HeapObject, others *Link) []tile {
	var all []tile
	for _, node := range children.Nodes {
		name := node.Display
		if node.Label != "" {
			name = node.Label + " " + name
		}
		area := newTile(plain(name).to(treeLink(node.Address)), node.Retained)
		if node.Children != nil && len(node.Children.Nodes) > 0 {
			area.Contents = tiles(node.Children, &node.HeapObject, nil)
		}
		all = append(all, area)
	}
	all = append(all, remainders(children, others)...)
	if object != nil {
		all = append(all, newTile(quiet("itself"), object.Bytes))
	}
	return all
}

func newTile(name span, bytes int64) tile {
	return tile{Name: name.Text, Link: name.Link, Bytes: bytes, Size: digest.ByteSize(bytes)}
}

// remainders stand for the children that are not listed. The link to those may be nil.
func remainders(children *report.TreeChildren, link *Link) (rest []tile) {
	if others := children.Others; others.Count > 0 {
		rest = append(rest, newTile(quiet(digest.Counted(others.Count, "other")), others.Bytes))
		rest[0].Link = link
	}
	if children.Hidden.Bytes > 0 {
		rest = append(rest, newTile(quiet("the collection's own arrays and nodes"), children.Hidden.Bytes))
	}
	return rest
}
