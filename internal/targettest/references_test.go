package targettest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// references has room for all that it makes, so that no collection clears a reference.
var references = testbed.Scenario{Dir: "java/references", Flags: []string{"-XX:+UseSerialGC", "-Xms128m", "-Xmx128m", "-Xmn100m"}}

// ownHolders describes the holders of the program's own objects.
func ownHolders(rest report.NotStrong) (holders []string) {
	for _, held := range rest.WeaklyHeld {
		for _, holder := range held.Holders {
			for _, class := range holder.Contents {
				if name, own := strings.CutPrefix(class.Name, "References$"); own && name != "Payload" {
					by := fmt.Sprintf(" by %d", holder.References)
					if held.Strength == report.Final || holder.Class == "" { // the JDK has some of these too
						by = ""
					}
					holders = append(holders, fmt.Sprintf("%s: %d %s%s from %s", held.Strength, class.Count, name, by, holder.Path[0]))
				}
			}
		}
	}
	slices.Sort(holders)
	return holders
}

func checkReferences(t *testing.T, target string) {
	t.Helper()
	leaks := testbed.JSON[report.HeapLeaks](t, "heap", "leaks", target)
	want := []string{
		"final: 400 Mortal from static java.lang.ref.Finalizer.unfinalized",
		"phantom: 500 Ghost by 500 from static References.PHANTOMS",
		"soft: 2000 Thumbnail by 2000 from static References.THUMBNAILS",
		"soft: 5000 Cached by 5000 from static References.ENTRIES",
		`weak: 700 Context by 700 from thread "main"`,
		"weak: 800 Chained by 1 from static References.chain",
		"weak: 900 Key by 900 from static References.LISTENERS",
	}
	if leaks.Target.Kind != model.TargetHPROF { // a dump has no weak handles
		want = append(want, "weak: 200 Watched from a JNI weak global reference")
		slices.Sort(want)
	}
	if diff := cmp.Diff(want, ownHolders(leaks.NotStrong)); diff != "" || len(leaks.Gaps) > 0 {
		t.Fatalf("%sgaps: %v", diff, leaks.Gaps)
	}
	each := int64(16 + 1016)           // an object and its array
	if leaks.Heap.Collector == "ZGC" { // which has no compressed references
		each += 8
	}
	if got, want := leaks.WeaklyHeld[0].Holders[0].Held, (report.Amount{Count: 2 * 5000, Bytes: each * 5000}); got != want {
		t.Errorf("the cache holds %v, want %v", got, want)
	}
	if !leaks.Heap.Traced && leaks.Garbage.Bytes < 300*each {
		t.Errorf("the garbage is only %v", leaks.Garbage)
	}
}

func TestSoftAndWeakReferences(t *testing.T) {
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk, "17")
		dump := jdk.Dump(t, references, "-all")
		checkReferences(t, dump.Core.Path)
		checkReferences(t, dump.Path)
	})
}

func TestTriageOfADumpNamesASoftCache(t *testing.T) {
	got := testbed.Run(t, "triage", testbed.JDK(t, "25").Dump(t, references, "-all").Path).Stdout
	for _, text := range []string{"held only by soft references", "4.9 MB of it through static References.ENTRIES"} {
		if !strings.Contains(strings.Join(strings.Fields(got), " "), text) {
			t.Errorf("no %q in:\n%s", text, got)
		}
	}
	if strings.Contains(got, "phantom") {
		t.Errorf("half a megabyte is remarked on:\n%s", got)
	}
}

func TestSoftAndWeakReferencesOfRunningProcesses(t *testing.T) {
	for _, collector := range []string{"G1", "Z", "Shenandoah"} {
		t.Run(collector, func(t *testing.T) {
			roomy := references
			roomy.Flags = []string{"-XX:+Use" + collector + "GC", "-Xms512m", "-Xmx512m", "-Xmn100m"}
			checkReferences(t, strconv.Itoa(testbed.JDK(t, "17").Start(t, roomy).Pid))
		})
	}
}

func TestPathsThatAreNotStrong(t *testing.T) {
	core := testbed.JDK(t, "25").Dump(t, references, "-all").Core.Path
	for class, want := range map[string][]string{
		"Cached":  {"No strong path leads to 5,000 objects", "Softly reachable: 5,000 objects", "5,000 × java.lang.ref.SoftReference", "static References.ENTRIES"},
		"Key":     {"Weakly reachable: 900 objects", "900 × java.util.WeakHashMap$Entry", "static References.LISTENERS"},
		"Dropped": {"Garbage: 300 objects"},
		"Pinned":  {"600 × References$Pinned", "static References.STRONG"},
	} {
		got := testbed.Run(t, "heap", "path", core, "References$"+class).Stdout
		for _, text := range want {
			if !strings.Contains(got, text) {
				t.Errorf("no %q in:\n%s", text, got)
			}
		}
	}
	page := filepath.Join(t.TempDir(), "page.html")
	testbed.Run(t, "report", core, "--heap", "-o", page)
	if html, _ := os.ReadFile(page); !strings.Contains(string(html), "through <b>5,000 × java.lang.ref.SoftReference</b>, such as <code>static References.ENTRIES") {
		t.Error("the page lacks the cache")
	}
}

func TestLittleMemoryGivesTheSameAnswer(t *testing.T) {
	core, folder := testbed.JDK(t, "25").Dump(t, references, "-all").Core.Path, t.TempDir()
	run := func(folder string, args ...string) testbed.Result {
		return testbed.RunWith(t, func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "TMPDIR="+folder) }, args...)
	}
	for _, args := range [][]string{{"heap", "leaks", core, "--format", "json"}, {"heap", "path", core, "byte[]"}} {
		want, got := run(folder, args...), run(folder, append(args, "--memory", "1M")...)
		if diff := cmp.Diff(want.Stdout, got.Stdout); diff != "" || got.ExitCode != 0 {
			t.Errorf("%v: exit code %d, %s%s", args, got.ExitCode, got.Stderr, diff)
		}
	}
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	missing := filepath.Join(folder, "missing")
	if got := run(missing, "heap", "leaks", core, "--memory", "1M"); got.ExitCode != 1 || !strings.Contains(got.Stderr, missing) || strings.Count(got.Stderr, "\n") != 1 {
		t.Errorf("with no folder for temporary files: exit code %d, %s", got.ExitCode, got.Stderr)
	}
}
