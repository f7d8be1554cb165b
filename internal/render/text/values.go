package text

import (
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// localLines has a line for each variable with a value, and one for all that lack theirs for the same reason.
func localLines(locals []report.Variable) []span {
	var lines []span
	var reasons []string
	lacking := map[string][]string{}
	for _, local := range locals {
		if local.Unavailable == "" {
			lines = append(lines, variable(local))
			continue
		}
		if lacking[local.Unavailable] == nil {
			reasons = append(reasons, local.Unavailable)
		}
		lacking[local.Unavailable] = append(lacking[local.Unavailable], local.Name)
	}
	for _, reason := range reasons {
		lines = append(lines, faint.of(strings.Join(lacking[reason], ", ")+": "+reason))
	}
	return lines
}

// variable spells a variable, without its fields.
func variable(v report.Variable) span {
	name := strings.TrimSpace(v.Type + " " + v.Name)
	switch {
	case v.Role == model.RoleStatic:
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
