package digest

import (
	"slices"
	"testing"

	"corewalk/internal/report"
)

func TestOnlyWhatIsNotStuckIsGood(t *testing.T) {
	waitingIn := func(class, function string) report.Thread {
		return report.Thread{ID: 1, State: report.StateWaiting, Complete: true, Frames: []report.Frame{
			{Kind: report.FrameInterpreted, Class: class, Function: function}, {Kind: report.FrameInterpreted, Class: "Shop", Function: "serve"}}}
	}
	idle, awaiting := waitingIn("java.util.concurrent.LinkedBlockingQueue", "take"), waitingIn("java.util.concurrent.FutureTask", "get")
	blocked, spinning := idle, idle
	blocked.State = report.StateBlocked
	spinning.State, spinning.CPUPercent = report.StateRunning, 60
	for name, test := range map[string]struct {
		threads []report.Thread
		want    Tone
	}{
		"an idle pool":        {slices.Repeat([]report.Thread{idle}, 4), Good},
		"one awaits a result": {[]report.Thread{awaiting, idle}, Good},
		"a pool awaits":       {slices.Repeat([]report.Thread{awaiting}, 4), Warning},
		"one is blocked":      {[]report.Thread{idle, blocked}, Warning},
		"one spins":           {[]report.Thread{idle, spinning}, Warning},
	} {
		if got := ToneOf(&report.Triage{Verdict: report.Verdict{Kind: report.VerdictNone}, Threads: test.threads}); got != test.want {
			t.Errorf("%s: the tone is %s, want %s", name, got, test.want)
		}
	}
}
