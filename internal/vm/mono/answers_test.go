package mono_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// answer is the part of an answer of triage or stacks that the tests look at.
type answer struct {
	Target  report.Target
	Verdict report.Verdict
	Threads []report.Thread
	Gaps    []report.Gap
}

// whole runs a command, whose answer must have no gaps.
func whole(t *testing.T, args ...string) answer {
	t.Helper()
	got := testbed.JSON[answer](t, args...)
	if len(got.Gaps) > 0 {
		t.Fatalf("%v has gaps: %+v", args, got.Gaps)
	}
	return got
}

func (a answer) thread(t *testing.T, name string) *report.Thread {
	t.Helper()
	i := slices.IndexFunc(a.Threads, func(th report.Thread) bool { return th.Name == name })
	if i < 0 {
		t.Fatalf("no thread %q", name)
	}
	return &a.Threads[i]
}

func (a answer) tid(t *testing.T, tid int) *report.Thread {
	t.Helper()
	i := slices.IndexFunc(a.Threads, func(th report.Thread) bool { return th.TID == tid })
	if i < 0 {
		t.Fatalf("no thread with tid %d", tid)
	}
	return &a.Threads[i]
}

// spell writes a frame as "jit Acme.Shop.Add(int):12", with the line where one is known.
func spell(f report.Frame) string {
	name := f.Signature
	if name == "" {
		name = f.Name()
	}
	if f.Wrapper != "" {
		name = "(" + f.Wrapper + ") " + name
	}
	if f.Line != 0 {
		name += ":" + strconv.Itoa(f.Line)
	}
	return string(f.Kind) + " " + name
}

// at spells a frame at a marked line.
func at(t *testing.T, s testbed.Scenario, frame, marker string) string {
	return fmt.Sprintf("%s:%d", frame, s.Line(t, marker))
}

// wantFrames checks that a stack is complete, and has these frames in this order. A "*" stands for any text.
func wantFrames(t *testing.T, thread *report.Thread, want ...string) {
	t.Helper()
	var got []string
	for _, frame := range thread.Frames {
		got = append(got, spell(frame))
		if len(want) > 0 && matches(want[0], spell(frame)) {
			want = want[1:]
		}
	}
	if len(want) > 0 {
		t.Errorf("%s lacks %q:\n%s", thread.Label(), want[0], strings.Join(got[:min(len(got), 60)], "\n"))
	}
	if !thread.Complete {
		t.Errorf("%s is incomplete: %s", thread.Label(), thread.Problem)
	}
}

func matches(pattern, text string) bool {
	return regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(text)
}

func wantText(t *testing.T, what, got, pattern string) {
	t.Helper()
	if matches(pattern, got) {
		return
	}
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(pattern, "\n")
	for len(gotLines) > 1 && len(wantLines) > 1 && matches(wantLines[0], gotLines[0]) {
		gotLines, wantLines = gotLines[1:], wantLines[1:]
	}
	t.Errorf("%s has %q, want %q", what, gotLines, wantLines)
}

// eachMono runs a test on every Mono at once: most of the time goes into waiting for them.
func eachMono(t *testing.T, test func(*testing.T, *testbed.Runtime)) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		t.Parallel()
		test(t, mono)
	})
}
