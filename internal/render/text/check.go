package text

import (
	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// Check prints the problems of assemblies.
func (p *Printer) Check(answer *report.Check) {
	p.problems(answer.Problems)
	p.paragraph()
	checked := "1 assembly"
	if answer.Assemblies != 1 {
		checked = count(answer.Assemblies) + " assemblies"
	}
	if len(answer.Problems) == 0 {
		p.line(good.of("No problems"), plain.of(" in "+checked+"."))
	} else {
		p.line(alarm.of(counted(len(answer.Problems), "problem")), plain.of(" in the "+checked+" checked."))
	}
	if answer.Skipped > 0 {
		p.line(faint.f("Passed over %s without .NET metadata.", counted(answer.Skipped, "file")))
	}
	if names := answer.MissingReferences; len(names) > 0 {
		p.line(faint.f("Base types and interfaces were not followed into %s. Name their folder with --symbols to do so.", digest.FirstOf(names, 8)))
	}
}

func (p *Printer) problems(problems []report.Problem) {
	for i, problem := range problems {
		if problem.Assembly != "" && (i == 0 || problem.Assembly != problems[i-1].Assembly) {
			p.paragraph()
			p.line(strong.of(problem.Assembly))
		}
		place := problem.Type
		if problem.Member != "" {
			place += "::" + problem.Member
		}
		t := &table{indent: "  "}
		t.row(managed.of(place), faint.of(problem.Token), alarm.of("["+problem.Rule+"]"))
		p.table(t)
		p.line(plain.of("    " + problem.Message))
		p.line(plain.of("    Fix: " + problem.Remedy))
	}
}
