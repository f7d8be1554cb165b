package text

import (
	"strconv"

	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// HeapWaste prints the totals by kind, and then the largest groups.
func (p *Printer) HeapWaste(answer *report.HeapWaste) {
	p.heapHeading(answer.Target, answer.Heap)
	p.paragraph()
	p.line(strong.of(byteSize(answer.Wasted)+" could be saved"),
		plain.f(", %s of the %s that are strongly reachable", share(answer.Wasted, answer.Reachable.Bytes), byteSize(answer.Reachable.Bytes)))
	kinds := table{indent: "  ", right: map[int]bool{0: true}}
	for _, total := range answer.Kinds {
		kinds.row(plain.of(byteSize(total.Wasted)), plain.of(digest.Wasteful(total.Count, total.Kind)), faint.of(total.Advice))
	}
	p.table(&kinds)
	for i, group := range answer.Groups {
		p.paragraph()
		var threads span
		if group.InThreads {
			threads = plain.of(", and the same in other threads")
		}
		p.line(strong.f("%d. %s", i+1, byteSize(group.Wasted)), plain.f(" in %s of ", digest.Wasteful(group.Count, group.Kind)), strong.of(group.DisplayField), threads)
		p.wasteGroup(group)
	}
	if answer.MoreGroups > 0 {
		p.paragraph()
		p.line(faint.f("… %s more; raise --top to see them", count(answer.MoreGroups)))
	}
}

func (p *Printer) wasteGroup(group report.WasteGroup) {
	var facts string
	if group.Capacity > 0 {
		facts = "; " + count(group.Used) + " of " + counted(group.Capacity, "element") + " in use"
	} else if group.Distinct > 0 {
		facts = "; copies of " + counted(group.Distinct, "value")
	}
	where := ", such as the one at "
	if group.Count == 1 {
		where = " at "
	}
	p.line(plain.of("   "), managed.of(group.Display), plain.f("%s%v%s", where, group.Address, facts))
	rows := table{indent: "     ", right: map[int]bool{0: true}}
	for _, value := range group.Values {
		shown := plain.f("%s, as at %v", counted(value.Length, "element"), value.Address)
		if value.Text != nil {
			shown = plain.of(strconv.Quote(*value.Text))
		}
		rows.row(plain.of(count(value.Count)+" ×"), shown)
	}
	p.table(&rows)
}
