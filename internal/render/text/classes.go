package text

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// LoadedClasses prints each class with its members, or if it has none to show, a row for each.
func (p *Printer) LoadedClasses(answer *report.LoadedClasses) {
	p.target(answer.Target, count(len(answer.Classes))+" of the loaded classes")
	rows, unverifiable := table{widest: 70}, 0
	withMembers := slices.ContainsFunc(answer.Classes, func(c report.LoadedClass) bool { return len(c.Fields)+len(c.Methods) > 0 })
	for i := range answer.Classes {
		class := &answer.Classes[i]
		if withMembers {
			p.loadedClass(class)
		} else {
			rows.row(managed.of(cmp.Or(class.File, class.Name)), faint.of(digest.LoaderName(class.Loader)))
		}
		if class.LacksStackMaps && class.File != "" {
			unverifiable++
		}
	}
	if len(rows.rows) > 0 {
		p.paragraph()
		p.table(&rows)
	}
	if unverifiable > 0 {
		p.paragraph()
		p.line(plain.f("The JVM did not verify %s of these, and so kept no stack maps. They can be decompiled, but load only without verification.", count(unverifiable)))
	}
}

func withModifiers(modifiers []string, rest string) string {
	return strings.Join(append(slices.Clone(modifiers), rest), " ") + " "
}

func (p *Printer) loadedClass(class *report.LoadedClass) {
	var parents string
	if class.Super != "" {
		parents = " extends " + class.Super
	}
	if len(class.Interfaces) > 0 {
		parents += " implements " + strings.Join(class.Interfaces, ", ")
	}
	p.paragraph()
	p.line(plain.of(withModifiers(class.Modifiers, cmp.Or(class.Kind, "class or interface"))), strong.of(class.Name), plain.of(parents))
	var file string
	if class.Version != 0 {
		file = fmt.Sprintf("from %s, version %d, ", cmp.Or(class.SourceFile, "no source file"), class.Version)
	}
	p.line(faint.f("  %sat %v; loaded by %s", file, class.Address, digest.LoaderName(class.Loader)))
	if len(class.Fields) > 0 {
		p.paragraph()
	}
	for _, field := range class.Fields {
		if field.Constant != "" {
			field.Constant = " = " + field.Constant
		}
		p.line(plain.of("  "+withModifiers(field.Modifiers, cmp.Or(field.Type, "(reference)"))), managed.of(field.Name), plain.of(field.Constant))
	}
	for _, method := range class.Methods {
		p.paragraph()
		p.line(plain.of("  "+withModifiers(method.Modifiers, method.Returns)), managed.of(method.Name), plain.of("("+strings.Join(method.Parameters, ", ")+")"))
		for _, in := range method.Bytecode {
			var line string
			if in.Line != 0 {
				line = fmt.Sprint("line ", in.Line)
			}
			p.line(faint.f("    %-10s", line), plain.of(strings.TrimRight(fmt.Sprintf("%5d: %-15s %s", in.Offset, in.Opcode, in.Operands), " ")))
		}
		for _, h := range method.Handlers {
			p.line(plain.f("    catches %s from %d to before %d, at %d", cmp.Or(h.Class, "anything"), h.Start, h.End, h.Target))
		}
	}
}
