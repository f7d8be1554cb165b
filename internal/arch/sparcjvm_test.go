package arch_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// These tests read a real JVM on SPARC Linux, running the programs in testdata/foreign/yard and mill.

// sparcRun is one core of the JVM, or its pack.
type sparcRun struct {
	name     string
	operands target
	isCore   bool
	// compiler is that of the program's hot methods, or empty.
	compiler string
}

// log returns what the JVM printed.
func (r sparcRun) log(t *testing.T) string {
	t.Helper()
	if r.isCore {
		return read(t, fresh("sparc", "out", r.name+".log"))
	}
	return read(t, committed("sparc", r.name+".log"))
}

// eachRun tests the committed packs whose names match, and under make foreign-sparc the cores too.
func eachRun(t *testing.T, pattern string, test func(*testing.T, sparcRun)) {
	t.Helper()
	paths, _ := filepath.Glob(committed("sparc", "*.pack"))
	if fresh("sparc") != "" {
		cores, _ := filepath.Glob(fresh("sparc", "out", "*.core"))
		paths = append(paths, cores...)
	}
	names, found := regexp.MustCompile(`^((?:`+pattern+`)(?:32|64)-(\w+))\.(pack|core)$`), 0
	for _, path := range paths {
		if m := names.FindStringSubmatch(filepath.Base(path)); m != nil {
			run := sparcRun{name: m[1], operands: target{path}, isCore: m[3] == "core", compiler: map[string]string{"c1": "C1", "c2": "C2", "mixed": "C2"}[m[2]]}
			if run.isCore {
				run.operands = freshCore("sparc", run.name)
			}
			found++
			t.Run(m[0], func(t *testing.T) { test(t, run) })
		}
	}
	if found == 0 {
		t.Fatalf("no target matches %s", names)
	}
}

// idleRuns are those in which the JVM printed its threads and its histogram.
const idleRuns = "idle|parallel|cms|garbagefirst|wide"

// whole returns the threads of a target of which everything must be read.
func (r sparcRun) whole(t *testing.T) []report.Thread {
	t.Helper()
	stacks := testbed.JSON[report.Stacks](t, r.operands.after("stacks", "--locals")...)
	if len(stacks.Gaps) > 0 {
		t.Fatalf("gaps %+v", stacks.Gaps)
	}
	return stacks.Threads
}

// yardFrame returns a thread's youngest frame in a function, and its number.
func yardFrame(t *testing.T, threads []report.Thread, name, function string) (report.Frame, int) {
	t.Helper()
	for _, thread := range threads {
		if i := slices.IndexFunc(thread.Frames, func(f report.Frame) bool { return f.Function == function }); thread.Name == name && i >= 0 {
			return thread.Frames[i], i
		}
	}
	t.Fatalf("no thread %q is in %s", name, function)
	return report.Frame{}, 0
}

// localsOf gives a frame's values without their addresses, and the reasons for those that it lacks.
func localsOf(frame report.Frame) map[string]string {
	values := map[string]string{}
	for _, local := range frame.Locals {
		values[local.Name] = regexp.MustCompile(`@0x\w+`).ReplaceAllString(local.Value+local.Unavailable, "")
	}
	return values
}

func checkLocals(t *testing.T, frame report.Frame, compiler string, want map[string]string) {
	t.Helper()
	if diff := cmp.Diff(want, localsOf(frame)); diff != "" || frame.Compiler != compiler {
		t.Errorf("%s, compiled by %q, has the locals (-want +got):\n%s", frame.Function, frame.Compiler, diff)
	}
}

// dumpedThreads reads a thread dump: by name, each Java thread's state, frames and locks. A collection has
// moved the objects since, and the JVM can't tell what a compiled Object.wait waits on.
func dumpedThreads(dump string) map[string][]string {
	dump, _, _ = strings.Cut(dump, "Found one Java-level deadlock")
	threads := map[string][]string{}
	for _, entry := range regexp.MustCompile(`(?m)^"(.*)" #\d+ .*\n((?:[ \t].*\n)+)`).FindAllStringSubmatch(dump, -1) {
		threads[entry[1]] = strings.Split(regexp.MustCompile(`\t- waiting on .*\n|<0x\w+>`).ReplaceAllString(entry[2], ""), "\n")
	}
	return threads
}

func TestForeignSPARCStacksEqualThreadDump(t *testing.T) {
	eachRun(t, idleRuns, func(t *testing.T, run sparcRun) {
		answer := testbed.Run(t, run.operands.after("stacks", "--format", "jstack")...)
		want := dumpedThreads(run.log(t))
		if diff := cmp.Diff(want, dumpedThreads(answer.Stdout)); diff != "" || len(want) < 20 || answer.ExitCode != 0 {
			t.Errorf("exit code %d, %d threads (-JVM +corewalk):\n%s%s", answer.ExitCode, len(want), diff, answer.Stderr)
		}
		var cycles []string
		for _, deadlock := range testbed.JSON[report.Locks](t, run.operands.after("locks")...).Deadlocks {
			cycles = append(cycles, strings.Join(slices.Sorted(slices.Values(deadlock.Threads)), " "))
		}
		if slices.Sort(cycles); !slices.Equal(cycles, []string{"left right", "north south"}) {
			t.Errorf("the deadlocks are %q", cycles)
		}
	})
}

func TestForeignSPARCLocals(t *testing.T) {
	eachRun(t, idleRuns, func(t *testing.T, run sparcRun) {
		threads := run.whole(t)
		hold, _ := yardFrame(t, threads, "values", "hold")
		checkLocals(t, hold, run.compiler, map[string]string{
			"z": "true", "b": "-3", "c": "'x'", "s": "-300", "i": "123456789", "l": "81985529216486895", "f": "1.5", "d": "-2.25",
			"text": `"text"`, "numbers": "int[3] {1, 2, 3}", "twice": "163971058432973790", "half": "-1.125", "negated": "-123456789",
		})
		rest, _ := yardFrame(t, threads, "values", "rest")
		checkLocals(t, rest, "", map[string]string{"width": "3", "height": "4", "area": "12", "volume": "60"})
		charge, _ := yardFrame(t, threads, "deoptimized", "charge")
		checkLocals(t, charge, run.compiler, map[string]string{"amount": "21", "due": "21"})
		locked, _ := yardFrame(t, threads, "native blocked", "stayLocked")
		if compiled := run.compiler != ""; charge.Deoptimized != compiled || (locked.Kind == model.FrameJIT) != compiled {
			t.Errorf("the frames are %+v and %+v", charge, locked)
		}
	})
}

// TestForeignSPARCFrame takes a stack apart from the C function that waits down to the method with many values.
func TestForeignSPARCFrame(t *testing.T) {
	eachRun(t, "idle", func(t *testing.T, run sparcRun) {
		_, number := yardFrame(t, run.whole(t), "values", "Java_Yard_stay")
		var frames []report.FrameDetail
		for i := range 4 {
			frame := testbed.JSON[report.FrameDetail](t, append(run.operands.after("frame"), "values", fmt.Sprint(number+i))...)
			if frames = append(frames, frame); len(frame.Gaps) > 0 || frame.SP+report.Addr(frame.Size) != frame.FP {
				t.Errorf("%s has the sp %v, the fp %v and %d bytes; gaps %v", frame.Frame.Function, frame.SP, frame.FP, frame.Size, frame.Gaps)
			}
		}
		native, rest, hold := frames[1], frames[2], frames[3]
		if native.Frame.Function != "stay" || native.FP != rest.SP || rest.FP != hold.SP || hold.UnextendedSP <= hold.SP || rest.ReturnAddress != hold.PC {
			t.Errorf("these frames don't join: %+v", frames)
		}
		if len(hold.Monitors) != 1 || !strings.HasSuffix(hold.Monitors[0].Value, "{1, 2, 3}") {
			t.Errorf("the monitors are %+v", hold.Monitors)
		}
		// In 64 bits an int fills its register, or the upper half of its slot.
		for _, known := range []struct {
			in    report.FrameDetail
			name  string
			value report.Addr
		}{{rest, "area", 12}, {rest, "width", 3}, {hold, "i", 123456789}} {
			if slot := slotOf(known.in, known.name); slot.Value != known.value && slot.Value>>32 != known.value {
				t.Errorf("%s is in %+v", known.name, slot)
			}
		}
		if slot := slotOf(hold, "text"); !slot.Reference || slot.Object != `"text"` {
			t.Errorf("the text is in %+v", slot)
		}
	})
}

func slotOf(frame report.FrameDetail, variable string) report.Slot {
	for _, slot := range frame.Slots {
		if slices.Contains(strings.Split(slot.Use, ", "), variable) {
			return slot
		}
	}
	return report.Slot{}
}

func TestForeignSPARCLocalsAtSafepoint(t *testing.T) {
	eachRun(t, "safepoint", func(t *testing.T, run sparcRun) {
		threads := run.whole(t)
		for _, i := range []int32{1, 2} {
			spin, _ := yardFrame(t, threads, fmt.Sprint("spinner ", i), "spin")
			// The other sums follow from the number of rounds. The interpreter can stop within one.
			got := localsOf(spin)
			whole, _ := strconv.ParseFloat(got["whole"], 64)
			var sum int32
			var total int64
			var part float32
			round := func() {
				sum += sum ^ i + (sum | -22) + (sum & 333) + 1 + sum&1
				total += total ^ 0x123456789abcdef + (total | -5_000_000_000)
				part += 1.5
			}
			for range int(whole / -2.25) {
				round()
			}
			want := map[string]string{
				"i": fmt.Sprint(i), "j": "-22", "k": "333", "l": "81985529216486895", "m": "-5000000000", "f": "1.5", "d": "-2.25",
				"text": `"text"`, "row": "java.lang.Object[2]", "numbers": "int[3] {1, 2, 3}", "whole": got["whole"],
			}
			sums := func() map[string]string {
				return map[string]string{"sum": fmt.Sprint(sum), "total": fmt.Sprint(total), "part": strconv.FormatFloat(float64(part), 'f', 1, 32)}
			}
			maps.Copy(want, sums())
			round()
			for name, next := range sums() {
				if run.compiler == "" && got[name] == next {
					want[name] = next
				}
			}
			checkLocals(t, spin, run.compiler, want)
		}
	})
}

func TestForeignSPARCCrash(t *testing.T) {
	source := testbed.Scenario{Dir: "foreign/yard"}
	// The VM aborts once it has written its log, unless it dies of a misaligned read on the way.
	layers := regexp.MustCompile(`VMError::report_and_die .* <SIGSEGV> Java_Yard_poke poke callback call_stub .* Java_Yard_enter enter handle serve main call_stub .* JavaMain$`)
	eachRun(t, "crash", func(t *testing.T, run sparcRun) {
		answer, thread := crashed(t, run.operands)
		if !layers.MatchString(chain(thread)) || !strings.HasPrefix(answer.Verdict.Summary, "null write in Java_Yard_poke") {
			t.Fatalf("%q with the stack %q", answer.Verdict.Summary, chain(thread))
		}
		if count := strings.Count(testbed.Run(t, run.operands.after("stacks", "--format", "jstack")...).Stdout, "at Yard."); count != 6 {
			t.Errorf("%d frames of Yard, want 6", count)
		}
		for function, marker := range map[string]string{
			"Java_Yard_poke": "fault", "callback": "callback", "Java_Yard_enter": "enter", "handle": "handle", "serve": "serve", "main": "main",
		} {
			if frame, _ := yardFrame(t, answer.Threads, "main", function); frame.Line != source.Line(t, marker) {
				t.Errorf("%s is at line %d", function, frame.Line)
			}
		}
		callback, _ := yardFrame(t, answer.Threads, "main", "callback")
		checkLocals(t, callback, run.compiler, map[string]string{"depth": "42", "label": `"A-42"`})
	})
}

// Linux saves no pc for a thread whose stack has overflowed with no room for a handler.
func TestForeignSPARCOverflowWithoutPC(t *testing.T) {
	check := func(t *testing.T, operands target, want string) {
		t.Helper()
		answer := testbed.JSON[report.Triage](t, operands.after("triage")...)
		thread := answer.Threads[slices.IndexFunc(answer.Threads, func(t report.Thread) bool { return t.TID == answer.Verdict.TID })]
		if !strings.HasPrefix(answer.Verdict.Summary, "stack overflow") || thread.Complete || !strings.Contains(thread.Problem, "neither its pc") ||
			!regexp.MustCompile(want).MatchString(chain(thread)) || slices.ContainsFunc(thread.Frames, func(f report.Frame) bool { return f.PC == 0 }) {
			t.Errorf("%q with the stack %q: %s", answer.Verdict.Summary, chain(thread), thread.Problem)
		}
		if text := testbed.Run(t, operands...).Stdout; strings.Contains(text, "in Java code") {
			t.Errorf("the fault was in C:\n%s", text)
		}
	}
	eachRun(t, "overflow", func(t *testing.T, run sparcRun) { check(t, run.operands, "^overflow main call_stub .* JavaMain$") })
	for _, name := range []string{"chains32-unhandled-overflow", "chains64-unhandled-overflow"} {
		eachForm(t, "sparc", name, func(t *testing.T, operands target) { check(t, operands, "^$") })
	}
}

func TestForeignSPARCEndlessLeaves(t *testing.T) {
	stacksOf := func(t *testing.T, operands target) (stacks []string) {
		t.Helper()
		for _, thread := range testbed.JSON[report.Stacks](t, operands.after("stacks")...).Threads {
			if thread.Complete {
				stacks = append(stacks, fmt.Sprint(len(thread.Frames), " ", chain(thread)))
			}
		}
		return slices.Sorted(slices.Values(stacks))
	}
	const start = " start_thread __thread_start"
	for _, bits := range []string{"32", "64"} {
		eachForm(t, "sparc", "spin"+bits, func(t *testing.T, operands target) {
			want := []string{"4 count calls_count" + start, "4 count_on calls_pointer" + start, "4 yield_and_count calls_yielder" + start}
			if got := stacksOf(t, operands); len(got) != 4 || !slices.Equal(got[:3], want) {
				t.Errorf("the complete stacks are %q", got)
			}
		})
		// With no symbols, nothing tells where a function begins that was called through a pointer.
		eachForm(t, "sparc", "stripped"+bits, func(t *testing.T, operands target) {
			if got := stacksOf(t, operands); !slices.Equal(got, []string{"4 ", "4 ", "8 "}) {
				t.Errorf("the complete stacks are %q", got)
			}
		})
	}
}

// millCalls checks frames against the source of Mill.
type millCalls struct{ lines []string }

// mayCall reports whether a method's line, or any of its lines if that is not known, calls a function.
func (m millCalls) mayCall(caller report.Frame, callee string) bool {
	call := regexp.MustCompile(`[ .(]` + regexp.QuoteMeta(callee) + `\(`)
	if caller.Line == 0 {
		return false
	}
	line := m.lines[caller.Line-1]
	if _, body, oneLiner := strings.Cut(line, ") { "); oneLiner {
		line = body
	}
	return call.MatchString(" " + line)
}

// problem says what is false in the stack of one of Mill's threads, or is empty.
func (m millCalls) problem(thread report.Thread) string {
	var callee string
	for _, frame := range thread.Frames {
		switch id := localsOf(frame)["id"]; {
		case strings.HasPrefix(frame.Function, "Java_Mill_"):
			callee = frame.Function
			continue
		case !strings.HasPrefix(frame.Class, "Mill"):
			continue
		case frame.NativeMethod:
			if callee != "" && callee != "Java_Mill_"+frame.Function {
				return frame.Function + " does not call " + callee
			}
		case callee != "" && !m.mayCall(frame, callee):
			return fmt.Sprintf("%s does not call %s at line %d", frame.Function, callee, frame.Line)
		case regexp.MustCompile(`^-?\d+$`).MatchString(id) && "mill "+id != thread.Name:
			return frame.Function + " has the id " + id
		}
		callee = frame.Function
	}
	if thread.Complete && callee != "run" {
		return "it begins in " + callee
	}
	return ""
}

func TestForeignSPARCRunningThreads(t *testing.T) {
	calls := millCalls{strings.Split(read(t, committed("mill", "Mill.java")), "\n")}
	eachRun(t, "running|traps|barriers|few", func(t *testing.T, run sparcRun) {
		var all, incomplete, inMode, trapped int
		places := map[report.Addr]bool{}
		for _, thread := range testbed.JSON[report.Stacks](t, run.operands.after("stacks", "--locals")...).Threads {
			if !strings.HasPrefix(thread.Name, "mill ") {
				continue
			}
			if problem := calls.problem(thread); problem != "" {
				t.Errorf("%s: %s: %s", thread.Name, problem, chain(thread))
			}
			if !thread.Complete {
				incomplete++
				t.Logf("%s: %s: %s", thread.Name, thread.Problem, chain(thread))
			}
			if slices.ContainsFunc(thread.Frames, func(f report.Frame) bool { return f.Function == "step" && f.Compiler == run.compiler }) {
				inMode++
			}
			if strings.Contains(chain(thread), "UncommonTrapBlob") {
				trapped++
			}
			all, places[thread.Frames[0].PC] = all+1, true
		}
		t.Logf("%d of %d stacks are incomplete; they stand at %d places", incomplete, all, len(places))
		if incomplete*200 > all {
			t.Error("that is more than 0.5%")
		}
		// Threads that deoptimize queue for the VM's locks, and so stand at few places.
		if traps := strings.HasPrefix(run.name, "traps"); inMode < all/3 || traps && trapped == 0 || !traps && len(places) < 100 {
			t.Errorf("the program did not run as meant: %d threads in the chosen code, %d in a trap", inMode, trapped)
		}
	})
}
