package crashtest

import (
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// triage returns the answer for a core, once it has checked that its pack gets the same verdict and findings.
func triage(t *testing.T, core *testbed.Core) report.Triage {
	t.Helper()
	whole, pack := testbed.JSON[report.Triage](t, core.Path), filepath.Join(t.TempDir(), "pack")
	if result := testbed.Run(t, "pack", core.Path, "-o", pack); result.ExitCode != 0 && len(whole.Gaps) == 0 {
		t.Fatalf("pack: %+v", result)
	}
	packed := testbed.JSON[report.Triage](t, pack)
	if whole.Verdict.Summary != packed.Verdict.Summary || !slices.Equal(findingKinds(whole), findingKinds(packed)) {
		t.Errorf("the core says %q %v\nits pack says %q %v", whole.Verdict.Summary, findingKinds(whole), packed.Verdict.Summary, findingKinds(packed))
	}
	return whole
}

// wantCrash checks that a pattern matches the whole summary of a crash, and that it has just these findings.
func wantCrash(t *testing.T, answer report.Triage, summary string, findings ...model.FindingKind) {
	t.Helper()
	if answer.Verdict.Kind != model.VerdictCrash || !regexp.MustCompile(`^`+summary+`$`).MatchString(answer.Verdict.Summary) {
		t.Errorf("got %s: %s\nwant crash: %s\ngaps: %+v", answer.Verdict.Kind, answer.Verdict.Summary, summary, answer.Gaps)
	}
	if got := findingKinds(answer); !slices.Equal(got, findings) {
		t.Errorf("got the findings %v, want %v", got, findings)
	}
}

func findingKinds(answer report.Triage) []model.FindingKind {
	return report.Each(answer.Findings, func(finding report.Finding) model.FindingKind { return finding.Kind })
}

func TestPlainFaultHasNoFinding(t *testing.T) {
	t.Parallel()
	core := testbed.JDK(t, "17").Crash(t, testbed.Scenario{Dir: "java/hello", Args: []string{"crash"}})
	wantCrash(t, triage(t, core), `null write in \w+.*`)
}
