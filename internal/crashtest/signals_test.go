package crashtest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// findSafeFetch notes the offset of SafeFetch32 in libjvm or, with a minus, that of the variable which points to its stub.
const findSafeFetch = `for libjvm in $(find -L "$RUNTIME_HOME" -path '*/server/libjvm.so'); do
nm "$libjvm" 2>/dev/null | sed -n 's/ . SafeFetch32_impl$//p; s/^\(.*\) . _ZN12StubRoutines18_safefetch32_entryE$/-\1/p' >safefetch; done`

// signalScenario treats the runtime's signals in one way, and then does something. See testdata/mixed/signals.
func signalScenario(runtime *testbed.Runtime, handler, action string, flags ...string) testbed.Scenario {
	s := testbed.Scenario{Dir: "mixed/signals", Args: []string{handler, action}, Flags: flags}
	if strings.HasPrefix(runtime.Name, "jdk") {
		s.Script = findSafeFetch
		s.Flags = append([]string{"-Xbatch", "-XX:+UseSerialGC", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Signals::*"}, flags...)
	}
	return s
}

// signalCase is one run of that scenario.
type signalCase struct {
	// usual is the runtime on which make test runs it, and on lists those that make test-all adds. See runtimesOf.
	usual, on       string
	handler, action string
	flags           []string
	summary         string
	finding         model.FindingKind
	// note matches one of the verdict's notes, and log the summary of the JVM's log.
	note, log string
	// kernel marks what a debugger's core can't show, since it is taken before the signal is delivered.
	kernel bool
}

// runtimesOf takes names such as "jdk-17", or "jdks", "monos" and "native" for all of a family.
func runtimesOf(names string) (runtimes []string) {
	for name := range strings.FieldsSeq(names) {
		switch name {
		case "jdks":
			runtimes = append(runtimes, "jdk-8", "jdk-11", "jdk-17", "jdk-21", "jdk-25", "jdk-27")
		case "monos":
			runtimes = append(runtimes, "mono-5.14", "mono-6.8", "mono-6.12")
		default:
			runtimes = append(runtimes, name)
		}
	}
	slices.Sort(runtimes)
	return slices.Compact(runtimes)
}

func runtimeNamed(t *testing.T, name string) *testbed.Runtime {
	t.Helper()
	switch family, version, _ := strings.Cut(name, "-"); family {
	case "jdk":
		return testbed.JDK(t, version)
	case "mono":
		return testbed.Mono(t, version)
	default:
		return testbed.Native(t)
	}
}

func runSignalCases(t *testing.T, cases []signalCase) {
	t.Helper()
	for _, c := range cases {
		names := c.usual
		if testbed.Thorough() {
			names += " " + c.on
		}
		for _, name := range runtimesOf(names) {
			t.Run(fmt.Sprintf("%s/%s-%s%s", name, c.handler, c.action, strings.Join(c.flags[:min(1, len(c.flags))], "")), func(t *testing.T) {
				t.Parallel()
				runtime := runtimeNamed(t, name)
				if c.kernel && !testbed.KernelWritesCores() {
					t.Skip("gdb would write the core")
				}
				c.check(t, runtime.Crash(t, signalScenario(runtime, c.handler, c.action, c.flags...)))
			})
		}
	}
}

func (c signalCase) check(t *testing.T, core *testbed.Core) {
	t.Helper()
	var kinds []model.FindingKind
	if c.finding != "" {
		kinds = append(kinds, c.finding)
	}
	answer := testbed.JSON[report.Triage](t, core.Path)
	if answer.Target.Runtime != nil || len(answer.Gaps) == 0 { // a Mono that has shut down is a gap, also for a pack
		answer = triage(t, core)
	}
	wantCrash(t, answer, c.summary, kinds...)
	if c.note != "" && !slices.ContainsFunc(answer.Verdict.Notes, regexp.MustCompile(c.note).MatchString) {
		t.Errorf("no note matches %q in %q", c.note, answer.Verdict.Notes)
	}
	if logs := core.Logs(); c.log != "" && (len(logs) == 1 && strings.HasSuffix(logs[0], ".log")) {
		wantCrash(t, testbed.JSON[report.Triage](t, logs[0]), c.log, kinds...)
	} else if c.log != "" && strings.Contains(core.Output, "hs_err") {
		t.Errorf("the logs are %q", logs)
	}
}

const (
	lostBy     = `the (JVM|runtime) lost its SIG(SEGV|FPE) signal handler`
	nullRecord = `null write in write_record, (called from act \S+, )?called from Signals\.\S+ \(Signals\.\w+:\d+\)`
)

func TestRoutineFaultWithNoHandler(t *testing.T) {
	t.Parallel()
	var cases []signalCase
	for _, c := range []struct {
		usual, on, action, fault string
		flags                    []string
	}{
		{"jdk-17 mono-6.8", "jdks monos", "null", "null check", nil},
		{"", "jdks", "null", "null check", []string{"-XX:TieredStopAtLevel=1"}},
		{"jdk-17", "jdks", "null", "null check", []string{"-Xint"}},
		{"", "jdks", "null", "null check", []string{"-XX:HeapBaseMinAddress=40g"}},
		{"jdk-17", "jdks", "virtual-call", "null check", nil},
		{"jdk-17", "jdks monos", "divide", "check for division by zero", nil},
		{"", "jdks", "divide", "check for division by zero", []string{"-Xint"}},
		{"jdk-17", "jdks", "recurse", "check for stack overflow", nil},
		{"", "jdks", "recurse", "check for stack overflow", []string{"-Xint"}},
		{"jdk-8 jdk-17", "jdks", "poll", "safepoint poll", nil},
		{"jdk-8", "jdk-11 jdk-21 jdk-25", "safe-read", "safe read", nil},
	} {
		cases = append(cases, signalCase{
			usual: c.usual, on: c.on, handler: "default", action: c.action, flags: c.flags, kernel: true,
			summary: lostBy + `, so a routine ` + c.fault + ` killed the process`, finding: model.FindingSignalHandlerLost,
		})
	}
	runSignalCases(t, append(cases, signalCase{
		usual: "mono-6.8", on: "jdks monos", handler: "blocked", action: "null", kernel: true, finding: model.FindingSignalHandlerLost,
		summary: `the thread had blocked SIGSEGV, so a routine null check killed the process .*`,
	}))
}

func TestRoutineFaultInAnotherHandler(t *testing.T) {
	t.Parallel()
	cases := []signalCase{
		{usual: "jdk-17", handler: "aborts", summary: `log_and_abort in libsignals\.so`},
		{usual: "mono-6.8", handler: "crashes", summary: `log_and_crash in libsignals\.so`, note: `second fault .* null read in read_journal`},
		{usual: "mono-6.8", handler: "aborts-plainly", summary: `log_and_abort in libsignals\.so`},
		{usual: "jdk-17", on: "jdks", handler: "restores-plainly", summary: `restore_and_raise in libsignals\.so`, log: `the JVM probably lost .*`},
		{handler: "raises", summary: `log_and_raise in libsignals\.so`},
		{usual: "mono-6.8", handler: "raises-later", summary: `another, probably log_and_raise in libsignals\.so`},
		{usual: "mono-6.8", handler: "returns", summary: `another, probably log_and_return in libsignals\.so`},
		{on: "jdks", handler: "restores", summary: `restore_and_raise in libsignals\.so`, log: `the JVM probably lost its SIGSEGV signal handler to .*`},
		{usual: "jdk-8", on: "jdks mono-6.8 mono-6.12", handler: "restores-later", summary: `another library's`, log: `the JVM probably lost its SIGSEGV signal handler to .*`},
	}
	for i, c := range cases {
		cases[i].on, cases[i].action, cases[i].finding = cmp.Or(c.on, "jdks monos"), "null", model.FindingSignalHandlerLost
		cases[i].summary = lostBy + ` to ` + c.summary + `, which took a routine null check for a crash`
	}
	runSignalCases(t, cases)
}

func TestLostHandlerAtStartUp(t *testing.T) {
	t.Parallel()
	names := "jdk-17"
	if testbed.Thorough() {
		names = "jdk-8 jdk-11 jdk-17 jdk-21 jdk-25" // later ones lack the flag
	}
	for _, name := range runtimesOf(names) {
		jdk := runtimeNamed(t, name)
		s := signalScenario(jdk, "none", "null", "-XX:+AllowUserSignalHandlers")
		s.Env = []string{"LD_PRELOAD=./libsignals.so", "EARLY_HANDLER=aborts"}
		wantCrash(t, triage(t, jdk.Crash(t, s)), lostBy+` to log_and_abort in libsignals\.so, which took the routine probe of the CPU at start-up for a crash`, model.FindingSignalHandlerLost)
	}
}

// A debugger sees every routine fault, so its core can't show whether a handler would have run.
func TestRoutineFaultUnderGDB(t *testing.T) {
	t.Parallel()
	if !testbed.Thorough() {
		t.Skip("gdb is slow to dump a JVM")
	}
	jdk := testbed.JDK(t, "17")
	s := signalScenario(jdk, "default", "null")
	s.Gcore = true
	wantCrash(t, triage(t, jdk.Crash(t, s)), `a debugger stopped at a routine null check, which is fatal only if `+lostBy, model.FindingSignalHandlerLost)
}

func TestTrueFaultsDoNotBlameTheHandler(t *testing.T) {
	t.Parallel()
	const wild = `(null|bad) read in Signals\.[pP]eek.*`
	runSignalCases(t, []signalCase{
		{usual: "jdk-17 mono-6.8", on: "jdks monos", handler: "default", action: "wild", summary: wild, note: "no handler ran", kernel: true},
		{on: "jdks monos", handler: "aborts", action: "wild", summary: wild},
		{usual: "mono-6.8", on: "jdks monos", handler: "chains", action: "null", summary: nullRecord},
		{usual: "mono-6.8", on: "jdks", handler: "blocked", action: "null-write", summary: nullRecord, note: "had blocked SIGSEGV", kernel: true},
		{usual: "native", handler: "raises-later", action: "null-write", summary: `null write in write_record .*`},
	})
}

func TestRunningProcessInAnotherHandler(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"jdk-17", "mono-6.8"} {
		runtime := runtimeNamed(t, name)
		frozen := runtime.Start(t, signalScenario(runtime, "freezes", "null"))
		wantCrash(t, testbed.JSON[report.Triage](t, "--pid", strconv.Itoa(frozen.Pid)), lostBy+` to freeze in libsignals\.so, .*`, model.FindingSignalHandlerLost)
		frozen.Kill()

		// This handler takes its time, and would then pass the fault on.
		healthy := runtime.Start(t, signalScenario(runtime, "dawdles", "null"))
		answer := testbed.JSON[report.Triage](t, healthy.Core(t).Path)
		if answer.Verdict.Kind == model.VerdictCrash || slices.Contains(findingKinds(answer), model.FindingSignalHandlerLost) {
			t.Errorf("%s, about to get its fault: %s", name, answer.Verdict.Summary)
		}
	}
}

func TestFaultInAHandler(t *testing.T) {
	t.Parallel()
	const reporter = `; then the (JVM|runtime)'s crash handler crashed too`
	runSignalCases(t, []signalCase{
		{
			usual: "jdk-17 native", on: "jdks monos", handler: "none", action: "timer",
			summary: `null write in write_record \S+, in the SIGPROF handler on_tick, which interrupted (Signals\.(rest|Spin)|act_natively)`,
			log:     `null write in write_record \S+, in the signal handler on_tick, which interrupted Signals\.rest`,
		},
		{
			usual: "native", on: "jdks monos", handler: "crashes", action: "null-write", note: `null read in read_journal`,
			summary: `null write in write_record.*; then its SIGSEGV handler log_and_crash crashed too`,
		},
		{usual: "jdk-17 mono-6.8", on: "jdks monos", handler: "none", action: "break-reporter", summary: nullRecord + reporter, note: `cut short or missing`, kernel: true},
		{
			usual: "jdk-17", on: "jdks", handler: "none", action: "both", flags: []string{"-XX:OnError=sh await-second.sh %p"},
			summary: nullRecord, note: `Another thread, "second", crashed too: null read in read_journal`,
		},
	})
}

func TestCrashDuringExit(t *testing.T) {
	t.Parallel()
	const exiting, inCache = `the process was exiting`, `: null read in use_cache .*`
	cases := []signalCase{
		{usual: "jdk-17 mono-6.8", on: "jdks monos", action: "exit-beside", summary: `, with .* in the exit handler close_cache` + inCache, log: exiting + inCache},
		{usual: "jdk-8", on: "jdks monos", action: "return-beside", summary: `, with .* in the exit handler close_cache` + inCache, log: exiting + inCache},
		{usual: "native", on: "jdks", action: "exit-within", summary: `, in its exit handler flush_cache: null write in write_record .*`, log: exiting + `: null write .*`},
		{usual: "native", action: "exit-late", summary: `, and .* had run exit handlers` + inCache},
		{on: "jdks", action: "hook", summary: `, and waited for shutdown hook "closer": ` + nullRecord},
	}
	for i, c := range cases {
		cases[i].handler, cases[i].finding, cases[i].summary = "none", model.FindingExiting, exiting+c.summary
	}
	runSignalCases(t, cases)
}

func TestThreadThatExitsIsShown(t *testing.T) {
	t.Parallel()
	jdk := testbed.JDK(t, "17")
	s := signalScenario(jdk, "none", "exit-beside")
	text := testbed.Run(t, jdk.Crash(t, s).Path).Stdout
	for _, want := range []string{`(?m)^"VM Thread".*exit handlers`, `\d+ +close_cache`, fmt.Sprintf(`begun by "main", in Signals.run \(Signals.java:%d\)`, s.Line(t, "exit"))} {
		if !regexp.MustCompile(want).MatchString(text) || strings.Contains(text, "Stuck") {
			t.Errorf("want %s, and nothing stuck, in:\n%s", want, text)
		}
	}
}

func TestCausesThatSignalsShow(t *testing.T) {
	t.Parallel()
	const stray, floats = `a stray SIGUSR2 %sreached the handler with which the JVM suspends its own threads`,
		`native code has turned on floating-point traps: floating-point division by zero in average.*`
	runSignalCases(t, []signalCase{
		{
			usual: "jdk-8", on: "jdk-11", handler: "none", action: "stray-signal", finding: model.FindingStraySignal,
			summary: fmt.Sprintf(stray, `from pid \d+ \(uid \d+\) `), log: fmt.Sprintf(stray, ""),
		},
		{
			usual: "native", on: "jdks monos", handler: "none", action: "seccomp", finding: model.FindingSeccompFilter, kernel: true,
			summary: `a seccomp filter does not allow getpriority: forbidden system call in check_priority.*`,
		},
		{usual: "native", handler: "none", action: "abort-like-init", summary: `abort in abort_like_init .*`},
		{
			usual: "native", handler: "none", action: "small-signal-stack",
			summary: `stack overflow in format_sample \S+, in the SIGPROF handler on_sample, which interrupted \w+; the alternate signal stack has room for only [123]\d(\.\d)? KB`,
		},
		{
			usual: "jdk-17", on: "jdks", handler: "none", action: "small-stack",
			summary: `stack overflow in fill_buffer, called from .*; its frame takes 30\d(\.\d)? KB, and the thread's stack has room for only 2\d\d(\.\d)? KB`,
		},
		{usual: "native", on: "jdks monos", handler: "none", action: "float-trap", finding: model.FindingFloatTrap, summary: floats, log: floats},
	})
}
