package inspect

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"corewalk/internal/report"
	"corewalk/internal/vm"
)

// Thread i holds lock i, and waits in some way for one of the locks. The reference follows each
// thread's untimed waits to see whether they lead back to it.
func TestDeadlocksAreTheCyclesOfUntimedWaits(t *testing.T) {
	waits := []report.LockRelation{report.LockAcquiring, report.LockReacquiring, report.LockAcquiringTimed, report.LockWaiting}
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(1, 12).Draw(t, "threads")
		table, next := lockTable{byID: map[report.LockID]*lock{}}, map[int64]int64{}
		for id := range int64(count) {
			th := &thread{Thread: report.Thread{ID: id}}
			wanted, wait := rapid.Int64Range(0, int64(count)).Draw(t, "lock"), rapid.SampledFrom(waits).Draw(t, "wait")
			table.add(&lockUse{thread: th, LockUse: vm.LockUse{Lock: report.LockID{Address: report.Addr(wanted)}, Relation: wait}})
			table.add(&lockUse{thread: th, LockUse: vm.LockUse{Lock: report.LockID{Address: report.Addr(id)}, Relation: report.LockHeld}})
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
		for _, cycle := range table.deadlocks() {
			for i, id := range cycle.IDs {
				if owner := cycle.Thread(i + 1).ID; next[id] != owner || cycle.Locks[i].Address != report.Addr(owner) {
					t.Fatalf("%d does not wait for %d in %+v", id, owner, cycle)
				}
			}
			got = append(got, cycle.IDs...)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("deadlocked: %v, want %v", got, want)
		}
	})
}
