package mono

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"time"

	"corewalk/internal/model"
	"corewalk/internal/vm/mono/counters"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/sgen"
)

// stateReader implements vm.StateReader.
type stateReader struct {
	*Runtime
	loader *loader.Loader
	spaces func() (*sgen.Heap, error)
}

// Program implements vm.StateReader.
func (s *stateReader) Program() model.Program {
	var program model.Program
	if image := s.loader.EntryAssembly(); image != nil {
		program.Main = path.Base(image.Path)
	}
	if s.roots.DebugEnabled() {
		program.Flags = []string{"--debug"}
	}
	if now, ok := s.lookAtCollector(); ok {
		program.Collections = &model.CollectionTotals{Count: now.minor.Count + now.major.Count, Full: now.major.Count, Paused: now.minor.Paused + now.major.Paused}
	}
	started, uptime := s.uptime()
	program.Started, program.UptimeSeconds = started, uptime.Round(time.Millisecond).Seconds()
	return program
}

// uptime returns zeros for a core that corewalk did not capture, which records no start.
func (s *stateReader) uptime() (started time.Time, uptime time.Duration) {
	p := s.engine.Process
	switch {
	case p.Started.IsZero():
		return time.Time{}, 0
	case p.IsLive(): // the counters have run on since it was opened
		return p.Started.UTC(), time.Since(p.Started)
	default:
		return p.Started.UTC(), max(p.Time.Sub(p.Started), 0)
	}
}

// Date implements vm.StateReader. Mono keeps no clock.
func (s *stateReader) Date() time.Time { return time.Time{} }

// State implements vm.StateReader. Mono keeps no flags or properties, but counts what it does.
func (s *stateReader) State(bool) (state model.RuntimeState, _ error) {
	all, err := counters.All(s.loader, s.globals)
	s.loader.AddGap("the runtime's counters, and with them its collections and code", err)
	if now, ok := s.lookAtCollector(); ok {
		state.Collections = &model.Collections{Kinds: []model.CollectionKind{
			{Name: "minor", Count: now.minor.Count, Seconds: now.minor.Paused.Seconds()}, {Name: "major", Count: now.major.Count, Seconds: now.major.Paused.Seconds()},
		}}
	}
	if i := slices.IndexFunc(all, func(c model.Counter) bool { return c.Name == "Native code size" && c.Value != nil }); i >= 0 {
		state.Code = []model.CodeSpace{{Name: "compiled methods", Used: *all[i].Value}}
	}
	state.Counters, state.Spaces = all, s.heapSpaces()
	return state, nil
}

// heapSpaces is empty for a collector other than SGen.
func (s *stateReader) heapSpaces() []model.HeapSpace {
	heap, err := s.spaces()
	if err != nil {
		if !errors.Is(err, sgen.ErrNoNursery) {
			s.loader.AddGap("the heap's spaces", err)
		}
		return nil
	}
	s.loader.AddGap("the sizes of the heap's spaces", cmp.Or(heap.LargeErr, heap.FreeErr, heap.BlocksErr()))
	used := map[sgen.Space]int64{}
	for _, part := range heap.Parts() {
		used[part.Space] += int64(part.Size())
	}
	return []model.HeapSpace{
		{Name: "nursery", Used: used[sgen.Nursery], Capacity: int64(heap.Nursery.Size())},
		{Name: "major blocks", Used: used[sgen.Major]},
		{Name: "large objects", Used: used[sgen.Large]},
	}
}
