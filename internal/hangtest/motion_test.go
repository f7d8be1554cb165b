package hangtest

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func motionScenario(language string, args ...string) testbed.Scenario {
	return testbed.Scenario{Dir: language + "/motion", Args: args, NoThreadDump: true}
}

// missingFindings returns the patterns that match no finding of the kind, each spelled as its summary and its
// evidence. It fails the test for any other finding, and for a gap.
func missingFindings(t *testing.T, triage report.Triage, kind model.FindingKind, patterns []string) []string {
	t.Helper()
	if triage.Verdict.Kind != model.VerdictNone || len(triage.Gaps) > 0 {
		t.Errorf("verdict %+v, gaps %+v", triage.Verdict, triage.Gaps)
	}
	missing := slices.Clone(patterns)
	for i, finding := range triage.Findings {
		text := strings.Join(append([]string{finding.Summary}, finding.Evidence...), "\n")
		matches := func(pattern string) bool { return regexp.MustCompile("(?s)^" + pattern).MatchString(text) }
		if finding.Kind != kind || !slices.ContainsFunc(patterns, matches) || finding.Next == "" || i == 0 && !strings.HasPrefix(triage.Verdict.Summary, finding.Summary) {
			t.Errorf("unexpected finding %s: %s", finding.Kind, text)
		}
		missing = slices.DeleteFunc(missing, matches)
	}
	return missing
}

func wantInFile(t *testing.T, core string, kind model.FindingKind, patterns ...string) {
	t.Helper()
	for _, target := range []string{core, testbed.Pack(t, core)} {
		if missing := missingFindings(t, testbed.JSON[report.Triage](t, target), kind, patterns); len(missing) > 0 {
			t.Errorf("%s lacks %q", target, missing)
		}
	}
}

// wantLive looks again for what is missing, since a loaded machine may give a thread too little time to prove anything.
func wantLive(t *testing.T, process *testbed.Process, kind model.FindingKind, patterns ...string) {
	t.Helper()
	const mostLooks = 10
	missing := slices.Clone(patterns)
	for look := 0; look < mostLooks && len(missing) > 0 && !t.Failed(); look++ {
		now := missingFindings(t, testbed.JSON[report.Triage](t, strconv.Itoa(process.Pid)), kind, patterns)
		missing = slices.DeleteFunc(missing, func(pattern string) bool { return !slices.Contains(now, pattern) })
	}
	if len(missing) > 0 {
		t.Errorf("no finding matches %q", missing)
	}
}

// wantHealthy looks at a process, and at one instant of it. The owner of a lock may be unknown in that.
func wantHealthy(t *testing.T, process *testbed.Process) {
	t.Helper()
	looks := 3
	if testbed.Thorough() {
		looks = 30
	}
	for range looks {
		missingFindings(t, testbed.JSON[report.Triage](t, strconv.Itoa(process.Pid)), "", nil)
	}
	pack := filepath.Join(t.TempDir(), "pack")
	testbed.Run(t, "pack", strconv.Itoa(process.Pid), "-o", pack)
	isMidChange := func(gap report.Gap) bool { return gap.Fix == model.FixOtherInstant }
	if packed := testbed.JSON[report.Triage](t, pack); len(packed.Findings) > 0 || slices.ContainsFunc(packed.Gaps, isMidChange) {
		t.Errorf("a pack has findings %+v and gaps %+v", packed.Findings, packed.Gaps)
	}
}

// oldestAndNewest runs a test that mostly waits on the first of some JDKs and on the newest. A thorough run takes them all.
func oldestAndNewest(t *testing.T, versions []string, test func(*testing.T, *testbed.Runtime)) {
	t.Helper()
	if !testbed.Thorough() {
		versions = versions[:1]
	}
	for _, version := range slices.Concat(versions, testbed.NewestJDKs()) {
		t.Run("jdk-"+version, func(t *testing.T) { test(t, testbed.JDK(t, version)) })
	}
}

func longTermJDKs() []string { return []string{"8", "11", "17", "21", "25"} }

func TestSlowHoldersInJava(t *testing.T) {
	t.Parallel()
	s := motionScenario("java", "jams")
	at := func(marker string) string { return fmt.Sprintf(`[^\n]*\(Motion.java:%d\)`, s.Line(t, marker)) }
	want := []string{
		`6 "buyer-\*" threads are blocked behind "restocker", which holds Motion.STOCK .* while it sleeps` + at("restock"),
		`5 threads are blocked behind "caller", which holds Motion.LINE .* while it waits for a reply` + at("call") + `.*4 "client-\*" threads wait for Motion.ORDERS .*held by "middle"`,
		`"closer" is blocked behind "requester", which holds Motion.SESSION .*CompletableFuture.get` + at("request"),
		`4 "user-\*" threads are blocked behind "loader", which runs the initialisation of Motion\$Settings`,
		`4 "pricer-\*" threads are blocked behind "auditor", which holds Motion.PRICES .* for reading while it sleeps` + at("audit"),
	}
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk, "21")
		process := jdk.Start(t, s)
		wantLive(t, process, model.FindingLockContended, want...)
		if pauses := testbed.JSON[report.Triage](t, strconv.Itoa(process.Pid)).Pauses; pauses != 1 {
			t.Errorf("%d pauses, though no thread woke", pauses)
		}
		wantInFile(t, process.Core(t).Path, model.FindingLockContended, want...)
	})
}

func TestPoolBehindOneHolder(t *testing.T) {
	t.Parallel()
	wantLive(t, testbed.JDK(t, "17").Start(t, motionScenario("java", "pool")), model.FindingLockContended,
		`4 "pool-[^\n]*behind "restocker"[^\n]*every worker of their pool[^\n]*7 tasks are queued`, `"closer" is blocked behind "poller"`)
}

func TestSlowHoldersInMono(t *testing.T) {
	t.Parallel()
	want := []string{
		`5 threads are blocked behind "restocker", which holds Motion.Stock .* while it sleeps.*4 "client-\*" threads wait for Motion.Orders`,
		`"closer" is blocked behind "requester", which holds Motion.Session .*WaitOne`,
	}
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		wantLive(t, mono.Start(t, motionScenario("csharp", "jams", "with collections")), model.FindingLockContended, want...)
		wantInFile(t, mono.Idle(t, motionScenario("csharp", "jams")).Path, model.FindingLockContended, want...)
	})
}

func TestHolderThatPolls(t *testing.T) {
	t.Parallel()
	s := motionScenario("c", "jams")
	wantLive(t, testbed.Native(t).Start(t, s), model.FindingLockContended,
		fmt.Sprintf(`4 "buyer" threads are blocked behind "restocker" .*, which holds &stock .*\(motion.c:%d\)`, s.Line(t, "restock")))
}

// It runs alone: each of its six threads must get a processor for long enough, which other busy programs would prevent.
func TestSpinningThreads(t *testing.T) {
	spins := func(thread, function string) string {
		return `"` + thread + `".* spins in ` + function + `\b.* of a CPU`
	}
	want := []string{
		spins("flag", "Motion.awaitFlag"), spins("asker", "Motion.askForFlag"), spins("yielder", "Motion.yieldForTurn"),
		spins("regex", "Motion.validate") + ".*Pattern.matches", spins("map", "Motion.lookUp"), spins("native", "Java_Motion_loop"),
	}
	java := func(t *testing.T, jdk *testbed.Runtime, flags ...string) {
		if jdk.Major > 8 {
			flags = append(flags, "--add-opens=java.base/java.util=ALL-UNNAMED")
		}
		wantLive(t, jdk.Start(t, motionScenario("java", "spins").WithFlags(flags...)), model.FindingSpinning, want...)
	}
	oldestAndNewest(t, longTermJDKs(), func(t *testing.T, jdk *testbed.Runtime) { java(t, jdk) })
	t.Run("interpreted", func(t *testing.T) { java(t, testbed.JDK(t, "17"), "-Xint") })
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		wantLive(t, mono.Start(t, motionScenario("csharp", "spins")), model.FindingSpinning, spins("flag", "Motion.AwaitFlag"), spins("yielder", "Motion.YieldForTurn"))
	})
	t.Run("native", func(t *testing.T) {
		process := testbed.Native(t).Start(t, motionScenario("c", "spins"))
		wantLive(t, process, model.FindingSpinning, spins("flag", "await_flag"), spins("asker", "ask_for_flag"), spins("yielder", "yield_for_turn"))
		wantInFile(t, process.Core(t).Path, "")
	})
}

func TestBusyThreadsAndHotLocksAreHealthy(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"busy", "hot"} {
		t.Run(way, func(t *testing.T) {
			oldestAndNewest(t, longTermJDKs(), func(t *testing.T, jdk *testbed.Runtime) {
				wantHealthy(t, jdk.Start(t, motionScenario("java", way)))
			})
			testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
				wantHealthy(t, mono.Start(t, motionScenario("csharp", way, "with collections")))
			})
			t.Run("native", func(t *testing.T) { wantHealthy(t, testbed.Native(t).Start(t, motionScenario("c", way))) })
		})
	}
}

func TestLoopOfShortCallsIsHealthy(t *testing.T) {
	t.Parallel()
	t.Run("java", func(t *testing.T) { wantHealthy(t, testbed.JDK(t, "21").Start(t, motionScenario("java", "calls"))) })
	t.Run("mono", func(t *testing.T) {
		wantHealthy(t, testbed.Mono(t, "6.12").Start(t, motionScenario("csharp", "calls")))
	})
}

func TestUnownedWaitThatLastsIsAGap(t *testing.T) {
	t.Parallel()
	wantUnowned(t, strconv.Itoa(testbed.Native(t).Start(t, motionScenario("c", "unowned")).Pid), `"writer"`)
}

// carriersScenario also caps the pool, or the scheduler adds a spare carrier when a thread reads a class file.
func carriersScenario(way string, carriers int) testbed.Scenario {
	count := strconv.Itoa(carriers)
	return testbed.Scenario{Dir: "java/carriers", Args: []string{way}, NoThreadDump: true}.WithFlags(
		"-Djdk.virtualThreadScheduler.parallelism="+count, "-Djdk.virtualThreadScheduler.maxPoolSize="+count)
}

func eachJDKWithVirtualThreads(t *testing.T, test func(*testing.T, *testbed.Runtime)) {
	t.Helper()
	oldestAndNewest(t, []string{"21", "25"}, test)
}

func TestPinnedCarriers(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, jdk *testbed.Runtime, s testbed.Scenario, pattern string) (core string) {
		t.Helper()
		process := jdk.Start(t, s)
		wantLive(t, process, model.FindingCarriersPinned, pattern)
		core = process.Core(t).Path
		wantInFile(t, core, model.FindingCarriersPinned, pattern)
		return core
	}
	const only = `a virtual thread pins the only carrier while 4 more are ready to run: "pinned" `
	t.Run("monitor", func(t *testing.T) {
		for way, wait := range map[string]string{"held": `"first" holds that`, "free": `it is the turn of "first"`} {
			s := carriersScenario(way, 1)
			check(t, testbed.JDK(t, "21"), s, fmt.Sprintf(only+`waits while it holds a monitor, taken in Carriers.record \(Carriers.java:\d+\).*Carriers.JOURNAL.*%s`, wait))
		}
	})
	eachJDKWithVirtualThreads(t, func(t *testing.T, jdk *testbed.Runtime) {
		core := check(t, jdk, carriersScenario("held in initialiser", 1), only+`waits inside the class initialiser Carriers\$Quota.*"first" has no carrier`)
		wantLines(t, testbed.Run(t, "locks", core), "No cycle of locks shows, but a virtual thread pins the only carrier .*")
		wantLive(t, jdk.Start(t, carriersScenario("polling", 1)), model.FindingCarriersPinned, `a virtual thread pins the only carrier.*"poller"`)
		check(t, jdk, carriersScenario("mixed", 3), `virtual threads pin all 3 carriers while 3 more are ready.*"loader" waits inside the class initialiser.*`+
			`"caller" waits in a callback from native code, under Carriers.callBack.*"reader" is blocked in native code, in \S*read, from Java_Carriers_readPipe`)
	})
}

func TestVirtualThreadsThatGetOnAreHealthy(t *testing.T) {
	t.Parallel()
	eachJDKWithVirtualThreads(t, func(t *testing.T, jdk *testbed.Runtime) {
		for _, way := range []string{"busy", "brief", "hot lock"} {
			t.Run(way, func(t *testing.T) { wantHealthy(t, jdk.Start(t, carriersScenario(way, 2))) })
		}
	})
}

func TestSlowHolderThatIsNotMounted(t *testing.T) {
	t.Parallel()
	eachJDKWithVirtualThreads(t, func(t *testing.T, jdk *testbed.Runtime) {
		wantLive(t, jdk.Start(t, carriersScenario("slow holder", 2)), model.FindingLockContended, `5 "writer-\*" threads are blocked behind "holder"`)
	})
}
