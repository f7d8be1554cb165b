package digest

import (
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// LeadsWithFinding reports whether the verdict's summary is that of the first finding.
func LeadsWithFinding(answer *report.Triage) bool {
	kind := answer.Verdict.Kind
	return len(answer.Findings) > 0 && (kind == model.VerdictNone || kind == model.VerdictUnknown)
}

// FindingTitle returns the word or two that lead a finding's summary.
func FindingTitle(kind model.FindingKind) string {
	switch kind {
	case model.FindingGCThrash:
		return "GC thrashing"
	case model.FindingExiting:
		return "Stuck in exit"
	default:
		words := strings.ReplaceAll(string(kind), "_", " ")
		return strings.ToUpper(words[:1]) + words[1:]
	}
}

// Finding is a finding as it is shown below the verdict.
type Finding struct {
	// Title and Summary are empty if the verdict has said them.
	Title, Summary string
	Evidence       []string
	Next           string
	// AsksForHeap says that the next step is to see what fills the heap.
	AsksForHeap bool
}

// Findings spells out the findings. The operand is the target as the user would type it.
func Findings(answer *report.Triage, operand string) []Finding {
	return report.Each(answer.Findings, func(finding report.Finding) Finding {
		shown := Finding{Evidence: finding.Evidence, Next: strings.ReplaceAll(finding.Next, "TARGET", operand)}
		shown.AsksForHeap = finding.Kind == model.FindingHeapFull
		if !strings.Contains(answer.Verdict.Summary, finding.Summary) && (answer.Verdict.Kind != model.VerdictCrash || len(finding.Evidence) > 0) {
			shown.Title, shown.Summary = FindingTitle(finding.Kind), finding.Summary
		}
		return shown
	})
}
