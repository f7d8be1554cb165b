package text

import (
	"fmt"
	"strings"

	"corewalk/internal/report"
)

// Lines prints the source positions, scopes and locals of methods.
func (p *Printer) Lines(answer *report.Lines) {
	for _, method := range answer.Methods {
		p.paragraph()
		p.line(strong.of(method.Method), faint.f("  token %s, %s of IL", method.Token, counted(method.CodeSize, "byte")))
		if method.CompiledAs != "" {
			p.line(plain.of("  Its statements, and these offsets, are in " + method.CompiledAs))
		}
		if method.At != nil {
			p.sourceAt(*method.At)
			continue
		}
		p.sourcePoints(method.Points)
		p.sourceScopes(method.Scopes)
	}
	p.paragraph()
	p.line(faint.f("From %s (%s)", answer.SymbolFile, answer.SymbolFormat))
}

func ilLabel(offset int) string { return fmt.Sprintf("IL_%04x", offset) }

// sourcePosition spells a point as editors and compilers do: file:line:column.
func sourcePosition(point report.SourcePoint) string {
	text := fmt.Sprintf("%s:%d", point.File, point.Line)
	if point.Column > 0 {
		text += fmt.Sprintf(":%d", point.Column)
	}
	return text
}

func (p *Printer) sourcePoints(points []report.SourcePoint) {
	if len(points) == 0 {
		p.line(plain.of("  The symbols have no lines for it: the compiler made it up, or hid it."))
	}
	t := &table{indent: "  "}
	for _, point := range points {
		switch label := plain.of(ilLabel(point.Offset)); {
		case point.Hidden:
			t.row(label, faint.of("hidden"))
		case point.EndLine > 0:
			t.row(label, managed.of(sourcePosition(point)), faint.f("to %d:%d", point.EndLine, point.EndColumn))
		default:
			t.row(label, managed.of(sourcePosition(point)))
		}
	}
	p.table(t)
}

func (p *Printer) sourceScopes(scopes []report.SourceScope) {
	const maxDepth = 20
	var ends []int // of the scopes around this one
	for i, scope := range scopes {
		if i == 0 {
			p.paragraph()
		}
		for len(ends) > 0 && ends[len(ends)-1] < scope.End {
			ends = ends[:len(ends)-1]
		}
		ends = append(ends, scope.End)
		indent := strings.Repeat("  ", min(len(ends), maxDepth))
		p.line(plain.f("%sscope %s to %s", indent, ilLabel(scope.Start), ilLabel(scope.End)))
		p.sourceLocals(indent+"  ", scope.Locals)
	}
}

func (p *Printer) sourceLocals(indent string, locals []report.SourceLocal) {
	for _, local := range locals {
		note := ""
		if local.Hidden {
			note = "  hidden"
		}
		p.line(faint.f("%s[%d] ", indent, local.Slot), plain.of(local.Type+" "), strong.of(local.Name), faint.of(note))
	}
}

func (p *Printer) sourceAt(at report.SourceAt) {
	label := plain.of("  " + ilLabel(at.Offset) + "  ")
	switch {
	case at.Position == nil:
		p.line(label, plain.of("has no line: no statement starts at or before it"))
	case at.Hidden:
		p.line(label, managed.of(sourcePosition(*at.Position)), faint.of("  (in hidden code after this statement)"))
	default:
		p.line(label, managed.of(sourcePosition(*at.Position)))
	}
	p.sourceLocals("    ", at.Locals)
}
