//go:build linux

package memorytest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

const nativeMemorySummary = "VM.native_memory summary scale=KB"

// tracked returns a JVM that is quiet enough for jcmd's answer to last, and has 20 MB of direct buffers.
func tracked(flags ...string) testbed.Scenario {
	return offHeap("direct 20").WithFlags("-XX:NativeMemoryTracking=summary", "-Xint").WithFlags(flags...)
}

// categoriesOf reads jcmd's answer, which counts the stacks with the threads.
func categoriesOf(t *testing.T, summary string) (categories []report.TrackedCategory) {
	t.Helper()
	kilobytes := func(text, pattern string) (sum int64) {
		for _, match := range regexp.MustCompile(pattern+`=(\d+)KB`).FindAllStringSubmatch(text, -1) {
			number, _ := strconv.ParseInt(match[1], 10, 64)
			sum += number << 10
		}
		return sum
	}
	for _, text := range strings.Split(summary, "\n-")[1:] {
		heading, _, _ := strings.Cut(text, "\n")
		name, _, _ := strings.Cut(heading, "(")
		stacks := regexp.MustCompile(`\(stack: .*`).FindString(text)
		categories = append(categories, report.TrackedCategory{
			Name: strings.TrimSpace(name), Malloc: kilobytes(text, `\((?:malloc|arena|tracking overhead)`),
			Reserved: kilobytes(heading, "reserved") - kilobytes(stacks, "reserved"), Committed: kilobytes(heading, "committed") - kilobytes(stacks, "committed"),
		})
		if stacks != "" {
			categories = append(categories, report.TrackedCategory{Name: "Thread Stack", Reserved: kilobytes(stacks, "reserved")})
		}
	}
	if len(categories) < 10 {
		t.Fatalf("jcmd says:\n%s", summary)
	}
	return categories
}

func trackingOf(t *testing.T, target string) (*report.Tracking, []report.Gap) {
	t.Helper()
	answer := testbed.JSON[report.Memory](t, "memory", target)
	return answer.Memory.Tracking, slices.DeleteFunc(answer.Gaps, func(gap report.Gap) bool { return !strings.Contains(gap.What, "tracking") })
}

func categoryIn(categories []report.TrackedCategory, name string) report.TrackedCategory {
	if i := slices.IndexFunc(categories, func(c report.TrackedCategory) bool { return c.Name == name }); i >= 0 {
		return categories[i]
	}
	return report.TrackedCategory{Name: name}
}

// nearly allows for jcmd's rounding, and for what the JVM allocates only while it answers.
func nearly(category string, got, want int64) bool {
	const rounding, arenaGrowth, answerBuffer = 8 << 10, 64 << 10, 1 << 20
	within := func(want, slack int64) bool { return max(got-want, want-got) <= slack }
	switch category {
	case "Internal": // only the later releases begin with so large a buffer
		return within(want, rounding) || within(want-answerBuffer, rounding)
	case "Thread":
		return within(want, arenaGrowth)
	case "Arena Chunk": // the JVM frees its spare ones every few seconds
		return got <= want+arenaGrowth
	default:
		return within(want, rounding)
	}
}

func requireAsJcmd(t *testing.T, target, summary string) {
	t.Helper()
	tracking, gaps := trackingOf(t, target)
	if tracking == nil || len(gaps) > 0 || tracking.OnlyMalloc {
		t.Fatalf("tracking %+v, gaps %+v", tracking, gaps)
	}
	all := categoriesOf(t, summary)
	for _, category := range slices.Concat(all, tracking.Categories) {
		got, want := categoryIn(tracking.Categories, category.Name), categoryIn(all, category.Name)
		if !nearly(got.Name, got.Reserved, want.Reserved) || !nearly(got.Name, got.Committed, want.Committed) || !nearly(got.Name, got.Malloc, want.Malloc) {
			t.Errorf("got %+v, but jcmd says %+v", got, want)
		}
	}
	if !slices.ContainsFunc(tracking.Categories, func(c report.TrackedCategory) bool {
		return strings.Contains(c.Note, "direct buffers") && c.Malloc >= 20e6
	}) {
		t.Errorf("no category is said to have the direct buffers: %+v", tracking.Categories)
	}
}

func TestTrackingAgreesWithJcmd(t *testing.T) {
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		if jdk.Version == "21-stripped" {
			t.Skip("it has a test of its own")
		}
		s := tracked()
		if jdk.Major >= 23 && jdk.Major != 27 { // ZGC's heap is counted apart there; 27 stands for the default collector
			s = tracked("-XX:+UseZGC", "-XX:-ZProactive", "-Xms64m")
		}
		running := jdk.Start(t, s)
		summary := running.Jcmd(t, nativeMemorySummary)
		requireAsJcmd(t, strconv.Itoa(running.Pid), summary)
		requireAsJcmd(t, running.Core(t).Path, summary)
	})
}

func TestTrackingWithoutSymbolsHasOnlyMalloc(t *testing.T) {
	running := testbed.JDK(t, "21-stripped").Start(t, tracked())
	all := categoriesOf(t, running.Jcmd(t, nativeMemorySummary))
	tracking, gaps := trackingOf(t, strconv.Itoa(running.Pid))
	if tracking == nil || !tracking.OnlyMalloc || len(gaps) != 1 || !strings.Contains(gaps[0].What, "mapped memory") {
		t.Fatalf("tracking %+v, gaps %+v", tracking, gaps)
	}
	for _, name := range []string{"Other", "GC", "Class", "Internal", "Module", "Native Memory Tracking"} { // which have no arenas
		if got, want := categoryIn(tracking.Categories, name), categoryIn(all, name); !nearly(name, got.Committed, want.Malloc) {
			t.Errorf("got %+v, but jcmd says %+v", got, want)
		}
	}
}
