package findings

import (
	"testing"

	"corewalk/internal/model"
)

func TestLockAbandoned(t *testing.T) {
	waiter, lock := model.FrameRef{Thread: &model.Thread{ID: 1}}, model.LockID{Address: 0x10}
	ended := model.LockUse{Lock: lock, Relation: model.LockHeld, EndedOwner: model.ThreadRef{Name: "loader", ID: 2, Ended: true}}
	alive := model.LockUse{Lock: lock, Relation: model.LockHeld, FrameRef: model.FrameRef{Thread: &model.Thread{ID: 2}}}
	for name, test := range map[string]struct {
		owner model.LockUse
		wait  model.LockRelation
		want  string
	}{
		"the owner has ended": {ended, model.LockAcquiring, `1 thread is stuck on a lock whose owner, "loader", has ended`},
		"the wait will end":   {ended, model.LockAcquiringTimed, ""},
		"the owner is alive":  {alive, model.LockAcquiring, ""},
	} {
		got := ""
		for _, finding := range Find(Gather(&model.Snapshot{Locks: []model.LockUse{test.owner, {Lock: lock, Relation: test.wait, FrameRef: waiter}}})) {
			got += finding.Summary
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
