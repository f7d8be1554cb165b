package symbolicate

import (
	"bytes"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"corewalk/internal/cil/ciltest"
	"corewalk/internal/cil/files"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

const runIt = "mono traces.exe > trace.txt\n"

// The scripts leave a trace in the build, and mono-symbolicate's answer to it.
const (
	// mono-symbolicate crashes on an AOT frame of a library, so that frame loses its identity.
	peerScript = `sed '/Steps.Run/s/ in <.*/ in <none>:0/' trace.txt > peer.in
		mono-symbolicate -q store-symbols app.msym . && mono-symbolicate -q app.msym peer.in > peer.txt`
	aotScript = "mono --aot=msym-dir=app.msym traces.exe Steps.dll\n"
)

func traces(symbols testbed.Symbols, script string, flags ...string) testbed.Scenario {
	return testbed.Scenario{Dir: "cil/traces", Symbols: symbols, Script: script, CompilerFlags: flags}
}

func newSymbolicator(t testing.TB, folders ...string) *Symbolicator {
	t.Helper()
	set, err := files.NewSet(folders...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = set.Close() })
	return New(set)
}

func symbolicate(t testing.TB, s *Symbolicator, input string) string {
	t.Helper()
	crash, text, err := Read(strings.NewReader(input))
	if err != nil || crash != nil {
		t.Fatal(crash, err)
	}
	var out strings.Builder
	if err := s.Trace(text, Output{Writer: &out, Escape: func(s string) string { return s }}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func readText(t testing.TB, path ...string) string {
	t.Helper()
	return string(ciltest.Read(t, filepath.Join(path...)))
}

// markedLines returns the lines that the source marks for the frames of the trace.
func markedLines(t *testing.T) (lines []int) {
	t.Helper()
	for i := 1; i <= 12; i++ {
		lines = append(lines, traces("", "").Line(t, strconv.Itoa(i)))
	}
	return lines
}

// ownLines returns the line of each frame of the program, which is 0 for one without.
func ownLines(trace string) (lines []int) {
	for _, match := range regexp.MustCompile(`(?m)at Acme.*(?:\.cs|>):(\d+)`).FindAllStringSubmatch(trace, -1) {
		line, _ := strconv.Atoi(match[1])
		lines = append(lines, line)
	}
	return lines
}

func TestLinesAreThoseOfTheSource(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		version  string
		scenario testbed.Scenario
	}{
		"mdb":           {"6.12", traces(testbed.MDB, runIt+peerScript)},
		"mdb optimized": {"6.8", traces(testbed.MDB, runIt+peerScript, "-optimize")},
		"mdb 5.14":      {"5.14", traces(testbed.MDB, runIt+peerScript)},
		"mdb AOT":       {"6.12", traces(testbed.MDB, aotScript+runIt+peerScript)},
		"portable":      {"6.12", traces(testbed.PortablePDB, runIt+peerScript)},
		"portable AOT":  {"6.8", traces(testbed.PortablePDB, aotScript+runIt+peerScript, "-optimize")},
		"embedded":      {"6.12", traces(testbed.EmbeddedPDB, runIt)},
		"embedded -O":   {"6.12", traces(testbed.EmbeddedPDB, runIt, "-optimize")},
		"embedded AOT":  {"5.14", traces(testbed.EmbeddedPDB, aotScript+runIt)},
	} {
		t.Run(name, func(t *testing.T) {
			dir := testbed.Mono(t, c.version).Build(t, c.scenario)
			trace, s := readText(t, dir, "trace.txt"), newSymbolicator(t, dir)
			if strings.Contains(c.scenario.Script, aotScript) && !strings.Contains(trace, " + 0x") {
				t.Fatalf("no frame has a native offset:\n%s", trace)
			}
			got, want := symbolicate(t, s, trace), markedLines(t)
			if diff := cmp.Diff(want, ownLines(got)); diff != "" || len(s.Gaps()) > 0 {
				t.Errorf("-want +got:\n%s\n%s%+v", diff, got, s.Gaps())
			}
			if strings.Contains(c.scenario.Script, peerScript) {
				agreeWherePeerIsRight(t, got, readText(t, dir, "peer.txt"), want)
			}
		})
	}
}

// mono-symbolicate takes the next statement for an offset in the middle of one,
// and finds neither explicit implementations nor constructors of generic types.
func agreeWherePeerIsRight(t *testing.T, got, peer string, want []int) {
	t.Helper()
	own := regexp.MustCompile(`at Acme.*`)
	ours, theirs, agreed := own.FindAllString(got, -1), own.FindAllString(peer, -1), 0
	for i, line := range ownLines(peer) {
		if line != want[i] {
			continue
		}
		if agreed++; ours[i] != strings.TrimSpace(theirs[i]) {
			t.Errorf("got  %q\nwant %q", ours[i], theirs[i])
		}
	}
	if agreed < len(want)/3 {
		t.Errorf("mono-symbolicate is right in only %d frames:\n%s", agreed, peer)
	}
}

func sample(t testing.TB) (dir, trace string) {
	t.Helper()
	dir = ciltest.Mono(t).Build(t, traces(testbed.MDB, runIt+peerScript))
	return dir, readText(t, dir, "trace.txt")
}

func TestTracesAsPeoplePasteThem(t *testing.T) {
	dir, trace := sample(t)
	s := newSymbolicator(t, filepath.Join(dir, "app.msym"))
	clean := symbolicate(t, s, trace)
	prefixed := func(prefix string) func(string) string {
		return func(text string) string { return regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(text, prefix+"$1") }
	}
	for name, vary := range map[string]func(string) string{
		"logcat":    prefixed("01-02 03:04:05.678  4711  4711 E mono-rt : "),
		"brief":     prefixed("I/MonoDroid( 4711): "),
		"timestamp": prefixed("[2031-01-02T03:04:05Z] <error> "),
		"CRLF":      func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"in a log": func(text string) string {
			return "at noon (local) \xff\x00\n\n" + text + strings.Repeat("x", 3*maxLine)
		},
	} {
		ciltest.SameLines(t, name, symbolicate(t, s, vary(trace)), vary(clean))
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(trace)
	ciltest.SameLines(t, "UTF-16", symbolicate(t, s, wide), clean)
	ciltest.SameLines(t, "BOM", symbolicate(t, s, "\ufeff"+trace), clean)
	ciltest.SameLines(t, "twice", symbolicate(t, s, symbolicate(t, newSymbolicator(t), trace)), clean)
	if got := symbolicate(t, s, strings.ReplaceAll(trace, " ", "\u00a0")); !slices.Equal(ownLines(strings.ReplaceAll(got, "\u00a0", " ")), markedLines(t)) {
		t.Errorf("with no-break spaces: %s", got)
	}
	for _, separator := range []string{" ", `\n`} {
		oneLine := symbolicate(t, s, strings.ReplaceAll(trace, "\n", separator))
		if got := ownLines(strings.ReplaceAll(oneLine, " at ", "\nat ")); !slices.Equal(got, markedLines(t)) {
			t.Errorf("on one line: %s", oneLine)
		}
	}
}

// The runtime prints thread dumps itself, with other spellings of types.
func TestThreadDump(t *testing.T) {
	t.Parallel()
	scenario := traces(testbed.MDB, "").With("wait")
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := newSymbolicator(t, mono.Build(t, scenario))
		got := symbolicate(t, s, mono.Idle(t, scenario).ThreadDump)
		// The async method's own frame stands between its MoveNext and its caller.
		lines := slices.Delete(ownLines(got), 6, 7)
		want := append([]int{scenario.Line(t, "wait")}, markedLines(t)[1:]...)
		if diff := cmp.Diff(want, lines); diff != "" || len(s.Gaps()) > 0 {
			t.Errorf("-want +got:\n%s\n%s", diff, got)
		}
	})
}

func TestMissingIdentitiesAreNamed(t *testing.T) {
	dir := ciltest.Mono(t).Build(t, traces(testbed.MDB, aotScript+runIt+peerScript))
	trace := readText(t, dir, "trace.txt")
	ids := regexp.MustCompile(`Main .*<(\w{32})#(\w{32})>`).FindStringSubmatch(trace)
	stale := filepath.Join(ciltest.Mono(t).Build(t, traces(testbed.PortablePDB, runIt+peerScript)), "traces.pdb")
	for _, c := range []struct {
		offered []string
		want    string
		gap     bool
	}{
		{nil, "no assembly has MVID " + ids[1], false},
		{[]string{"traces.exe"}, "no symbols for traces.exe, MVID " + ids[1], false},
		{[]string{"traces.exe", "traces.exe.mdb"}, "no traces.exe.msym for AOT id " + ids[2], false},
		{[]string{"traces.exe", stale}, "traces.pdb is from another build", true},
	} {
		folder := t.TempDir()
		for _, name := range c.offered {
			if !filepath.IsAbs(name) {
				name = filepath.Join(dir, name)
			}
			ciltest.Write(t, filepath.Join(folder, filepath.Base(name)), ciltest.Read(t, name))
		}
		s := newSymbolicator(t, folder)
		main := regexp.MustCompile(`.*Main .*`).FindString(symbolicate(t, s, trace))
		if !strings.Contains(main, c.want) || !strings.Contains(main, ">:0") || c.gap != (len(s.Gaps()) > 0) {
			t.Errorf("with %v, want %q, got\n%s\n%+v", c.offered, c.want, main, s.Gaps())
		}
	}
}

// The interpreter's offsets look like those of AOT code, but mean nothing in an AOT map.
func TestOffsetsWithoutAOTIDAreNotGuessed(t *testing.T) {
	dir := ciltest.Mono(t).Build(t, traces(testbed.MDB, aotScript+"rm *.so; mono --interpreter traces.exe > trace.txt"))
	got := symbolicate(t, newSymbolicator(t, dir), readText(t, dir, "trace.txt"))
	if lines := ownLines(got); len(lines) == 0 || slices.Max(lines) > 0 || !strings.Contains(got, "nor an AOT id") {
		t.Error(got)
	}
}

func TestSymbolsAreFoundUnderAnyName(t *testing.T) {
	dir := ciltest.Mono(t).Build(t, traces(testbed.PortablePDB, runIt+peerScript))
	folder := t.TempDir()
	for i, name := range []string{"traces.exe", "traces.pdb", "Steps.dll", "Steps.pdb"} {
		deep := filepath.Join(folder, strconv.Itoa(i))
		if err := os.Mkdir(deep, 0o700); err != nil {
			t.Fatal(err)
		}
		ciltest.Write(t, filepath.Join(deep, "blob"), ciltest.Read(t, filepath.Join(dir, name)))
	}
	if got := symbolicate(t, newSymbolicator(t, folder), readText(t, dir, "trace.txt")); !slices.Equal(ownLines(got), markedLines(t)) {
		t.Error(got)
	}
}

func crashReport(t testing.TB) (dir string, data []byte) {
	t.Helper()
	dir = ciltest.Mono(t).Build(t, traces(testbed.PortablePDB, "(ulimit -c 0; mono traces.exe crash) || true; mv mono_crash.*.json crash.json"))
	return dir, ciltest.Read(t, filepath.Join(dir, "crash.json"))
}

func TestCrashReport(t *testing.T) {
	dir, data := crashReport(t)
	crash, _, err := Read(strings.NewReader("From the server:\r\n```json\n" + string(data) + "\n```\n"))
	if err != nil || crash == nil {
		t.Fatal("not taken for a crash report: ", err)
	}
	thread := newSymbolicator(t, dir).Crash(crash)[0]
	var lines []int
	for _, frame := range thread.Frames {
		if strings.HasPrefix(frame.Class, "Acme") && frame.Function != "Later" {
			lines = append(lines, frame.Line)
		}
	}
	want := append([]int{traces("", "").Line(t, "crash")}, markedLines(t)[1:]...)
	if diff := cmp.Diff(want, lines); diff != "" || !thread.Crashed {
		t.Errorf("-want +got:\n%s\n%+v", diff, thread)
	}
	if !slices.ContainsFunc(thread.Frames, func(f report.TraceFrame) bool {
		return f.Module == "mscorlib.dll" && f.MVID != "" && strings.Contains(f.Unresolved, f.MVID)
	}) {
		t.Errorf("no frame says that mscorlib is missing: %+v", thread)
	}

	cut := symbolicate(t, newSymbolicator(t, dir), string(data[:len(data)-20]))
	if !regexp.MustCompile(`"il_offset".* // Acme.Program.Walk\(int\) in .*Traces.cs:` + strconv.Itoa(want[0])).MatchString(cut) {
		t.Errorf("a report that is cut off gives:\n%s", cut)
	}
}

func FuzzInput(f *testing.F) {
	dir := ciltest.Mono(f).Build(f, traces(testbed.MDB, aotScript+runIt+peerScript))
	crashDir, crash := crashReport(f)
	f.Add(ciltest.Read(f, filepath.Join(dir, "trace.txt")))
	f.Add(crash)
	trace := readText(f, dir, "trace.txt")
	f.Add([]byte(cutAt(50, asJSON(trace))))
	f.Add([]byte(behind("> ", filled(60, html.EscapeString(trace)))))
	s := newSymbolicator(f, dir, crashDir)
	f.Fuzz(func(t *testing.T, data []byte) {
		crash, text, err := Read(bytes.NewReader(data))
		if crash != nil {
			s.Crash(crash)
		} else if err == nil {
			err = s.Trace(text, Output{Writer: &bytes.Buffer{}, Escape: strings.Clone})
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}
