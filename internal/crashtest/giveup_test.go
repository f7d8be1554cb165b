package crashtest

import (
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func TestThreadThatIsLateForASafepoint(t *testing.T) {
	t.Parallel()
	// The limit is far above what any thread needs that does poll.
	scenario := testbed.Scenario{Dir: "java/giveup", Flags: []string{
		"-XX:+UseSerialGC", "-Xbatch", "-XX:-TieredCompilation", "-XX:+UnlockDiagnosticVMOptions",
		"-XX:+SafepointTimeout", "-XX:SafepointTimeoutDelay=2000", "-XX:+AbortVMOnSafepointTimeout",
	}}
	for _, version := range someJDKs("17", "11", "21", "25", "27") {
		t.Run("jdk-"+version, func(t *testing.T) {
			t.Parallel()
			core := testbed.JDK(t, version).Crash(t, scenario.With("count"))
			const want = `the JVM ended itself, since "counter" did not reach a safepoint in time: SIGILL raised in GiveUp\.(count|lambda).*`
			wantCrash(t, triage(t, core), want, model.FindingSafepointTimeout)
			wantCrash(t, triageOfLog(t, core), want, model.FindingSafepointTimeout)
		})
	}
	t.Run("raised by a library", func(t *testing.T) {
		t.Parallel()
		core := testbed.JDK(t, "17").Crash(t, scenario.With("raise"))
		wantCrash(t, triage(t, core), `SIGILL raised in .*`)
		wantCrash(t, triageOfLog(t, core), `SIGILL raised in .*`)
	})
}

func TestCodeCacheWithNoRoomForAStub(t *testing.T) {
	t.Parallel()
	// Each stub then takes a quarter of the cache.
	scenario := testbed.Scenario{Command: []string{
		"java", "-Xmx64m", "-XX:+UnlockExperimentalVMOptions", "-XX:+UnlockDiagnosticVMOptions", "-Xint", "-XX:InitialCodeCacheSize=64k",
		"-XX:ReservedCodeCacheSize=400k", "-XX:CodeCacheSegmentSize=1024", "-XX:CodeCacheMinBlockLength=100", "-version",
	}}
	const want = `the code cache is full, and the JVM had no room for a stub that it needs`
	core := testbed.JDK(t, "21").Crash(t, scenario)
	wantCrash(t, triage(t, core), want, model.FindingMetadataFull)
	wantCrash(t, triageOfLog(t, core), want, model.FindingMetadataFull)
	// This one reports it as a lack of native memory, which leaves no core.
	log, _ := logOfRun(t, testbed.JDK(t, "25"), scenario, nil)
	wantCrash(t, testbed.JSON[report.Triage](t, log), want, model.FindingMetadataFull)
}

func TestCallbackThatSkipsMonosTransition(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"6.8", "6.12"} { // 5.14 has no such states
		t.Run("mono-"+version, func(t *testing.T) {
			t.Parallel()
			core := testbed.Mono(t, version).Crash(t, testbed.Scenario{Dir: "csharp/giveup"})
			const want = `a thread entered the runtime while it still counted as being in native code: .*`
			wantCrash(t, triage(t, core), want+`GiveUp\.Listen .*`, model.FindingThreadState)
			wantCrash(t, testbed.JSON[report.Triage](t, saved(t, "out", core.Output)), want, model.FindingThreadState)
		})
	}
}
