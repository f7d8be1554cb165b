package text

import (
	"cmp"
	"slices"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// localLines has a line for each variable with a value, and one for all that lack theirs for the same reason.
func localLines(locals []report.Variable) []span {
	var known, lacking []span
	for _, alike := range digest.Partition(locals, func(v report.Variable) string { return v.Unavailable }) {
		if reason := alike[0].Unavailable; reason == "" {
			known = report.Each(alike, variable)
		} else {
			names := report.Each(alike, func(v report.Variable) string { return v.Name })
			if list := strings.Join(names, ", "); list != "" {
				reason = list + ": " + reason
			}
			lacking = append(lacking, faint.of(reason))
		}
	}
	return append(known, lacking...)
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
	switch {
	case v.Unavailable != "":
		return faint.f("%s: %s", name, v.Unavailable)
	case v.Role == model.RoleHeld:
		return plain.of(withAddress(v))
	case v.Role == model.RoleHandle:
		return plain.of(withAddress(v) + "  (in native code)")
	default:
		return plain.f("%s = %s%s", name, v.Value, remark)
	}
}

// withAddress spells an object that has no name, so that it can be asked about.
func withAddress(v report.Variable) string {
	if address := "@" + v.Address.String(); !strings.Contains(v.Value, address) {
		return v.Type + address + " " + v.Value
	}
	return v.Value
}

// variables prints a line for each variable, and its parts below it.
func (p *Printer) variables(indent string, variables []report.Variable) {
	for i := range variables {
		if !variables[i].Internal {
			p.line(plain.of(indent), variable(variables[i]))
			p.parts(indent+"  ", &variables[i])
		}
	}
}

// parts prints what a value holds: its fields, and its items or the frames and cause of an exception.
func (p *Printer) parts(indent string, of *report.Variable) {
	more := func(count int, noun string) {
		if count > 0 {
			p.line(plain.of(indent), faint.of("… "+counted(count, noun)))
		}
	}
	if of.Problem != "" {
		p.line(plain.of(indent), warning.of("not shown: "+of.Problem))
	}
	p.variables(indent, of.Fields)
	if len(of.Fields) == 0 || !of.Fields[0].Internal {
		more(of.Omitted, "more element")
	}
	p.variables(indent, of.Elements)
	for _, entry := range of.Entries {
		entry.Value.Name = "[" + cmp.Or(entry.Key.Value, "?") + "]"
		p.line(plain.of(indent), variable(entry.Value))
		if slices.ContainsFunc(slices.Concat(entry.Key.Fields, entry.Key.Elements), func(v report.Variable) bool { return !v.Internal }) || len(entry.Key.Entries) > 0 {
			p.line(plain.of(indent), faint.of("  key:"))
			p.parts(indent+"    ", &entry.Key)
		}
		p.parts(indent+"  ", &entry.Value)
	}
	if listed := len(of.Elements) + len(of.Entries); listed > 0 {
		more(*of.Size-listed, "more item")
	}
	for _, frame := range of.Frames {
		if frame.Text != "" {
			p.line(plain.of(indent), managed.of(frame.Text))
		} else {
			p.line(plain.of(indent), faint.of("at "), managed.of(model.ExceptionFrame(frame).String()))
		}
	}
	if of.Cause != nil {
		p.line(plain.of(indent), faint.of("caused by "), plain.of(of.Cause.Value+of.Cause.Unavailable))
		p.parts(indent+"  ", of.Cause)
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
