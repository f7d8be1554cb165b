package crashtest

import (
	"fmt"
	"maps"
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

var fatalSources = testbed.Scenario{Dir: "c/fatal"}

// death is the verdict on one way to die. In the summary, {marker} stands for that line's number, and … for any text.
type death struct {
	cause   model.Cause
	summary string
}

func (d death) check(t *testing.T, answer report.Triage, callers string) {
	t.Helper()
	pattern := regexp.MustCompile(`\\\{[\w-]+\\\}`).ReplaceAllStringFunc(regexp.QuoteMeta(d.summary+callers), func(marker string) string {
		return strconv.Itoa(fatalSources.Line(t, strings.Trim(marker, `\{}`)))
	})
	if answer.Verdict.Chunk != nil {
		pattern += "; in malloc's memory, .*"
	}
	wantCrash(t, answer, strings.ReplaceAll(pattern, "…", ".*"))
	if answer.Verdict.Cause != d.cause {
		t.Errorf("got the cause %s, want %s", answer.Verdict.Cause, d.cause)
	}
}

// buildFatal runs a script among the sources, and returns the path of the file "built" that it makes.
func buildFatal(t *testing.T, script string) string {
	t.Helper()
	s := fatalSources
	s.Script = script
	return filepath.Join(testbed.Native(t).Build(t, s), "built")
}

func loading(library, way string) testbed.Scenario {
	return testbed.Scenario{Dir: "mixed/loader", Args: []string{library, way}}
}

// wantDeaths has a runtime call a library in each of some ways, or in all.
func wantDeaths(t *testing.T, rt *testbed.Runtime, library string, deaths map[string]death, ways ...string) {
	t.Helper()
	callers := ""
	switch {
	case strings.HasPrefix(rt.Name, "jdk"):
		callers = fmt.Sprintf(", called from …Loader.main (Loader.java:%d)", loading("", "").Line(t, "java"))
	case strings.HasPrefix(rt.Name, "mono"):
		callers = fmt.Sprintf(", called from …Loader.Main (loader.cs:%d)", loading("", "").Line(t, "csharp"))
	}
	if len(ways) == 0 {
		ways = slices.Sorted(maps.Keys(deaths))
	}
	for _, way := range ways {
		t.Run(way, func(t *testing.T) {
			core := rt.Crash(t, loading(library, way))
			if core.ByGDB && slices.Contains([]string{"glib_error", "glib_passed_on", "glib_structured"}, way) {
				t.Skip("gdb takes GLib's breakpoint for one of its own")
			}
			answer := triage(t, core)
			deaths[way].check(t, answer, callers)
			// Of the checks, only glibc's are read from the output.
			if strings.Contains(core.Output, "Native Crash Reporting") && !slices.Contains([]string{"indexes", "glib_error", "glog_check"}, way) {
				wantSameReason(t, answer.Verdict, core.Output)
			}
		})
	}
}

// wantSameReason checks that what a process printed gives the cause, and the words before the place, that its core does.
func wantSameReason(t *testing.T, ofCore report.Verdict, output string) {
	t.Helper()
	got := testbed.JSON[report.Triage](t, saved(t, "output", output)).Verdict
	place := regexp.MustCompile(`(, probably)? (in|at) .*`)
	if got.Cause != ofCore.Cause || place.ReplaceAllString(got.Summary, "") != place.ReplaceAllString(ofCore.Summary, "") {
		t.Errorf("the core says %s: %s\nthe output says %s: %s", ofCore.Cause, ofCore.Summary, got.Cause, got.Summary)
	}
}

// onHosts runs a test on one JDK and one Mono, and under Thorough on all.
func onHosts(t *testing.T, test func(*testing.T, *testbed.Runtime)) {
	t.Helper()
	if testbed.Thorough() {
		testbed.EachJDK(t, test)
		testbed.EachMono(t, test)
		return
	}
	t.Run("jdk-17", func(t *testing.T) { test(t, testbed.JDK(t, "17")) })
	t.Run("mono-6.8", func(t *testing.T) { test(t, testbed.Mono(t, "6.8")) })
}

func TestChecksOfLibraries(t *testing.T) {
	t.Parallel()
	testbed.Tool(t, "g++", "g++")
	testbed.Tool(t, "libgoogle-glog-dev", "/usr/include/glog/logging.h")
	glib := testbed.Tool(t, "libglib2.0-0", "/usr/lib/x86_64-linux-gnu/libglib-2.0.so.0")
	library := buildFatal(t, "g++ -g -O1 -D_FORTIFY_SOURCE=2 -D_GLIBCXX_ASSERTIONS -fstack-protector-strong -shared -fPIC -o built checks.cc -lglog "+glib)
	deaths := map[string]death{
		"smashes":         {model.CauseAbort, `stack smashing (a local buffer overflowed) in smashes…`},
		"overflows":       {model.CauseAbort, `buffer overflow (stopped by _FORTIFY_SOURCE) in overflows (checks.cc:{overflows})`},
		"frees_twice":     {model.CauseAbort, `double free in frees_twice (checks.cc:…)`},
		"frees_inside":    {model.CauseAbort, `free of an invalid pointer, or of a damaged block, in frees_inside (checks.cc:…)`},
		"damages":         {model.CauseAbort, `malloc's heap is corrupted: "…", noticed in damages (checks.cc:…)`},
		"indexes":         {model.CauseAssertion, `failed assertion "__n < this->size()" of std::vector::operator[] in indexes (checks.cc:{indexes})`},
		"glib_error":      {model.CauseAssertion, `fatal error "shelf 41 is full" in glib_error (checks.cc:…)`},
		"glib_passed_on":  {model.CauseAssertion, `fatal error "a label that is far longer than the room for it" in glib_passed_on (checks.cc:…)`},
		"glib_structured": {model.CauseAssertion, `fatal error "shelf 41 is full" in glib_structured (checks.cc:…)`},
		"glib_assertion":  {model.CauseAssertion, `failed assertion "(shelf < 3)" in glib_assertion (checks.cc:…)`},
		"glog_check":      {model.CauseAssertion, `fatal error "Check failed: wanted < 3 (41 vs. 3) no such shelf" in glog_check (checks.cc:{glog})`},
	}
	wantDeaths(t, testbed.Native(t), library, deaths)
	if testbed.Thorough() {
		onHosts(t, func(t *testing.T, rt *testbed.Runtime) {
			wantDeaths(t, rt, library, deaths, "smashes", "frees_twice", "indexes", "glib_error", "glog_check")
		})
	}
}
