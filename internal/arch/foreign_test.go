package arch_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// These tests read packs of real kernel cores. Under make foreign-cores they read the cores too.

// target is the operands that name a core or a pack.
type target []string

func (operands target) after(command ...string) []string { return slices.Concat(command, operands) }

// fresh returns the path of something that the emulator left, or "" if it has not run.
func fresh(cpu string, elements ...string) string {
	if dir := os.Getenv("COREWALK_FOREIGN"); dir != "" {
		return filepath.Join(append([]string{dir, cpu}, elements...)...)
	}
	return ""
}

func freshCore(cpu, name string) target {
	return target{fresh(cpu, "out", name+".core"), "--sysroot", fresh(cpu, "root")}
}

func committed(elements ...string) string {
	return filepath.Join(append([]string{testbed.Root(), "testdata", "foreign"}, elements...)...)
}

func eachForm(t *testing.T, cpu, name string, test func(*testing.T, target)) {
	t.Run(name+".pack", func(t *testing.T) { test(t, target{committed(cpu, name+".pack")}) })
	if fresh(cpu) != "" {
		t.Run(name+".core", func(t *testing.T) { test(t, freshCore(cpu, name)) })
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// chain lists a thread's named calls, with a run of one function as one.
func chain(thread report.Thread) string {
	var names []string
	for _, frame := range thread.Frames {
		if frame.Kind == model.FrameSignal {
			names = append(names, "<"+frame.Signal+">")
		} else if frame.Function != "" && frame.Function != "store" { // which only DWARF shows
			names = append(names, frame.Function)
		}
	}
	return strings.Join(slices.Compact(names), " ")
}

// crashed checks that everything was read, and returns the verdict and the thread that it is about.
func crashed(t *testing.T, operands target) (report.Triage, report.Thread) {
	t.Helper()
	answer := testbed.JSON[report.Triage](t, operands.after("triage")...)
	stacks := testbed.JSON[report.Stacks](t, operands.after("stacks", "--locals")...)
	i := slices.IndexFunc(stacks.Threads, func(thread report.Thread) bool { return thread.TID == answer.Verdict.TID })
	if answer.Verdict.Kind != model.VerdictCrash || answer.Verdict.Signal != "SIGSEGV" || len(answer.Gaps)+len(stacks.Gaps) > 0 || i < 0 ||
		slices.ContainsFunc(stacks.Threads, func(thread report.Thread) bool { return !thread.Complete }) {
		t.Fatalf("verdict %+v, gaps %v %v", answer.Verdict, answer.Gaps, stacks.Gaps)
	}
	answer.Threads = stacks.Threads
	return answer, stacks.Threads[i]
}

func TestForeignC(t *testing.T) {
	const aborts, start = "raise abort give_up ", "inner middle outer main __libc_start_main _start"
	modes := map[string][2]string{
		"nested":   {aborts + "on_info <SIGSEGV> poke on_info_poke <SIGUSR1> raise send_usr1 " + start, "null write in"},
		"plain":    {aborts + "on_signal <SIGSEGV> poke " + start, " in "},
		"null":     {aborts + "on_info <SIGSEGV> " + start, "call through a null pointer in inner"},
		"overflow": {aborts + "on_info <SIGSEGV> recurse " + start, "stack overflow in recurse"},
		"vdso":     {"__kernel_clock_gettime clock_gettime read_clock " + start, "called from read_clock"},
	}
	check := func(cpu, name, mode, arch string) {
		eachForm(t, cpu, name, func(t *testing.T, operands target) {
			answer, thread := crashed(t, operands)
			if want := modes[mode]; chain(thread) != want[0] || !strings.Contains(answer.Verdict.Summary, want[1]) || answer.Target.Arch != arch {
				t.Errorf("on %s, %q with the stack %q; want %q", answer.Target.Arch, answer.Verdict.Summary, chain(thread), want)
			}
			if resting := slices.DeleteFunc(answer.Threads, func(t report.Thread) bool { return chain(t) != "pause rest worker" }); len(resting) != 2 {
				t.Errorf("%d threads rest, want 2", len(resting))
			}
		})
	}
	for bits, arch := range map[string]string{"32": "sparc", "64": "sparc64"} {
		check("sparc", "bare"+bits+"-nested", "nested", arch)
		for _, mode := range []string{"nested", "plain", "null", "overflow"} {
			check("sparc", "chains"+bits+"-"+mode, mode, arch)
		}
	}
	check("arm64", "chains-nested-user", "nested", "arm64")
	for _, pages := range pageSizes() {
		check("arm64", "bare-nested-"+pages, "nested", "arm64")
		for _, mode := range []string{"nested", "plain", "null", "vdso"} {
			check("arm64", "chains-"+mode+"-"+pages, mode, "arm64")
		}
	}
}

const javaLayers = "<SIGSEGV> Java_Depot_poke poke callback call_stub .* Java_Depot_enter enter handle serve main call_stub"

// pageSizes names the arm64 kernels.
func pageSizes() []string { return []string{"4k", "64k"} }

func TestForeignRuntimes(t *testing.T) {
	for _, pages := range pageSizes() {
		checkRuntimes(t, pages)
	}
}

func checkRuntimes(t *testing.T, pages string) {
	t.Helper()
	for runtime, test := range map[string]struct{ dir, layers, callback, parcel string }{
		"java": {"java", javaLayers, "callback", "Depot$Parcel"},
		"mono": {"csharp", "<SIGSEGV> poke Callback enter Main .* _start", "Callback", "Parcel"},
	} {
		source := testbed.Scenario{Dir: "foreign/" + test.dir}
		name := runtime + "-" + pages
		eachForm(t, "arm64", name, func(t *testing.T, operands target) {
			answer, thread := crashed(t, operands)
			if !regexp.MustCompile(test.layers).MatchString(chain(thread)) || !strings.HasPrefix(answer.Verdict.Summary, "null write") {
				t.Fatalf("%q with the stack %q", answer.Verdict.Summary, chain(thread))
			}
			frame := thread.Frames[slices.IndexFunc(thread.Frames, func(f report.Frame) bool { return f.Function == test.callback })]
			var locals []string
			for _, local := range frame.Locals {
				locals = append(locals, local.Name+"="+local.Value)
			}
			if frame.Line != source.Line(t, "callback") || !slices.Equal(locals, []string{"depth=42", `label="A-17"`}) {
				t.Errorf("the callback is at line %d with %v", frame.Line, locals)
			}
			checkDeadlock(t, testbed.JSON[report.Locks](t, operands.after("locks")...).Deadlocks)
			if runtime == "java" {
				checkAgainstJhsdb(t, answer.Threads, read(t, committed("arm64", name+".jhsdb")))
			} else {
				checkThrowers(t, answer.Threads, source)
			}
		})
		if fresh("arm64") != "" { // a pack has no heap
			t.Run(name+" heap", func(t *testing.T) { checkHeap(t, freshCore("arm64", name), test.parcel) })
		}
	}
}

// Shenandoah puts a barrier into the entry of an interpreted method, before its frame is whole.
func TestForeignInterpreterWithBarriers(t *testing.T) {
	eachForm(t, "arm64", "java-barriers-4k", func(t *testing.T, operands target) {
		if _, thread := crashed(t, operands); !regexp.MustCompile(javaLayers).MatchString(chain(thread)) {
			t.Errorf("the stack is %q", chain(thread))
		}
	})
}

func TestForeignFatalError(t *testing.T) {
	eachForm(t, "arm64", "java-fatal-4k", func(t *testing.T, operands target) {
		got := testbed.JSON[report.Triage](t, operands.after("triage")...).Verdict
		if !regexp.MustCompile(`^fatal error: Saw java.lang.ClassNotFoundException.* \(exceptions.cpp:\d+\)$`).MatchString(got.Assertion) {
			t.Errorf("got %+v", got)
		}
	})
}

// checkThrowers checks the threads that Mono is raising an exception in. It fakes their frames, or leaves them undescribed.
func checkThrowers(t *testing.T, threads []report.Thread, source testbed.Scenario) {
	t.Helper()
	for name, function := range map[string]string{"throw": "Throw", "index": "Index", "follow": "Follow"} {
		frames := threads[slices.IndexFunc(threads, func(t report.Thread) bool { return t.Name == name })].Frames
		i := slices.IndexFunc(frames, func(f report.Frame) bool { return f.Function == function })
		if i < 1 || frames[i].Line != source.Line(t, name) || (frames[i-1].Kind == model.FrameStub) == (name == "follow") {
			t.Errorf("%s has the frames %+v", name, frames)
		}
	}
}

func checkDeadlock(t *testing.T, deadlocks []report.Deadlock) {
	t.Helper()
	if len(deadlocks) != 1 || !slices.Equal(slices.Sorted(slices.Values(deadlocks[0].Threads)), []string{"left", "right"}) {
		t.Errorf("deadlocks are %+v", deadlocks)
	}
}

// histogram is the answer of heap classes.
type histogram struct {
	Gaps    []report.Gap
	Classes []report.ClassCount
}

func (h histogram) checkParcels(t *testing.T, name string) {
	t.Helper()
	if !slices.ContainsFunc(h.Classes, func(c report.ClassCount) bool { return c.Name == name && c.Count == 1234 }) || len(h.Gaps) > 0 {
		t.Errorf("no 1,234 of %s among %v; gaps %v", name, h.Classes, h.Gaps)
	}
}

func checkHeap(t *testing.T, core target, parcel string) {
	t.Helper()
	testbed.JSON[histogram](t, core.after("heap", "classes")...).checkParcels(t, parcel)
	got := testbed.JSON[report.HeapPath](t, append(core.after("heap", "path"), parcel)...)
	if len(got.Gaps) > 0 || got.Paths[0].Count != 1234 || got.Paths[0].Path[0] != "static Depot.parcels" {
		t.Errorf("the parcels have the paths %+v; gaps %v", got.Paths, got.Gaps)
	}
}

func checkAgainstJhsdb(t *testing.T, threads []report.Thread, listing string) {
	t.Helper()
	compared := 0
	for _, section := range regexp.MustCompile(`(?m)^"(.*?)".*\n((?: - .*\n)+)`).FindAllStringSubmatch(listing, -1) {
		var got, want []string
		for _, call := range regexp.MustCompile(`\.([^.(]+)\(.*\) @bci=(\d+)`).FindAllStringSubmatch(section[2], -1) {
			want = append(want, call[1]+"@"+call[2])
		}
		for _, frame := range threads[slices.IndexFunc(threads, func(t report.Thread) bool { return t.Name == section[1] })].Frames {
			if frame.Offset != nil {
				got = append(got, fmt.Sprint(frame.Function, "@", *frame.Offset))
			} else if frame.Class != "" {
				got = append(got, frame.Function+"@0")
			}
		}
		if compared += len(want); !slices.Equal(got, want) {
			t.Errorf("%s has the Java frames %v; jhsdb says %v", section[1], got, want)
		}
	}
	if compared < 20 {
		t.Errorf("jhsdb lists only %d frames", compared)
	}
}

// answerOf reads the JSON that corewalk's arm64 build left in the emulator.
func answerOf[Answer any](t *testing.T, name string) (answer Answer) {
	t.Helper()
	if err := json.Unmarshal([]byte(read(t, fresh("arm64", "out", name))), &answer); err != nil {
		t.Fatal(err)
	}
	return answer
}

func needEmulator(t *testing.T) {
	t.Helper()
	if fresh("arm64") == "" {
		t.Skip("make foreign-cores runs this")
	}
}

func TestForeignLiveAttach(t *testing.T) {
	needEmulator(t)
	calls := func(name string) []string {
		text := read(t, fresh("arm64", "out", name))
		return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`at Depot\..*`).FindAllString(text, -1))))
	}
	for _, pages := range pageSizes() {
		for name, parcel := range map[string]string{"java-live-" + pages: "Depot$Parcel", "mono-live-" + pages: "Parcel"} {
			answer := answerOf[report.Triage](t, name+".json")
			if checkDeadlock(t, answer.Deadlocks); len(answer.Gaps) > 0 {
				t.Errorf("%s has the gaps %+v", name, answer.Gaps)
			}
			answerOf[histogram](t, name+".classes").checkParcels(t, parcel)
		}
		if got, want := calls("java-live-"+pages+".corewalk"), calls("java-live-"+pages+".jstack"); !slices.Equal(got, want) || len(want) < 4 {
			t.Errorf("the frames are %v; jstack says %v", got, want)
		}
		captured := target{fresh("arm64", "out", "java-captured-"+pages+".capture"), "--sysroot", fresh("arm64", "root")}
		checkDeadlock(t, testbed.JSON[report.Locks](t, captured.after("locks")...).Deadlocks)
		checkHeap(t, captured, "Depot$Parcel")
	}
}

func TestForeignRandomInstants(t *testing.T) {
	needEmulator(t)
	for _, program := range []string{"mono", "javac", "javac-barriers"} {
		stacks := strings.Split(read(t, fresh("arm64", "out", program+"-4k.folded")), "\n")
		incomplete := slices.DeleteFunc(slices.Clone(stacks), func(stack string) bool { return !strings.HasPrefix(stack, "[incomplete]") })
		if t.Logf("%s: %d of %d stacks are incomplete", program, len(incomplete), len(stacks)); len(stacks) < 200 || len(incomplete)*200 > len(stacks) {
			t.Errorf("these are too many:\n%s", strings.Join(incomplete, "\n"))
		}
	}
}
