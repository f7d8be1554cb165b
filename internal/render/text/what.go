package text

import (
	"strconv"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// What prints a paragraph for each address.
func (p *Printer) What(answer *report.What) {
	for i := range answer.Places {
		place := &answer.Places[i]
		summary := plain.of(place.Summary)
		if place.Kind == model.PlaceUnknown {
			summary = warning.of("unknown: " + place.Summary)
		}
		p.paragraph()
		p.line(strong.of(place.Address.String()), plain.of("  "), summary, faint.of(extent(place)))
		p.calls(place.Calls)
		if object := place.Object; object != nil && place.Class == nil {
			if object.Value != object.Type+"@"+object.Address.String() {
				p.line(plain.of("  " + object.Value + object.Unavailable))
			}
			p.parts("  ", object)
		}
		if class := place.Class; class != nil {
			if len(class.Extends) > 0 {
				p.line(faint.of("  extends " + strings.Join(class.Extends, ", ")))
			}
			p.variables("  ", class.Statics)
		}
		p.table(instructionRows(place.Instructions))
		if place.Memory != nil {
			p.rawMemory(place.Address, place.Memory)
		}
	}
}

// extent says where in its function, object or mapping an address is.
func extent(place *report.Place) string {
	var facts []string
	if place.Offset != 0 {
		facts = append(facts, place.Start.String()+" + "+strconv.FormatInt(place.Offset, 10))
	}
	if place.Size != 0 {
		facts = append(facts, counted(place.Size, "byte"))
	}
	if len(facts) == 0 {
		return ""
	}
	return " (" + strings.Join(facts, ", ") + ")"
}

func (p *Printer) calls(calls []report.Frame) {
	rows := table{indent: "  ", widest: widestName}
	for i := range calls {
		rows.row(append(frameCells(&calls[i], false), bytecodeOffset(&calls[i]))...)
	}
	p.table(&rows)
}

func bytecodeOffset(call *report.Frame) span {
	if call.Offset == nil {
		return span{}
	}
	return faint.f("offset %d", *call.Offset)
}
