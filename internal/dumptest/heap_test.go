package dumptest

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// collector has the JDKs that have it, and those on which make test runs it.
type collector struct {
	name, flag string
	from, to   int
	quick      []int
}

var collectors = []collector{
	{"serial", "-XX:+UseSerialGC", 8, 99, nil},
	{"parallel", "-XX:+UseParallelGC", 8, 99, []int{8}},
	{"g1", "-XX:+UseG1GC", 8, 99, []int{21, 27}},
	{"cms", "-XX:+UseConcMarkSweepGC", 8, 13, nil},
	{"z", "-XX:+UseZGC", 11, 99, []int{17}},
	{"shenandoah", "-XX:+UseShenandoahGC", 17, 99, nil},
}

// retainedScenario is interpreted, so that no compiled code holds a constant, and is compacted, so that no garbage is left.
func retainedScenario(flag string) testbed.Scenario {
	s := testbed.Scenario{Dir: "java/retained", Main: "Retained", NoThreadDump: true, Flags: []string{
		"-Xmx128m", "-Xint", "-XX:+UnlockExperimentalVMOptions", flag, "-XX:MarkSweepDeadRatio=0", "-XX:SoftRefLRUPolicyMSPerMB=1000000",
	}}
	if flag == "-XX:+UseZGC" {
		// Once a tenth of its heap has been in use, it collects unasked, which may move objects between the dump and the core.
		return s.WithFlags("-Xms32m", "-Xmx1g")
	}
	return s
}

func TestHeapOfADumpEqualsTheCores(t *testing.T) {
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		t.Parallel()
		for _, c := range collectors {
			if c.from <= jdk.Major && jdk.Major <= c.to && (testbed.Thorough() || slices.Contains(c.quick, jdk.Major)) {
				t.Run(c.name, func(t *testing.T) {
					dump := jdk.Dump(t, retainedScenario(c.flag))
					firstZ := c.name == "z" && jdk.Major == 11
					leaks := compareHeaps(t, dump.Core.Path, dump.Path, limits{lacksVirtual: jdk.Major == 21, unloadsNothing: firstZ})
					arrayHeader := 16
					if firstZ { // it has no compressed class pointers
						arrayHeader = 24
					} else if jdk.Major >= 27 {
						arrayHeader = 12
					}
					checkAgainstNaiveReader(t, dump, leaks, c.name == "z", arrayHeader)
				})
			}
		}
	})
}

func TestHeapOfAParallelAndCompressedDump(t *testing.T) {
	t.Parallel()
	dump := testbed.JDK(t, "25").Dump(t, retainedScenario("-XX:+UseG1GC").WithFlags("-XX:ParallelGCThreads=4"), "-parallel=4", "-gz=1")
	compareHeaps(t, dump.Core.Path, dump.Path, limits{})
}

func TestHeapOfOurOwnDump(t *testing.T) {
	t.Parallel()
	core, path := testbed.JDK(t, "21").Dump(t, retainedScenario("-XX:+UseG1GC")).Core.Path, filepath.Join(t.TempDir(), "own.hprof")
	testbed.JSON[report.HeapDump](t, "heap", "dump", core, "-o", path)
	compareHeaps(t, core, path, limits{})
	if again := testbed.Run(t, "heap", "dump", path, "-o", path+"2"); again.ExitCode != 1 || !strings.Contains(again.Stderr, "a heap dump already") {
		t.Errorf("a dump of a dump gives %+v", again)
	}
}

func isOurs(class string) bool { return strings.Contains(class, "Retained") }

// limits are what a dump can't show.
type limits struct {
	// lacksVirtual is for the frames of a virtual thread that is not mounted.
	lacksVirtual bool
	// unloadsNothing makes a root of every class in the core.
	unloadsNothing bool
}

// compareHeaps returns the dump's leaks.
func compareHeaps(t *testing.T, core, dump string, limits limits) report.HeapLeaks {
	t.Helper()
	classes := compareClasses(t, core, dump)
	want, got := testbed.JSON[report.HeapLeaks](t, "heap", "leaks", core, "--top", "50"), testbed.JSON[report.HeapLeaks](t, "heap", "leaks", dump, "--top", "50")
	if lacks := len(got.Gaps) == 1 && strings.Contains(got.Gaps[0].What, "1 virtual thread"); lacks != limits.lacksVirtual || !lacks && len(got.Gaps) > 0 {
		t.Errorf("the gaps are %v", got.Gaps)
	}
	if counted := testbed.JSON[report.HeapClasses](t, "heap", "classes", dump).Heap; counted != got.Heap {
		t.Errorf("heap classes has %+v, and heap leaks %+v", counted, got.Heap)
	}
	wanted, found := ourSuspects(want), ourSuspects(got)
	if statics := found["[Ljava.lang.Object;"]; limits.unloadsNothing {
		for i, s := range statics {
			statics[i].Path = s.Path[len(s.Path)-1:]
		}
	} else {
		comparePaths(t, core, dump, "Retained$Loader")
	}
	if limits.lacksVirtual {
		delete(wanted, "Retained$InVirtualFrame")
	}
	for _, class := range []string{"java.util.HashMap", "Retained$Knot", "Retained$InFrame", "Retained$InThread", "Retained$InGlobal", "Retained$InLocal", "Retained$Shared"} {
		if !slices.ContainsFunc(want.Suspects, func(s report.Suspect) bool {
			return s.Class == class || slices.ContainsFunc(s.Contents, func(c report.ClassCount) bool { return c.Name == class })
		}) {
			t.Errorf("no suspect of the core has a %s", class)
		}
	}
	if diff := cmp.Diff(wanted, found); diff != "" {
		t.Errorf("the suspects differ (-core +dump):\n%s", diff)
	}
	comparePaths(t, core, dump, "Retained$Order", "Retained$Finalizable")
	// Some collectors clear all soft references when they are asked to collect.
	if classes["Retained$Softly"].Count > 0 {
		comparePaths(t, core, dump, "Retained$Softly")
	}
	if kept := testbed.JSON[report.HeapPath](t, "heap", "path", dump, "Retained$InClassValue"); len(kept.Paths) != 1 {
		t.Errorf("a ClassValue's value has the paths %+v", kept.Paths)
	}
	return got
}

// compareClasses returns the amounts of the program's classes.
func compareClasses(t *testing.T, core, dump string) map[string]report.Amount {
	t.Helper()
	ours := func(target string) map[string]report.Amount {
		amounts := map[string]report.Amount{}
		for _, class := range testbed.JSON[report.HeapClasses](t, "heap", "classes", target).Classes {
			// Older JDKs leave the end of a lambda's name out of a dump.
			if name, _, _ := strings.Cut(class.Name, "/"); isOurs(name) {
				amounts[name] = report.Amount{Count: amounts[name].Count + class.Count, Bytes: amounts[name].Bytes + class.Bytes}
			}
		}
		return amounts
	}
	want := ours(core)
	if diff := cmp.Diff(want, ours(dump)); diff != "" || want["Retained$Order"].Count != 10_000 {
		t.Errorf("the core has %v, and the classes differ (-core +dump):\n%s", want["Retained$Order"], diff)
	}
	for _, targets := range [][]string{{core, dump}, {dump, core}} {
		for _, change := range testbed.JSON[report.HeapDiff](t, "heap", "diff", targets[0], targets[1]).Classes {
			if isOurs(change.Name) {
				t.Errorf("from %s to %s: %+v", filepath.Base(targets[0]), filepath.Base(targets[1]), change)
			}
		}
	}
	return want
}

// ourSuspects has those that the program keeps, by a class of it that they hold or else by their own.
func ourSuspects(leaks report.HeapLeaks) map[string][]report.Suspect {
	suspects := map[string][]report.Suspect{}
	for _, s := range leaks.Suspects {
		const least = 500_000 // more than any of the JDK's own
		key := s.Class
		if at := slices.IndexFunc(s.Contents, func(c report.ClassCount) bool { return strings.HasPrefix(c.Name, "Retained$In") }); at >= 0 {
			key = s.Contents[at].Name
		}
		if s.Path = asInADump(s.Path); s.Retained > least && (isOurs(key) || slices.ContainsFunc(s.Path, isOurs)) {
			suspects[key] = append(suspects[key], s)
		}
	}
	return suspects
}

var lambdaAddress = regexp.MustCompile(`/(0x[0-9a-f]+|\d+)`)

func asInADump(path []string) []string {
	return strings.Split(lambdaAddress.ReplaceAllString(strings.Join(path, "\n"), ""), "\n")
}

func comparePaths(t *testing.T, core, dump string, classes ...string) {
	t.Helper()
	for _, class := range classes {
		want, got := testbed.JSON[report.HeapPath](t, "heap", "path", core, class), testbed.JSON[report.HeapPath](t, "heap", "path", dump, class)
		if diff := cmp.Diff(want.Paths, got.Paths) + cmp.Diff(want.NotStrong, got.NotStrong); diff != "" || len(want.Paths)+len(want.WeaklyHeld) == 0 {
			t.Errorf("the paths to %s differ, or there are none (-core +dump):\n%s", class, diff)
		}
	}
}

// G1 gives each of these arrays a region, and fills the rest with a dummy array, which a dump has as int[].
func TestFillersAfterLargeArraysDoNotCount(t *testing.T) {
	t.Parallel()
	const filler = 1<<20 - 600_016
	dump := testbed.JDK(t, "21").Dump(t, testbed.Scenario{Dir: "java/humongous", NoThreadDump: true, Flags: []string{"-XX:+UseG1GC", "-XX:MarkSweepDeadRatio=0"}})
	for _, change := range testbed.JSON[report.HeapDiff](t, "heap", "diff", dump.Core.Path, dump.Path).Classes {
		if max(change.BytesChange, -change.BytesChange) >= filler {
			t.Errorf("the dump differs from the core: %+v", change)
		}
	}
	if counted, walked := testbed.JSON[report.HeapClasses](t, "heap", "classes", dump.Path), testbed.JSON[report.HeapLeaks](t, "heap", "leaks", dump.Path); counted.Heap != walked.Heap {
		t.Errorf("heap classes has %+v, and heap leaks %+v", counted.Heap, walked.Heap)
	}
}

// The collection before a dump leaves the references that it cleared in a list, whose head is among the JVM's roots.
func TestClearedReferencesAreNoRoots(t *testing.T) {
	withValues(t, func(t *testing.T, jdk *testbed.Runtime) {
		t.Parallel()
		live, path := jdk.Start(t, retainedScenario("-XX:+UseSerialGC")), filepath.Join(t.TempDir(), "heap.hprof")
		live.Send(t, "")
		live.WaitFor(t, "DROPPED")
		live.Jcmd(t, "GC.heap_dump "+path)
		paths := testbed.JSON[report.HeapPath](t, "heap", "path", path, "Retained$InEntries").Paths
		if len(paths) != 1 || !strings.HasPrefix(paths[0].Path[0], "a variable of Retained.main") {
			t.Errorf("the paths are %+v", paths)
		}
	})
}
