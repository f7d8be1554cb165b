package text

import (
	"fmt"
	"strings"

	"corewalk/internal/report"
)

// Symbols prints, for each file, what it has and what a debugger can do with that.
func (p *Printer) Symbols(answer *report.Symbols) {
	for i := range answer.Files {
		file := &answer.Files[i]
		p.paragraph()
		p.line(strong.of(file.Path), plain.of(": "+fileTitle(file)))
		p.table(symbolRows(file))
		p.line(plain.of("  " + file.Summary))
		if file.Fix != "" {
			p.line(faint.of("  " + file.Fix))
		}
		if file.Find != nil {
			p.foundFunction(file.Find)
		}
	}
}

func fileTitle(file *report.SymbolFile) string {
	title := file.Format
	switch file.Format {
	case "elf", "pe":
		title = strings.ToUpper(file.Format) + " " + file.Kind
	case "mach-o":
		title = "Mach-O " + file.Kind
	case "assembly":
		title = ".NET " + file.Kind
	}
	switch {
	case file.CPU == "any":
		title += " for any CPU"
	case file.CPU != "":
		title += " for " + file.CPU
	}
	if file.Universal {
		title += ", in a universal binary"
	}
	return title
}

func symbolRows(file *report.SymbolFile) *table {
	rows := &table{indent: "  "}
	list := func(label string, style style, values ...string) {
		for _, value := range values {
			if value != "" {
				rows.row(faint.of(label), style.of(value))
				label = ""
			}
		}
	}
	list("build id", plain, file.BuildID)
	list("UUID", plain, file.UUID)
	list("MVID", plain, file.MVID)
	list("PDB id", plain, file.PDBID)
	if len(rows.rows) == 0 {
		list("identity", warning, "none")
	}
	var debugFile report.SymbolContents
	if file.DebugFileHas != nil {
		debugFile = *file.DebugFileHas
	}
	has := func(label string, own, inDebugFile bool, detail string) {
		switch {
		case own:
			list(label, plain, "yes"+detail)
		case inDebugFile:
			list(label, plain, "in the debug file")
		default:
			list(label, warning, "no")
		}
	}
	switch file.Format {
	case "elf", "mach-o", "pe":
		has("exports", file.Has.Exports > 0, false, ", "+count(file.Has.Exports))
		has("symbol table", file.Has.SymbolTable, debugFile.SymbolTable, ", "+counted(file.Has.Functions, "function"))
		has("unwind tables", file.Has.UnwindTables, debugFile.UnwindTables, "")
	case "assembly":
		has("method names", true, false, ", "+count(file.Has.Functions))
	}
	if file.Format != "Windows PDB" && (file.DebugFile == "" || file.DebugFileHas != nil) {
		has("line information", file.Has.Lines, debugFile.Lines, "")
	}
	list("debug file", plain, file.DebugFile)
	list("no debug file at", plain, file.Expected...)
	list("refused", warning, file.Refused...)
	return rows
}

func (p *Printer) foundFunction(found *report.FoundFunction) {
	tone := warning
	if found.Breakable == report.BreakableYes {
		tone = good
	}
	p.paragraph()
	p.line(tone.of("  " + found.Summary))
	rows := table{indent: "    ", widest: 60}
	for _, match := range found.Matches {
		var place, source, inlined string
		if place = match.Token; match.Address != 0 {
			place = match.Address.String()
		}
		if match.Line != 0 {
			source = fmt.Sprintf("%s:%d", match.File, match.Line)
		}
		if match.Inlined > 0 {
			inlined = "inlined in " + counted(match.Inlined, "place")
		}
		rows.row(faint.of(place), strong.of(match.Name), plain.of(source), faint.of(inlined))
	}
	p.table(&rows)
	if len(found.Similar) > 0 {
		p.line(plain.of("  Similar names: " + strings.Join(found.Similar, ", ")))
	}
}
