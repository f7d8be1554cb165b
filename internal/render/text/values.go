package text

import (
	"strconv"
	"strings"

	"corewalk/internal/report"
)

// localLines has a line for each variable with a value, and one for all that lack theirs for the same reason.
func localLines(locals []report.Variable) []span {
	var lines []span
	var reasons []string
	lacking := map[string][]report.Variable{}
	for _, local := range locals {
		if local.Unavailable == "" {
			lines = append(lines, variable(local))
			continue
		}
		if lacking[local.Unavailable] == nil {
			reasons = append(reasons, local.Unavailable)
		}
		lacking[local.Unavailable] = append(lacking[local.Unavailable], local)
	}
	for _, reason := range reasons {
		var names []string
		for _, local := range lacking[reason] {
			names = append(names, local.Name)
		}
		lines = append(lines, faint.of(strings.Join(names, ", ")+": "+reason))
	}
	return lines
}

// variable spells a variable, without its fields.
func variable(v report.Variable) span {
	name := strings.TrimSpace(v.Type + " " + v.Name)
	switch {
	case v.Role == report.RoleStatic:
		name = "static " + name
	case strings.HasPrefix(v.Name, "["): // an element
		name = v.Name
	}
	var remark string
	if v.Removed {
		remark = "  (never allocated)"
	}
	if v.DeclaredIn != "" {
		remark += "  (from " + v.DeclaredIn + ")"
	}
	if v.Unavailable != "" {
		return faint.f("%s: %s", name, v.Unavailable)
	}
	return plain.f("%s = %s%s", name, v.Value, remark)
}

// variables prints a line for each variable, and its fields below it.
func (p *Printer) variables(indent string, variables []report.Variable) {
	for i := range variables {
		p.line(plain.of(indent), variable(variables[i]))
		p.fields(indent+"  ", &variables[i])
	}
}

func (p *Printer) fields(indent string, of *report.Variable) {
	p.variables(indent, of.Fields)
	if of.Omitted > 0 {
		p.line(plain.of(indent), faint.of("… "+counted(of.Omitted, "more element")))
	}
}

func (p *Printer) notes(notes []string) {
	if len(notes) > 0 {
		p.paragraph()
	}
	for _, note := range notes {
		p.line(faint.of(note))
	}
}

// What prints a paragraph for each address.
func (p *Printer) What(answer *report.What) {
	for i := range answer.Places {
		place := &answer.Places[i]
		summary := plain.of(place.Summary)
		if place.Kind == report.PlaceUnknown {
			summary = warning.of("unknown: " + place.Summary)
		}
		p.paragraph()
		p.line(strong.of(place.Address.String()), plain.of("  "), summary, faint.of(extent(place)))
		p.calls(place.Calls)
		if object := place.Object; object != nil && place.Class == nil {
			if object.Value != object.Type+"@"+object.Address.String() {
				p.line(plain.of("  " + object.Value + object.Unavailable))
			}
			p.fields("  ", object)
		}
		if class := place.Class; class != nil {
			if len(class.Extends) > 0 {
				p.line(faint.of("  extends " + strings.Join(class.Extends, ", ")))
			}
			p.variables("  ", class.Statics)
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
