package findings

import (
	"slices"
	"testing"

	"corewalk/internal/model"
)

func TestStageBehindALockInAPlugin(t *testing.T) {
	call := func(class, function string, provenance model.Provenance) *model.Frame {
		return &model.Frame{Kind: model.FrameJIT, Origin: model.OriginApplication, Provenance: provenance, Class: class, Function: function}
	}
	holder := &model.Thread{ID: 1, Name: "refresh", State: model.StateTimedWaiting, InSystemCall: true, Frames: []*model.Frame{call("Rules", "load", model.ProvenanceDependency)}}
	stage := &model.Thread{ID: 2, Name: "stage", State: model.StateBlocked, Frames: []*model.Frame{
		call("Rules", "matches", model.ProvenanceDependency), call("Server", "check", model.ProvenanceMain),
	}}
	lock := model.LockID{Kind: model.LockMonitor, Address: 0x10}
	find := func(queued int) []Finding {
		return Find(Gather(&model.Snapshot{
			Threads: []*model.Thread{holder, stage}, Pools: []model.Pool{{Workers: []*model.Thread{stage}, Queued: &queued}},
			Locks: []model.LockUse{
				{Lock: lock, Relation: model.LockHeld, FrameRef: model.FrameRef{Thread: holder}},
				{Lock: lock, Relation: model.LockAcquiring, FrameRef: model.FrameRef{Thread: stage}},
			},
		}))
	}
	if found := find(0); len(found) > 0 {
		t.Errorf("with nothing queued: %+v", found)
	}
	if found := find(3); len(found) != 1 || !slices.Contains(found[0].Evidence, `"stage" waits for it in Rules.matches, from Server.check`) {
		t.Errorf("with tasks queued: %+v", found)
	}
}
