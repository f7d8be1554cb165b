package digest

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// stackOf makes a frame of each letter.
func stackOf(letters string) []report.Frame {
	var frames []report.Frame
	for _, letter := range letters {
		frames = append(frames, report.Frame{Call: &report.Call{Kind: model.FrameNative, Function: string(letter)}, AtFault: letter == '!'})
	}
	return frames
}

func TestRuns(t *testing.T) {
	for letters, want := range map[string][]Run{
		"abab":                 {{0, 4, 1}},
		"xaaaaay":              {{0, 1, 1}, {1, 1, 5}, {6, 1, 1}},
		"xabcabcabcaby":        {{0, 1, 1}, {1, 3, 3}, {10, 3, 1}},
		"aaaaabaaaaabaaaaab":   {{0, 6, 3}},
		"!!!!!!":               {{0, 6, 1}},
		"aaaaaaaabcbcbcbcbcbc": {{0, 1, 8}, {8, 2, 6}},
	} {
		if got := Runs(stackOf(letters)); !slices.Equal(got, want) {
			t.Errorf("%s: %v, want %v", letters, got, want)
		}
	}
}

func TestRunsLoseNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var numbers, unfolded []int32
		for range rapid.IntRange(0, 6).Draw(t, "parts") {
			cycle := rapid.SliceOfN(rapid.Int32Range(0, 2), 1, 6).Draw(t, "cycle")
			numbers = append(numbers, slices.Repeat(cycle, rapid.IntRange(1, 9).Draw(t, "times"))...)
		}
		for _, run := range runsOf(numbers) {
			unfolded = append(unfolded, slices.Repeat(numbers[run.Start:run.Start+run.Length], run.Times)...)
		}
		if !slices.Equal(unfolded, numbers) {
			t.Fatalf("%v unfolds to %v", numbers, unfolded)
		}
	})
}

func TestGroups(t *testing.T) {
	compiled := stackOf("ab")
	compiled[0].Compiler = "C2"
	groups := Groups([]report.Thread{
		{Frames: stackOf("ab")}, {Frames: stackOf("ac")}, {Frames: compiled},
		{Frames: stackOf("ab"), State: model.StateBlocked}, {Frames: stackOf("ab"), Problem: "cut off"},
		{Frames: stackOf("!")}, {Frames: stackOf("!")},
	})
	var sizes []int
	for _, group := range groups {
		sizes = append(sizes, len(group.Threads))
	}
	if !slices.Equal(sizes, []int{2, 1, 1, 1, 1, 1}) || !groups[0].MixedTiers || groups[1].MixedTiers {
		t.Errorf("sizes %v, first group %+v", sizes, groups[0])
	}
}

func TestNames(t *testing.T) {
	for want, names := range map[string][]string{
		`"pool-1-thread-*"`:          {"pool-1-thread-9", "pool-1-thread-10"},
		`"C* Compiler0", "main"`:     {"C1 Compiler0", "main", "C2 Compiler0"},
		`"*"`:                        {"1", "", "22"},
		`"a", "b", "c" and 2 more`:   {"a", "b", "c", "d", "e"},
		`"働き手-*"`:                    {"働き手-1", "働き手-2"},
		``:                           {"", ""},
		`"worker", "worker7", "7up"`: {"worker", "worker7", "7up"},
	} {
		var threads []*report.Thread
		for _, name := range names {
			threads = append(threads, &report.Thread{Name: name})
		}
		if got := Names(threads); got != want {
			t.Errorf("%q: %s, want %s", names, got, want)
		}
	}
}

func TestOrderOfInterest(t *testing.T) {
	parked := stackOf("p")
	parked[0].Locks = []report.FrameLock{{Relation: model.LockAcquiring, Owner: &report.ThreadRef{ID: 3}}}
	groups := Groups([]report.Thread{
		{Name: "runtime", ForRuntime: true, Activity: model.ActivityRunning, Frames: stackOf("r")},
		{Name: "idle", Activity: model.ActivityWaiting, Frames: stackOf("i")},
		{Name: "blocked", Activity: model.ActivityBlocked, Frames: parked},
		{Name: "running", Activity: model.ActivityRunning, Frames: stackOf("s")},
		{Name: "owner", ID: 3, Activity: model.ActivityWaiting, Frames: stackOf("o")},
		{Name: "crashed", Frames: stackOf("!")},
	})
	SortByInterest(groups)
	var names []string
	for _, group := range groups {
		names = append(names, group.First().Name)
	}
	if want := []string{"crashed", "owner", "running", "blocked", "idle", "runtime"}; !slices.Equal(names, want) {
		t.Errorf("got %v, want %v", names, want)
	}
}

func TestBriefView(t *testing.T) {
	runtime := func(names string) []report.Frame {
		frames := stackOf(names)
		for i := range frames {
			frames[i].Origin, frames[i].Function = model.OriginRuntime, strings.Trim(frames[i].Function, "?")
		}
		return frames
	}
	method := []report.Frame{{Call: &report.Call{Kind: model.FrameJIT, Function: "M"}}}
	signal := []report.Frame{{Call: &report.Call{Kind: model.FrameSignal, Signal: "SIGSEGV"}}}
	for want, frames := range map[string][]report.Frame{
		"-4 M -3":            slices.Concat(runtime("wait"), method, runtime("run")),
		"-4 SIGSEGV ! M r u": slices.Concat(runtime("dies"), signal, stackOf("!"), method, runtime("ru")),
		"-3 f ! -4 x":        slices.Concat(runtime("dief"), stackOf("!"), runtime("????"), stackOf("x")),
		"w a i t M h r u n":  slices.Concat(stackOf("wait"), method, stackOf("h"), runtime("run")), // the program's own frames stay
	} {
		var got []string
		for _, row := range (View{Brief: true}).Rows(&report.Thread{State: model.StateWaiting, Frames: frames}) {
			if row.Remark != "" {
				got = append(got, strconv.Itoa(-row.Frames))
			} else {
				got = append(got, frames[row.Index].Name())
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
	blocked := []report.Thread{
		{State: model.StateBlocked, Frames: slices.Concat(runtime("park"), method)},
		{State: model.StateBlocked, Frames: slices.Concat(runtime("timed"), method)},
	}
	if brief, full := len(BriefGroups(blocked)), len(Groups(blocked)); brief != 1 || full != 2 {
		t.Errorf("%d brief groups and %d full ones", brief, full)
	}
}
