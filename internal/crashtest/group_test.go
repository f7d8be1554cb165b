package crashtest

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func bugNames() []string {
	return []string{"payer", "payee", "name", "title", "share", "assert", "recurse", "string", "listener", "store", "load", "leak"}
}

func bug(name string, variant int) testbed.Scenario {
	return testbed.Scenario{
		Dir: "java/bugs", CFlags: []string{"-O2"}, Args: []string{name, strconv.Itoa(variant)},
		Flags: []string{"-Xbatch", "-XX:+CrashOnOutOfMemoryError"},
	}
}

func TestTwelveBugsMakeTwelveGroups(t *testing.T) {
	t.Parallel()
	jdks := map[int]string{0: "8", 3: "27"} // by their variants
	if testbed.Thorough() {
		jdks = map[int]string{0: "8", 1: "11", 2: "17", 3: "27", 4: "21"}
	}
	args, want := []string{"group"}, map[string][]string{}
	for variant, version := range jdks {
		for _, name := range bugNames() {
			core := testbed.JDK(t, version).Crash(t, bug(name, variant))
			files := append(core.Logs(), core.Path)
			if variant == 0 {
				files = append(files, testbed.Pack(t, core.Path))
			}
			args, want[name] = append(args, files...), append(want[name], files...)
		}
	}
	answer := testbed.JSON[report.Groups](t, args...)
	logs := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg != "group" && !strings.HasSuffix(arg, ".log") })
	const withoutLogs = 2 // an abort and a native stack overflow
	if alone := testbed.JSON[report.Groups](t, logs...).Groups; len(alone) != len(want)-withoutLogs {
		t.Errorf("the logs alone make the groups %+v", alone)
	}
	if len(answer.Gaps)+len(answer.NotCrashed) > 0 {
		t.Errorf("gaps: %+v; not crashed: %v", answer.Gaps, answer.NotCrashed)
	}
	for name, files := range want {
		holding := slices.DeleteFunc(slices.Clone(answer.Groups), func(group report.Group) bool {
			return !slices.ContainsFunc(files, func(file string) bool { return slices.Contains(group.Targets, file) })
		})
		if len(holding) != 1 || !slices.Equal(holding[0].Targets, files) || len(holding[0].Runtimes) != len(jdks) {
			t.Errorf("%s has the files %v, and the groups %+v", name, files, holding)
			continue
		}
		if holding[0].Mixed != (name == "leak") {
			t.Errorf("%s is said to be mixed: %v", name, holding[0].Mixed)
		}
		for _, file := range files { // each alone, since a log would take its core's
			if got := testbed.JSON[report.Triage](t, file).Verdict.Signature; got != holding[0].Signature {
				t.Errorf("%s of %s has the signature %q in triage, and %q in its group", file, name, got, holding[0].Signature)
			}
		}
	}
}

func TestLogThatTellsLessJoinsItsCore(t *testing.T) {
	t.Parallel()
	core := testbed.Mono(t, "6.12").Crash(t, testbed.Scenario{Dir: "csharp/ledger", Args: []string{"fail"}})
	log := core.Logs()[0]
	if alone := testbed.JSON[report.Triage](t, log).Verdict; alone.Cause != model.CauseSignal {
		t.Fatalf("the log tells all: %+v", alone)
	}
	groups := testbed.JSON[report.Groups](t, "group", log, core.Path).Groups
	if len(groups) != 1 || groups[0].Count != 2 || !strings.HasPrefix(groups[0].Summary, "Environment.FailFast in Ledger.Main") {
		t.Errorf("got %+v", groups)
	}
}

// A library that was loaded through a link has one name in a log's frames, and another in its memory map.
func TestLogsAloneAreGroupedAsTriageSignsThem(t *testing.T) {
	t.Parallel()
	s := bug("payer", 0)
	s.Script = "mv libbugs.so libbugs.so.1.2; ln -s libbugs.so.1.2 libbugs.so"
	stripped := s
	stripped.Script += "; objcopy --only-keep-debug libbugs.so bugs.debug; strip libbugs.so.1.2; objcopy --add-gnu-debuglink=bugs.debug libbugs.so.1.2"
	folder, jdk := t.TempDir(), testbed.JDK(t, "8")
	core := jdk.Crash(t, s)
	text, err := os.ReadFile(core.Logs()[0])
	if err != nil {
		t.Fatal(err)
	}
	cut, _, _ := strings.Cut(string(text), "P R O C E S S")
	write(t, folder, "cut", cut)
	link(t, core.Logs()[0], folder, "whole")
	nameless := link(t, jdk.Crash(t, stripped).Logs()[0], folder, "nameless")
	if text, err = os.ReadFile(nameless); err != nil {
		t.Fatal(err)
	}
	write(t, folder, "nameless-again", string(text))
	groups, want := testbed.JSON[report.Groups](t, "group", folder).Groups, testbed.JSON[report.Triage](t, core.Path).Verdict.Signature
	if len(groups) != 1 || groups[0].Count != 4 || groups[0].Signature != want {
		t.Errorf("got %+v, want 4 of %q", groups, want)
	}
}

func link(t *testing.T, to, folder, name string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(to, path); err != nil {
		t.Fatal(err)
	}
	return path
}

func write(t *testing.T, folder, name, text string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestGroupGoesOnPastWhatItCannotRead(t *testing.T) {
	t.Parallel()
	folder, jdk := t.TempDir(), testbed.JDK(t, "8")
	share, payer := jdk.Crash(t, bug("share", 0)), jdk.Crash(t, bug("payer", 0))
	lone := link(t, share.Logs()[0], folder, "a/hs_err_pid1.log")
	log, core := link(t, payer.Logs()[0], folder, "b/c/hs_err_pid2.log"), link(t, payer.Path, folder, "b/c/z")
	healthy := link(t, testbed.Native(t).Idle(t, testbed.Scenario{Dir: "c/verdict", Args: []string{"spin"}, Gcore: true}).Path, folder, "core.3")
	link(t, folder, folder, "loop")
	unread := []string{write(t, folder, "core.4", ""), write(t, folder, "core.5", "\x7fELF\x02\x01\x01"), link(t, "gone", folder, "core.6"), write(t, folder, "notes", "to do\n")}

	answer := testbed.JSON[report.Groups](t, "group", folder, core)
	targets := report.Each(answer.Groups, func(group report.Group) string { return strings.Join(group.Targets, " ") })
	if !slices.Equal(targets, []string{log + " " + core, lone}) || answer.Groups[0].Example != core || !slices.Equal(answer.NotCrashed, []string{healthy}) {
		t.Errorf("got %+v", answer)
	}
	want := report.Each(unread, func(path string) string { return "any crash in " + path })
	if got := report.Each(answer.Gaps, func(gap report.Gap) string { return gap.What }); !slices.Equal(got, want) {
		t.Errorf("got the gaps %q, want %q", got, want)
	}
	result := testbed.Run(t, "group", folder)
	if result.ExitCode != 3 || !strings.HasPrefix(result.Stdout, "2 bugs in 3 files\n\n2 × null ") || !strings.Contains(result.Stdout, "1 core, 1 log, of HotSpot ") {
		t.Errorf("exit code %d:\n%s", result.ExitCode, result.Stdout)
	}
	if result := testbed.Run(t, "group", unread[0]); result.ExitCode != 1 {
		t.Errorf("with nothing read, exit code %d:\n%s", result.ExitCode, result.Stdout)
	}
}

func TestManyOtherFilesInAFolderShareAGap(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	for i := range 20 {
		write(t, folder, "notes-"+strconv.Itoa(i), "to do\n")
	}
	empty := write(t, folder, "hs_err_pid1.log", "")
	gaps := testbed.JSON[report.Groups](t, "group", folder, testbed.JDK(t, "8").Crash(t, bug("share", 0)).Path).Gaps
	if len(gaps) != 2 || gaps[0].What != "any crash in "+empty || !strings.HasSuffix(gaps[1].What, " and 17 more") {
		t.Errorf("got %+v", gaps)
	}
}
