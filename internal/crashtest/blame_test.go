package crashtest

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func blameScenario(t *testing.T) testbed.Scenario {
	t.Helper()
	path := ".:press.jar:" + testbed.Tool(t, "libjna-java", "/usr/share/java/jna.jar")
	return testbed.Scenario{
		Dir: "java/blame", Main: "Blame", CompilerFlags: []string{"-cp", path}, Script: "jar cf press.jar org; rm -r org; strip libpress.so",
		Flags: []string{"-cp", path, "-Djna.boot.library.path=/usr/lib/x86_64-linux-gnu/jni", "-Djna.tmpdir=."},
	}
}

func TestSummaryEndsWithTheApplicationsCall(t *testing.T) {
	t.Parallel()
	for _, version := range versions("17", "8", "25") {
		checkForeign(t, testbed.JDK(t, version), blameScenario(t), []foreignCase{{
			mode: "dependency", quick: true,
			summary: "null read in libpress.so+0x…, called from press_block, called from org.press.Packer.pack (Packer.java:@binding), called from Blame.main (Blame.java:LINE)",
			log:     "null read in libpress.so+0x…, called from org.press.Packer.pack, called from Blame.main…",
		}})
	}
}

func TestCrashInTheJVMBesideBrokenThreadObjects(t *testing.T) {
	t.Parallel()
	for _, version := range versions("17", "8", "25") {
		jdk, s := testbed.JDK(t, version), blameScenario(t)
		fault := fmt.Sprintf(`bad read in .*, called from Blame\.main \(Blame\.java:%d\)`, s.Line(t, "unsafe"))
		sound := triage(t, jdk.Crash(t, s.With("sound")))
		wantCrash(t, sound, fault)
		core, pack := jdk.Crash(t, s.With("broken")), filepath.Join(t.TempDir(), "pack")
		testbed.Run(t, "pack", core.Path, "-o", pack) // it is incomplete, for the thread that has lost its name
		for _, target := range []string{core.Path, pack} {
			answer := testbed.JSON[report.Triage](t, target)
			wantCrash(t, answer, corrupted+fault, model.FindingHeapCorrupted)
			if answer.Verdict.Signature != sound.Verdict.Signature {
				t.Errorf("the signature is %q, want %q", answer.Verdict.Signature, sound.Verdict.Signature)
			}
		}
	}
}

func TestThreadThatFaultedBesideOneOfTheJVMs(t *testing.T) {
	t.Parallel()
	s := blameScenario(t).With("victim")
	s.Flags = append(s.Flags, "-XX:OnError=sh await.sh %p")
	s.Check = func(core *testbed.Core) error {
		if !strings.Contains(core.Output, "also had an error") {
			return errors.New("the second thread did not fault")
		}
		return nil
	}
	core := testbed.JDK(t, "17").Crash(t, s)
	wantCrash(t, triage(t, core), fmt.Sprintf(`null read in JNI_GetDefaultJavaVMInitArgs \(libjvm\.so\); the likelier culprit is "main", which faulted in `+
		`Java_Blame_faultBesideTheJVM, called from Blame\.main \(Blame\.java:%d\)`, s.Line(t, "victim")))
	text := testbed.Run(t, core.Path).Stdout
	if strings.Count(text, "▶") != 2 || !strings.Contains(text, fmt.Sprintf("blame.c:%d", s.Line(t, "beside"))) {
		t.Errorf("want the stacks of both threads:\n%s", text)
	}
}

func TestGlueIsNotThePlace(t *testing.T) {
	t.Parallel()
	testbed.Tool(t, "libglib2.0-0", "/usr/lib/x86_64-linux-gnu/libglib-2.0.so.0")
	jdk, s := testbed.JDK(t, "17"), blameScenario(t)
	foreignCase{mode: "gone", summary: "jump to a bad address in Blame.main (Blame.java:LINE)"}.check(t, jdk, s)
	if jdk.Crash(t, s.With("gone")).ByGDB {
		t.Skip("gdb takes GLib's breakpoint for one of its own")
	}
	foreignCase{mode: "glib", summary: `fatal error "…failed to allocate…" in g_malloc, called from Blame.main (Blame.java:LINE)`}.check(t, jdk, s)
}
