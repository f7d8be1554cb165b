package digest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// layered makes a waiting thread with a frame for each letter: j for the class library, d for a dependency, o for the
// program's own. A capital is the same frame each time, and so can be a recursion.
func layered(name, letters string) report.Thread {
	thread := report.Thread{Name: name, ID: 1, Complete: true, Activity: model.ActivityWaiting, State: model.StateWaiting}
	for i, letter := range letters {
		call := &report.Call{Kind: model.FrameInterpreted, Origin: model.OriginApplication, Function: string(letter)}
		switch letter {
		case 'j':
			call.Class, call.Origin = "std.Queue", model.OriginLibrary
		case 'd', 'D':
			call.Class, call.Provenance = "org.pools.Pool", model.ProvenanceDependency
		default:
			call.Class, call.Provenance = "com.example.Shop", model.ProvenanceOwn
		}
		if letter >= 'a' {
			call.File, call.Line = "Source", i+1
		}
		thread.Frames = append(thread.Frames, report.Frame{Call: call})
	}
	own := strings.IndexAny(letters, "oO")
	if own < 0 {
		own = strings.IndexAny(letters, "dD")
	}
	if own > 0 {
		thread.OwnFrame, thread.LibraryFrame = &own, new(own-1)
	}
	return thread
}

func TestDependenciesFold(t *testing.T) {
	thread := layered("worker", "jjjjj"+strings.Repeat("d", 60)+"oo"+strings.Repeat("d", 90)+"j")
	got := report.Each(View{Brief: true, MaxRows: maxRowsOfOthers}.Rows(&thread), func(row Row) string {
		return cmp.Or(row.Remark, fmt.Sprint(row.Index))
	})
	want := []string{"… 4 library frames", "4", "5", "… 58 library frames: org.pools", "64", "65", "66", "… 91 library frames: org.pools"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFoldingKeepsTheLastOwnFrameAndTheCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		letters := rapid.StringMatching(`j{1,30}(d{1,40}|D{1,9}|j{1,9}){0,5}[oO](o{1,30}|O{1,9}|d{1,40}|(DO){1,9}){0,5}`).Draw(t, "stack")
		thread := layered("worker", letters)
		own := *thread.OwnFrame
		if rapid.Bool().Draw(t, "crashed") {
			thread.Frames[0].AtFault, thread.OwnFrame, thread.LibraryFrame = true, new(0), nil
		}
		next, shown := 0, false
		for _, row := range (View{Brief: true, MaxRows: maxRowsOfOthers}).Rows(&thread) {
			if row.Remark == "" && row.Index != next {
				t.Fatalf("frame %d follows rows for %d", row.Index, next)
			}
			next, shown = next+row.Frames, shown || row.Remark == "" && row.Index == own
		}
		if next != len(letters) || !shown {
			t.Fatalf("the rows stand for %d frames of %d; the program's last is shown: %v", next, len(letters), shown)
		}
	})
}

func TestCulpritLeadsWithThoseAtItsPlace(t *testing.T) {
	answer := &report.Triage{Verdict: report.Verdict{Kind: model.VerdictNone}, Threads: []report.Thread{
		layered("timer", "jjod"), layered("worker-1", "jddoddd"), layered("worker-2", "jddoddddd"), layered("worker-3", "jddoddd"),
	}}
	answer.Findings = []report.Finding{{Kind: model.FindingPoolExhausted, Culprits: []report.ThreadRef{answer.Threads[2].Ref()}}}
	got := OverviewOf(answer)
	if len(got.Culprits) != 1 || len(got.Culprits[0].Group.Threads) != 3 || got.Culprits[0].Group.First().Name != "worker-2" ||
		len(got.Likely) > 0 || len(got.Others) != 1 {
		t.Errorf("%+v", got)
	}
}

func TestBusyThreadsOfOnePlaceShareARow(t *testing.T) {
	threads := []report.Thread{layered("worker-1", "jod"), layered("worker-2", "jod"), layered("worker-3", "jjod")}
	for i := range threads {
		threads[i].CPUPercent = float64(30 + 10*i)
	}
	got := busyThreads(threads)
	if len(got) != 2 || got[0].Percent != 70 || got[0].Threads != `2 threads "worker-*"` || got[0].Where != "in Queue.j, from Shop.o (Source:2)" ||
		len(got[0].Members) != 2 || got[1].Percent != 50 {
		t.Errorf("%+v", got)
	}
}
