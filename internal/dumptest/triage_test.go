package dumptest

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// exhaustion is a way to run out of memory, and what triage must say of it.
type exhaustion struct {
	name string
	// how is the program's argument, if that is not the name.
	how   string
	flags []string
	// jdk is the one that runs it unless the tests are thorough, and since is the first that can.
	jdk   string
	since int
	// message is the JVM's own word on it.
	message string
	kind    model.FindingKind
	// summary matches the verdict's, after the thread. culprit is a thread to show besides the one that ran out.
	summary, culprit string
}

func exhaustions() []exhaustion {
	const (
		space  = "Java heap space"
		full   = model.FindingHeapFull
		other  = model.FindingOutOfMemory
		most   = ` \d+\.\d MB \((9\d|100)%\)`
		static = `^the heap is full: one java.util.HashMap, held by static Exhaust.sessions, retains` + most
		roomy  = `^the heap is not full: only [^,]*$`
		slack  = `full, with \d\d\.\d MB lost to the regions of large objects: one java.util.ArrayList, held by static Exhaust.sink`
		many   = `^the space for classes is probably full: .* by \d{3,} instances of Exhaust\$PluginLoader`
	)
	return []exhaustion{
		{name: "static", jdk: "8", message: space, kind: full, summary: static},
		{name: "ZGC", how: "static", flags: []string{"-XX:+UseZGC", "-Xmx64m"}, jdk: "25", since: 17, message: space, kind: full, summary: static},
		{name: "limit in the flags", how: "monitored", flags: []string{"-XX:MaxDirectMemorySize=1g", "-XX:+UseG1GC"}, jdk: "17", message: space, kind: full, summary: static},
		{name: "limit unknown", how: "static", flags: []string{"-XX:MaxDirectMemorySize=1g"}, jdk: "11", message: space, kind: other, summary: `MB of the heap is alive, and one java.util.HashMap, held by static Exhaust.sessions`},
		{name: "locals", jdk: "27", message: space, kind: full, summary: `ArrayList, held by a local of Exhaust.export on "request-7", retains` + most},
		{name: "virtual", how: "locals virtual", jdk: "25", since: 21, message: space, kind: full, summary: `ArrayList, held by a local of Exhaust.export on "request-7", retains` + most},
		{name: "overhead", flags: []string{"-XX:+UseParallelGC", "-Xmx8m"}, jdk: "17", message: "GC overhead limit exceeded|" + space, kind: full, summary: `TreeMap, held by static Exhaust.sink`},
		{name: "threadlocal", jdk: "21", message: space, kind: full, summary: `held by the thread-local Exhaust.audit of "request-7", retains` + most},
		{name: "threadlocals", flags: []string{"-XX:+UseG1GC"}, jdk: "17", message: space, summary: `8 instances of java.util.ArrayList, one of them held by the thread-local Exhaust.audit of "pool-1-thread-\d", retain` + most},
		{name: "queue", jdk: "25", message: space, kind: full, summary: `LinkedBlockingQueue, held by the executor of "mailer", retains` + most, culprit: "mailer"},
		{name: "finalizers", jdk: "17", message: space, kind: full, summary: `wait for their finalizers retain` + most, culprit: "Finalizer"},
		{name: "loaders", jdk: "11", message: space, kind: full, summary: `held by static Exhaust.plugins, retains` + most + `, with \d{3} class loaders \(Exhaust\$PluginLoader\)`},
		{name: "Parallel", how: "static", flags: []string{"-XX:+UseParallelGC"}, jdk: "11", message: "GC overhead limit exceeded|" + space, kind: full, summary: `full: .* static Exhaust.sessions`},
		{name: "humongous", flags: []string{"-XX:+UseG1GC"}, jdk: "17", message: space, kind: full, summary: slack},
		{name: "humongous under ZGC", how: "humongous", flags: []string{"-XX:+UseZGC", "-Xmx64m"}, jdk: "21", since: 17, message: space, kind: full, summary: slack},
		{name: "victim", jdk: "8", message: space, kind: full, summary: `nearly full: .* held by a local of Exhaust.hoard on "importer", retains` + most, culprit: "importer"},
		{name: "victims", flags: []string{"-XX:+UseG1GC"}, jdk: "21", message: space, summary: `8 instances of java.util.ArrayList, one of them held by a local of Exhaust.hoard on "importer-\d", retain` + most},
		{name: "builder", jdk: "27", message: space, kind: other, summary: `is alive, and one java.lang.StringBuilder, held by a local of Exhaust.render on "request-7"`},
		{name: "huge", jdk: "21", message: space, kind: other, summary: roomy},
		{name: "limit", jdk: "8", message: "Requested array size exceeds VM limit", kind: other, summary: roomy},
		{name: "bystander", jdk: "25", message: space, kind: other, summary: roomy},
		{name: "garbage", flags: []string{"-XX:+UnlockExperimentalVMOptions", "-XX:+UseEpsilonGC"}, jdk: "17", since: 11, message: space, kind: other, summary: `^only .* MB more had not been collected$`},
		{name: "metaspace", flags: []string{"-XX:MaxMetaspaceSize=12m"}, jdk: "27", message: "Metaspace|Compressed class space", kind: model.FindingMetadataFull, summary: many},
		{name: "class space", how: "metaspace", flags: []string{"-XX:CompressedClassSpaceSize=4m"}, jdk: "17", message: "Compressed class space", kind: model.FindingMetadataFull, summary: many},
	}
}

// dump runs the program to its end, and returns the file that the JVM wrote.
func (x exhaustion) dump(t *testing.T, jdk *testbed.Runtime) string {
	t.Helper()
	s := testbed.Scenario{Dir: "java/outofmemory", Args: []string{x.name}, NoReady: true}
	if x.how != "" {
		s.Args = strings.Fields(x.how)
	}
	process := jdk.Start(t, s.WithFlags("-Xmx32m", "-XX:+HeapDumpOnOutOfMemoryError", "-XX:HeapDumpPath=oom.hprof").WithFlags(x.flags...))
	process.Wait(t)
	if !regexp.MustCompile(`OutOfMemoryError: (` + x.message + `)(?s).*Heap dump file created`).MatchString(process.Output()) {
		t.Fatalf("no dump for %q:\n%s", x.message, process.Output())
	}
	return filepath.Join(process.Dir, "oom.hprof")
}

func (x exhaustion) check(t *testing.T, jdk *testbed.Runtime) {
	got := testbed.JSON[report.Triage](t, "triage", x.dump(t, jdk))
	v := got.Verdict
	if v.Kind != model.VerdictCrash || v.Cause != model.CauseOutOfMemory || len(got.Gaps) > 0 || len(got.Findings) != 1 {
		t.Fatalf("verdict %+v, findings %+v, gaps %+v", v, got.Findings, got.Gaps)
	}
	place, cause, _ := strings.Cut(v.Summary, `, on "request-7"; `)
	if !strings.Contains(place, "(Exhaust.java:") || !regexp.MustCompile(x.summary).MatchString(cause) {
		t.Errorf("the summary is %q, want Exhaust's line, its thread, and %s", v.Summary, x.summary)
	}
	finding := got.Findings[0]
	if x.kind != "" && finding.Kind != x.kind || x.culprit != "" && !slices.Contains(finding.Threads, x.culprit) {
		t.Errorf("the finding is %+v, want %s with %q", finding, x.kind, x.culprit)
	}
}

func TestCausesOfOutOfMemory(t *testing.T) {
	for _, x := range exhaustions() {
		t.Run(x.name, func(t *testing.T) {
			if !testbed.Thorough() {
				x.check(t, testbed.JDK(t, x.jdk))
				return
			}
			testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
				if jdk.Major >= x.since {
					x.check(t, jdk)
				}
			})
		})
	}
}

// fullHeapCore has the dump of the same error beside it.
func fullHeapCore(t *testing.T) (core *testbed.Core, dump string) {
	t.Helper()
	s := testbed.Scenario{Dir: "java/outofmemory", Args: []string{"static"}}
	core = testbed.JDK(t, "17").Crash(t, s.WithFlags("-Xmx32m", "-XX:+HeapDumpOnOutOfMemoryError", "-XX:HeapDumpPath=oom.hprof", "-XX:+CrashOnOutOfMemoryError"))
	return core, filepath.Join(core.Dir, "oom.hprof")
}

// A JVM that is killed while it dumps leaves such a file.
func TestTriageOfCutDump(t *testing.T) {
	_, dump := fullHeapCore(t)
	data, err := os.ReadFile(dump)
	cut := filepath.Join(t.TempDir(), "cut.hprof")
	if err := errors.Join(err, os.WriteFile(cut, data[:len(data)/2], 0o600)); err != nil {
		t.Fatal(err)
	}
	result := testbed.Run(t, cut)
	named := regexp.MustCompile(`Failed: out of memory in .*Exhaust.*(Exhaust.sessions|of objects include \d+\.\d MB in \d+ × byte\[\])`)
	if result.ExitCode != 3 || !named.MatchString(result.Stdout) || regexp.MustCompile(`not full|unnamed thread, running`).MatchString(result.Stdout) {
		t.Errorf("exit code %d:\n%s", result.ExitCode, result.Stdout)
	}
}

func TestALostEndMarkerCostsNoConclusion(t *testing.T) {
	_, dump := fullHeapCore(t)
	data, err := os.ReadFile(dump)
	cut := filepath.Join(t.TempDir(), "cut.hprof")
	if err := errors.Join(err, os.WriteFile(cut, data[:len(data)-9], 0o600)); err != nil {
		t.Fatal(err)
	}
	if result := testbed.Run(t, cut); result.ExitCode != 3 || !strings.Contains(result.Stdout, "the heap is full: one java.util.HashMap") {
		t.Errorf("exit code %d:\n%s", result.ExitCode, result.Stdout)
	}
}

func TestFullHeapEqualsThatOfCore(t *testing.T) {
	core, dump := fullHeapCore(t)
	got, want := testbed.JSON[report.Triage](t, "triage", dump), testbed.JSON[report.Triage](t, "triage", core.Path)
	if g, w := got.Verdict, want.Verdict; g.Kind != w.Kind || g.Cause != w.Cause || g.Health != w.Health || g.Signature != w.Signature || got.Findings[0].Kind != want.Findings[0].Kind {
		t.Errorf("the dump has %+v and %+v, but the core %+v and %+v", g, got.Findings, w, want.Findings)
	}
	if groups := testbed.JSON[report.Groups](t, "group", dump, core.Path).Groups; len(groups) != 1 || len(groups[0].Targets) != 2 {
		t.Errorf("the groups are %+v, want one of both files", groups)
	}

	path := filepath.Join(t.TempDir(), "leak.html")
	result := testbed.Run(t, "report", dump, "-o", path)
	page, err := os.ReadFile(path)
	if err != nil || result.ExitCode != 0 || !strings.Contains(string(page), "static Exhaust.sessions") {
		t.Errorf("the page does not name the holder: %v, %+v", err, result)
	}
	if strings.Contains(string(page)+testbed.Run(t, dump).Stdout, "hunter2") {
		t.Error("an object's text is shown")
	}
}

func TestHealthyDumpHasNoFinding(t *testing.T) {
	withValues(t, func(t *testing.T, jdk *testbed.Runtime) {
		dump := kindsDump(t, jdk).Path
		got := testbed.JSON[report.Triage](t, "triage", dump)
		if v := got.Verdict; v.Kind != model.VerdictNone || v.Health != model.HealthWarning || len(got.Findings)+len(got.Gaps) > 0 {
			t.Errorf("verdict %+v, findings %+v, gaps %+v", v, got.Findings, got.Gaps)
		}
		for _, command := range []string{"triage", "locks"} {
			if text := testbed.Run(t, command, dump).Stdout; regexp.MustCompile(`(?i)no (crash or )?deadlock`).MatchString(text) {
				t.Errorf("%s rules out a deadlock:\n%s", command, text)
			}
		}
	})
}

// locksDump has threads that wait for locks of every kind.
func locksDump(t *testing.T, jdk *testbed.Runtime, kind string) *testbed.Dump {
	t.Helper()
	return jdk.Dump(t, testbed.Scenario{Dir: "java/locks", Args: []string{kind}})
}

func TestDeadlocksOfDump(t *testing.T) {
	withValues(t, func(t *testing.T, jdk *testbed.Runtime) {
		got := testbed.JSON[report.Triage](t, "triage", locksDump(t, jdk, "deadlocks").Path)
		if got.Verdict.Kind != model.VerdictDeadlock || len(got.Deadlocks) != 1 || !strings.Contains(got.Verdict.Summary, `"reentrant-0" and "reentrant-1"`) {
			t.Errorf("verdict %+v, deadlocks %+v, want only the cycle with no monitor", got.Verdict, got.Deadlocks)
		}
		if !slices.ContainsFunc(got.Gaps, func(gap report.Gap) bool { return strings.Contains(gap.Why, "owners of monitors") }) {
			t.Errorf("the gaps %+v do not admit the other cycles", got.Gaps)
		}
	})
}

func TestWaitsOfDumpThatAreNoDeadlock(t *testing.T) {
	got := testbed.JSON[report.Triage](t, "triage", locksDump(t, testbed.JDK(t, "17"), "lookalikes").Path)
	abandoned := slices.ContainsFunc(got.Findings, func(f report.Finding) bool {
		return f.Kind == model.FindingLockAbandoned && slices.Contains(f.Threads, "heir")
	})
	if got.Verdict.Kind != model.VerdictUnknown || len(got.Deadlocks) > 0 || !abandoned {
		t.Errorf("verdict %+v, deadlocks %+v, findings %+v", got.Verdict, got.Deadlocks, got.Findings)
	}
}

func TestOnlyEndlessHolderOfDumpIsFinding(t *testing.T) {
	dump := testbed.JDK(t, "17").Dump(t, testbed.Scenario{Dir: "java/queued", NoThreadDump: true})
	got := testbed.JSON[report.Triage](t, "triage", dump.Path).Findings
	if len(got) != 1 || got[0].Kind != model.FindingLockContended || !strings.Contains(got[0].Summary, `5 "stuck-*" threads`) {
		t.Errorf("the findings are %+v, want only the threads behind the holder whose wait has no limit", got)
	}
}

// javaCalls returns the lines of a thread dump that are calls, by the name of their thread. They are spelled as every JDK would.
func javaCalls(text string) map[string][]string {
	text, _, _ = strings.Cut(text, "Found one Java-level deadlock")
	calls, name, module := map[string][]string{}, "", regexp.MustCompile(`\([\w.]+@[^/]*/`)
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, `"`) {
			name, _, _ = strings.Cut(line[1:], `"`)
		} else if strings.HasPrefix(line, "\tat ") && !strings.Contains(line, "$$Lambda") {
			calls[name] = append(calls[name], module.ReplaceAllString(line, "("))
		}
	}
	return calls
}

func TestStacksEqualThoseOfJstack(t *testing.T) {
	withValues(t, func(t *testing.T, jdk *testbed.Runtime) {
		dump := locksDump(t, jdk, "deadlocks")
		got, want := javaCalls(testbed.Run(t, "stacks", dump.Path, "--format=jstack").Stdout), javaCalls(dump.Core.ThreadDump)
		for _, name := range []string{"monitors-0", "reentrant-1", "mixed-2", "init-0", "notified-0"} {
			if len(want[name]) == 0 || !slices.Equal(got[name], want[name]) {
				t.Errorf("%s has\n%v\nbut jstack says\n%v", name, got[name], want[name])
			}
		}
		if folded := testbed.Run(t, "stacks", dump.Path, "--format=folded", "--thread=reentrant-*").Stdout; !regexp.MustCompile(`^java.lang.Thread.run;.*Unsafe.park \d\n`).MatchString(folded) {
			t.Errorf("the folded stacks are\n%s", folded)
		}
	})
}
