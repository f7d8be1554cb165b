package crashtest

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// foreignCase is a mode of a scenario, and the summary of its crash. In that, LINE stands for the line that is marked
// with the mode, @name for another marked line, and STRLEN for whichever variant the CPU has.
type foreignCase struct {
	mode, summary string
	finding       model.FindingKind
	// log is the summary of the run's hs_err file, if that is checked.
	log string
	// quick cases run in make test, on the first runtime.
	quick bool
}

func (c foreignCase) pattern(t *testing.T, s testbed.Scenario, summary string) string {
	t.Helper()
	pattern := regexp.QuoteMeta(strings.ReplaceAll(summary, "LINE", "@"+c.mode))
	pattern = regexp.MustCompile(`@[\w-]+`).ReplaceAllStringFunc(pattern, func(marker string) string { return fmt.Sprint(s.Line(t, marker[1:])) })
	// Without the C library's symbols its variant has no name, and the function that was called stands for it.
	return strings.NewReplacer("STRLEN, called from label_length", `(__strlen_\w+, called from )?label_length`, "STRLEN", `(__strlen_\w+|libc\.so\.6\+0x\w+)`, "…", ".*").Replace(pattern)
}

func (c foreignCase) check(t *testing.T, runtime *testbed.Runtime, s testbed.Scenario) {
	t.Helper()
	var findings []model.FindingKind
	if c.finding != "" {
		findings = append(findings, c.finding)
	}
	core := runtime.Crash(t, s.With(c.mode))
	wantCrash(t, triage(t, core), c.pattern(t, s, c.summary), findings...)
	if c.log != "" {
		logged := testbed.JSON[report.Triage](t, core.Logs()[0])
		wantCrash(t, logged, c.pattern(t, s, c.log), findings...)
	}
}

func checkForeign(t *testing.T, runtime *testbed.Runtime, s testbed.Scenario, cases []foreignCase) {
	t.Helper()
	for _, c := range cases {
		if c.quick || testbed.Thorough() {
			t.Run(runtime.Name+"/"+c.mode, func(t *testing.T) {
				t.Parallel()
				c.check(t, runtime, s)
			})
		}
	}
}

// versions returns the first, or under Thorough all.
func versions(all ...string) []string {
	if testbed.Thorough() {
		return all
	}
	return all[:1]
}

// bindings has JNA unpack its native half under a temporary name and delete it, as it does outside Debian.
// For that, a copy of its main class looks in vain for the library that Debian installs.
func bindings(t *testing.T) testbed.Scenario {
	t.Helper()
	jars := []string{".", "dispatch.jar", testbed.Tool(t, "libjna-java", "/usr/share/java/jna.jar"), testbed.Tool(t, "libjnr-ffi-java", "/usr/share/java/jnr-ffi.jar")}
	for _, name := range []string{"jffi", "jnr-x86asm", "asm-all"} {
		jars = append(jars, "/usr/share/java/"+name+".jar")
	}
	testbed.Tool(t, "libjffi-jni", "/usr/lib/x86_64-linux-gnu/jni/libjffi-1.2.so")
	const system, folder = "/usr/lib/x86_64-linux-gnu/jni", "com/sun/jna/linux-x86-64"
	path := strings.Join(jars, ":")
	return testbed.Scenario{
		Dir: "java/bindings", CompilerFlags: []string{"-cp", path},
		Script: "mkdir -p jar/" + folder + "; cp " + system + "/libjnidispatch.system.so jar/" + folder + "/libjnidispatch.so; jar cf dispatch.jar -C jar .; rm -r jar\n" +
			"jar xf /usr/share/java/jna.jar com/sun/jna/Native.class; LC_ALL=C sed -i s/jnidispatch.system/jnidispatch.absent/ com/sun/jna/Native.class",
		Flags: []string{"-cp", path, "-Djava.library.path=" + system, "-Djna.tmpdir=.", "-XX:TieredStopAtLevel=1"},
	}
}

func TestCallsThroughJNAAndJNR(t *testing.T) {
	t.Parallel()
	const main = ", called from Bindings.main (Bindings.java:LINE)"
	for _, version := range versions("17", "11", "21", "25", "27") {
		checkForeign(t, testbed.JDK(t, version), bindings(t), []foreignCase{
			{mode: "libc", summary: "bad read in strlen" + main, log: "bad read in strlen, called from Bindings.main…", quick: true},
			{mode: "direct-tail", summary: "bad read in STRLEN, called from label_length" + main, quick: true},
			{mode: "collected", summary: "probably a callback that was collected or freed, called from notify_subscriber (meter.c:@notify)" + main, finding: model.FindingCallbackFreed},
			{
				mode: "freed-block", summary: "probably a callback that was collected or freed, called from …run_block…" + main, finding: model.FindingCallbackFreed,
				log: "probably a callback that was collected or freed, called from …run_block…", quick: true,
			},
			{mode: "generated", summary: "the bytes 60 are no instruction, …" + main, finding: model.FindingIllegalInstruction, quick: true},
			{mode: "interface", summary: "null read in read_meter" + main},
			{mode: "tail", summary: "bad read in STRLEN, called from label_length" + main},
			{mode: "direct", summary: "null read in read_meter" + main},
			{mode: "pointer", summary: "bad read in STRLEN, called from com.sun.jna.Native.getStringBytes" + main},
			{mode: "callback", summary: "null read in read_meter, called from Bindings.lambda$main$0 (Bindings.java:LINE)"},
			{mode: "wild", summary: "jump to a bad address in notify_subscriber" + main},
			{mode: "jnr", summary: "null read in read_meter" + main},
			{mode: "jnr-tail", summary: "bad read in STRLEN, called from label_length" + main, quick: true},
		})
	}
}

func panama(jdk *testbed.Runtime) testbed.Scenario {
	s := testbed.Scenario{Dir: "java/panama", Flags: []string{"-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,Panama::main"}}
	if jdk.Major == 21 {
		s.CompilerFlags, s.Flags = []string{"--enable-preview", "--release", "21"}, append(s.Flags, "--enable-preview")
	}
	return s
}

func TestCallsThroughTheForeignFunctionAPI(t *testing.T) {
	t.Parallel()
	const main = ", called from Panama.main (Panama.java:LINE)"
	for _, version := range versions("25", "21", "22", "23", "24", "26", "27") {
		jdk := testbed.JDK(t, version)
		freed := foreignCase{
			mode: "freed", summary: "a freed upcall stub, called from notify_subscriber (meter.c:@notify)" + main, finding: model.FindingCallbackFreed,
			log: "a freed upcall stub, called from notify_subscriber…, called from Panama.main…", quick: true,
		}
		if jdk.Major < 23 {
			freed.log = "probably a freed upcall stub"
		}
		checkForeign(t, jdk, panama(jdk), []foreignCase{
			freed,
			{mode: "libc", summary: "bad read in strlen" + main, quick: true},
			{mode: "hot", summary: "bad read in STRLEN, called from label_length, called from Panama.measure (Panama.java:LINE)"},
			{mode: "wrapper", summary: "bad read in STRLEN, called from label_length" + main},
			{mode: "downcall", summary: "null read in read_meter" + main},
			{mode: "upcall", summary: "null read in read_meter, called from Panama.misread (Panama.java:LINE)"},
			{mode: "wild", summary: "jump to a bad address in notify_subscriber" + main, quick: true},
		})
	}
}

// What has taken a stub's place may do anything, so a run counts only if that code itself faults.
func TestUpcallStubWhosePlaceIsTaken(t *testing.T) {
	if !testbed.Thorough() {
		t.Skip("the crash is left to chance")
	}
	t.Parallel()
	jdk := testbed.JDK(t, "25")
	s := panama(jdk)
	s.Flags = nil
	s.Check = func(core *testbed.Core) error {
		if log, err := os.ReadFile(core.Logs()[0]); err != nil || !regexp.MustCompile(`_thread_in_native[^$]*?Native frames:.*\n[vJ] `).Match(log) {
			return errors.New("the fault is not in generated code")
		}
		return nil
	}
	answer := testbed.JSON[report.Triage](t, jdk.Crash(t, s.With("replaced")).Path)
	wantCrash(t, answer, `probably a freed upcall stub, called from .*`, model.FindingCallbackFreed)
}

func TestCallsThroughPInvoke(t *testing.T) {
	t.Parallel()
	const main = ", called from Program.Main (Program.cs:LINE)"
	const collected = " that was given to native code and then collected, called from notify_subscriber (meter.c:@notify)" + main
	cases := []foreignCase{
		{mode: "collected", summary: "a delegate" + collected, finding: model.FindingCallbackFreed, quick: true},
		{mode: "libc", summary: "bad read in strlen" + main, quick: true},
		{mode: "tail", summary: "bad read in STRLEN, called from label_length" + main, quick: true},
		{mode: "delegate", summary: "bad read in STRLEN, called from label_length" + main, quick: true},
		{mode: "calli", summary: "bad read in STRLEN, called from label_length" + main},
		{mode: "plain", summary: "null read in read_meter" + main},
		{mode: "callback", summary: "null read in read_meter, called from Program.Misread (Program.cs:LINE)"},
		{mode: "wild", summary: "jump to a bad address in notify_subscriber" + main, quick: true},
		{mode: "constant", summary: "the string that meter_model returned is not the caller's to free: …, called from meter_model" + main, finding: model.FindingInteropMisuse, quick: true},
		{mode: "free", summary: "… in …free…" + main},
	}
	s := testbed.Scenario{Dir: "csharp/pinvoke"}
	for _, version := range versions("6.8", "5.14", "6.12") {
		// The report of 5.14 faults on these, and makes a NullReferenceException of that.
		checkForeign(t, testbed.Mono(t, version), s, slices.DeleteFunc(slices.Clone(cases), func(c foreignCase) bool {
			return version == "5.14" && (c.mode == "wild" || strings.Contains(strings.ToLower(c.summary), "strlen"))
		}))
	}
	if testbed.Thorough() {
		// Later releases unwind the stack for an unhandled exception, and pass over the freed code.
		checkForeign(t, testbed.Mono(t, "5.14"), s, []foreignCase{{mode: "collected-call", summary: "a delegate for Program+Display.Redraw" + collected, finding: model.FindingCallbackFreed}})
		s.Command = []string{"mono-boehm", "pinvoke.exe"}
		t.Run("boehm", func(t *testing.T) { cases[0].check(t, testbed.Mono(t, "6.12"), s) })
	}
}

// The report of this build faults on such a frame, and overwrites the registers of the first fault.
func TestFaultWhoseReportFaults(t *testing.T) {
	t.Parallel()
	s, zlib := testbed.Scenario{Dir: "csharp/pinvoke"}, foreignCase{mode: "zlib"}
	core := testbed.Mono(t, "6.12").Crash(t, s.With(zlib.mode))
	wantCrash(t, testbed.JSON[report.Triage](t, core.Path), zlib.pattern(t, s, "bad … in …crc32…, called from Program.Main (Program.cs:LINE)"))
}

func TestBrokenRulesOfJNI(t *testing.T) {
	t.Parallel()
	const callers = ", called from Java_JniCalls_breakRule (rules.c:LINE), called from JniCalls.main (JniCalls.java:@break)"
	const lookup, unattached = "a JNI look-up failed with ", "a JNIEnv was used on a thread that is not attached to the JVM: …"
	const misuse = model.FindingInteropMisuse
	for _, version := range versions("17", "8", "11", "21", "25", "27", "21-stripped") {
		jdk := testbed.JDK(t, version)
		cases := []foreignCase{
			{mode: "method", summary: lookup + "NoSuchMethodError (…report…): null read in …" + callers, log: "probably " + lookup + "NoSuchMethodError (…report…): …", finding: misuse, quick: true},
			{mode: "class", summary: lookup + "NoClassDefFoundError (shop/Receipt): null read in …" + callers, finding: misuse},
			{mode: "field", summary: lookup + "NoSuchFieldError (…total…): null read in …" + callers, finding: misuse},
			{mode: "null", summary: "null read in …" + callers, log: "null read in …"},
			{mode: "own", summary: "null write in Java_JniCalls_breakRule, called from JniCalls.main (JniCalls.java:@break)", log: "null write in …", quick: true},
		}
		// In other releases these calls do no harm, or leave no copy of the argument.
		if jdk.Major >= 17 {
			cases = append(cases, foreignCase{mode: "borrowed", summary: unattached + "called from borrow_env (rules.c:LINE)", finding: misuse, quick: true})
		}
		if jdk.Major == 17 {
			cases = append(cases, foreignCase{mode: "detached", summary: unattached + "called from use_after_detach (rules.c:LINE)", log: unattached, finding: misuse})
		}
		if slices.Contains([]string{"11", "21", "25"}, version) {
			cases = append(cases, foreignCase{mode: "deleted", summary: "a deleted or cleared JNI reference was used: null read in jni_GetObjectClass" + callers, finding: misuse})
		}
		checkForeign(t, jdk, testbed.Scenario{Dir: "java/jnicalls"}, cases)
	}
}
