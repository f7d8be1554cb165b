package findings

import (
	"strings"
	"testing"

	"corewalk/internal/model"
)

// blockedPool has workers that all wait in the given calls of the class library, with as many tasks queued.
func blockedPool(workers, least int, roles ...model.FrameRole) *model.Snapshot {
	var frames []*model.Frame
	for _, role := range roles {
		frames = append(frames, &model.Frame{Kind: model.FrameJIT, Origin: model.OriginLibrary, Class: "Library", Function: string(role), Role: role})
	}
	frames = append(frames, &model.Frame{Kind: model.FrameJIT, Origin: model.OriginApplication, Class: "Page", Function: "Load"},
		&model.Frame{Kind: model.FrameJIT, Origin: model.OriginLibrary, Role: model.RoleRunsTasks, Loop: model.LoopDispatches})
	pool := model.Pool{Least: least, Limit: 200, Grows: true, Queued: &workers}
	for i := range workers {
		pool.Workers = append(pool.Workers, &model.Thread{ID: int64(i + 1), TID: i + 1, State: model.StateWaiting, InSystemCall: true, Frames: frames})
	}
	pool.AwaitQueued = pool.Workers
	return &model.Snapshot{Threads: pool.Workers, Pools: []model.Pool{pool}}
}

func TestWhatAGrowingPoolWaitsFor(t *testing.T) {
	const task, reply, pool = model.RoleAwaitsTask, model.RoleAwaitsReply, model.RoleAwaitsPool
	sqlite := blockedPool(20, 2, task, model.RoleRetriesDatabase)
	sqlite.Pools[0].AwaitQueued = nil
	// The first worker holds a lock that four others want, and the pool has yet to add one for the task that it awaits.
	behindLock := blockedPool(5, 2, task, pool, reply)
	for i, worker := range behindLock.Threads {
		use := model.LockUse{Lock: model.LockID{Kind: model.LockMonitor, Address: 8}, Relation: model.LockHeld, FrameRef: model.FrameRef{Thread: worker, Frame: model.NoFrame}}
		if i > 0 {
			use.Relation, worker.State = model.LockAcquiring, model.StateBlocked
		}
		behindLock.Locks = append(behindLock.Locks, use)
	}
	for name, test := range map[string]struct {
		snapshot *model.Snapshot
		kind     model.FindingKind
		words    string
	}{
		"it has grown, and all still wait":   {blockedPool(12, 2, task), model.FindingPoolStarved, "own pool"},
		"it has only just begun to grow":     {snapshot: blockedPool(5, 2, task)},
		"it is below its minimum":            {snapshot: blockedPool(12, 50, task)},
		"requests wait for its own tasks":    {blockedPool(12, 2, task, pool, reply), model.FindingPoolStarved, "own pool"},
		"requests wait for a server":         {blockedPool(20, 2, task, reply), model.FindingPoolExhausted, "reply"},
		"queries retry":                      {sqlite, model.FindingPoolExhausted, "locked database"},
		"a lock's holder waits for its task": {snapshot: behindLock},
	} {
		var got Finding
		if found := Find(Gather(test.snapshot)); len(found) > 0 {
			got = found[0]
		}
		if got.Kind != test.kind || !strings.Contains(got.Summary, test.words) {
			t.Errorf("%s: %s: %s", name, got.Kind, got.Summary)
		}
	}
}
