//go:build linux

package memorytest

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// offHeap returns the Java program that obeys these orders before it is ready.
func offHeap(orders ...string) testbed.Scenario {
	return testbed.Scenario{Dir: "java/offheap", Args: orders, Flags: []string{"-Xmx256m", "-XX:MaxDirectMemorySize=1g"}}
}

// A grower is a running program of testdata/*/offheap.
type grower struct {
	*testbed.Process
	pid string
}

func startGrower(t *testing.T, rt *testbed.Runtime, flags ...string) grower {
	t.Helper()
	s := testbed.Scenario{Dir: "csharp/offheap"}
	if strings.HasPrefix(rt.Name, "jdk") {
		s = offHeap().WithFlags(flags...)
	}
	running := rt.Start(t, s)
	return grower{running, strconv.Itoa(running.Pid)}
}

func (g grower) grow(t *testing.T, order string) {
	t.Helper()
	g.Send(t, order)
	g.WaitFor(t, "DONE")
}

func requireFirstLine(t *testing.T, pattern string, args ...string) {
	t.Helper()
	if got := testbed.Run(t, args...); !regexp.MustCompile(`\A` + pattern).MatchString(got.Stdout) {
		t.Errorf("%q does not begin with %s:\n%s%s", args, pattern, got.Stdout, got.Stderr)
	}
}

// requireAbout allows for what a runtime adds as it goes.
func requireAbout(t *testing.T, what string, got, planted int64) {
	t.Helper()
	if got < planted || got > planted+16e6 {
		t.Errorf("%s is %d, want a little over %d", what, got, planted)
	}
}

func requireAllInHeap(t *testing.T, target string) {
	t.Helper()
	if findings := testbed.JSON[report.Triage](t, target).Findings; len(findings) > 0 {
		t.Errorf("findings %+v", findings)
	}
	if outside := testbed.JSON[report.HeapLeaks](t, "heap", "leaks", target).OutsideHeap; outside != nil {
		t.Errorf("heap leaks says %+v", outside)
	}
}

func eachGrower(t *testing.T, test func(*testing.T, grower)) {
	t.Run("jdk-8", func(t *testing.T) { test(t, startGrower(t, testbed.JDK(t, "8"), "-XX:+UseSerialGC")) })
	t.Run("jdk-27-z", func(t *testing.T) { test(t, startGrower(t, testbed.JDK(t, "27"), "-XX:+UseZGC", "-Xmx512m")) })
	if !testbed.Thorough() {
		t.Run("mono-6.8", func(t *testing.T) { test(t, startGrower(t, testbed.Mono(t, "6.8"))) })
		return
	}
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) { test(t, startGrower(t, mono)) })
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) { test(t, startGrower(t, jdk, "-XX:+UseG1GC")) })
}

func TestGrowthOutsideTheHeapIsNamed(t *testing.T) {
	eachGrower(t, func(t *testing.T, g grower) {
		before := Capture(t, g.Pid)
		requireAllInHeap(t, before)
		if diff := testbed.JSON[report.MemoryDiff](t, "memory", "diff", before, g.pid); diff.Cause != "" || len(diff.Tracked) > 0 {
			t.Errorf("before any growth: %s", diff.Summary)
		}
		const planted = 220e6
		g.grow(t, "direct 220")

		after := Capture(t, g.Pid)
		triage := testbed.JSON[report.Triage](t, after)
		for _, got := range []report.Triage{triage, testbed.JSON[report.Triage](t, g.pid)} {
			if len(got.Findings) != 1 || got.Findings[0].Kind != model.FindingOffHeap || !regexp.MustCompile(`^(2[12]\d|at least 19\d) MB of memory is outside`).MatchString(got.Verdict.Summary) {
				t.Errorf("%s: verdict %+v, findings %+v", got.Target.Kind, got.Verdict, got.Findings)
			}
		}
		if diff := cmp.Diff(triage.Verdict, testbed.JSON[report.Triage](t, testbed.Pack(t, after)).Verdict); diff != "" {
			t.Errorf("the pack differs:\n%s", diff)
		}

		diff := testbed.JSON[report.MemoryDiff](t, "memory", "diff", before, after)
		if diff.Cause != model.MemoryMallocUsed || diff.Bound != model.BoundExact || diff.Parts[0].Next == "" || diff.Parts[0].Items[0].CountChange < 800 {
			t.Fatalf("%+v", diff)
		}
		requireAbout(t, "the growth of malloc", diff.Parts[0].Change, planted)
		requireFirstLine(t, `Most growth is outside the heap.*corewalk memory diff`, "heap", "diff", before, g.pid)
		requireFirstLine(t, `Most memory is outside the heap.*corewalk memory`, "heap", "leaks", g.pid)
	})
}

func TestGrowthInTheHeapIsNotCalledOutside(t *testing.T) {
	eachGrower(t, func(t *testing.T, g grower) {
		before := Capture(t, g.Pid)
		g.grow(t, "heap 150")
		requireAllInHeap(t, g.pid)
		if outside := testbed.JSON[report.HeapDiff](t, "heap", "diff", before, g.pid).OutsideHeap; outside != nil {
			t.Errorf("heap diff says %+v", outside)
		}
		if diff := testbed.JSON[report.MemoryDiff](t, "memory", "diff", before, g.pid); diff.Cause != model.MemoryHeap {
			t.Errorf("memory diff says: %s", diff.Summary)
		}
	})
}

func TestOwnerThatGrewIsNamed(t *testing.T) {
	g := startGrower(t, testbed.JDK(t, "21"))
	g.grow(t, "direct 40") // which stay the largest owner
	g.grow(t, "deflaters 1")
	before := Capture(t, g.Pid)
	g.grow(t, "deflaters 50")
	const first = `Most growth is in malloc, in use: .* MB, mostly held by 204 java.util.zip.Deflater in static OffHeap.KEPT \(4 before\);`
	requireFirstLine(t, first+`(?s).*Next: [^\n]*Deflater`, "memory", "diff", before, g.pid)
}

func TestGrowthUpToAKernelsCore(t *testing.T) {
	if !testbed.KernelWritesCores() {
		testbed.Skip(t, "cores from the kernel", "see docs/testing.md")
	}
	g := startGrower(t, testbed.JDK(t, "17"), "-XX:NativeMemoryTracking=summary")
	before := Capture(t, g.Pid)
	g.grow(t, "direct 100")
	after := g.Core(t).Path
	diff := testbed.JSON[report.MemoryDiff](t, "memory", "diff", before, after)
	if diff.Cause != model.MemoryMallocUsed || diff.Bound != model.BoundAtLeast || len(diff.Tracked) == 0 || diff.Tracked[0].Name != "Other" {
		t.Fatalf("%+v", diff)
	}
	requireAbout(t, "the growth that the JVM has tracked", diff.Tracked[0].Change, 100e6)
	requireFirstLine(t, `Most growth is in malloc.* to at least \d+ MB`, "memory", "diff", before, after)
	requireFirstLine(t, `No growth can be shown`, "memory", "diff", after, before)
	requireFirstLine(t, `Most memory is outside the heap`, "heap", "leaks", after)
}
