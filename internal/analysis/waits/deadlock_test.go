package waits

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Thread i holds lock i, and waits in some way for one of the locks. The reference follows each
// thread's untimed waits to see whether they lead back to it.
func TestDeadlocksAreTheCyclesOfUntimedWaits(t *testing.T) {
	waits := []model.LockRelation{model.LockAcquiring, model.LockReacquiring, model.LockAcquiringTimed, model.LockWaiting}
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(1, 12).Draw(t, "threads")
		var uses []model.LockUse
		next := map[int64]int64{}
		for id := range int64(count) {
			at := model.FrameRef{Thread: &model.Thread{ID: id}}
			wanted, wait := rapid.Int64Range(0, int64(count)).Draw(t, "lock"), rapid.SampledFrom(waits).Draw(t, "wait")
			uses = append(uses, model.LockUse{FrameRef: at, Lock: model.LockID{Address: mem.Addr(wanted)}, Relation: wait},
				model.LockUse{FrameRef: at, Lock: model.LockID{Address: mem.Addr(id)}, Relation: model.LockHeld})
			if slices.Index(waits, wait) < 2 {
				next[id] = wanted
			}
		}
		var want, got []int64
		for id := range int64(count) {
			for at, steps := id, 0; steps < count; steps++ {
				var waiting bool
				if at, waiting = next[at]; !waiting {
					break
				} else if at == id {
					want = append(want, id)
					break
				}
			}
		}
		for _, cycle := range New(uses).Deadlocks {
			for i, thread := range cycle.Threads {
				id := thread.ID
				if owner := cycle.Threads[(i+1)%len(cycle.Threads)].ID; next[id] != owner || cycle.Locks[i].Address != mem.Addr(owner) {
					t.Fatalf("%d does not wait for %d in %+v", id, owner, cycle)
				}
				got = append(got, id)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("deadlocked: %v, want %v", got, want)
		}
	})
}
