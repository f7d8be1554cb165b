package findings

import (
	"slices"
	"testing"
	"time"

	"corewalk/internal/model"
)

const megabyte = 1 << 20

// collected is a history of collections in a heap of 1,000 MB.
type collected struct {
	age    time.Duration
	recent []model.Collection
	totals model.CollectionTotals
}

// then adds collections, each after the program has run for a while. The last ten are kept.
func (c collected) then(count int, ran, paused time.Duration, full bool, leftMB int64) collected {
	for range count {
		collection := model.Collection{Start: c.age + ran, End: c.age + ran + paused, Full: full, Left: leftMB * megabyte}
		c.recent = append(slices.Clone(c.recent[max(len(c.recent)-9, 0):]), collection)
		c.age, c.totals.Count, c.totals.Paused = collection.End, c.totals.Count+1, c.totals.Paused+paused
		if full {
			c.totals.Full++
		}
	}
	return c
}

func (c collected) idle(time time.Duration) collected {
	c.age += time
	return c
}

func (c collected) snapshot() *model.Snapshot {
	return &model.Snapshot{
		Program:  &model.Program{Heap: &model.HeapUsage{Used: 999 * megabyte, Max: 1000 * megabyte}, Collections: &c.totals},
		Pressure: &model.Pressure{Recent: c.recent, Age: c.age, LatestAge: c.age, Usable: 1000 * megabyte, Trigger: model.TriggerAllocation},
	}
}

func wantKinds(t *testing.T, name string, snapshot *model.Snapshot, want ...model.FindingKind) []Finding {
	t.Helper()
	var got []model.FindingKind
	found := Find(Gather(snapshot))
	for _, finding := range found {
		got = append(got, finding.Kind)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%s: got %+v, want %v", name, found, want)
	}
	return found
}

func TestThrashingGoesByTheLastCollections(t *testing.T) {
	const second, milli, young, full = time.Second, time.Millisecond, false, true
	const heap, thrash = model.FindingHeapFull, model.FindingGCThrash
	var start collected
	days := start.then(1000, 5*time.Minute, 20*milli, young, 400)
	thrashed := days.then(6, 200*milli, 10*second, full, 980)

	for name, c := range map[string]collected{
		"healthy for days":               days,
		"full of garbage":                days.then(10, second, 20*milli, young, 970),
		"one long pause at the start":    start.then(3, 10*milli, 5*milli, young, 50).then(1, 10*milli, 9*second, full, 600),
		"a heap that is being filled":    start.then(1, 9*milli, second, full, 400).then(1, 9*milli, 2*second, full, 600).then(1, 9*milli, 3*second, full, 880),
		"costly young collections":       start.then(1000, 2*milli, 8*milli, young, 300),
		"a few full ones in a roomy one": days.then(10, milli, 30*milli, full, 200),
		"recovered":                      thrashed.then(1, 200*milli, second, full, 100),
		"recovered long ago":             thrashed.then(1, 200*milli, second, full, 100).then(4, second, 20*milli, young, 120),
		"at rest since":                  start.then(20, 50*milli, 500*milli, full, 700).idle(time.Minute),
	} {
		wantKinds(t, name, c.snapshot())
	}
	wantKinds(t, "full, and at rest", thrashed.idle(time.Hour).snapshot(), heap)
	found := wantKinds(t, "thrashing for a minute", thrashed.snapshot(), heap, thrash)
	if want := "980 MB of the heap's 1000 MB is still in use after a full collection, and collections took 98% of the last 1 min 1 s"; found[0].Summary != want {
		t.Errorf("got %q", found[0].Summary)
	}
	mixed := start
	for range 10 {
		mixed = mixed.then(4, 10*milli, 50*milli, young, 500).then(1, 10*milli, 200*milli, full, 400)
	}
	wantKinds(t, "young and full ones in turn", mixed.snapshot(), thrash)
	found = wantKinds(t, "thrashing from the start", start.then(20, 150*milli, 550*milli, full, 700).snapshot(), thrash)
	if want := "collections have taken 11.0 s of the 14.0 s since it started, with 700 MB of the heap's 1000 MB still in use"; found[0].Summary != want {
		t.Errorf("got %q", found[0].Summary)
	}
}

func TestOneDelayDoesNotHideThrashingInASmallHeap(t *testing.T) {
	const milli, young, full = time.Millisecond, false, true
	const heap, thrash = model.FindingHeapFull, model.FindingGCThrash
	delayed := func(c collected) collected {
		return c.then(1, 0, 40*milli, full, 980).then(8, 0, milli, young, 990).then(1, 300*milli, milli, young, 990)
	}
	days := collected{}.then(1000, 5*time.Minute, 20*milli, young, 400)
	wantKinds(t, "from the start", delayed(collected{}.then(50, milli, 40*milli, full, 980)).snapshot(), heap, thrash)
	wantKinds(t, "at rest since", delayed(collected{}.then(500, milli, 40*milli, full, 980)).idle(2*time.Second).snapshot(), heap)
	wantKinds(t, "young ones first", days.then(8, 3*milli, milli, young, 990).then(2, 0, 40*milli, full, 980).snapshot(), heap, thrash)

	snapshot := delayed(days).snapshot()
	snapshot.Pressure.Watched = &model.Stretch{Count: 3, Paused: 150 * milli, Span: time.Second}
	wantKinds(t, "seen to get on", snapshot, heap)
	snapshot.Pressure.Watched = &model.Stretch{Count: 20, Paused: 900 * milli, Span: time.Second}
	wantKinds(t, "seen to go on collecting", snapshot, heap, thrash)
}

// Without the counters, which a core mostly lacks, nothing tells of a full collection that is not on the list.
func TestYoungCollectionsBetweenFullOnesAreThrashing(t *testing.T) {
	const milli, young, full = time.Millisecond, false, true
	const heap, thrash = model.FindingHeapFull, model.FindingGCThrash
	thrashed := collected{}.then(1000, 5*time.Minute, 20*milli, young, 400).then(500, milli, 40*milli, full, 980)
	oftenFull := func(c collected) *model.Snapshot {
		snapshot := c.snapshot()
		snapshot.Pressure.OftenFull = true
		return snapshot
	}
	wantKinds(t, "one full one", thrashed.then(8, 3*milli, milli, young, 990).then(1, 0, 40*milli, full, 980).then(1, 0, milli, young, 990).snapshot(), heap, thrash)
	jammed := thrashed.then(10, 3*milli, milli, young, 990)
	found := wantKinds(t, "no full one", oftenFull(jammed), heap, thrash)
	if want := "990 MB of the heap's 1000 MB is still in use after collecting, and 10 collections in the last 37 ms freed next to nothing"; found[0].Summary != want {
		t.Errorf("got %q", found[0].Summary)
	}
	wantKinds(t, "at rest since", oftenFull(jammed.idle(2*time.Second)), heap)
	wantKinds(t, "perhaps all garbage", jammed.snapshot())
	wantKinds(t, "at leisure", oftenFull(thrashed.then(10, time.Second, 5*milli, young, 990)))
	wantKinds(t, "with room", oftenFull(thrashed.then(10, milli, 5*milli, young, 900)))
}

func TestWithNoClockOnlyActivityShowsThatThrashingGoesOn(t *testing.T) {
	snapshot := collected{}.then(20, time.Millisecond, time.Second, true, 700).snapshot()
	snapshot.Pressure.Age, snapshot.Pressure.LatestAge = 0, time.Hour
	wantKinds(t, "at rest", snapshot)
	snapshot.Pressure.Collecting = true
	wantKinds(t, "collecting", snapshot, model.FindingGCThrash)
}

func TestCollectorIsHeldOffOnlyByProof(t *testing.T) {
	for _, c := range []struct {
		name        string
		asleep      bool
		since, held time.Duration
		want        []model.FindingKind
	}{
		{"at work", false, time.Minute, 0, nil},
		{"at work for long", false, time.Minute, 10 * time.Second, []model.FindingKind{model.FindingCollectorBlocked}},
		{"asleep", true, time.Minute, 0, []model.FindingKind{model.FindingCollectorBlocked}},
		{"asleep just after a collection", true, 50 * time.Millisecond, 0, nil},
	} {
		holder := &model.Thread{ID: 1, Name: "holder", State: model.StateNative, InSystemCall: c.asleep, Frames: []*model.Frame{{Function: "work"}}}
		waiter := &model.Thread{ID: 2, Name: "waiter", State: model.StateRuntime, InSystemCall: true}
		snapshot := collected{}.then(1, time.Second, time.Millisecond, false, 10).idle(c.since).snapshot()
		snapshot.Threads, snapshot.Pressure.Allocating = []*model.Thread{holder, waiter}, []*model.Thread{waiter}
		snapshot.Pressure.HeldOff = &model.HeldOff{Holders: []*model.Thread{holder}, Lasted: c.held}
		wantKinds(t, c.name, snapshot, c.want...)
	}
}
