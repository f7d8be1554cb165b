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

// A holder that takes an unfair lock again at once wakes only the first in line. The others sleep on, though it is released.
func TestSleepersBehindAWaiterThatIsAwakeProveNothing(t *testing.T) {
	lock := model.LockID{Kind: model.LockSynchronizer, Address: 0x10}
	evidenceOf := func(sleepers int, awakeIn string, holderMotion model.Motion) *Evidence {
		snapshot := &model.Snapshot{}
		add := func(role model.FrameRole, function string, thread model.Thread) model.FrameRef {
			thread.ID, thread.Frames = int64(len(snapshot.Threads)+1), []*model.Frame{
				{Kind: model.FrameJIT, Origin: model.OriginLibrary, Class: "Library", Function: string(role), Role: role},
				{Kind: model.FrameJIT, Origin: model.OriginApplication, Class: "Shop", Function: function},
			}
			snapshot.Threads = append(snapshot.Threads, &thread)
			return model.FrameRef{Thread: &thread}
		}
		holder := add(model.RoleSleeps, "order", model.Thread{State: model.StateTimedWaiting, InSystemCall: true, Motion: holderMotion})
		snapshot.Locks = []model.LockUse{{Lock: lock, Relation: model.LockHeld, FrameRef: holder}}
		for range sleepers {
			sleeper := add(model.RoleTakesLock, "order", model.Thread{State: model.StateWaiting, InSystemCall: true, Motion: model.MotionStill})
			snapshot.Locks = append(snapshot.Locks, model.LockUse{Lock: lock, Relation: model.LockAcquiring, FrameRef: sleeper})
		}
		add(model.RoleTakesLock, awakeIn, model.Thread{State: model.StateRunning})
		return Gather(snapshot)
	}
	if found := Find(evidenceOf(5, "order", model.MotionMoving)); len(found) > 0 {
		t.Errorf("with the first in line awake: %+v", found)
	}
	if len(Find(evidenceOf(5, "report", model.MotionMoving))) != 1 || len(Find(evidenceOf(5, "order", model.MotionStill))) != 1 {
		t.Error("no finding with a thread at another lock, or with a holder that never wakes")
	}
	for awakeIn, want := range map[string]bool{"order": false, "report": true} {
		if got := ToWatch(evidenceOf(2, awakeIn, ""))[0].MayPoll; got != want {
			t.Errorf("with a thread awake in %s, a holder's rounds count as standing still: %v", awakeIn, got)
		}
	}
}
