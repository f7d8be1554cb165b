package hotspot_test

import (
	"slices"
	"strconv"
	"testing"

	"corewalk/internal/testbed"
	"corewalk/internal/vm/hotspot/heaptest"
)

func TestEachCollector(t *testing.T) {
	heaptest.Each(t, func(t *testing.T, jdk *testbed.Runtime, setup heaptest.Setup) {
		live := jdk.Start(t, setup.Scenario())
		checkThreadsAndUsage(t, strconv.Itoa(live.Pid), setup)
	})
}

func checkThreadsAndUsage(t *testing.T, target string, setup heaptest.Setup) {
	t.Helper()
	type named struct{ Name string }
	got := testbed.JSON[struct {
		Threads []named
		Program struct {
			Collector string
			Heap      struct{ Used, Max int64 }
		}
	}](t, "triage", target)
	for _, name := range []string{"main", "keeper", "Reference Handler"} {
		if !slices.Contains(got.Threads, named{name}) {
			t.Errorf("no thread %q in %v", name, got.Threads)
		}
	}
	const live, limit = 6 << 20, 160 << 20
	if program := got.Program; program.Collector != setup.Collector || program.Heap.Max != limit || program.Heap.Used < live || program.Heap.Used > limit {
		t.Errorf("got %+v", program)
	}
}
