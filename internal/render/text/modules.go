package text

import (
	"path"

	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// shortIdentity is the number of digits of a build id that tell builds apart. JSON has all of them.
const shortIdentity = 12

// Modules prints a row for each library.
func (p *Printer) Modules(answer *report.Modules) {
	if answer.Target.Kind == model.TargetLog {
		p.loggedModules(answer)
		return
	}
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

// loggedModules has no build ids to show. It says how far each file is known to be the one that ran.
func (p *Printer) loggedModules(answer *report.Modules) {
	if len(answer.Modules) == 0 {
		p.target(answer.Target)
		p.loaded(&answer.Loaded, answer.Target.Kind)
		return
	}
	p.target(answer.Target, counted(len(answer.Modules), "module"))
	rows := table{widest: 32}
	rows.heading("ADDRESS", "MODULE", "BUILD", "SYMBOLS", "FILE")
	for _, module := range answer.Modules {
		address, file, symbols := faint.of(module.Start.String()), plain.of(module.File), plain.of(digest.Symbols(module))
		if module.Start == 0 {
			address = span{}
		}
		if module.File == "" {
			file, symbols = faint.of(module.Path), span{}
		}
		rows.row(address, strong.of(module.Name), plain.of(digest.LoggedBuild(module)), symbols, file)
		for _, remark := range moduleRemarks(module) {
			rows.row(span{}, span{}, span{}, span{}, remark)
		}
	}
	p.paragraph()
	p.table(&rows)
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
		if target != model.TargetLog { // which lists only those on its stacks
			p.line(strong.f("Domain %d, %s", domain.ID, domain.Name))
		}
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
