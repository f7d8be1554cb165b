package crashtest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// logParts are those of a made-up log. Only the failure is needed.
type logParts struct{ failure, platform, thread, rest string }

func (p logParts) text() string {
	product := "64-Bit Server"
	switch p.platform {
	case "":
		p.platform = "linux-amd64"
	case "linux-x86":
		product = "Server"
	}
	return fmt.Sprintf("#\n#  %s\n#\n# Java VM: OpenJDK %s VM (21.0.1+12, mixed mode, sharing, tiered, compressed oops, g1 gc, %s)\n#\n"+
		"---------------  T H R E A D  ---------------\n%s\n---------------  P R O C E S S  ---------------\n%s\nvm_info:\n", p.failure, product, p.platform, p.thread, p.rest)
}

func (p logParts) triage(t *testing.T) report.Triage {
	t.Helper()
	return testbed.JSON[report.Triage](t, writeLog(t, p.text()))
}

const (
	segfault   = "SIGSEGV (0xb) at pc=0x7f0000001120, pid=1, tid=7"
	mainThread = "Current thread (0x7f10):  JavaThread \"main\" [_thread_in_native, id=7, stack(0x7f5000000000,0x7f5000100000)]\n"
	javaFrames = "j  till.Main.main([Ljava/lang/String;)V+3\nv  ~StubRoutines::call_stub\n"
)

func faultAt(addr string) string {
	return "siginfo: si_signo: 11 (SIGSEGV), si_code: 1 (SEGV_MAPERR), si_addr: " + addr + "\n"
}

func wantEvidence(t *testing.T, answer report.Triage, text string) {
	t.Helper()
	if got := fmt.Sprint(answer.Findings); !strings.Contains(got, text) {
		t.Errorf("want %q in %s", text, got)
	}
}

func TestNarrowProcessLacksAddressesOnlyIfItsMappingsSaySo(t *testing.T) {
	t.Parallel()
	const memory = "MemTotal: 8388608 kB\nMemFree: 409600 kB\nMemAvailable: %d kB\nCached: 409600 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\nCommitLimit: 4194304 kB\nCommitted_AS: 9000000 kB\n"
	for _, c := range []struct {
		heapStart string
		available int
		why       string
	}{
		{"60000000", 0, ", probably since the machine had only 0 B of its 8.0 GB of RAM and swap left"},
		{"60000000", 4 << 20, ""},
		{"08100000", 4 << 20, ", probably since the 32-bit process had run out of addresses"},
	} {
		maps := "Dynamic libraries:\n08048000-08049000 r-xp 00000000 08:01 5 /jdk/bin/java\n" + c.heapStart + "-b7800000 rw-p 00000000 00:00 0\nbf800000-bf900000 rw-p 00000000 00:00 0 [stack]\n"
		failure := "There is insufficient memory for the Java Runtime Environment to continue.\n# Native memory allocation (malloc) failed to allocate 32768 bytes for Chunk::new\n" +
			"#  Out of Memory Error (arena.cpp:1), pid=1, tid=7"
		log := logParts{failure: failure, platform: "linux-x86", rest: maps + fmt.Sprintf(memory, c.available)}
		wantCrash(t, log.triage(t), "out of native memory: the system refused 32.0 KB"+c.why, model.FindingNativeMemoryExhausted)
	}
}

func TestOnlyACollectorsWorkOnObjectsBlamesTheHeap(t *testing.T) {
	t.Parallel()
	const inVM, inLibc, collector = "V  [libjvm.so+0x1120]  ", "C  [libc.so.6+0x1120]  ", "Current thread (0x7f10):  GCTaskThread \"GC Thread#0\" [id=7]\nNative frames:\n"
	for _, c := range []struct {
		frames, place string
		onObjects     bool
	}{
		{inVM + "oopDesc::size()+0x1", "oopDesc::size", true},
		{inVM, `libjvm.so\+0x1120`, true},
		{inLibc + "memmove+0x1\n" + inVM + "G1ParScanThreadState::copy_to_survivor_space()+0x1", "memmove", true},
		{inLibc + "cfree+0x1", "cfree", false},
		{inVM + "Symbol::decrement_refcount()+0x1\n" + inVM + "G1ConcurrentMark::remark()+0x1", "Symbol::decrement_refcount", false},
		{inVM + "MetadataOnStackMark::~MetadataOnStackMark()+0x1", "MetadataOnStackMark::~MetadataOnStackMark", false},
		{inVM + "G1Policy::update()+0x1\n" + inVM + "GangWorker::loop()+0x1", "G1Policy::update", false},
	} {
		answer := logParts{failure: segfault, thread: collector + c.frames + "\n" + faultAt("0x7e0000000000")}.triage(t)
		if !c.onObjects {
			wantCrash(t, answer, "bad memory access in "+c.place+" .*")
			continue
		}
		wantCrash(t, answer, "the collector crashed in "+c.place+", probably on a heap .*", model.FindingHeapCorrupted)
		wantEvidence(t, answer, "a bug in the JVM or bad RAM")
		if answer.Verdict.Signature != string(model.FindingHeapCorrupted) {
			t.Errorf("the signature is %s", answer.Verdict.Signature)
		}
	}
}

func TestLogOfACallThroughAnUnboundSlot(t *testing.T) {
	t.Parallel()
	const onMusl = "libtill.so was probably built for glibc, and called a function that musl lacks: .*"
	log := func(platform, target, registers, linker string) report.Triage {
		return logParts{
			failure: "SIGSEGV (0xb) at pc=" + target + ", pid=1, tid=7", platform: platform,
			thread: mainThread + "Native frames:\nC  " + target + "\nJava frames:\n" + javaFrames + faultAt(target) + "Registers:\n" + registers,
			rest:   "Dynamic libraries:\n7f0000000000-7f0000009000 r-xp 00000000 08:01 5 /tmp/libtill.so\n7f1000000000-7f1000009000 r-xp 00000000 08:01 6 /lib/" + linker,
		}.triage(t)
	}
	const onStack = "RSP=0x00007f5000001000\nTop of Stack: (sp=0x00007f5000001000)\n0x00007f5000001000:   00007f0000005000 0000000000000000\n"
	wantCrash(t, log("", "0x3b36", onStack, "ld-musl-x86_64.so.1"), onMusl, model.FindingSymbolUnresolved)
	wantCrash(t, log("", "0x3b38", onStack, "ld-musl-x86_64.so.1"), "call through a null pointer .*")
	wantCrash(t, log("linux-aarch64", "0x3b30", "R16=0x00007f0000008000\nR17=0x3b30\nR30=0x00007f0000005000\nTop of Stack: (sp=0x00007f5000001000)\n", "ld-musl-aarch64.so.1"),
		onMusl+` in libtill.so\+0x5000, .*`, model.FindingSymbolUnresolved)
	wantCrash(t, log("linux-aarch64", "0x3b30", "R16=0x00007f0000008000\nR17=0x1\n", "ld-musl-aarch64.so.1"), "call through a null pointer .*")
	onGlibc := log("", "0x3b36", onStack, "ld-linux-x86-64.so.2")
	wantCrash(t, onGlibc, "the library /tmp/libtill.so was probably overwritten .*", model.FindingMappedFile)
	wantEvidence(t, onGlibc, "That is not proved")
}

func TestCoreOfACallThatMuslLeftUnresolved(t *testing.T) {
	t.Parallel()
	scenario := testbed.Scenario{Dir: "c/unresolved", Command: []string{"host"}}
	scenario.Script = "cc=" + testbed.Tool(t, "musl-tools", "musl-gcc") + "; $cc -shared -fPIC -Wl,-z,lazy -o libplugin.so extra/plugin.c; $cc -o host extra/host.c"
	wantCrash(t, triage(t, testbed.Native(t).Crash(t, scenario)), "libplugin.so was probably built for glibc, .* in run_plugin.*", model.FindingSymbolUnresolved)
}

func TestStackPointerFarBelowItsStack(t *testing.T) {
	t.Parallel()
	const compiled, native, far = "J 7 c2 till.Main.add()V (9 bytes) @ 0x7f0000001120", "C  [libtill.so+0x1120]  add+0x1", "; the stack pointer is 32.0 MB below the thread's stack"
	for _, c := range []struct{ frame, sp, summary string }{
		{compiled, "0x7f4ffe000000", "bad memory access in till.Main.add" + far},
		{native, "0x7f4ffe000000", "stack overflow in add.*" + far},
		{compiled, "0x7f4ffffff000", "stack overflow in till.Main.add"},
	} {
		thread := mainThread + "Stack: [0x7f5000000000,0x7f5000100000],  sp=" + c.sp + "\nNative frames:\n" + c.frame + "\n" + javaFrames + faultAt(c.sp)
		wantCrash(t, logParts{failure: segfault, thread: thread}.triage(t), c.summary)
	}
}

func TestLineBreaksInOptionsShowNothing(t *testing.T) {
	t.Parallel()
	log := madeUpLog("musl-jdk11-x86")
	const arguments, thread = "VM Arguments:\njava_command: till.Main\n", "---------------  T H R E A D"
	for _, edit := range [][]string{
		{arguments, "VM Arguments:\njvm_args: -Dtext=one\njava_command: SECRET\njava_command: till.Main\n"},
		{arguments, "VM Arguments:\njava_command: till.Main one\njvm_args: -XX:+SECRET\n"},
		{arguments, "VM Arguments:\njvm_args: -Dtext=one\njava_class_path (initial): a SECRET\njava_command: a SECRET\njava_class_path (initial): .\njava_command: till.Main\n"},
		{thread, "Command Line: -Dtext=one\nHost: two\nCurrent thread (0x10): JavaThread \"SECRET\"\nHost: any\n" + thread},
	} {
		if result := testbed.Run(t, editedLog(t, log, edit...), "--format", "json"); result.ExitCode != 0 || strings.Contains(result.Stdout, "SECRET") {
			t.Errorf("%q: got %+v", edit[1], result)
		}
	}
}

func TestCommandsOfFlagsArePrivate(t *testing.T) {
	t.Parallel()
	core := testbed.JDK(t, "17").Crash(t, logsScenario("write").WithFlags("-XX:OnError=true secret-one", "-XX:OnOutOfMemoryError=true secret-two"))
	for _, target := range []string{core.Path, logIn(t, core)} {
		public, private := testbed.Run(t, "vm", target, "--format", "json").Stdout, testbed.Run(t, "vm", target, "--properties").Stdout
		if strings.Contains(public, "secret") || !strings.Contains(public, `"OnError"`) || !strings.Contains(private, "secret-one") || !strings.Contains(private, "secret-two") {
			t.Errorf("%s: the commands are shown without --properties, or not with it", target)
		}
	}
}

func TestWrappedLogIsJoinedWithAGap(t *testing.T) {
	t.Parallel()
	log := logIn(t, testbed.JDK(t, "17").Crash(t, logged))
	want := testbed.JSON[report.Triage](t, log)
	for _, width := range []int{72, 80, 132} {
		var wrapped strings.Builder
		for line := range strings.Lines(readText(t, log)) {
			for part := range slices.Chunk([]rune(strings.TrimSuffix(line, "\n")), width) {
				wrapped.WriteString(string(part) + "\n")
			}
		}
		got := testbed.JSON[report.Triage](t, writeLog(t, wrapped.String()))
		if got.Verdict.Signature != want.Verdict.Signature || len(got.Threads) != len(want.Threads) || !strings.Contains(fmt.Sprint(got.Gaps), "were wrapped") {
			t.Errorf("at %d columns: %s, %d threads, and the gaps %v", width, got.Verdict.Signature, len(got.Threads), got.Gaps)
		}
	}
}

func TestLogWithoutItsHeading(t *testing.T) {
	t.Parallel()
	log := logIn(t, testbed.JDK(t, "17").Crash(t, logged))
	_, body, _ := strings.Cut(readText(t, log), "T H R E A D")
	want, got := testbed.JSON[report.Triage](t, log), testbed.JSON[report.Triage](t, writeLog(t, body))
	if got.Verdict.Summary != want.Verdict.Summary || got.Target.Runtime.Version != want.Target.Runtime.Version || !strings.Contains(fmt.Sprint(got.Gaps), "lacks its heading") {
		t.Errorf("got %+v of %+v with the gaps %v", got.Verdict, got.Target.Runtime, got.Gaps)
	}

	_, rest, _ := strings.Cut(readText(t, madeUpLog("musl-jdk11-x86")), "strlen+0x10\n#\n")
	if result := testbed.Run(t, writeLog(t, strings.Replace(rest, "siginfo:", "Stack: [0x0000f000,0x0001f000]", 1))); result.ExitCode != 1 || !strings.Contains(result.Stderr, "a part of a JVM's hs_err log") {
		t.Errorf("got %+v", result)
	}
}

func TestOfferedFilesWinOverTheStrippedOneThatRan(t *testing.T) {
	t.Parallel()
	scenario := logged
	scenario.Script += "; mkdir full; cp libstore.so full; strip libstore.so"
	core := testbed.JDK(t, "17").Crash(t, scenario)
	log := logIn(t, core)
	root := filepath.Dir(saved(t, "x", "", filepath.Join(core.Dir, "libstore.so"), readText(t, filepath.Join(core.Dir, "full/libstore.so"))))
	if answer := testbed.JSON[report.Triage](t, log, "--sysroot", root); !slices.Equal(ownCalls(answer), callsOfLogged(t)) || len(answer.Gaps) > 0 {
		t.Errorf("got %q with the gaps %v", ownCalls(answer), answer.Gaps)
	}
	if gaps := testbed.JSON[report.Triage](t, log, "--symbols", filepath.Join(core.Dir, "other-code")).Gaps; !strings.Contains(fmt.Sprint(gaps), "other-code/libstore.so was refused") {
		t.Errorf("got the gaps %v", gaps)
	}
}

func TestMonoConsoleKnowsAPInvokeWhoseFunctionHasNoName(t *testing.T) {
	t.Parallel()
	for module, method := range map[string]string{"libc.so.6": "Till.Count", "mono-sgen": "Till.strlen"} {
		text := "Native Crash Reporting\nGot a SIGSEGV while executing native code.\n0x7f0000001ad8 - /lib/" + module + " : \n" +
			"Memory around native instruction pointer (0x7f0000001ad8):\nManaged Stacktrace:\nat <unknown> <0xffffffff>\nat Till:strlen <0x00092>\nat Till:Count <0x00023>\n=====\n"
		if got := testbed.JSON[report.Triage](t, writeLog(t, text)).Verdict.Signature; got != "bad_access | page+0xad8 | "+method {
			t.Errorf("%s: got %s", module, got)
		}
	}
}

func TestSummaryNamesOverloadsOnce(t *testing.T) {
	t.Parallel()
	frames := "Native frames:\nC  [libc.so.6+0x1120]  memcpy+0x1\nJava frames:\nj  till.Roll.read(JI)V+0\nj  till.Roll.read(J)V+2\n"
	answer := logParts{failure: segfault, thread: mainThread + frames + javaFrames + faultAt("0x0")}.triage(t)
	wantCrash(t, answer, "use of a null pointer in memcpy, called from till.Roll.read, called from till.Main.main")
}

func TestLogKeepsNativeFramesBetweenDowncalls(t *testing.T) {
	t.Parallel()
	const downcall, upcall = "v  ~RuntimeStub::nep_invoker_blob 0x7f2000000010\n", "j  till.Main.paint()V+1\nv  ~UpcallStub::upcall_stub 0x7f2000000020\n"
	native := "Native frames:\nC  [libtill.so+0x1120]  draw+0x1\n" + upcall + "C  [libtill.so+0x1220]  main_loop+0x1\n" + javaFrames
	answer := logParts{failure: segfault, thread: mainThread + native + "Java frames:\n" + downcall + upcall + downcall + javaFrames + faultAt("0x0")}.triage(t)
	got := report.Each(crashedThread(t, answer).Frames, func(f report.Frame) string { return f.Function })
	if want := strings.Fields("draw nep_invoker_blob paint upcall_stub main_loop nep_invoker_blob main call_stub"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLogWithoutSiginfoNamesNoSender(t *testing.T) {
	t.Parallel()
	verdict := logParts{failure: "SIGSEGV (0xb) at pc=0x7f0000001120 (sent by kill), pid=1, tid=7", thread: mainThread}.triage(t).Verdict
	if !strings.Contains(verdict.Summary, "the log does not say by which") || strings.Contains(verdict.Summary, "outside") || verdict.Sender != nil {
		t.Errorf("got %+v", verdict)
	}
}

func TestPageSaysWhatALogLacks(t *testing.T) {
	t.Parallel()
	page := filepath.Join(t.TempDir(), "page.html")
	testbed.Run(t, "report", madeUpLog("musl-jdk11-x86"), "-o", page)
	if !strings.Contains(readText(t, page), "This log has no lines of methods and no locks.") {
		t.Error("the page does not say so")
	}
}
