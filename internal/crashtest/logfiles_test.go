package crashtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// logged has a library that is linked for an address, as prelink leaves them, and a host that is not position-independent.
// Its folders hold other builds.
var logged = testbed.Scenario{
	Dir: "java/logged",
	Script: `cc="gcc -g -I$RUNTIME_HOME/include -I$RUNTIME_HOME/include/linux"
		store() { out=$1; shift; mkdir -p $out; $cc -shared -fPIC -Wl,-Ttext-segment=0x200000000 -o $out/libstore.so "$@"; }
		ledger() { out=$1; shift; mkdir -p $out; $cc -shared -fPIC -o $out/libledger.so ledger.c "$@" -L. -lstore -Wl,-rpath,'$ORIGIN'; }
		store . extra/store.c; ledger .
		store other-code extra/store.c -DAMOUNT=2; ledger other-names -DOTHER_BUILD -Wl,--section-start=.text=0x1200
		echo 'char room[20000] = {1};' > room.c; ledger other-size room.c
		(echo; cat extra/store.c) > store.c; store edited store.c
		mkdir stripped; strip -o stripped/libstore.so libstore.so; objcopy --only-keep-debug libstore.so stripped/any.debug
		jvm=$(dirname $(find $RUNTIME_HOME/ -name libjvm.so | head -1)); $cc -no-pie -o host extra/host.c -L$jvm -ljvm -Wl,-rpath,$jvm,--allow-shlib-undefined`,
	Flags: []string{"-Dpassword=hunter2-property -XX:+hunter2 -Xhunter", "-XX:MaxMetaspaceSize=100m", "-XX:+UseSerialGC"},
	Args:  []string{"hunter2-argument", "-Xhunter"},
	Env:   []string{"JAVA_TOOL_OPTIONS=-Dtoken=hunter2-tool", "CLASSPATH=.:hunter2-path", "USERNAME=hunter2-user"},
}

func logIn(t *testing.T, core *testbed.Core) string {
	t.Helper()
	return filepath.Join(core.Dir, fmt.Sprintf("hs_err_pid%d.log", core.Pid))
}

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// saved writes files into a new folder, and returns the path of the first. Each is a name and its content.
func saved(t *testing.T, namesAndContents ...string) string {
	t.Helper()
	folder := t.TempDir()
	for pair := range slices.Chunk(namesAndContents, 2) {
		path := filepath.Join(folder, pair[0])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(pair[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(folder, namesAndContents[0])
}

// fromElsewhere returns a crash's log as if another machine had written it.
func fromElsewhere(t *testing.T, core *testbed.Core) string {
	t.Helper()
	text := strings.ReplaceAll(readText(t, logIn(t, core)), core.Dir, "/srv/shop")
	return regexp.MustCompile(`(?m)^(\S+ \S{4} \S+ \S+) [1-9]\d*`).ReplaceAllString(text, "$1 7")
}

// ownCalls lists the native calls of the crashed thread that are the program's.
func ownCalls(answer report.Triage) (calls []string) {
	for _, thread := range answer.Threads {
		for _, frame := range thread.Frames {
			if thread.FrameAtFault() >= 0 && frame.Kind == model.FrameNative && frame.Origin == model.OriginApplication {
				calls = append(calls, strings.TrimSpace(frame.Name()+" "+frame.Source()))
			}
		}
	}
	return calls
}

func callsOfLogged(t *testing.T) []string {
	t.Helper()
	return []string{
		fmt.Sprint("write_entry store.c:", logged.Line(t, "fault")), fmt.Sprint("store store.c:", logged.Line(t, "store")),
		fmt.Sprint("book ledger.c:", logged.Line(t, "book")), fmt.Sprint("Java_Logged_post ledger.c:", logged.Line(t, "post")),
	}
}

func moduleNamed(t *testing.T, name string, args ...string) report.Module {
	t.Helper()
	for _, module := range testbed.JSON[report.Modules](t, append([]string{"modules"}, args...)...).Modules {
		if module.Name == name {
			return module
		}
	}
	t.Fatalf("no module %s", name)
	return report.Module{}
}

// onLoggedJDKs runs a test on one JDK, and under Thorough on all.
func onLoggedJDKs(t *testing.T, test func(*testing.T, *testbed.Runtime)) {
	t.Helper()
	if testbed.Thorough() {
		testbed.EachJDK(t, test)
	} else {
		test(t, testbed.JDK(t, "17"))
	}
}

func TestLogGetsLinesFromTheFilesThatRan(t *testing.T) {
	t.Parallel()
	onLoggedJDKs(t, func(t *testing.T, jdk *testbed.Runtime) {
		core := jdk.Crash(t, logged)
		answer := testbed.JSON[report.Triage](t, logIn(t, core))
		if diff := cmp.Diff(callsOfLogged(t), ownCalls(answer)); diff != "" || len(answer.Gaps)+len(answer.Warnings) > 0 {
			t.Errorf("-want +got:\n%s%+v", diff, answer.Header)
		}
		if module := moduleNamed(t, "libledger.so", logIn(t, core)); module.IdentifiedBy != "inode" || module.BuildID == "" {
			t.Errorf("%+v", module)
		}
		if module := moduleNamed(t, "libjvm.so", saved(t, "log", fromElsewhere(t, core))); module.IdentifiedBy != "version" {
			t.Errorf("%+v", module)
		}
	})
}

func TestLogOfAHostAtAFixedAddress(t *testing.T) {
	t.Parallel()
	host := testbed.Scenario{Dir: logged.Dir, Script: logged.Script, Command: []string{"host"}}
	answer := testbed.JSON[report.Triage](t, logIn(t, testbed.JDK(t, "17").Crash(t, host)))
	want := append(callsOfLogged(t), fmt.Sprint("main host.c:", logged.Line(t, "host")))
	if diff := cmp.Diff(want, ownCalls(answer)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestLogChecksTheFilesThatAreOffered(t *testing.T) {
	t.Parallel()
	core := testbed.JDK(t, "17").Crash(t, logged)
	text, right := fromElsewhere(t, core), callsOfLogged(t)
	whole := saved(t, "log", text)
	beginning, _, _ := strings.Cut(text, "Registers:")
	stackOnly := saved(t, "log", beginning)
	file := func(path string) string { return readText(t, filepath.Join(core.Dir, path)) }
	symbols := func(path string) []string { return []string{"--symbols", filepath.Join(core.Dir, path)} }
	copies := filepath.Dir(saved(t, "libstore.so", file("libstore.so"), "libledger.so", file("libledger.so")))
	root := filepath.Dir(saved(t, "x", "", "srv/shop/libstore.so", file("libstore.so"), "srv/shop/libledger.so", file("libledger.so")))
	// The JVM takes that return address for the next function's.
	bare := []string{"write_entry", "store", regexp.MustCompile(`\[(libledger.so\+\w+)\]  next_function\+0x0`).FindStringSubmatch(text)[1]}
	for name, c := range map[string]struct {
		log, module string
		args, calls []string
		// proof is that of the module, and said is in a warning or a gap.
		proof, said string
	}{
		"none":          {whole, "libstore.so", nil, bare, "", "the names of functions in libledger.so"},
		"symbols":       {whole, "libstore.so", []string{"--symbols", copies}, right, "instructions", "libledger.so can't be confirmed"},
		"sysroot":       {whole, "libledger.so", []string{"--sysroot", root}, right, "unconfirmed", "libledger.so can't be confirmed"},
		"debug file":    {whole, "libstore.so", symbols("stripped"), []string{right[0], right[1], bare[2]}, "instructions", "its lines can't be confirmed"},
		"other code":    {whole, "libstore.so", symbols("other-code"), bare, "", "another build: its contents differ"},
		"other names":   {whole, "libledger.so", symbols("other-names"), bare, "", "another build: next_function does not start at"},
		"other size":    {whole, "libledger.so", symbols("other-size"), bare, "", "another build: its segments"},
		"no memory map": {stackOnly, "libstore.so", []string{"--symbols", copies}, right, "unconfirmed", "libstore.so, libledger.so can't be confirmed"},
		"edited source": {whole, "libstore.so", symbols("edited"), []string{
			fmt.Sprint("write_entry store.c:", logged.Line(t, "fault")+1), fmt.Sprint("store store.c:", logged.Line(t, "store")+1), bare[2],
		}, "instructions", "its lines can't be confirmed"},
	} {
		args := append([]string{c.log}, c.args...)
		answer := testbed.JSON[report.Triage](t, args...)
		said := fmt.Sprint(answer.Warnings, answer.Gaps)
		if diff := cmp.Diff(c.calls, ownCalls(answer)); diff != "" || !strings.Contains(said, c.said) {
			t.Errorf("%s: -want +got:\n%s\nwant %q in %s", name, diff, c.said, said)
		}
		if module := moduleNamed(t, c.module, args...); module.IdentifiedBy != c.proof || module.BuildID != "" {
			t.Errorf("%s: %+v", name, module)
		}
	}

	named := saved(t, "log", strings.ReplaceAll(text, "next_function+0x0", "Java_Logged_post+0x2b"))
	if answer := testbed.JSON[report.Triage](t, named); len(answer.Gaps)+len(answer.Warnings) > 0 {
		t.Errorf("a log that names all the program's functions needs no file: %+v", answer.Header)
	}
	nameless := saved(t, "log", regexp.MustCompile(`(libstore.so\+\w+\]).*`).ReplaceAllString(text, "$1"))
	if groups := testbed.JSON[report.Groups](t, "group", nameless, whole, core.Path, "--symbols", copies).Groups; len(groups) != 1 {
		t.Errorf("the log with no names is not grouped with its core: %+v", groups)
	}
	otherJVM := moduleNamed(t, "libjvm.so", stackOnly, "--symbols", filepath.Dir(testbed.JDK(t, "21").Binary))
	if otherJVM.File != "" || !strings.Contains(otherJVM.Missing, "another build") {
		t.Errorf("%+v", otherJVM)
	}
}

func TestStateOfALogIsThatOfItsCore(t *testing.T) {
	t.Parallel()
	onLoggedJDKs(t, func(t *testing.T, jdk *testbed.Runtime) {
		core := jdk.Crash(t, logged)
		got, want := testbed.JSON[report.RuntimeState](t, "vm", logIn(t, core)), testbed.JSON[report.RuntimeState](t, "vm", core.Path)
		if diff := cmp.Diff(want.Spaces, got.Spaces); diff != "" || len(got.Gaps) > 0 {
			t.Errorf("-core +log:\n%s%v", diff, got.Gaps)
		}
		for _, flag := range got.Flags {
			if !slices.ContainsFunc(want.Flags, func(f report.Flag) bool {
				return f.Name == flag.Name && f.Value == flag.Value && f.Origin == flag.Origin
			}) {
				t.Errorf("the core has no flag %+v", flag)
			}
		}
		names := func(spaces []report.CodeSpace) []string {
			return slices.Sorted(slices.Values(report.Each(spaces, func(s report.CodeSpace) string { return fmt.Sprint(s.Name, s.Limit>>20) })))
		}
		if len(got.Flags) < 2 || !slices.Equal(names(got.Code), names(want.Code)) {
			t.Errorf("the log has %+v and %+v; the core has %+v", got.Flags, got.Code, want.Code)
		}
		if len(got.Metadata) != 2 || got.Metadata[0].Limit != 100<<20 || *got.Metadata[0].Used <= *got.Metadata[1].Used {
			t.Errorf("%+v", got.Metadata)
		}
		if totals := got.Program.Collections; totals == nil || totals.Full != 1 || totals.Count != want.Program.Collections.Count {
			t.Errorf("the log counts %+v, and the core %+v", totals, want.Program.Collections)
		}
		if jdk.Major >= 25 { // which cuts the record of a collection before its old generation
			return
		}
		recent := got.Collections.Recent
		if first := recent[0]; len(recent) != int(got.Program.Collections.Count) || first.UsedBefore < 10<<20 || first.UsedAfter > 8<<20 {
			t.Errorf("%+v", recent)
		}
	})
}

func TestFrameAndPlacesOfALogAreThoseOfItsCore(t *testing.T) {
	t.Parallel()
	core := testbed.JDK(t, "17").Crash(t, logged)
	log, elsewhere := logIn(t, core), saved(t, "log", fromElsewhere(t, core))
	main := testbed.JSON[report.Stacks](t, "stacks", core.Path, "--thread", "main").Threads[0]
	want := testbed.JSON[report.FrameDetail](t, "frame", core.Path, "main", fmt.Sprint(main.FrameAtFault()))
	got := testbed.JSON[report.FrameDetail](t, "frame", log, "main", "0")
	if diff := cmp.Diff([]any{want.PC, want.SP, want.ReturnAddress, want.Slots, want.Instructions}, []any{got.PC, got.SP, got.ReturnAddress, got.Slots, got.Instructions}); diff != "" {
		t.Errorf("-core +log:\n%s", diff)
	}
	for _, register := range want.Registers {
		if !slices.ContainsFunc(got.Registers, func(r report.Register) bool { return r.Name == register.Name && r.Value == register.Value }) {
			t.Errorf("no %+v in %+v", register, got.Registers)
		}
	}
	bare := testbed.JSON[report.FrameDetail](t, "frame", elsewhere, "main", "0")
	if len(bare.Slots) <= len(want.Slots) || len(bare.Notes) != 1 || !cmp.Equal(bare.Instructions[:7], want.Instructions[:7]) {
		t.Errorf("with no file: %+v", bare)
	}

	object := got.Registers[slices.IndexFunc(got.Registers, func(r report.Register) bool { return r.Reference && strings.HasSuffix(r.Object, ".String") })]
	addresses := []string{want.PC.String(), want.SP.String(), main.Address.String(), object.Value.String(), "libledger.so", "0x10"}
	kinds := func(target string) []model.PlaceKind {
		return report.Each(testbed.JSON[report.What](t, append([]string{"what", target}, addresses...)...).Places, func(p report.Place) model.PlaceKind { return p.Kind })
	}
	for _, target := range []string{log, elsewhere} {
		if diff := cmp.Diff(kinds(core.Path), kinds(target)); diff != "" {
			t.Errorf("-core +log:\n%s", diff)
		}
	}
}

func TestLogKeepsItsSecrets(t *testing.T) {
	t.Parallel()
	onLoggedJDKs(t, func(t *testing.T, jdk *testbed.Runtime) {
		core := jdk.Crash(t, logged)
		text := regexp.MustCompile(`(?m)^(Host: |uname: ?)`).ReplaceAllString(readText(t, logIn(t, core)), "${1}hunter2-host, ")
		for _, secret := range []string{"property", "argument", "tool", "user", "host", "object"} {
			if !strings.Contains(text, "hunter2-"+secret) {
				t.Fatalf("the log lacks the secret %s", secret)
			}
		}
		log, page := saved(t, "log", text), filepath.Join(t.TempDir(), "page.html")
		what := []string{"what", log}
		for _, register := range testbed.JSON[report.FrameDetail](t, "frame", log, "main", "0").Registers {
			what = append(what, register.Value.String())
		}
		questions := [][]string{{"report", log, "-o", page}, {"stacks", log, "--format", "jstack"}, {"stacks", log, "--format", "folded"}}
		for _, question := range [][]string{{log}, {"stacks", log}, {"modules", log}, {"vm", log}, {"frame", log, "main", "0"}, {"group", log}, what} {
			questions = append(questions, question, append(slices.Clone(question), "--format", "json"))
		}
		for _, question := range questions {
			if result := testbed.Run(t, question...); result.ExitCode != 0 || strings.Contains(result.Stdout+result.Stderr+readText(t, page), "hunter") {
				t.Errorf("%v: %+v", question, result)
			}
		}
		if properties := testbed.JSON[report.RuntimeState](t, "vm", log, "--properties").Properties; properties["token"] != "hunter2-tool" {
			t.Errorf("with --properties: %v", properties)
		}
	})
}

func TestOtherCommandsSayWhereTheCoreIs(t *testing.T) {
	t.Parallel()
	text := readText(t, logIn(t, testbed.JDK(t, "17").Crash(t, logged)))
	coreLine := regexp.MustCompile(`(?m)^# (No core|Core) dump.*`)
	with := func(line string) string { return saved(t, "log", coreLine.ReplaceAllLiteralString(text, line)) }
	log, out := with("# Core dump will be written. Default location: /srv/shop/core.7"), filepath.Join(t.TempDir(), "out")
	for _, question := range [][]string{
		{"heap", "classes", log}, {"heap", "leaks", log}, {"heap", "dump", log, "-o", out}, {"locks", log}, {"class", log, "Logged"},
		{"methods", log}, {"pack", log, "-o", out}, {"stacks", log, "--locals"}, {"frame", log, "Finalizer", "0"},
	} {
		if result := testbed.Run(t, question...); result.ExitCode != 1 || !strings.Contains(result.Stderr, "a crash log does not have") || !strings.HasSuffix(result.Stderr, " /srv/shop/core.7\n") {
			t.Errorf("%v: %+v", question, result)
		}
	}
	for line, want := range map[string]string{
		`# Core dump will be written. Default location: Core dumps may be processed with "/usr/share/apport/apport %p" (or dumping to /srv/core.7)`: "handed to apport;",
		"# No core dump will be written. Core dumps have been disabled.":                                                                            "left no core",
	} {
		if got := testbed.Run(t, "locks", with(line)).Stderr; !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
}

func TestDebugAdapterOpensALog(t *testing.T) {
	t.Parallel()
	core := testbed.JDK(t, "17").Crash(t, logged)
	attach := fmt.Sprintf(`"attach", "arguments": {"target": %q, "symbols": [%q]}`, saved(t, "log", fromElsewhere(t, core)), filepath.Join(core.Dir, "stripped"))
	main := testbed.JSON[report.Triage](t, logIn(t, core)).Verdict.TID
	var requests strings.Builder
	for i, request := range []string{
		`"initialize", "arguments": {}`, attach, `"configurationDone"`,
		fmt.Sprintf(`"stackTrace", "arguments": {"threadId": %d}`, main), `"scopes", "arguments": {"frameId": 1}`, `"disconnect"`,
	} {
		body := fmt.Sprintf(`{"seq": %d, "type": "request", "command": %s}`, i+1, request)
		fmt.Fprintf(&requests, "Content-Length: %d\r\n\r\n%s", len(body), body)
	}
	// The adapter ends with its input, so that stays open until it has disconnected.
	input, feed, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer input.Close()
	defer feed.Close()
	if _, err := feed.WriteString(requests.String()); err != nil {
		t.Fatal(err)
	}
	got := testbed.RunWith(t, func(cmd *exec.Cmd) { cmd.Stdin = input }, "dap").Stdout
	for _, want := range []string{`"reason":"exception"`, fmt.Sprint("libstore.so store.c:", logged.Line(t, "fault")), "lines can't be confirmed", "does not have the values of variables"} {
		if !strings.Contains(got, want) || strings.Contains(got, `"success":false`) || strings.Contains(got, "hunter") {
			t.Fatalf("want %s, and neither a failure nor a secret, in:\n%s", want, got)
		}
	}
}

func TestFormatsOfALogClaimNoMoreThanItHas(t *testing.T) {
	t.Parallel()
	log, page := logIn(t, testbed.JDK(t, "17").Crash(t, logged)), filepath.Join(t.TempDir(), "page.html")
	dump := testbed.Run(t, "stacks", log, "--format", "jstack").Stdout
	if !regexp.MustCompile(`(?s)"main" os_prio.*RUNNABLE\n\tat Logged.post\(Native Method\)\n\tat Logged.main.*"Finalizer" daemon [^"]*UNKNOWN\n\t- the log does not`).MatchString(dump) {
		t.Error(dump)
	}
	if folded := testbed.Run(t, "stacks", log, "--format", "folded").Stdout; !strings.HasSuffix(folded, ";Logged.post;Java_Logged_post;book;store;write_entry 1\n") || strings.Count(folded, "\n") != 1 {
		t.Error(folded)
	}
	testbed.Run(t, "report", log, "-o", page)
	if html := readText(t, page); strings.Contains(html, "No thread is blocked") || strings.Contains(html, `href="#locks"`) || !strings.Contains(html, "confirmed by inode") {
		t.Error("the page speaks of locks, or not of the builds")
	}
}
