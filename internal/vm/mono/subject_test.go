package mono_test

import (
	"path/filepath"
	"reflect"
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func TestTriageSaysWhatIsWrongWithTheSubject(t *testing.T) {
	type triage struct {
		Verdict  report.Verdict
		Problems []report.Problem
	}
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		for assembly, want := range map[string]report.Problem{
			"odd-delegate-base.dll":       {Rule: "delegate-base", Type: "Acme.Odd", Message: "*extends System.Delegate*"},
			"delegate-without-invoke.dll": {Rule: "delegate-invoke", Type: "Acme.Mute", Message: "*has no Invoke*"},
		} {
			core := mono.Crash(t, compileAhead(assembly)).Path
			got := testbed.JSON[triage](t, "triage", core)
			if len(got.Problems) != 1 || got.Problems[0].Rule != want.Rule || got.Problems[0].Type != want.Type {
				t.Fatalf("%s has the problems %+v", assembly, got.Problems)
			}
			wantText(t, "assembly", got.Problems[0].Assembly, "*"+assembly)
			wantText(t, "summary", got.Verdict.Summary, want.Message)

			pack := filepath.Join(t.TempDir(), "crash.pack")
			testbed.Run(t, "pack", core, "-o", pack)
			if packed := testbed.JSON[triage](t, "triage", pack); !reflect.DeepEqual(packed, got) {
				t.Errorf("the pack gives %+v", packed)
			}
		}
		if sound := testbed.JSON[triage](t, "triage", mono.Crash(t, crashes("jit")).Path); sound.Verdict.Subject == "" || len(sound.Problems) > 0 {
			t.Errorf("a crash while a sound method was compiled gives %+v", sound)
		}
	})
}
