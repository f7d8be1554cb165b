package digest

import (
	"slices"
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

// titleBeside is FindingTitle below a verdict. A process that has crashed is not stuck.
func titleBeside(verdict model.VerdictKind, kind model.FindingKind) string {
	if verdict == model.VerdictCrash && kind == model.FindingExiting {
		return "During exit"
	}
	return FindingTitle(kind)
}

// Finding is a finding as it is shown below the verdict.
type Finding struct {
	// Title and Summary are empty if the verdict has said them.
	Title, Summary string
	Evidence       []string
	Steps          []Step
}

// Step is something to do next.
type Step struct {
	Text string
	// AsksForHeap says that it is to see what fills the heap.
	AsksForHeap bool
}

// Findings spells out the findings. Those that the verdict has said come first, as one. The operand is the target as the user would type it.
func Findings(answer *report.Triage, operand string) []Finding {
	shown := []Finding{{}}
	if answer.Verdict.Kind == model.VerdictDeadlock {
		shown[0].Steps = []Step{{Text: "Next: Only a restart ends this. Take the locks in one order everywhere, and hold none while waiting for another thread."}}
	}
	for _, finding := range answer.Findings {
		into := &shown[0]
		if !strings.Contains(answer.Verdict.Summary, finding.Summary) && (answer.Verdict.Kind != model.VerdictCrash || len(finding.Evidence) > 0) {
			shown = append(shown, Finding{Title: titleBeside(answer.Verdict.Kind, finding.Kind), Summary: finding.Summary})
			into = &shown[len(shown)-1]
		}
		into.Evidence = append(into.Evidence, finding.Evidence...)
		into.Steps = append(into.Steps, Step{"Next: " + strings.ReplaceAll(finding.Next, "TARGET", operand), finding.Kind == model.FindingHeapFull})
	}
	return slices.DeleteFunc(shown, func(finding Finding) bool { return finding.Steps == nil })
}
