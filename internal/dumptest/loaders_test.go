package dumptest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

const loaderStats = "VM.classloader_stats"

// plugins keeps its garbage: the dump begins with no collection, and the young generation never fills.
func plugins(t *testing.T, jdk *testbed.Runtime, health string) *testbed.Dump {
	return jdk.Dump(t, testbed.Scenario{
		Dir: "java/plugins", Args: []string{health}, Flags: []string{"-XX:+UseSerialGC", "-Xmx128m", "-Xmn96m", "-Xint"}, NoThreadDump: true, Jcmd: []string{loaderStats},
	}, "-all")
}

func kindNamed(t *testing.T, answer report.HeapLoaders, class string) report.LoaderKind {
	t.Helper()
	at := slices.IndexFunc(answer.Kinds, func(kind report.LoaderKind) bool { return kind.Class == class })
	if at < 0 {
		t.Fatalf("no kind %s in %+v", class, answer.Kinds)
	}
	return answer.Kinds[at]
}

func TestLoaders(t *testing.T) {
	releases := []string{"8", "11", "21", "27"} // one for each layout of Metaspace
	if testbed.Thorough() {
		releases = []string{"8", "9", "11", "17", "20", "21", "22", "25", "27"}
	}
	for _, release := range releases {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			dump := plugins(t, testbed.JDK(t, release), "leaky")
			ofCore, ofDump := testbed.JSON[report.HeapLoaders](t, "heap", "loaders", dump.Core.Path), testbed.JSON[report.HeapLoaders](t, "heap", "loaders", dump.Path)
			for _, answer := range []report.HeapLoaders{ofCore, ofDump} {
				checkLeaks(t, answer)
			}
			if release == "21" {
				checkRetainedByLoader(t, dump.Core.Path, ofCore)
				checkRetainedByLoader(t, dump.Path, ofDump)
			}
			unit := int64(1)
			if release == "17" || release == "20" { // these print words
				unit = 8
			}
			checkMetadata(t, ofCore, dump.Core.Jcmd[loaderStats], unit)
			if got := kindNamed(t, ofCore, "Plugins$CachedLoader"); got.Count != 0 || got.SoftlyHeld != 5 || got.Garbage != 1 {
				t.Errorf("of a core: %+v", got)
			}
			if got := kindNamed(t, ofDump, "Plugins$CachedLoader"); got.Unreachable != 6 || got.Metadata != nil || len(ofDump.Notes) != 1 {
				t.Errorf("of a dump: %+v with notes %q", got, ofDump.Notes)
			}
			checkPathsToLoaders(t, dump.Core.Path)
			checkPathsToLoaders(t, dump.Path)
		})
	}
}

// checkRetainedByLoader compares heap classes with heap loaders.
func checkRetainedByLoader(t *testing.T, target string, loaders report.HeapLoaders) {
	t.Helper()
	retained := map[string]int64{}
	for _, group := range testbed.JSON[report.HeapClasses](t, "heap", "classes", target, "--retained", "--by", "loader").Groups {
		retained[group.Loader.Class] += *group.Retained
	}
	for _, kind := range loaders.Kinds {
		if kind.Retained != nil && retained[kind.Class] != *kind.Retained {
			t.Errorf("the loaders of %s retain %d bytes, and %d by heap classes", kind.Class, *kind.Retained, retained[kind.Class])
		}
	}
}

func checkLeaks(t *testing.T, answer report.HeapLoaders) {
	t.Helper()
	var got []string
	for _, leak := range answer.Leaks {
		got = append(got, fmt.Sprintf("%d %s, %d in use, stopped %v: %d by %s", leak.Count, leak.Class, len(leak.InUse), leak.Stopped, leak.HeldBy[0].Loaders, leak.HeldBy[0].Path[0]))
	}
	want := []string{
		"120 Plugins$ScriptLoader, 0 in use, stopped false: 120 by static Plugins.SCRIPTS",
		"40 Plugins$HookLoader, 0 in use, stopped false: 40 by static java.lang.ApplicationShutdownHooks.hooks",
		"7 Plugins$ListenerLoader, 1 in use, stopped false: 7 by static Plugins.LISTENERS",
		"1 Plugins$ClosedLoader, 0 in use, stopped true: 1 by static Plugins.forgotten",
	}
	if diff := cmp.Diff(want, got); diff != "" || len(answer.Gaps) > 0 {
		t.Fatalf("leaks in a %s, with gaps %+v:\n%s", answer.Target.Kind, answer.Gaps, diff)
	}
	if !strings.Contains(answer.Summary, "static Plugins.SCRIPTS") || !strings.Contains(answer.Summary, "a shutdown hook") {
		t.Errorf("the first line is %q", answer.Summary)
	}
	// Each has an array of 100,000 bytes in a static field, and no one object dominates both that and the loader.
	if listeners := answer.Leaks[2]; *listeners.Retained < 700_000 || *listeners.Retained > 750_000 || listeners.Instances.Count != 14 || listeners.Generated != 7 {
		t.Errorf("listeners retain %d: %+v", *listeners.Retained, listeners)
	}
	if want := (report.Duplicate{Name: "Plugins$Hook", Copies: 40}); answer.Duplicates[0] != want {
		t.Errorf("duplicates: %+v", answer.Duplicates)
	}
}

// statsRow matches a loader's row, with its classes, block bytes and class, or the row of its hidden classes below that.
var statsRow = regexp.MustCompile(`(?m) (\d+) +\d+ +(\d+) +(\+ )?(\S.*?) *$`)

// checkMetadata compares with the JVM's own account of the loaders that it has had no cause to change since.
func checkMetadata(t *testing.T, answer report.HeapLoaders, stats string, unit int64) {
	t.Helper()
	classes, bytes, kind := map[string]int{}, map[string]int64{}, ""
	for _, row := range statsRow.FindAllStringSubmatch(stats, -1) {
		if row[3] == "" {
			kind = row[4]
		}
		count, _ := strconv.Atoi(row[1])
		size, _ := strconv.ParseInt(row[2], 10, 64)
		classes[kind], bytes[kind] = classes[kind]+count, bytes[kind]+size*unit
	}
	for _, class := range []string{"Plugins$ScriptLoader", "Plugins$HookLoader", "Plugins$ListenerLoader", "Plugins$ModuleLoader"} {
		if got := kindNamed(t, answer, class); got.Metadata == nil || *got.Metadata != bytes[class] || got.Classes != classes[class] {
			t.Errorf("%s: %d classes and %s bytes of metadata, want %d and %d", class, got.Classes, spelled(got.Metadata), classes[class], bytes[class])
		}
	}
}

func spelled(bytes *int64) string {
	if bytes == nil {
		return "unknown"
	}
	return strconv.FormatInt(*bytes, 10)
}

// checkPathsToLoaders wants one group of the loaders that are held through their own copies of a class.
func checkPathsToLoaders(t *testing.T, target string) {
	t.Helper()
	for class, want := range map[string][]int64{"Plugins$HookLoader": {40, 2}, "Plugins$ListenerLoader": {7, 1}, "Plugins$ScriptLoader": {120}} {
		paths := testbed.JSON[report.HeapPath](t, "heap", "path", target, class).Paths
		if got := report.Each(paths, func(held report.Holding) int64 { return held.Count }); !slices.Equal(got, want) {
			t.Errorf("groups of %s in %s: %v, want %v: %+v", class, target, got, want, paths)
		}
	}
}

func TestSoundLoadersAreNoLeak(t *testing.T) {
	dump := plugins(t, testbed.JDK(t, "21"), "sound")
	for _, target := range []string{dump.Core.Path, dump.Path} {
		answer := testbed.JSON[report.HeapLoaders](t, "heap", "loaders", target)
		if len(answer.Leaks) > 0 || !strings.HasPrefix(answer.Summary, "No old copies of code stay") {
			t.Errorf("%s: %s", target, answer.Summary)
		}
		if modules := kindNamed(t, answer, "Plugins$ModuleLoader"); modules.Count != 10 || modules.HeldBy[0].Loaders != 10 || modules.HeldBy[0].Path[0] != "static Plugins.MODULES" {
			t.Errorf("%s: %+v", target, modules)
		}
	}
}
