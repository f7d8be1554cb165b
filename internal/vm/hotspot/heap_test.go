package hotspot_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
	"corewalk/internal/vm/hotspot/heaptest"
)

// heapAnswer has the keys of all the heap commands.
type heapAnswer struct {
	Gaps     []report.Gap
	Heap     report.HeapSummary
	Classes  []report.ClassChange
	Suspects []struct {
		Class, Address string
		Retained       int64
		Path           []string
		Contents       []report.ClassCount
	}
	Paths []struct {
		Address string
		Count   int64
		Path    []string
	}
	Unreachable report.Amount
}

// askHeap runs a heap command that must answer in full.
func askHeap(t *testing.T, args ...string) heapAnswer {
	t.Helper()
	answer := testbed.JSON[heapAnswer](t, append([]string{"heap"}, args...)...)
	if len(answer.Gaps) > 0 {
		t.Errorf("heap %s has gaps: %+v", args[0], answer.Gaps)
	}
	return answer
}

var (
	histogramRow = regexp.MustCompile(`(?m)^ *\d+: +(\d+) +(\d+) +(\S+)`)
	// ownClass leaves out the number after a lambda's name, which JDK 8 makes up when it is first asked.
	ownClass = regexp.MustCompile(`^(\[+L)?Heap[^/]*`)
)

func addOwn(amounts map[string]report.Amount, name string, count, bytes int64) {
	if name = ownClass.FindString(name); name != "" {
		amounts[name] = report.Amount{Count: amounts[name].Count + count, Bytes: amounts[name].Bytes + bytes}
	}
}

func (a heapAnswer) ownClasses() map[string]report.Amount {
	amounts := map[string]report.Amount{}
	for _, class := range a.Classes {
		addOwn(amounts, class.Name, class.Count, class.Bytes)
	}
	return amounts
}

func parseHistogram(text string) map[string]report.Amount {
	amounts := map[string]report.Amount{}
	for _, row := range histogramRow.FindAllStringSubmatch(text, -1) {
		count, _ := strconv.ParseInt(row[1], 10, 64)
		bytes, _ := strconv.ParseInt(row[2], 10, 64)
		addOwn(amounts, row[3], count, bytes)
	}
	return amounts
}

const cachedOrders = 20_000

func checkHistogram(t *testing.T, got heapAnswer, jcmd string) {
	t.Helper()
	want, own := parseHistogram(jcmd), got.ownClasses()
	if got.Heap.Traced { // jcmd may collect first
		delete(want, "Heap$Weakly")
		delete(own, "Heap$Weakly")
	}
	if diff := cmp.Diff(want, own); diff != "" || want["Heap$Order"].Count != cachedOrders+1 {
		t.Errorf("jcmd has %v; the difference is:\n%s", want["Heap$Order"], diff)
	}
	if got.Heap.Bytes > got.Heap.Used {
		t.Errorf("more is walked than used: %+v", got.Heap)
	}
}

func checkLeak(t *testing.T, target string) {
	t.Helper()
	first := askHeap(t, "leaks", target).Suspects[0]
	orders := slices.IndexFunc(first.Contents, func(c report.ClassCount) bool { return c.Name == "Heap$Order" && c.Count == cachedOrders })
	if first.Class != "java.util.HashMap" || !slices.Equal(first.Path, []string{"static Heap.CACHE"}) || orders < 0 {
		t.Errorf("the first suspect is %+v", first)
	}
}

// checkPath wants the path of a class's objects to match pattern, with " > " between its steps, or with no pattern to be none.
func checkPath(t *testing.T, target, class, pattern string) {
	t.Helper()
	got := askHeap(t, "path", target, class)
	if pattern == "" {
		if len(got.Paths) != 0 || got.Unreachable.Count == 0 {
			t.Errorf("%s is reachable: %+v", class, got.Paths)
		}
	} else if len(got.Paths) == 0 || !regexp.MustCompile(pattern).MatchString(strings.Join(got.Paths[0].Path, " > ")) {
		t.Errorf("the paths of %s are %+v", class, got.Paths)
	}
}

func TestEachCollector(t *testing.T) {
	heaptest.Each(t, checkCollector)
}

func checkCollector(t *testing.T, jdk *testbed.Runtime, setup heaptest.Setup) {
	t.Helper()
	live := jdk.Start(t, setup.Scenario())
	pid := strconv.Itoa(live.Pid)
	// jcmd comes last, since it fills allocation buffers and mends stale references.
	checkThreadsAndUsage(t, pid, setup)
	checkSpaces(t, pid)
	checkLeak(t, pid)
	checkPath(t, pid, "InFrame", `^a variable of Heap.keep \(Heap.java:\d+\) in thread "keeper"$`)
	if jdk.Major >= 21 {
		checkPath(t, pid, "InVirtualFrame", `> a variable of a virtual thread$`)
	}
	got, command := askHeap(t, "classes", pid), "GC.class_histogram"
	if !setup.Traced {
		command += " -all"
	}
	checkHistogram(t, got, live.Jcmd(t, command))
}

func checkThreadsAndUsage(t *testing.T, target string, setup heaptest.Setup) {
	t.Helper()
	type named struct{ Name string }
	got := testbed.JSON[struct {
		Threads []named
		Program struct {
			Collector string
			Heap      struct{ Used, Max int64 }
		}
	}](t, "triage", target)
	for _, name := range []string{"main", "keeper", "Reference Handler"} {
		if !slices.Contains(got.Threads, named{name}) {
			t.Errorf("no thread %q in %v", name, got.Threads)
		}
	}
	const live, limit = 6 << 20, 160 << 20
	if program := got.Program; program.Collector != setup.Collector || program.Heap.Max != limit || program.Heap.Used < live || program.Heap.Used > limit {
		t.Errorf("got %+v", program)
	}
}
