package waits

import (
	"flag"
	"maps"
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

// Any number of threads read each lock. The reference removes every thread that can finish, until none can.
func TestReadersLeaveADeadlockExactlyIfSomeThreadCanNeverFinish(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		const locks = 5
		var uses []model.LockUse
		reads, wants := map[*model.Thread][]int{}, map[*model.Thread]int{}
		for id := range int64(rapid.IntRange(1, 8).Draw(t, "threads")) {
			at := model.FrameRef{Thread: &model.Thread{ID: id}}
			reads[at.Thread], wants[at.Thread] = rapid.SliceOfN(rapid.IntRange(0, locks-1), 0, 2).Draw(t, "reads"), rapid.IntRange(0, locks).Draw(t, "wants")
			uses = append(uses, model.LockUse{FrameRef: at, Lock: model.LockID{Address: mem.Addr(wants[at.Thread])}, Relation: model.LockAcquiring})
			for _, lock := range reads[at.Thread] {
				uses = append(uses, model.LockUse{FrameRef: at, Lock: model.LockID{Address: mem.Addr(lock)}, Relation: model.LockHeld, LockAccess: model.LockAccess{Shared: true}})
			}
		}
		for _, cycle := range New(uses).Deadlocks {
			for i, thread := range cycle.Threads {
				if !slices.Contains(reads[cycle.Threads[(i+1)%len(cycle.Threads)]], wants[thread]) {
					t.Fatalf("%d does not wait for the next in %+v", thread.ID, cycle)
				}
			}
			for _, thread := range cycle.Threads {
				delete(reads, thread)
			}
		}
		for before := -1; len(reads) != before; {
			before = len(reads)
			maps.DeleteFunc(reads, func(thread *model.Thread, _ []int) bool {
				return !slices.Contains(slices.Concat(slices.Collect(maps.Values(reads))...), wants[thread])
			})
		}
		if len(reads) > 0 {
			t.Fatalf("%d threads are stuck in no reported cycle", len(reads))
		}
	})
}

func TestReadersBlockAReaderOnlyThroughAWriterThatStays(t *testing.T) {
	shared, table, monitor := model.LockAccess{Shared: true}, model.LockID{Address: 1}, model.LockID{Address: 2}
	first, second, writer := model.FrameRef{Thread: &model.Thread{ID: 1}}, model.FrameRef{Thread: &model.Thread{ID: 2}}, model.FrameRef{Thread: &model.Thread{ID: 3}}
	for writes, want := range map[model.LockRelation]int{model.LockAcquiring: 1, model.LockAcquiringTimed: 0} {
		graph := New([]model.LockUse{
			{FrameRef: first, Lock: table, Relation: model.LockHeld, LockAccess: shared}, {FrameRef: first, Lock: monitor, Relation: model.LockAcquiring},
			{FrameRef: second, Lock: monitor, Relation: model.LockHeld}, {FrameRef: second, Lock: table, Relation: model.LockAcquiring, LockAccess: shared},
			{FrameRef: writer, Lock: table, Relation: writes},
		})
		if len(graph.Deadlocks) != want || len(graph.Unowned) > 0 {
			t.Errorf("with a writer that is %s: %d deadlocks and %d loose ends", writes, len(graph.Deadlocks), len(graph.Unowned))
		}
	}
}

func TestOnlyAnUpgradeableReaderBlocksAnother(t *testing.T) {
	table, monitor := model.LockID{Address: 1}, model.LockID{Address: 2}
	first, second := model.FrameRef{Thread: &model.Thread{ID: 1}}, model.FrameRef{Thread: &model.Thread{ID: 2}}
	for upgradeable, want := range map[bool]int{true: 1, false: 0} {
		graph := New([]model.LockUse{
			{FrameRef: first, Lock: table, Relation: model.LockHeld, LockAccess: model.LockAccess{Shared: true, Upgradeable: upgradeable}},
			{FrameRef: first, Lock: monitor, Relation: model.LockAcquiring}, {FrameRef: second, Lock: monitor, Relation: model.LockHeld},
			{FrameRef: second, Lock: table, Relation: model.LockAcquiring, LockAccess: model.LockAccess{Shared: true, Upgradeable: true}},
		})
		if len(graph.Deadlocks) != want {
			t.Errorf("upgradeable %v: %d deadlocks", upgradeable, len(graph.Deadlocks))
		}
	}
}

func TestAnyOfSeveralAwaitedLocksCanCloseACycle(t *testing.T) {
	inCycle, ownerless, harmless, monitor := model.LockID{Address: 1}, model.LockID{Address: 2}, model.LockID{Address: 3}, model.LockID{Address: 4}
	all, other, idle := model.FrameRef{Thread: &model.Thread{ID: 1}}, model.FrameRef{Thread: &model.Thread{ID: 2}}, model.FrameRef{Thread: &model.Thread{ID: 3}}
	uses := []model.LockUse{
		{FrameRef: all, Lock: monitor, Relation: model.LockHeld}, {FrameRef: other, Lock: monitor, Relation: model.LockAcquiring},
		{FrameRef: other, Lock: inCycle, Relation: model.LockHeld}, {FrameRef: idle, Lock: harmless, Relation: model.LockHeld},
	}
	for _, lock := range []model.LockID{inCycle, ownerless, harmless} {
		uses = append(uses, model.LockUse{FrameRef: all, Lock: lock, Relation: model.LockAcquiring, LockAccess: model.LockAccess{AmongOthers: true}})
	}
	if graph := New(uses); len(graph.Deadlocks) != 1 || graph.Deadlocks[0].Locks[0].LockID != inCycle || len(graph.Unowned) != 1 {
		t.Errorf("deadlocks %+v, loose ends %+v", graph.Deadlocks, graph.Unowned)
	}
}
