package text

import "corewalk/internal/report"

// tracking prints the categories that have a hundredth of the whole, or whose size is not known.
func (p *Printer) tracking(tracking *report.Tracking) {
	if tracking == nil {
		return
	}
	how := " committed, resident or not"
	if tracking.OnlyMalloc {
		how = " from malloc, resident or not; what is mapped is not known"
	}
	p.paragraph()
	p.line(strong.of(tracking.Title), plain.of(": "+byteSize(tracking.Committed)+how))
	rows := table{indent: "  ", right: map[int]bool{1: true}}
	for _, category := range tracking.Categories {
		switch {
		case category.Committed == 0 && category.Note != "":
			rows.row(plain.of(category.Name), plain.of("?"), faint.of(byteSize(category.Reserved)+" reserved; "+category.Note))
		case category.Committed >= tracking.Committed/shownMemoryShare:
			rows.row(plain.of(category.Name), plain.of(byteSize(category.Committed)), faint.of(category.Note))
		}
	}
	p.table(&rows)
}
