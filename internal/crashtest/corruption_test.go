package crashtest

import (
	"archive/zip"
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

const (
	corrupted    = `the heap is corrupted: `
	byCollector  = `; the collector crashed on it`
	hex          = `0x[0-9a-f]+`
	invoice      = `the Corruption.Invoice at ` + hex + ` \(Corruption.Ledger\.[lL]atest\)`
	frame        = `byte\[\d+\] \(static Corruption\.frame\)`
	overran      = corrupted + frame + ` was overrun by 16 bytes, into ` + invoice
	mayBeOverrun = corrupted + frame + ` was probably overrun, into the header of ` + invoice
	noteField    = corrupted + `Corruption.Ledger\.[nN]ote of the object at ` + hex
	noObject     = `the collector crashed( in .+)?, probably on a heap that .* had corrupted earlier`
)

// someJDKs returns the first version, or under Thorough all.
func someJDKs(versions ...string) []string {
	if testbed.Thorough() {
		return versions
	}
	return versions[:1]
}

func triageOfLog(t *testing.T, core *testbed.Core) report.Triage {
	t.Helper()
	logs := core.Logs()
	if len(logs) != 1 {
		t.Fatalf("the JVM left the logs %v", logs)
	}
	return testbed.JSON[report.Triage](t, logs[0])
}

// corruptJVM takes the program's two arguments, and then flags without their -XX:.
func corruptJVM(t *testing.T, version, run string) *testbed.Core {
	t.Helper()
	words := strings.Fields(run)
	scenario := testbed.Scenario{Dir: "java/corruption", Args: words[:2]}
	for _, flag := range words[2:] {
		scenario.Flags = append(scenario.Flags, "-XX:"+flag)
	}
	return testbed.JDK(t, version).Crash(t, scenario)
}

// wantDamage also checks that a pack has the same evidence. It returns the pack.
func wantDamage(t *testing.T, core *testbed.Core, summary, evidence string) string {
	t.Helper()
	pack := testbed.Pack(t, core.Path)
	whole, packed := testbed.JSON[report.Triage](t, core.Path), testbed.JSON[report.Triage](t, pack)
	wantCrash(t, whole, summary, model.FindingHeapCorrupted)
	wantCrash(t, packed, regexp.QuoteMeta(whole.Verdict.Summary), model.FindingHeapCorrupted)
	if t.Failed() {
		t.FailNow()
	}
	lines := whole.Findings[0].Evidence
	if !slices.Equal(lines, packed.Findings[0].Evidence) || !slices.ContainsFunc(lines, regexp.MustCompile(evidence).MatchString) {
		t.Errorf("want %q in both:\ncore: %q\npack: %q", evidence, lines, packed.Findings[0].Evidence)
	}
	return pack
}

func TestDamagedJavaHeap(t *testing.T) {
	t.Parallel()
	const classWord = `has 0x31313131 in its header, in place of its class`
	for _, c := range []struct {
		jdk, run, summary, evidence string
		thorough                    bool
	}{
		{"17", "overrun young +UseG1GC", overran + byCollector, classWord, false},
		{"17", "old concurrent +UseG1GC InitiatingHeapOccupancyPercent=0 ParallelGCThreads=1", overran + byCollector, classWord, true},
		{"17", "far gc +UseParallelGC -UseCompressedOops", corrupted + frame + ` was overrun by 48 bytes, into ` + invoice + byCollector, `^32 bytes before it`, false},
		{"25", "critical young +UseSerialGC +UseCompactObjectHeaders", overran + byCollector, classWord, false},
		{"17", "mark young +UseG1GC", corrupted + frame + ` was overrun by 8 bytes, into ` + invoice + byCollector, `0x3030303030303030 .* its mark word`, true},
		{"17", "zeros gc +UseG1GC", mayBeOverrun + byCollector, `has 0x00000000 in its header`, true},
		{"17", "class young +UseG1GC", corrupted + `the header of ` + invoice + ` was overwritten with 0x31313131` + byCollector, `^just before it ends the byte\[32\]`, true},
		{"17", "local gc +UseParallelGC", corrupted + `byte\[32\] was overrun by 16 bytes, into the object at ` + hex + byCollector, `by a variable of Corruption\.main`, false},
		{"17", "global gc +UseG1GC", corrupted + `byte\[32\] was overrun by 16 bytes, into the object at ` + hex + byCollector, `by a JNI global reference`, true},
		{"17", "field gc +UseSerialGC", noteField + ` was overwritten with 0x38383838` + byCollector, `by static Corruption\.ledger`, false},
		{"17", "field gc +UseSerialGC -UseCompressedOops", noteField + ` was overwritten with 0x3838383838383838` + byCollector, `by static Corruption\.ledger`, true},
		{"17", "stale gc +UseSerialGC", noteField + ` refers to ` + hex + `, where no object begins, so it is probably stale` + byCollector, `into the byte\[65536\]`, false},
		{"17", "length young +UseG1GC", corrupted + `the length of the Object\[\] at ` + hex + ` \(static Corruption\.sink\) was overwritten with 825307441` + byCollector, `can't be that long`, false},
		{"17", "longer gc +UseSerialGC", corrupted + `the length of the Object\[\] at ` + hex + ` \(static Corruption\.sink\) was overwritten with 200` + byCollector, `can't be that long`, true},
		{"17", "bytes-length gc +UseG1GC", corrupted + `the length of the byte\[\] at ` + hex + ` \(static Corruption\.frame\) was overwritten with 825307441` + byCollector, `can't be that long`, true},
		{"17", "length gc +UseParallelGC ParallelGCThreads=1", corrupted + `the length of the Object\[\] at .*` + byCollector, `can't be that long`, true},
		{"17", "zeros young +UseSerialGC +UnlockDiagnosticVMOptions +VerifyBeforeGC", mayBeOverrun + byCollector, `has 0x00000000 in its header`, false}, // a failed guarantee
		{"17", "overrun call", overran + `: bad read in Corruption\.(price|use) .*`, classWord, false},
		{"17", "overrun cast", overran + `: bad read in Corruption\.use .*`, classWord, true},
		{"17", "overrun reflect", overran + `: bad read in .*, called from Corruption\.use .*`, classWord, true},
		{"21", "field note", noteField + ` was overwritten with 0x38383838: bad read in Corruption\.use .*`, `leads to no object`, true},
		{"17", "overrun young +UseG1GC +UnlockDiagnosticVMOptions +VerifyBeforeGC", overran + byCollector, classWord, true},
		{"21-stripped", "overrun young +UseG1GC", overran + byCollector, classWord, true},
		{"8", "overrun young +UseConcMarkSweepGC", overran + byCollector, classWord, true},
		{"17", "overrun gc +UseZGC", overran + byCollector, classWord, true},
		{"25", "overrun gc +UseZGC", overran + byCollector, classWord, true},
		{"17", "overrun gc +UseShenandoahGC", overran + byCollector, classWord, true},
	} {
		if c.thorough && !testbed.Thorough() {
			continue
		}
		t.Run(c.jdk+" "+c.run, func(t *testing.T) {
			t.Parallel()
			core := corruptJVM(t, c.jdk, c.run)
			wantDamage(t, core, c.summary, c.evidence)
			if strings.HasSuffix(c.summary, byCollector) {
				wantCrash(t, triageOfLog(t, core), noObject, model.FindingHeapCorrupted)
			}
		})
	}
}

func TestOverrunUnderEachCollector(t *testing.T) {
	t.Parallel()
	runs := []string{"young +UseParallelGC"}
	if testbed.Thorough() {
		runs = append(runs, "gc +UseParallelGC", "young +UseG1GC", "gc +UseG1GC", "young +UseSerialGC", "gc +UseSerialGC")
	}
	for _, version := range someJDKs("8", "11", "17", "21", "25", "27") {
		for _, run := range runs {
			t.Run(version+" "+run, func(t *testing.T) {
				t.Parallel()
				core := corruptJVM(t, version, "overrun "+run)
				wantDamage(t, core, overran+byCollector, `the 16 bytes after that array's end all hold 0x31`)
				wantCrash(t, triageOfLog(t, core), noObject, model.FindingHeapCorrupted)
			})
		}
	}
}

func TestOtherCrashesAreNotTheHeaps(t *testing.T) {
	t.Parallel()
	for run, summary := range map[string]string{
		"overrun null":         `null write in Java_Corruption_writeThroughNull, .*`, // though the heap is damaged
		"none signal +UseG1GC": `SIGSEGV raised in .*`,
	} {
		t.Run(run, func(t *testing.T) {
			t.Parallel()
			core := corruptJVM(t, "17", run)
			wantCrash(t, triage(t, core), summary)
			wantCrash(t, triageOfLog(t, core), summary)
		})
	}
}

func monoCorruption(run string) testbed.Scenario {
	return testbed.Scenario{Dir: "csharp/corruption", CompilerFlags: []string{"-unsafe"}, Args: strings.Fields(run)}
}

// coreInHandler stops Mono as its crash handler begins, since that can go on to wait for the collector's lock for ever.
func coreInHandler(t *testing.T, mono *testbed.Runtime, scenario testbed.Scenario) *testbed.Core {
	t.Helper()
	scenario.NoReady, scenario.Env = true, []string{"MONO_DEBUG=suspend-on-sigsegv"}
	process := mono.Start(t, scenario)
	process.WaitFor(t, "suspending")
	return process.Core(t)
}

func corruptMono(t *testing.T, mono *testbed.Runtime, run string) *testbed.Core {
	t.Helper()
	return coreInHandler(t, mono, monoCorruption(run))
}

func TestDamagedMonoHeap(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		const vtable = `has 0x3838383838383838 in its header`
		wantDamage(t, corruptMono(t, mono, "native young"), overran+byCollector, vtable)
		if mono.Version != "6.8" && !testbed.Thorough() {
			return
		}
		wantDamage(t, corruptMono(t, mono, "overrun gc pinned"), overran+byCollector, vtable)
		wantDamage(t, corruptMono(t, mono, "overrun reflect"), overran+`: .*, called from Corruption\.Main .*`, vtable)
		wantDamage(t, corruptMono(t, mono, "field gc"), noteField+` was overwritten with 0x3838383838383838`+byCollector, `by static Corruption\.ledger`)
	})
}

func TestBoehmCrashesOnAFreeList(t *testing.T) {
	t.Parallel()
	scenario := monoCorruption("")
	scenario.Command = []string{"mono-boehm", "corruption.exe", "long", "young"}
	core := coreInHandler(t, testbed.Mono(t, "6.12"), scenario)
	wantCrash(t, triage(t, core), noObject, model.FindingHeapCorrupted)
}

func TestMonosConsoleShowsACrashOfTheCollector(t *testing.T) {
	t.Parallel()
	printed := saved(t, "out", testbed.Mono(t, "6.12").Crash(t, monoCorruption("text gc")).Output)
	wantCrash(t, testbed.JSON[report.Triage](t, printed), noObject, model.FindingHeapCorrupted)
}

func TestTextInAHeaderStaysPrivate(t *testing.T) {
	t.Parallel()
	for name, core := range map[string]*testbed.Core{
		"jvm":  corruptJVM(t, "17", "text young +UseG1GC -UseCompressedClassPointers"),
		"mono": corruptMono(t, testbed.Mono(t, "6.12"), "text gc"),
	} {
		archive, err := zip.OpenReader(wantDamage(t, core, mayBeOverrun+byCollector, `has other data \(not shown`))
		if err != nil {
			t.Fatal(err)
		}
		defer archive.Close()
		entry, err := archive.Open("memory")
		if err != nil {
			t.Fatal(err)
		}
		if memory, err := io.ReadAll(entry); err != nil || len(memory) == 0 || bytes.Contains(memory, []byte("pin=")) || bytes.Contains(memory, []byte("hush")) {
			t.Errorf("%s: the pack holds the text, or can't be read: %v", name, err)
		}
	}
}
