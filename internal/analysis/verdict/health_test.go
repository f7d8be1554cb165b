package verdict

import (
	"slices"
	"testing"

	"corewalk/internal/analysis/findings"
	"corewalk/internal/model"
)

func TestOnlyWhatIsNotStuckIsGood(t *testing.T) {
	waitingIn := func(role model.FrameRole) *model.Thread {
		return &model.Thread{ID: 1, State: model.StateWaiting, Frames: []*model.Frame{
			{Kind: model.FrameInterpreted, Origin: model.OriginLibrary, Role: role}, {Kind: model.FrameInterpreted, Origin: model.OriginApplication}}}
	}
	idle, awaiting := waitingIn(model.RoleAwaitsWork), waitingIn(model.RoleAwaitsResult)
	blocked, spinning := waitingIn(model.RoleAwaitsWork), waitingIn(model.RoleAwaitsWork)
	blocked.State = model.StateBlocked
	spinning.State, spinning.CPUPercent = model.StateRunning, 60
	for name, test := range map[string]struct {
		threads []*model.Thread
		want    model.Health
	}{
		"an idle pool":        {slices.Repeat([]*model.Thread{idle}, 4), model.HealthGood},
		"one awaits a result": {[]*model.Thread{awaiting, idle}, model.HealthGood},
		"a pool awaits":       {slices.Repeat([]*model.Thread{awaiting}, 4), model.HealthWarning},
		"one is blocked":      {[]*model.Thread{idle, blocked}, model.HealthWarning},
		"one spins":           {[]*model.Thread{idle, spinning}, model.HealthWarning},
	} {
		got := Of(findings.Gather(&model.Snapshot{Threads: test.threads}))
		if got.Health != test.want {
			t.Errorf("%s: the health is %s, want %s", name, got.Health, test.want)
		}
		for _, thread := range test.threads {
			if got.Suspects[thread] == (thread == idle) {
				t.Errorf("%s: suspect is %v for %+v", name, got.Suspects[thread], thread)
			}
		}
	}
}
