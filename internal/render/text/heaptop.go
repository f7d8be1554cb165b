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

// addChildren lists the key of an entry among the children of its value, so that they add up to the entry.
func (t *treeTable) addChildren(children *report.TreeChildren, key *report.TreeNode, level int) {
	for i := range children.Nodes {
		if key != nil && key.Retained > children.Nodes[i].Retained {
			t.addNode(key, "its key", level)
			key = nil
		}
		t.addNode(&children.Nodes[i], nodeLabel(&children.Nodes[i]), level)
	}
	if key != nil {
		t.addNode(key, "its key", level)
	}
	if others := children.Others; others.Count > 0 {
		t.add(faint, others.Bytes, "", level, "… "+count(others.Count)+" more"+mainClass(children))
	}
	if hidden := children.Hidden; hidden.Count > 0 {
		t.add(faint, hidden.Bytes, "", level, "… the collection's own "+counted(hidden.Count, "object"))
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

// mainClass names the class that has the most bytes of the children that are not listed.
func mainClass(children *report.TreeChildren) string {
	switch class := children.OtherClasses[0]; {
	case class.Count == children.Others.Count:
		return ": " + class.Display
	case 4*class.Bytes >= children.Others.Bytes && class.Count > 1:
		return ", with " + byteSize(class.Bytes) + " in " + count(class.Count) + " × " + class.Display
	default:
		return ""
	}
}
