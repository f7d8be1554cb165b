package dumpwrite_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/testbed"
	"corewalk/internal/vm/hotspot/heaptest"
)

// readDumps returns the lines in which VisualVM's library describes each file: the classes whose names have the prefix.
func readDumps(t *testing.T, prefix string, files ...string) [][]string {
	t.Helper()
	jdk := testbed.JDK(t, "17")
	library := filepath.Join(testbed.Unpacked(t, "visualvm"), "usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar")
	classes := jdk.Build(t, testbed.Scenario{Dir: "java/hprofreader", CompilerFlags: []string{"-cp", library}})
	args := append([]string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dclasses=" + prefix, "-cp", classes + ":" + library, "HprofReader"}, files...)
	var dumps [][]string
	for text := range strings.SplitSeq(jdk.Run(t, t.TempDir(), "java", args...), "END\n") {
		dumps = append(dumps, strings.Split(text, "\n"))
	}
	return dumps
}

func TestDumpEqualsTheJVMs(t *testing.T) {
	setups := map[string]string{"8": "parallel", "17": "g1-concurrent", "21": "z-generational", "25": "g1-compact", "27": "serial"}
	heaptest.Some(t, setups, func(t *testing.T, jdk *testbed.Runtime, setup heaptest.Setup) {
		live, dir := jdk.Start(t, setup.Scenario()), t.TempDir()
		ours, theirs := filepath.Join(dir, "ours.hprof"), filepath.Join(dir, "theirs.hprof")
		if jdk.Major == 17 {
			ours += ".gz"
		}
		if result := testbed.Run(t, "heap", "dump", strconv.Itoa(live.Pid), "-o", ours); result.ExitCode != 0 {
			t.Fatalf("%+v", result)
		}
		live.Jcmd(t, "GC.heap_dump -all "+theirs)
		if jdk.Major == 17 {
			jdk.Run(t, dir, "gunzip", ours)
		}
		dumps := readDumps(t, "Heap", strings.TrimSuffix(ours, ".gz"), theirs)
		got, want := dumps[0], dumps[1]
		for _, line := range []string{"static Heap.ANSWER 42", "object Heap$$Lambda", "root in Heap.keep", "count=139993, flags=31, grade="} {
			if !slices.ContainsFunc(want, func(has string) bool { return strings.Contains(has, line) }) {
				t.Errorf("the JVM's dump has no %q", line)
			}
		}
		for i := range min(len(got), len(want)) {
			if got[i] != want[i] {
				t.Fatalf("line %d is\n%.500s\nand in the JVM's dump\n%.500s", i, got[i], want[i])
			}
		}
	})
}

func TestForeignSPARCDumpEqualsTheJVMs(t *testing.T) {
	dir := os.Getenv("COREWALK_FOREIGN")
	if dir == "" {
		t.Skip("make foreign-sparc runs this")
	}
	for _, name := range []string{"parallel32-c1", "parallel64-c1"} {
		made, ours := filepath.Join(dir, "sparc/out", name), filepath.Join(t.TempDir(), "ours.hprof")
		if result := testbed.Run(t, "heap", "dump", made+".core", "--sysroot", filepath.Join(dir, "sparc/root"), "-o", ours); result.ExitCode != 0 {
			t.Fatalf("%+v", result)
		}
		dumps := readDumps(t, "Yard", ours, made+".hprof")
		// JDK 8 lists the lock of a class that is not initialized as one of its fields.
		dumps[1] = slices.DeleteFunc(dumps[1], func(line string) bool { return strings.Contains(line, ".init_lock ") })
		if diff := cmp.Diff(dumps[1], dumps[0]); diff != "" || len(dumps[1]) < 1234 {
			t.Errorf("%s has %d lines (-JVM +corewalk):\n%.3000s", name, len(dumps[1]), diff)
		}
	}
}

func TestDumpHasTheRootsInsideTheJVM(t *testing.T) {
	core := testbed.JDK(t, "21").Idle(t, heaptest.Named(t, "z-generational").RootsScenario(heaptest.Debugged))
	path := filepath.Join(t.TempDir(), "roots.hprof")
	if result := testbed.Run(t, "heap", "dump", core.Path, "-o", path); result.ExitCode != 0 {
		t.Fatalf("%+v", result)
	}
	got := readDumps(t, "Roots", path)[0]
	for _, class := range []string{"InRegister", "OnStack", "InHandle", "InCode", "InFrozenCode", "Deferred", "Forced"} {
		if !slices.Contains(got, "root Roots$"+class) {
			t.Errorf("%s is no root in %q", class, got)
		}
	}
}
