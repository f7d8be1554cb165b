package inspect

import (
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// A copy of each call for each of 100,000 threads would take half a gigabyte.
func TestThreadsWithLocksOfTheirOwnShareTheirCalls(t *testing.T) {
	frames, snapshot := []*model.Frame{{Kind: model.FrameJIT, Class: "Latch", Function: "await"}}, &model.Snapshot{}
	latches := []mem.Addr{0x1000, 0x2000}
	for _, latch := range latches {
		thread := &model.Thread{ID: int64(latch), State: model.StateWaiting, Frames: frames}
		snapshot.Threads = append(snapshot.Threads, thread)
		snapshot.Locks = append(snapshot.Locks, model.LockUse{
			Lock: model.LockID{Kind: model.LockBlocker, Address: latch}, Relation: model.LockWaiting, FrameRef: model.FrameRef{Thread: thread},
		})
	}
	for i, thread := range ReportTriage(snapshot).Threads {
		if frame := thread.Frames[0]; frame.Model() != frames[0] || len(frame.Locks) != 1 || frame.Locks[0].Address != latches[i] {
			t.Errorf("thread %d has a copy of the call, or the locks %v", i, frame.Locks)
		}
	}
}
