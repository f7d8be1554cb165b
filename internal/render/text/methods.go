package text

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// Methods prints a row for each compilation, and under it any line table.
func (p *Printer) Methods(answer *report.Methods) {
	if answer.Target.Kind == model.TargetPack { // it does not know how many there were
		p.target(answer.Target)
	} else {
		p.target(answer.Target, counted(len(answer.Methods), "compiled method"))
	}
	if len(answer.Methods) == 0 {
		return
	}
	rows := table{right: map[int]bool{1: true}}
	rows.heading("CODE", "BYTES", "TIER", "METHOD")
	for i := range answer.Methods {
		method := &answer.Methods[i]
		name := managed.of(cmp.Or(method.Signature, method.Class+"."+method.Function))
		for n, part := range method.Ranges {
			if n == 0 {
				rows.row(faint.f("%v-%v", part.Start, part.End), plain.of(count(int64(part.End-part.Start))), plain.of(tier(method)), name)
			} else if len(method.Lines) > 0 {
				rows.row(faint.f("%v-%v", part.Start, part.End), faint.of(count(int64(part.End-part.Start))), faint.of(part.Name))
			}
		}
		for _, entry := range method.Lines {
			rows.row(span{}, span{}, span{}, plain.of(lineEntry(method, entry)))
		}
	}
	p.paragraph()
	p.table(&rows)
}

func tier(method *report.Method) string {
	words := []string{cmp.Or(method.Compiler, strings.ToUpper(string(method.Kind)))}
	switch {
	case method.NativeMethod || method.Wrapper != "":
		words[0] = "wrapper"
	case method.Tier != 0:
		words = append(words, "tier "+strconv.Itoa(method.Tier))
	}
	if method.OSR {
		words = append(words, "OSR")
	}
	if method.Retired {
		words = append(words, "retired")
	}
	return strings.Join(words, ", ")
}

func lineEntry(method *report.Method, entry report.LineEntry) string {
	source := func(file string, line int) string { return (&model.Frame{File: file, Line: line}).Source() }
	text := fmt.Sprintf("  +%-#6x offset %-4d %s", entry.NativeOffset, entry.Offset, source(method.File, entry.Line))
	for i := len(entry.Inlined) - 1; i >= 0; i-- {
		call := entry.Inlined[i]
		text += " → " + (&model.Frame{Class: call.Class, Function: call.Function, File: call.File, Line: call.Line}).NameAndSource()
	}
	return strings.TrimRight(text, " ")
}
