package text

import (
	"slices"

	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// HeapObjects prints the objects that match, with a column for each expression.
func (p *Printer) HeapObjects(answer *report.HeapObjects) {
	p.heapHeading(answer.Target, answer.Heap)
	p.paragraph()
	p.objectsHeadline(answer)
	if len(answer.Objects) == 0 {
		return
	}
	mixed := slices.ContainsFunc(answer.Objects, func(o report.ListedObject) bool { return o.Display != answer.Display })
	rows := table{widest: 60}
	titles := []string{"ADDRESS", ""}
	if mixed {
		titles[1] = "CLASS"
	}
	rows.heading(append(titles, answer.Columns...)...)
	for _, object := range answer.Objects {
		cells := []span{faint.of(object.Address.String()), {}}
		if mixed {
			cells[1] = managed.of(object.Display)
		}
		for _, column := range answer.Columns {
			if why, lacks := object.Unavailable[column]; lacks {
				cells = append(cells, faint.of("("+why+")"))
			} else {
				cells = append(cells, plain.of(digest.BriefValue(object.Values[column])))
			}
		}
		rows.row(cells...)
	}
	p.paragraph()
	p.table(&rows)
	if more := answer.Count - int64(len(answer.Objects)); more > 0 {
		p.line(faint.f("… %s more; --top 0 lists all, up to a million", count(more)))
	}
}

func (p *Printer) objectsHeadline(answer *report.HeapObjects) {
	switch {
	case answer.Tested == 0:
		p.line(strong.of("No objects of "), managed.of(answer.Display))
	case answer.Where == "":
		p.line(strong.of(counted(answer.Count, "object")+" of "), managed.of(answer.Display), plain.of(", "+byteSize(answer.Bytes)))
	default:
		p.line(strong.f("%s of %s ", count(answer.Count), count(answer.Tested)), managed.of(answer.Display), plain.of(" where "+answer.Where))
	}
	if answer.Undecided > 0 {
		p.line(plain.f("For %s the condition has no value, as when %s.", count(answer.Undecided), answer.UndecidedWhy))
	}
	if answer.OfSubclasses > 0 {
		p.line(plain.f("Its subclasses have %s, which --subclasses takes in too.", counted(answer.OfSubclasses, "object")))
	} else if answer.MayBeInterface {
		p.line(plain.of("If it is an interface, name a class that implements it: only base classes are followed."))
	}
}
