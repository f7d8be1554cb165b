package text

import (
	"slices"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// Triage prints the verdict, the threads that matter in full, and a line for each group of the rest.
// The operand is the target as the user typed it, for the command that shows more.
func (p *Printer) Triage(answer *report.Triage, operand string) {
	p.target(answer.Target, digest.ProcessFacts(answer)...)
	if program := answer.Program; program != nil {
		p.programFacts(program)
		if len(program.Flags) > 0 {
			p.line(faint.of(strings.Join(program.Flags, " ")))
		}
	}
	p.verdict(answer)
	overview := digest.OverviewOf(answer)
	if overview.CyclesTitle == "" {
		p.cycles(answer, overview, operand)
	}
	p.findings(digest.Findings(answer, operand))
	if overview.CyclesTitle != "" {
		p.paragraph()
		p.line(warning.of(overview.CyclesTitle))
		p.cycles(answer, overview, operand)
	}
	for _, culprit := range overview.Culprits {
		p.group(culprit.Group, culprit.View)
	}
	p.busyThreads(overview.Busy)
	for _, likely := range overview.Likely {
		p.group(likely.Group, likely.View)
	}
	p.otherThreads(overview.Others)
	if limits := digest.LogLimits(answer.Target, answer.Threads); limits != nil {
		p.notes(append(limits, "Every frame and thread: corewalk stacks "+operand))
		return
	}
	p.paragraph()
	if len(answer.Suspects) > 0 && answer.Suspects[0].Outliers != nil && answer.Suspects[0].Dominant {
		p.line(faint.of("What is in the few large entries: " + digest.OutlierCommand(answer.Suspects[0], operand)))
	}
	if answer.Suspects != nil && !slices.ContainsFunc(answer.Findings, func(f report.Finding) bool { return strings.Contains(f.Next, "heap leaks") }) {
		p.line(faint.of("What fills the heap: corewalk heap leaks " + operand))
	}
	p.line(faint.of("Every thread in full: corewalk stacks " + operand))
}

func (p *Printer) cycles(answer *report.Triage, overview digest.Overview, operand string) {
	p.deadlocks(overview.Cycles)
	if more := len(answer.Deadlocks) - len(overview.Cycles); more > 0 {
		p.line(faint.f("  … and %s: corewalk locks %s", counted(more, "more cycle"), operand))
	}
}

func (p *Printer) programFacts(program *report.Program) {
	if facts := digest.ProgramFacts(program); len(facts) > 0 {
		p.line(plain.of(strings.Join(facts, ", ")))
	}
}

func (p *Printer) verdict(answer *report.Triage) {
	verdict := &answer.Verdict
	tone := map[model.Health]style{model.HealthGood: good, model.HealthWarning: warning, model.HealthAlarm: alarm}[verdict.Health]
	p.paragraph()
	p.line(tone.of(digest.Headline(answer)+": "), strong.of(verdict.Summary))
	if fault := digest.Fault(answer); fault != "" {
		p.line(plain.of("  " + fault))
	}
	for line := range strings.Lines(verdict.Assertion) {
		p.line(warning.of("  " + strings.TrimRight(line, "\r\n")))
	}
	for _, note := range verdict.Notes {
		p.line(plain.of("  " + note))
	}
	p.problems(answer.Problems)
}

func (p *Printer) findings(findings []digest.Finding) {
	for _, finding := range findings {
		if finding.Title != "" {
			p.paragraph()
			p.line(warning.of(finding.Title+": "), strong.of(finding.Summary))
		}
		for _, line := range finding.Evidence {
			p.line(plain.of("  " + line))
		}
		for _, step := range finding.Steps {
			p.line(plain.of("  " + step.Text))
		}
	}
}

func (p *Printer) busyThreads(busy []digest.Load) {
	rows := table{indent: "  ", right: map[int]bool{0: true}, widest: widestName}
	for _, load := range busy {
		rows.row(strong.f("%.0f%%", load.Percent), plain.of(load.Threads), plain.of(load.Where))
	}
	p.titledTable("Using the most CPU now", &rows)
}

func (p *Printer) otherThreads(others []digest.Summary) {
	rows := table{indent: "  ", widest: 52}
	for _, summary := range others {
		tone := plain
		if summary.Idle {
			tone = faint
		}
		rows.row(tone.of(summary.Threads), tone.of(summary.Activity))
	}
	p.titledTable("Other threads", &rows)
}
