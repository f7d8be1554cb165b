package mono

import (
	"math/rand/v2"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/testbed"
)

func TestRandomAddresses(t *testing.T) {
	t.Parallel()
	runtime := openCore(t, testbed.Mono(t, "6.12").Idle(t, testbed.Scenario{Dir: "csharp/values", NoThreadDump: true}).Path)
	random, found := rand.New(rand.NewPCG(1, 2)), map[model.PlaceKind]int{}
	_ = runtime.engine.Process.Pause(func(threads []process.Thread) error {
		gaps := &model.Gaps{}
		s, mappings := runtime.Snapshot(threads, gaps), runtime.engine.Process.Mappings
		for i := range 100_000 {
			// Half of the addresses are near the start of a mapping, which is the part that is in use.
			mapping := mappings[random.IntN(len(mappings))]
			addr := mapping.Start.Add(mem.Offset(random.Int64N(int64(min(mapping.Size(), 1<<(18+i%2*20)))))).AlignDown(word)
			place, ok := s.Place(addr, model.View{Depth: 2, Elements: 3})
			if found[place.Kind]++; ok && (place.Summary == "" || !mem.Span(place.Start, max(mem.Offset(place.Size), 1)).Contains(addr)) {
				t.Fatalf("%v is said to be %+v", addr, place)
			}
		}
		if gaps := gaps.List(); len(gaps) > 0 {
			t.Errorf("gaps: %+v", gaps)
		}
		return nil
	})
	for _, kind := range []model.PlaceKind{model.PlaceCode, model.PlaceObject, model.PlaceClass, model.PlaceMethod} {
		if found[kind] == 0 {
			t.Errorf("no %s among %v", kind, found)
		}
	}
}
