package crashtest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func logsScenario(mode string) testbed.Scenario {
	return testbed.Scenario{Dir: "java/logs", Args: []string{mode}, Flags: []string{"-Xint", "-XX:+UseSerialGC", "-Xms8m"}}
}

// logJDKs are the one whose logs differ most from all later ones, and a later one.
func logJDKs(t *testing.T, test func(*testing.T, *testbed.Runtime)) {
	t.Helper()
	if testbed.Thorough() {
		testbed.EveryJDK(t, test)
		return
	}
	for _, version := range []string{"8", "17"} {
		t.Run("jdk-"+version, func(t *testing.T) {
			t.Parallel()
			test(t, testbed.JDK(t, version))
		})
	}
}

// logOfRun runs a scenario to its end, and needs no core of it.
func logOfRun(t *testing.T, jdk *testbed.Runtime, scenario testbed.Scenario, meanwhile func(*testbed.Process)) (path, console string) {
	t.Helper()
	scenario.NoReady = meanwhile == nil
	if jdk.Name != "jdk-8" {
		scenario = scenario.WithFlags("-XX:-CreateCoredumpOnCrash")
	}
	process := jdk.Start(t, scenario)
	if meanwhile != nil {
		meanwhile(process)
	}
	process.Wait(t)
	return filepath.Join(process.Dir, "hs_err_pid"+strconv.Itoa(process.Pid)+".log"), process.Output()
}

func writeLog(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pasted.txt")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func madeUpLog(name string) string {
	return filepath.Join(testbed.Root(), "testdata/logs", name+".log")
}

// editedLog replaces each odd text by the one after it.
func editedLog(t *testing.T, path string, oldNew ...string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	text := string(data)
	for pair := range slices.Chunk(oldNew, 2) {
		if !strings.Contains(text, pair[0]) {
			t.Fatalf("%s lacks %q", path, pair[0])
		}
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return writeLog(t, text)
}

func crashedThread(t *testing.T, answer report.Triage) report.Thread {
	t.Helper()
	i := slices.IndexFunc(answer.Threads, func(thread report.Thread) bool { return thread.FrameAtFault() >= 0 })
	if i < 0 {
		t.Fatalf("no thread is at fault for: %s", answer.Verdict.Summary)
	}
	return answer.Threads[i]
}

func TestLogOfEachKindOfSignal(t *testing.T) {
	t.Parallel()
	logJDKs(t, func(t *testing.T, jdk *testbed.Runtime) {
		for mode, summary := range map[string]string{
			"write":  `null write in store, called from Logs.step`,
			"deep":   `null write in store, called from Logs.step`,
			"call":   `call through a null pointer in call_back, called from Logs.step`,
			"offset": `call through a null pointer in call_back, called from Logs.step`,
			"leaf":   `null read in peek, called from Logs.step`,
			"raise":  `SIGSEGV raised in \S+, called from Logs.step`,
			"thread": `null write in store \((liblogs.so|logs.c:\d+)\)`,
		} {
			if jdk.Name == "jdk-8" && !testbed.Thorough() && mode != "call" && mode != "raise" && mode != "deep" {
				continue
			}
			log, _ := logOfRun(t, jdk, logsScenario(mode), nil)
			answer := testbed.JSON[report.Triage](t, log)
			wantCrash(t, answer, summary)
			if answer.Target.Kind != model.TargetLog || len(answer.Gaps) > 0 {
				t.Errorf("%s: got a %s with the gaps %+v", mode, answer.Target.Kind, answer.Gaps)
			}
			if frames := crashedThread(t, answer).Frames; mode == "leaf" && frames[1].Function != "Java_Logs_fail" {
				t.Errorf("peek is called from %s", frames[1].Name())
			}
			// The JVM lists 100 native frames, and then all Java frames.
			descents := slices.DeleteFunc(crashedThread(t, answer).Frames, func(f report.Frame) bool { return f.Function != "descend" })
			if mode == "deep" && len(descents) != 301 {
				t.Errorf("got %d calls of descend, want 301", len(descents))
			}
		}
	})
}

func TestLogHasTheThreadsAndProgramOfItsCore(t *testing.T) {
	t.Parallel()
	scenario := logsScenario("write").With("secret-argument").WithFlags("-Dpin=secret-property")
	scenario.Env = []string{"PATH=/secret-environment"}
	core := testbed.JDK(t, "17").Crash(t, scenario)
	whole, logged := testbed.JSON[report.Triage](t, core.Path), testbed.JSON[report.Triage](t, core.Logs()[0])
	if a, b := whole.Program, logged.Program; a.Main != b.Main || !slices.Equal(a.Flags, b.Flags) || a.Collector != b.Collector {
		t.Errorf("the core has %+v, and the log %+v", a, b)
	}
	for _, thread := range logged.Threads {
		if !slices.ContainsFunc(whole.Threads, func(other report.Thread) bool { return other.TID == thread.TID && other.Name == thread.Name }) {
			t.Errorf("the core has no thread %q with the tid %d", thread.Name, thread.TID)
		}
		if crashed := thread.TID == whole.Verdict.TID; thread.Unrecorded == crashed || thread.Complete != crashed {
			t.Errorf("%q: unrecorded is %v, and complete %v", thread.Name, thread.Unrecorded, thread.Complete)
		}
	}
	names := func(answer report.Triage) []string {
		thread := crashedThread(t, answer)
		frames := thread.Frames[thread.FrameAtFault():]
		frames = frames[:slices.IndexFunc(frames, func(f report.Frame) bool { return f.Function == "call_stub" })]
		return report.Each(frames, func(f report.Frame) string { return f.Name() + " " + string(f.Origin) })
	}
	if a, b := names(whole), names(logged); !slices.Equal(a, b) {
		t.Errorf("the core has the frames %q, and the log %q", a, b)
	}
	for _, args := range [][]string{{}, {"--format", "json"}, {"stacks"}} {
		result := testbed.Run(t, append(args, core.Logs()[0])...)
		if result.ExitCode != 0 || strings.Contains(result.Stdout, "secret") || len(args) < 2 && !strings.Contains(result.Stdout, "no stacks of other threads") {
			t.Errorf("%v: exit code %d:\n%s", args, result.ExitCode, result.Stdout)
		}
	}
	for _, args := range [][]string{{"locks"}, {"stacks", "--locals"}, {"heap", "leaks"}} {
		result := testbed.Run(t, append(args, core.Logs()[0])...)
		if result.ExitCode != 1 || result.Stdout != "" || !strings.Contains(result.Stderr, "a crash log does not have") {
			t.Errorf("%v: got %+v", args, result)
		}
	}
}

func TestLogOfSignalFromOutsideIsNoCrash(t *testing.T) {
	t.Parallel()
	logJDKs(t, func(t *testing.T, jdk *testbed.Runtime) {
		log, _ := logOfRun(t, jdk, logsScenario("wait"), func(p *testbed.Process) { p.Signal(t, syscall.SIGSEGV) })
		verdict := testbed.JSON[report.Triage](t, log).Verdict
		if verdict.Kind != model.VerdictUnknown || verdict.Sender == nil || verdict.Sender.PID != os.Getpid() || !strings.Contains(verdict.Summary, "ended by SIGSEGV from pid") {
			t.Errorf("got %+v", verdict)
		}
	})
}

func TestLogOfNativeMemoryNamesTheLimit(t *testing.T) {
	t.Parallel()
	log, console := logOfRun(t, testbed.JDK(t, "17"), logsScenario("data"), nil)
	answer := testbed.JSON[report.Triage](t, log)
	const refusal = `out of native memory: the system refused [\d.]+ [KM]B( for the heap)?`
	wantCrash(t, answer, refusal+`, probably since the process had reached its limit of [\d.]+ MB of writable memory \(ulimit -d\)`, model.FindingNativeMemoryExhausted)
	if answer.Verdict.Cause != model.CauseOutOfMemory || len(answer.Gaps) > 0 {
		t.Errorf("got %s with the gaps %+v", answer.Verdict.Cause, answer.Gaps)
	}
	wantCrash(t, testbed.JSON[report.Triage](t, writeLog(t, console)), refusal, model.FindingNativeMemoryExhausted)

	// The figures of the real log are this machine's, so each case brings all of its own.
	data, err := os.ReadFile(log)
	if err != nil {
		t.Fatal(err)
	}
	before, _, _ := strings.Cut(string(data), "rlimit")
	const roomy = "MemTotal: 8388608 kB\nMemAvailable: 4194304 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\nCommitLimit: 4194304 kB\nCommitted_AS: 9000000 kB\n"
	for facts, why := range map[string]string{
		roomy: "",
		roomy + "rlimit: STACK 8192k, NPROC 4096, AS infinity\nmemory_limit_in_bytes: 9223372036854771712\nmemory_usage_in_bytes: 4096\n": "",
		roomy + "rlimit: STACK 8192k, AS 1048576k\nVirtual Size: 1048000K (peak: 1048000K)\n":                                             `limit of 1.0 GB of address space \(ulimit -v\)`,
		roomy + "/proc/sys/vm/max_map_count (maximum number of memory map areas a process may have):\n20\n":                               "all the 20 memory mappings that vm.max_map_count allows",
		roomy + "memory_limit_in_bytes: 524288 k\nmemory_usage_in_bytes: 524000 k\n":                                                      "its container had used 512 MB of its 512 MB",
		strings.Replace(roomy, "9000000", "4194000", 1):                                                                                   "promised 4.0 GB of its commit limit of 4.0 GB",
		strings.Replace(roomy, "Available: 4194304", "Available: 10240", 1):                                                               "only 10.0 MB of its 8.0 GB of RAM and swap left",
	} {
		if why != "" {
			why = ", probably since .*" + why
		}
		wantCrash(t, testbed.JSON[report.Triage](t, writeLog(t, before+facts)), refusal+why, model.FindingNativeMemoryExhausted)
	}
}

func TestLogsOfOtherSystems(t *testing.T) {
	t.Parallel()
	windows, narrow := madeUpLog("windows-jdk17-access"), madeUpLog("windows-jdk8-32bit-memory")
	raised := func(code string) string {
		return editedLog(t, windows, "EXCEPTION_ACCESS_VIOLATION (0xc0000005)", code, ", writing address 0x0000000000000018", "", "C  [VCRUNTIME140.dll+0x1234]", "C  [KERNELBASE.dll+0x1234]")
	}
	const printer = ` in label printer.dll\+0x2f10, called from till.Printer.printAll`
	for _, c := range []struct{ log, target, summary string }{
		{windows, "17.0.9 windows/amd64", `null write in VCRUNTIME140.dll\+0x1234, called from` + printer[3:]},
		{editedLog(t, windows, "writing address 0x0000000000000018", "reading address 0xffffffffffffffff"), "", `bad memory access in VCRUNTIME140.*`},
		{raised("EXCEPTION_STACK_OVERFLOW (0xc00000fd)"), "", `stack overflow in KERNELBASE.*`},
		{raised("EXCEPTION_INT_DIVIDE_BY_ZERO (0xc0000094)"), "", `integer division by zero or overflow in KERNELBASE.*`},
		{raised("EXCEPTION_UNCAUGHT_CXX_EXCEPTION (0xe06d7363)"), "", `unhandled (C\+\+ )?exception` + printer},
		{raised("Internal Error (0xe06d7363)"), "", `unhandled (C\+\+ )?exception` + printer},
		{raised("Internal Error (0x20474343)"), "", `exception 0x20474343 raised` + printer},
		{madeUpLog("macos-jdk21-arm64"), "21.0.2 darwin/arm64", `bus error in till::Roll::append, called from till.Main.main`},
		{madeUpLog("solaris-jdk8-sparc"), "1.8.0_231 solaris/sparc64", `null read in till::total, called from till.Main.main`},
		{madeUpLog("musl-jdk11-x86"), "11.0.20 linux/386", `use of a null pointer in strlen, called from Java_till_Main_greet, called from till.Main.main`},
		{narrow, "1.8.0_202 windows/386", `out of native memory: the system refused 1.0 MB, probably since the 32-bit process had run out of addresses`},
		{editedLog(t, narrow, "(9437184k free)", "(512k free)"), "", `.*, probably since the machine's RAM and page file, 16.0 GB in all, had only 512 KB left to promise`},
		{editedLog(t, narrow, "Native memory allocation (malloc) failed to allocate 1048576 bytes for Chunk::new", "Cannot create GC thread. Out of system resources.",
			"Server VM", "64-Bit Server VM"), "", `out of native memory: the system refused a new thread`},
	} {
		answer := testbed.JSON[report.Triage](t, c.log)
		if !regexp.MustCompile(`^`+c.summary+`$`).MatchString(answer.Verdict.Summary) || len(answer.Gaps) > 0 {
			t.Errorf("got %s\nwant %s\ngaps: %+v", answer.Verdict.Summary, c.summary, answer.Gaps)
		}
		if got := answer.Target.Runtime.Version + " " + answer.Target.OS + "/" + answer.Target.Arch; c.target != "" && got != c.target {
			t.Errorf("got %s, want %s", got, c.target)
		}
	}
	if main := testbed.JSON[report.Triage](t, windows).Program.Main; main != `C:\new till\till app.jar` {
		t.Errorf("the program is %q", main)
	}
}

func TestLogThatIsCutShortHasAGap(t *testing.T) {
	t.Parallel()
	log := madeUpLog("musl-jdk11-x86")
	for _, c := range []struct{ log, gap string }{
		{editedLog(t, log, "vm_info:", ""), "the log is cut short"},
		{editedLog(t, log, "vm_info:", "------ Timeout during error reporting after 120 s. ------\n"), "ran out of time"},
		{editedLog(t, log, "Java frames:", ""), "failed again as it printed the stack"},
		{editedLog(t, log, "siginfo:", ""), "lacks its siginfo line"},
	} {
		if result := testbed.Run(t, c.log); result.ExitCode != 3 || !strings.Contains(result.Stdout, c.gap) || !strings.Contains(result.Stdout, "in strlen") {
			t.Errorf("want the gap %q, got %+v", c.gap, result)
		}
	}
}
