package text

import (
	"path"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// loaded prints each domain's assemblies.
func (p *Printer) loaded(loaded *report.Loaded, target model.TargetKind) {
	for _, domain := range loaded.Domains {
		rows := table{indent: "  ", widest: 40}
		rows.heading("ASSEMBLY", "MVID", "FILE")
		for _, assembly := range domain.Assemblies {
			rows.row(strong.of(assembly.Name), plain.of(assembly.MVID), assemblyFile(assembly, target))
			for _, remark := range assemblyRemarks(assembly, target) {
				rows.row(span{}, span{}, remark)
			}
		}
		p.paragraph()
		p.line(strong.f("Domain %d, %s", domain.ID, domain.Name))
		p.table(&rows)
	}
	if loaded.DebugEnabled == nil {
		return
	}
	p.paragraph()
	if *loaded.DebugEnabled {
		p.line(plain.of("Debug information is enabled (mono --debug)."))
	} else {
		p.line(plain.of("Debug information is not enabled (mono --debug). Compiled frames have their lines without it."))
	}
}

func assemblyFile(assembly report.Assembly, target model.TargetKind) span {
	switch {
	case assembly.Missing != "":
		return alarm.of("missing")
	case assembly.Origin == model.Emitted:
		return faint.of("emitted at run time")
	case assembly.Origin == model.FromBytes:
		return faint.of("loaded from bytes")
	case assembly.File == "":
		return faint.of("in the " + string(target))
	default:
		return plain.of(assembly.File)
	}
}

func assemblyRemarks(assembly report.Assembly, target model.TargetKind) (remarks []span) {
	if assembly.AOTImage != "" {
		remarks = append(remarks, faint.of("AOT image: "+assembly.AOTImage))
	}
	switch {
	case assembly.SymbolsInTarget:
		remarks = append(remarks, faint.f("symbols: %s in the %s", assembly.Symbols, target))
	case assembly.SymbolFile != "" && path.Dir(assembly.SymbolFile) == path.Dir(assembly.File):
		remarks = append(remarks, faint.of("symbols: "+path.Base(assembly.SymbolFile)))
	case assembly.SymbolFile != "":
		remarks = append(remarks, faint.of("symbols: "+assembly.SymbolFile))
	case assembly.Symbols != "":
		remarks = append(remarks, faint.of("symbols: "+assembly.Symbols))
	}
	for _, problem := range []string{assembly.Missing, assembly.SymbolsRefused} {
		if problem != "" {
			remarks = append(remarks, warning.of(problem))
		}
	}
	return remarks
}
