package text

import (
	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// shortIdentity is the number of digits of a build id that tell builds apart. JSON has all of them.
const shortIdentity = 12

// Modules prints a row for each library.
func (p *Printer) Modules(answer *report.Modules) {
	p.target(answer.Target, counted(len(answer.Modules), "module"))
	rows := table{widest: 32}
	rows.heading("ADDRESS", "MODULE", "BUILD ID", "SYMBOLS", "FILE")
	for _, module := range answer.Modules {
		file := plain.of(module.File)
		switch {
		case module.File == "" && module.InTarget:
			file = faint.of("in the " + string(answer.Target.Kind))
		case module.File == "":
			file = alarm.of("missing")
		}
		identity := module.BuildID[:min(len(module.BuildID), shortIdentity)]
		rows.row(faint.of(module.Start.String()), strong.of(module.Name), plain.of(identity), plain.of(digest.Symbols(module)), file)
		for _, remark := range moduleRemarks(module) {
			rows.row(span{}, span{}, span{}, span{}, remark)
		}
	}
	p.paragraph()
	p.table(&rows)
	p.loaded(&answer.Loaded, answer.Target.Kind)
}

func moduleRemarks(module report.Module) []span {
	var remarks []span
	if module.DebugFile != "" && module.DebugFile != module.File {
		remarks = append(remarks, faint.of("lines: "+module.DebugFile))
	}
	if module.Missing != "" {
		remarks = append(remarks, warning.of(module.Missing))
	}
	if module.Cost != "" {
		remarks = append(remarks, warning.of("so "+module.Cost))
	}
	return remarks
}
