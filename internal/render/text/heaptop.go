package text

import (
	"strings"

	"corewalk/internal/report"
)

// HeapTop prints a part of the dominator tree.
func (p *Printer) HeapTop(answer *report.HeapTop) {
	p.heapHeading(answer.Target, answer.Heap)
	p.line(plain.of("Strongly reachable: " + amountOf(answer.Reachable.Count, answer.Reachable.Bytes)))
	p.paragraph()
	whole := answer.Reachable.Bytes
	if o := answer.Object; o != nil {
		if o.Unreachable {
			p.line(strong.of(o.Display), plain.f(" at %v (%s) retains nothing, since no strong path leads to it.", o.Address, byteSize(o.Bytes)))
			p.line(faint.f("`corewalk heap path` with that address says whether weaker references hold it."))
			return
		}
		p.line(strong.of(o.Display), plain.f(" at %v retains ", o.Address), strong.of(byteSize(o.Retained)),
			plain.f(" (%s), of which %s is its own", share(o.Retained, whole), byteSize(o.Bytes)))
		if len(answer.Dominators) > 0 {
			p.line(faint.f("It is retained by %s at %v.", answer.Dominators[0].Display, answer.Dominators[0].Address))
		}
		if whole = o.Retained; o.Retained == o.Bytes {
			return
		}
		p.paragraph()
	}
	tree := treeTable{table: table{right: map[int]bool{0: true, 1: true}}, whole: whole}
	tree.heading("RETAINED", "SHARE", "ADDRESS", "OBJECT")
	tree.addChildren(&answer.TreeChildren, nil, 0)
	p.table(&tree.table)
}

// treeTable has a row for each node, indented by its level.
type treeTable struct {
	table
	whole int64
}

func (t *treeTable) add(style style, bytes int64, address string, level int, text string) {
	t.row(style.of(byteSize(bytes)), faint.of(share(bytes, t.whole)), faint.of(address), style.of(strings.Repeat("  ", level)+text))
}

// addChildren lists the key of an entry after the children of its value, so that they add up to the entry.
func (t *treeTable) addChildren(children *report.TreeChildren, key *report.TreeNode, level int) {
	const notable = 100 // one in so many of all bytes
	for i := range children.Nodes {
		t.addNode(&children.Nodes[i], nodeLabel(&children.Nodes[i]), level)
	}
	var rest []string
	others, bytes := children.Others, children.Others.Bytes+children.Hidden.Bytes
	if others.Count > 0 {
		rest = append(rest, count(others.Count)+" more")
	}
	if len(children.OtherClasses) == 1 {
		rest[0] += " " + children.OtherClasses[0].Display
	}
	if key != nil && (key.Children != nil || notable*key.Retained >= t.whole) {
		t.addNode(key, "its key", level)
	} else if key != nil {
		rest, bytes = append(rest, "the entry's key"), bytes+key.Retained
	}
	if hidden, own := children.Hidden, "the collection's own arrays and nodes"; hidden.Count > 0 && rest == nil {
		rest = []string{own}
	} else if hidden.Count > 0 {
		rest = append(rest, byteSize(hidden.Bytes)+" of "+own)
	}
	if rest != nil {
		t.add(faint, bytes, "", level, "… "+strings.Join(rest, ", and "))
	}
	// A leak can be millions of small objects that only the roots retain.
	for _, class := range children.OtherClasses {
		const large = 20 // one in so many of all bytes
		if len(children.OtherClasses) > 1 && class.Count > 1 && large*class.Bytes >= t.whole {
			t.add(faint, class.Bytes, "", level+1, "among them "+count(class.Count)+" × "+class.Display)
		}
	}
}

func (t *treeTable) addNode(node *report.TreeNode, label string, level int) {
	t.add(plain, node.Retained, node.Address.String(), level, label+": "+node.Display)
	switch {
	case node.Children != nil:
		t.addChildren(node.Children, node.Key, level+1)
	case node.Key != nil && node.Key.Children != nil:
		t.addNode(node.Key, "its key", level+1)
	}
}

func nodeLabel(node *report.TreeNode) string {
	switch {
	case node.IsKey:
		return "the key of " + node.Label
	case node.Label != "":
		return node.Label
	default:
		return "shared"
	}
}
