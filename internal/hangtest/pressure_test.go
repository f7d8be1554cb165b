package hangtest

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
	"corewalk/internal/vm/hotspot/heaptest"
)

// underPressure returns the scenario that obeys these orders before it is ready.
func underPressure(orders string, flags ...string) testbed.Scenario {
	return testbed.Scenario{Dir: "java/pressure", Args: []string{orders}, Flags: flags, NoThreadDump: true}
}

// eachCollector runs a test with the flags of each JDK's collector, given as pairs. The second list is for make test-all.
func eachCollector(t *testing.T, quick, more [][2]string, test func(t *testing.T, jdk *testbed.Runtime, flags []string)) {
	t.Helper()
	if testbed.Thorough() {
		quick = slices.Concat(quick, more)
	}
	for _, pair := range quick {
		t.Run("jdk-"+pair[0]+"/"+pair[1], func(t *testing.T) { test(t, testbed.JDK(t, pair[0]), heaptest.Named(t, pair[1]).Flags) })
	}
}

func order(t *testing.T, running *testbed.Process, orders string) {
	t.Helper()
	running.Send(t, orders)
	running.WaitFor(t, "DONE")
}

// wantLead checks the kind of the first finding, and that the verdict begins with a summary that matches a pattern.
func wantLead(t *testing.T, target string, kind model.FindingKind, pattern string) report.Triage {
	t.Helper()
	triage := testbed.JSON[report.Triage](t, target)
	if len(triage.Findings) == 0 || triage.Findings[0].Kind != kind || !regexp.MustCompile("^"+pattern).MatchString(triage.Verdict.Summary) {
		t.Fatalf("%s: want %s: %s, got %q and %+v", triage.Target.Kind, kind, pattern, triage.Verdict.Summary, triage.Findings)
	}
	return triage
}

// wantLeadToTheEnd is wantLead for a running process, and then for its core and a pack of that.
func wantLeadToTheEnd(t *testing.T, running *testbed.Process, kind model.FindingKind, pattern string) {
	t.Helper()
	wantLead(t, strconv.Itoa(running.Pid), kind, pattern)
	core := running.Core(t).Path
	wantLead(t, core, kind, pattern)
	pack := filepath.Join(t.TempDir(), "pack")
	testbed.Run(t, "pack", core, "-o", pack) // the instant may have a gap, as in the midst of a collection
	wantLead(t, pack, kind, pattern)
}

func wantNoPressure(t *testing.T, target string) {
	t.Helper()
	for _, finding := range testbed.JSON[report.Triage](t, target).Findings {
		if slices.Contains([]model.FindingKind{model.FindingCollectorBlocked, model.FindingHeapFull, model.FindingMetadataFull, model.FindingGCThrash}, finding.Kind) {
			t.Errorf("got %+v", finding)
		}
	}
}

func TestResidentMemoryAndCollectionsAreShown(t *testing.T) {
	t.Parallel()
	running := testbed.JDK(t, "17").Start(t, underPressure("ggg", "-XX:+UseSerialGC"))
	pid, captured := strconv.Itoa(running.Pid), filepath.Join(t.TempDir(), "core")
	testbed.Run(t, "capture", pid, "-o", captured)
	for _, target := range []string{pid, captured, testbed.Pack(t, captured)} {
		wantLines(t, testbed.Run(t, target), `HotSpot .* threads, [\d.]+ MB resident`, `Pressure, .*, 3 collections \(3 full\) paused it for .*`)
	}
	if triage := testbed.JSON[report.Triage](t, running.Core(t).Path); triage.Resident != 0 {
		t.Errorf("a core that does not record it has %d bytes resident", triage.Resident)
	}
}

func TestCollectionsAreCountedWithoutTheCounters(t *testing.T) {
	t.Parallel()
	eachCollector(t, [][2]string{{"8", "serial"}, {"17", "z"}, {"21", "shenandoah"}}, [][2]string{{"25", "g1"}, {"27", "shenandoah"}},
		func(t *testing.T, jdk *testbed.Runtime, flags []string) {
			running := jdk.Start(t, underPressure("ggg", flags...).WithFlags("-XX:-UsePerfData"))
			if got := testbed.JSON[report.Triage](t, strconv.Itoa(running.Pid)).Program.Collections; got == nil || got.Count < 3 || got.Count > 9 {
				t.Errorf("got %+v", got)
			}
		})
}

func TestCriticalRegionHoldsOffTheCollector(t *testing.T) {
	t.Parallel()
	quick := [][2]string{{"8", "parallel"}, {"17", "g1"}, {"21", "z-generational"}, {"27", "serial"}}
	more := [][2]string{{"8", "cms"}, {"11", "z"}, {"21-stripped", "g1"}, {"22", "parallel"}, {"24", "serial"}, {"25", "parallel"}, {"25", "z"}, {"26", "serial"}, {"27", "z"}}
	eachCollector(t, quick, more, func(t *testing.T, jdk *testbed.Runtime, flags []string) {
		s := underPressure("pab", flags...)
		want := fmt.Sprintf(`"scanner" holds off the collector with a JNI critical region in Java_Pressure_scan, called from Pressure.step \(Pressure.java:%d\), `+
			`and [1-4] threads? waits? to allocate`, s.Line(t, "scan"))
		wantLeadToTheEnd(t, jdk.Start(t, s), model.FindingCollectorBlocked, want)
	})
}

func TestBusyCriticalRegionIsFoundByWatching(t *testing.T) {
	t.Parallel()
	running := testbed.JDK(t, "25").Start(t, underPressure("Pab", "-XX:+UseSerialGC"))
	wantLead(t, strconv.Itoa(running.Pid), model.FindingCollectorBlocked, `"scanner" holds off`)
}

func TestCollectorThatPinsIsNotHeldOff(t *testing.T) {
	t.Parallel()
	eachCollector(t, [][2]string{{"25", "g1"}}, [][2]string{{"22", "g1"}, {"17", "shenandoah"}}, func(t *testing.T, jdk *testbed.Runtime, flags []string) {
		wantNoPressure(t, strconv.Itoa(jdk.Start(t, underPressure("paw", flags...)).Pid))
	})
}

func TestProgramThatAllocatesAndCompressesFlatOutIsHealthy(t *testing.T) {
	t.Parallel()
	quick := [][2]string{{"17", "parallel"}, {"21", "g1"}, {"25", "z"}}
	more := [][2]string{{"8", "cms"}, {"17", "z"}, {"25", "serial"}, {"27", "shenandoah"}}
	eachCollector(t, quick, more, func(t *testing.T, jdk *testbed.Runtime, flags []string) {
		running := jdk.Start(t, underPressure("kazw", flags...))
		for range instants() / 4 {
			wantNoPressure(t, strconv.Itoa(running.Pid))
		}
		wantNoPressure(t, running.Core(t).Path)
	})
}

const fullHeap = `[\d.]+ MB of the heap's (usable )?[\d.]+ MB is still in use after (a full collection|collecting), and `

func TestFullHeapIsFoundUntilItIsEmptied(t *testing.T) {
	t.Parallel()
	quick := [][2]string{{"8", "parallel"}, {"17", "g1"}, {"25", "z"}}
	more := [][2]string{{"11", "cms"}, {"11", "z"}, {"21", "serial"}, {"25", "shenandoah"}, {"27", "parallel"}, {"27", "g1"}}
	eachCollector(t, quick, more, func(t *testing.T, jdk *testbed.Runtime, flags []string) {
		running := jdk.Start(t, underPressure("f", flags...))
		wantLead(t, strconv.Itoa(running.Pid), model.FindingHeapFull, fullHeap)
		order(t, running, "eg")
		wantNoPressure(t, strconv.Itoa(running.Pid))
		order(t, running, "f")
		wantLeadToTheEnd(t, running, model.FindingHeapFull, fullHeap)
	})
}

func TestThrashingIsFoundUntilItEnds(t *testing.T) {
	t.Parallel()
	quick := [][2]string{{"8", "g1"}, {"25", "parallel"}}
	more := [][2]string{{"8", "cms"}, {"11", "parallel"}, {"17", "serial"}, {"21", "g1"}, {"27", "g1"}}
	eachCollector(t, quick, more, func(t *testing.T, jdk *testbed.Runtime, flags []string) {
		running := jdk.Start(t, underPressure("flat", flags...))
		const both = fullHeap + `(collections took \d+% of the last|collections have taken .* since|\d+ collections in the last .* freed next to nothing)`
		for range instants() / 4 {
			wantLead(t, strconv.Itoa(running.Pid), model.FindingHeapFull, both)
		}
		order(t, running, "ew")
		wantNoPressure(t, strconv.Itoa(running.Pid))
		order(t, running, "rflat")
		wantLeadToTheEnd(t, running, model.FindingHeapFull, both)
	})
}

func TestAllocationStallsInAFullHeapAreThrashing(t *testing.T) {
	t.Parallel()
	quick := [][2]string{{"25", "z"}}
	more := [][2]string{{"11", "z"}, {"17", "z"}, {"21", "z-generational"}, {"27", "shenandoah"}}
	eachCollector(t, quick, more, func(t *testing.T, jdk *testbed.Runtime, flags []string) {
		running := jdk.Start(t, underPressure("flaw", flags...))
		for range instants() { // between two stalls, the full heap is all that shows
			if triage := wantLead(t, strconv.Itoa(running.Pid), model.FindingHeapFull, fullHeap); len(triage.Findings) > 1 && triage.Findings[1].Kind == model.FindingGCThrash {
				return
			}
		}
		t.Error("no thread was ever seen to stall")
	})
}

func TestRequestedCollectionsAreNamedWithTheirCaller(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"-XX:+PerfDisableSharedMem", "-XX:-UsePerfData"} {
		t.Run(flag, func(t *testing.T) {
			running := testbed.JDK(t, "25").Start(t, underPressure("kGt", "-XX:+UseSerialGC", flag))
			triage := wantLead(t, strconv.Itoa(running.Pid), model.FindingGCThrash, `collections .*, because of calls of System.gc\(\)`)
			if next := triage.Findings[0].Next; !regexp.MustCompile(`DisableExplicitGC`).MatchString(next) {
				t.Errorf("next is %q", next)
			}
		})
	}
}

func TestFullMetaspaceIsFoundUntilClassesAreUnloaded(t *testing.T) {
	t.Parallel()
	quick := [][2]string{{"8", "parallel"}, {"25", "g1"}}
	more := [][2]string{{"11", "g1"}, {"17", "z"}, {"21", "shenandoah"}, {"27", "serial"}}
	eachCollector(t, quick, more, func(t *testing.T, jdk *testbed.Runtime, flags []string) {
		const full = `the metaspace still takes [\d.]+ MB of its 24.0 MB after a collection, and `
		running := jdk.Start(t, underPressure("m", flags...).WithFlags("-XX:MaxMetaspaceSize=24m"))
		wantLead(t, strconv.Itoa(running.Pid), model.FindingMetadataFull, full)
		order(t, running, "ugg")
		wantNoPressure(t, strconv.Itoa(running.Pid))
		order(t, running, "m")
		wantLeadToTheEnd(t, running, model.FindingMetadataFull, full)
	})
}

func TestFullClassSpaceIsNamed(t *testing.T) {
	t.Parallel()
	running := testbed.JDK(t, "11").Start(t, underPressure("m", "-XX:CompressedClassSpaceSize=8m"))
	wantLeadToTheEnd(t, running, model.FindingMetadataFull, `the compressed class space still takes [\d.]+ MB of its 8.0 MB`)
}

func TestFullCodeCacheIsNamed(t *testing.T) {
	t.Parallel()
	running := testbed.JDK(t, "8").Start(t, underPressure("r", "-Xcomp", "-XX:ReservedCodeCacheSize=3m", "-XX:-UseCodeCacheFlushing"))
	wantLeadToTheEnd(t, running, model.FindingMetadataFull, `the compiler is off, since the code cache has run out of room`)
	wantNoPressure(t, strconv.Itoa(testbed.JDK(t, "8").Start(t, underPressure("r", "-Xint", "-XX:ReservedCodeCacheSize=3m")).Pid))
}
