package hserr

import (
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"corewalk/internal/model"
	"corewalk/internal/testbed"
)

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// madeUpLogs are those of other systems, from their first mark on.
func madeUpLogs(t testing.TB) (logs []string) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(testbed.Root(), "testdata/logs/*.log"))
	for _, path := range paths {
		_, log, _ := strings.Cut(readFile(t, path), "\n")
		logs = append(logs, log)
	}
	if len(logs) == 0 {
		t.Fatal("found no logs")
	}
	return logs
}

func realLog(t testing.TB) string {
	t.Helper()
	core := testbed.JDK(t, "17").Crash(t, testbed.Scenario{Dir: "java/hello", Args: []string{"crash"}})
	return readFile(t, core.Logs()[0])
}

// everything asks a log all that it can tell.
func everything(log *Log) []any {
	outcome := log.Outcome(nil)
	state, _ := log.State(false)
	return []any{log.Target(), log.Time(), log.Program(), outcome, log.Threads(outcome.Reporter), log.Mappings(), log.Libraries(), log.Context().Registers, state, log.Core()}
}

func mustParse(t *testing.T, text string) *Log {
	t.Helper()
	log, err := Parse([]byte(text))
	if err != nil || !Is([]byte(text)) {
		t.Fatalf("it is not taken for a log: %v\n%.300s", err, text)
	}
	return log
}

func eachLine(format func(number int, line string) string) func(string) string {
	return func(text string) string {
		var changed strings.Builder
		for i, line := range strings.Split(strings.TrimSuffix(text, "\n"), "\n") {
			changed.WriteString(format(i, line) + "\n")
		}
		return changed.String()
	}
}

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

func TestPastedLogReadsTheSame(t *testing.T) {
	replace := func(from, to string) func(string) string {
		return func(text string) string { return strings.ReplaceAll(text, from, to) }
	}
	heading := func(text string) string {
		before, _, _ := strings.Cut(text, "-----")
		return before
	}
	forms := map[string]func(string) string{
		"CRLF": replace("\n", "\r\n"), "CR": replace("\n", "\r"), "blank lines doubled": replace("\n", "\n\n"),
		"no blank lines": replace("\n\n", "\n"), "tabs for runs of spaces": replace("  ", "\t"), "spaces for tabs": replace("\t", "    "),
		"no-break spaces": replace("  ", " \u00a0"), "HTML": html.EscapeString, "one JSON string": func(text string) string { return `{"body":` + quoted(text) + "}\n" },
		"single spaces":    func(text string) string { return regexp.MustCompile(`[ \t]+`).ReplaceAllString(text, " ") },
		"no final newline": func(text string) string { return strings.TrimRight(text, "\n") },
		"byte order mark":  func(text string) string { return "\ufeff" + text },
		"UTF-16": func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		},
		"fenced":               func(text string) string { return "## It crashed\n\nSee:\n```text\n" + text + "```\nThanks\n" },
		"after its heading":    func(text string) string { return "starting\n" + heading(text) + "$ cat hs_err_pid1.log\n" + text },
		"before its heading":   func(text string) string { return text + heading(text) },
		"rendered as Markdown": func(text string) string { return regexp.MustCompile(`(?m)^# *`).ReplaceAllString(text, "") },
		"indented":             eachLine(func(_ int, line string) string { return "    " + line }),
		"quoted":               eachLine(func(_ int, line string) string { return strings.TrimSpace("> > " + line) }),
		"numbered":             eachLine(func(i int, line string) string { return fmt.Sprintf("%6d\t%s", i+1, line) }),
		"coloured":             eachLine(func(_ int, line string) string { return "\x1b[36mshop-1  |\x1b[0m " + line }),
		"coloured in one line": replace("# Java VM:", "\x1b[1m# Java VM:\x1b[0m"),
		"kubectl": eachLine(func(i int, line string) string {
			return fmt.Sprintf("[pod/shop-7d9/app] 2024-03-04T09:15:00.%dZ %s", i*977, line)
		}),
		"changing words": eachLine(func(i int, line string) string { return fmt.Sprintf("%c%x INFO %s", 'g'+i%9, i*40503, line) }),
		"docker's JSON": eachLine(func(i int, line string) string {
			return fmt.Sprintf(`{"log":%s,"time":"09:15:%d"}`, quoted(line+"\n"), i)
		}),
		"journald": eachLine(func(i int, line string) string {
			return fmt.Sprintf("Mar 04 09:15:%02d host java[81]: %s\nMar 04 09:15:%02d host cron[9]: j  other.Program.run()V+1", i%60, line, i%60)
		}),
	}
	for _, text := range append(madeUpLogs(t), realLog(t)) {
		want := everything(mustParse(t, text))
		for name, form := range forms {
			t.Run(name, func(t *testing.T) {
				for i, got := range everything(mustParse(t, form(text))) {
					if !reflect.DeepEqual(got, want[i]) {
						t.Errorf("got %+v\nwant %+v", got, want[i])
					}
				}
			})
		}
	}
}

func TestFirstOfSeveralLogsIsReadWithAWarning(t *testing.T) {
	logs := madeUpLogs(t)
	first, both := mustParse(t, logs[0]), mustParse(t, logs[0]+logs[1])
	if !reflect.DeepEqual(first.Outcome(nil), both.Outcome(nil)) || len(both.Target().Warnings) != 1 || len(first.Target().Warnings) != 0 {
		t.Errorf("got %+v with the warnings %q", both.Outcome(nil), both.Target().Warnings)
	}
}

func TestTextThatOnlyMentionsALogIsNone(t *testing.T) {
	for _, text := range []string{
		"", "pid=1\n", `if (line.contains("# ` + fatalBanner + `:")) {` + "\n", "We saw: " + fatalBanner + ", and restarted.\n",
		"\x00\x01binary\n#\n# " + fatalBanner + ":\n", "# Error (see above), pid=1, tid=2 and so on\n",
	} {
		if Is([]byte(text)) {
			t.Errorf("%q is taken for a log", text)
		}
	}
}

// isLess reports whether a part of a log says nothing that the whole does not.
func isLess(part, whole *model.Crash) bool {
	a, b := part.Signal, whole.Signal
	sameCause := part.Cause == whole.Cause || part.Cause == model.CauseFault && !a.HasAddr && b.Fault
	sameSignal := a.Name == b.Name && (!a.HasAddr || a.Addr == b.Addr) && (a.Access == "" || a.Access == b.Access)
	message, _, _ := strings.Cut(whole.Message, " (") // the place comes some lines after a lack of memory
	for _, frame := range part.Thread.Frames {
		if !slices.ContainsFunc(whole.Thread.Frames, func(f *model.Frame) bool {
			return f.Class == frame.Class && (f.Function == frame.Function || frame.Function == "") && f.ModuleOffset == frame.ModuleOffset
		}) {
			return false
		}
	}
	return sameCause && sameSignal && strings.HasPrefix(part.Message, message) && (part.Subject == "" || part.Subject == whole.Subject)
}

func TestCutLogSaysLessAndNothingElse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const heapFull = "#\n# " + fatalBanner + ":\n#\n#  Internal Error (debug.cpp:271), pid=1, tid=2\n#  fatal error: OutOfMemory encountered: Java heap space\n" +
		"#\n# JRE version: (17.0.1+1)\nvm_info:\n"
	for _, text := range append(madeUpLogs(t), realLog(t), heapFull) {
		whole, end := mustParse(t, text).Outcome(nil).Crash, strings.Index(text, "vm_info:")
		refusedUpTo := strings.Index(text, "JRE version")
		for cut := 0; cut < end; cut += 1 + random.IntN(1+cut*cut/(1<<20)) {
			log, err := Parse([]byte(text[:cut]))
			if err != nil {
				if cut > refusedUpTo {
					t.Fatalf("cut at %d: %v", cut, err)
				}
				continue
			}
			everything(log)
			if outcome := log.Outcome(nil); !isLess(outcome.Crash, whole) || len(outcome.Gaps) == 0 {
				t.Fatalf("cut after %q: got %+v with the gaps %v\nwant no more than %+v", text[max(0, cut-80):cut], outcome.Crash, outcome.Gaps, whole)
			}
		}
	}
}

func TestFunctionsAreSpelledAsInACore(t *testing.T) {
	for logged, want := range map[string]string{
		"Java_Shop_pay": "Java_Shop_pay", "work.part.0": "work", "_ZN4shop3payEi": "shop::pay",
		"invoke(JNIEnv_*, void (*)(int)) [clone .constprop.1]":     "invoke",
		"oopDesc* G1::copy<true, (Kind)1>(oopDesc*) const":         "G1::copy<true, (Kind)1>",
		"(anonymous namespace)::scan(char const*)":                 "(anonymous namespace)::scan",
		"shop::name[abi:cxx11]() const &":                          "shop::name",
		"operator new(unsigned long)":                              "operator new",
		"bool shop::operator< <int>(int, int)":                     "shop::operator< <int>",
		"shop::run(int)::{lambda(int)#1}::operator()(int) const":   "shop::run(int)::{lambda(int)#1}::operator()",
		"non-virtual thunk to Shop::close()":                       "non-virtual thunk to Shop::close",
		"void*ChunkPool::allocate(unsigned long,AllocFailEnum)":    "ChunkPool::allocate",
		"-[NSWindow setFrame:display:]":                            "-[NSWindow setFrame:display:]",
		"core::ptr::drop_in_place<alloc::vec::Vec<(u8, u8)>>::run": "core::ptr::drop_in_place<alloc::vec::Vec<(u8, u8)>>::run",
	} {
		if got := bareName(logged); got != want {
			t.Errorf("%s: got %s, want %s", logged, got, want)
		}
	}
}

func TestFailuresThatTheJVMFinds(t *testing.T) {
	const frames = "#\nCurrent CompileTask:\nC2:  93  1 %  b  4  shop.Shop::serve @ 5 (27 bytes)\nStack: [0x1000,0x2000]\nNative frames:\n" +
		"V  [libjvm.so+0x10]  VMError::report_and_die()+0x1\nV  [libjvm.so+0x20]  report_fatal(char const*)+0x1\nV  [libjvm.so+0x30]  Node::check()+0x1\nj  Shop.fill()V+3\n"
	for heading, want := range map[string]string{
		"Internal Error (src/opto/node.cpp:12), pid=1, tid=2\n#  guarantee(n != nullptr) failed: no node\nat depth 3\n": "assertion in Node::check: guarantee(n != nullptr) failed: no node\nat depth 3 (node.cpp:12)",
		"Internal Error (node.cpp:12), pid=1, tid=2\n#  Error: ShouldNotReachHere()\n":                                  "assertion in Node::check: ShouldNotReachHere() (node.cpp:12)",
		"INVALID (0xe0000000) at pc=0x0, pid=1, tid=2\n#  fatal error: OutOfMemory encountered: Java heap space\n":      "out_of_memory in Shop.fill: fatal error: OutOfMemory encountered: Java heap space",
	} {
		crash := mustParse(t, "#  "+heading+frames).Outcome(nil).Crash
		if got := fmt.Sprintf("%s in %s: %s", crash.Cause, crash.Thread.Frames[*crash.Thread.AtFault].Name(), crash.Message); got != want || crash.Subject != "shop.Shop.serve" {
			t.Errorf("got %q for %s, want %q", got, crash.Subject, want)
		}
	}
}

func TestCollectorDoesNotTakeTheFramesOfTheThreadThatItScans(t *testing.T) {
	const text = "#  SIGSEGV (0xb) at pc=0x7f10, pid=1, tid=2\nCurrent thread (0x10):  GCTaskThread \"GC Thread#0\" [stack: 0x1000,0x2000] [id=2]\n" +
		"Native frames:\nV  [libjvm.so+0x30]  frame::oops_do()+0x1\nJavaThread 0x20 (nid = 3) was being processed\nJava frames:\nj  Shop.fill()V+3\n"
	if thread := mustParse(t, text).Outcome(nil).Reporter; len(thread.Frames) != 1 || thread.Name != "GC Thread#0" {
		t.Errorf("got %+v", thread)
	}
}

func TestDowncallTargetHasTheNameOfItsFrame(t *testing.T) {
	const text = "#  SIGSEGV (0xb) at pc=0x7f14, pid=1, tid=2\nRegister to memory mapping:\nR10=0x7f10: _IO_fclose+0x0 in /lib/libc.so.6 at 0x7000\n"
	if got := mustParse(t, text).downcallTarget([]*model.Frame{{Function: "fclose", PC: 0x7f14, FunctionOffset: 4}}); got != "fclose" {
		t.Errorf("got %s", got)
	}
}

func TestFlagsGoOnAfterAListOfSeveralLines(t *testing.T) {
	const text = `#  SIGSEGV (0xb) at pc=0x7f10, pid=1, tid=2
VM Arguments:
jvm_args: -Dpin=1 -XX:CompileCommand=quiet -XX:CompileCommand=exclude,Shop::main -XX:-TieredCompilation
[Global flags]
ccstrlist CompileCommand        = quiet
          CompileCommand       += exclude,Shop::main     {product} {command line}
   size_t MaxHeapSize           = 67108864               {product} {ergonomic}
     bool TieredCompilation     = false               {pd product} {command line}
`
	log := mustParse(t, text)
	if flags := log.Program().Flags; !slices.Equal(flags, []string{"-XX:CompileCommand=…", "-XX:CompileCommand=…", "-XX:-TieredCompilation"}) || log.maxHeap() != 64<<20 {
		t.Errorf("got %q and a heap of %d", flags, log.maxHeap())
	}
}

func FuzzParse(f *testing.F) {
	for _, log := range madeUpLogs(f) {
		f.Add([]byte(log))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		Is(data)
		if log, err := Parse(data); err == nil {
			everything(log)
			if thread := log.Outcome(nil).Reporter; thread.AtFault != nil && *thread.AtFault >= len(thread.Frames) {
				t.Errorf("frame %d of %d is at fault", *thread.AtFault, len(thread.Frames))
			}
		}
	})
}

func BenchmarkOutcome(b *testing.B) {
	data := []byte(realLog(b))
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		if log, err := Parse(data); err != nil || !Is(data) || log.Outcome(nil).Crash == nil || log.Target().PID == 0 {
			b.Fatal(err)
		}
	}
}
