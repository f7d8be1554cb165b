package mono

import (
	"cmp"
	"errors"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/process"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/sgen"
)

// The fields of a MonoCounter, which is a link of a list.
const (
	counterNext mem.Offset = iota * word
	counterName
	counterValue
	counterType
)

// The parts of a counter's type, from the public header mono-counters.h.
const (
	counterInt, counterUint, counterWord, counterLong, counterUlong, counterDouble, counterInterval = 0, 1, 2, 3, 4, 5, 7

	counterKindMask, counterCallback, counterUnitShift = 0xf, 128, 24
)

const (
	mostCounters   = 10_000
	maxCounterName = 256
	// firstCounter is the one that Mono registers before all others.
	firstCounter = "User Time"
	// counterTick is the unit of Mono's times.
	counterTick = 100 * time.Nanosecond
)

// stateReader implements vm.StateReader.
type stateReader struct {
	process *process.Process
	loader  *loader.Loader
	globals *layout.Globals
	roots   *code.Roots
	spaces  func() (*sgen.Heap, error)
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
	program.Collections = s.collectionTotals()
	if started, now := s.process.Started, s.process.RecordedTime(); !started.IsZero() {
		if s.process.IsLive() { // the counters have run on since it was opened
			now = time.Now()
		}
		program.Started, program.UptimeSeconds = started.UTC(), max(now.Sub(started), 0).Round(time.Millisecond).Seconds()
	}
	return program
}

// collectionTotals is nil if the counters can't be read. Mono counts the concurrent part of a collection apart.
func (s *stateReader) collectionTotals() *model.CollectionTotals {
	counters, err := s.counters(func(name string) bool { return prefix.Any(name, "Minor GC ", "Major GC ") })
	kinds := collectionKinds(counters)
	if err != nil || len(kinds) != 2 {
		return nil
	}
	minor, major := kinds[0], kinds[1]
	return &model.CollectionTotals{Count: minor.Count + major.Count, Full: major.Count, Paused: time.Duration((minor.Seconds + major.Seconds) * float64(time.Second))}
}

// collectionKinds lists the minor collections, and then the major ones.
func collectionKinds(counters []model.Counter) (kinds []model.CollectionKind) {
	for _, kind := range [...]string{"Minor", "Major"} {
		if count, ok := valueOf(counters, kind+" GC collections"); ok {
			ticks, _ := valueOf(counters, kind+" GC time")
			kinds = append(kinds, model.CollectionKind{Name: strings.ToLower(kind), Count: count, Seconds: (time.Duration(ticks) * counterTick).Seconds()})
		}
	}
	return kinds
}

func valueOf(counters []model.Counter, name string) (int64, bool) {
	i := slices.IndexFunc(counters, func(c model.Counter) bool { return c.Name == name && c.Value != nil })
	if i < 0 {
		return 0, false
	}
	return *counters[i].Value, true
}

// Date implements vm.StateReader. Mono keeps no clock.
func (s *stateReader) Date() time.Time { return time.Time{} }

// State implements vm.StateReader. Mono keeps no flags or properties, but counts what it does.
func (s *stateReader) State(bool) (state model.RuntimeState, _ error) {
	counters, err := s.counters(func(string) bool { return true })
	s.loader.AddGap("the runtime's counters, and with them its collections and code", err)
	if kinds := collectionKinds(counters); kinds != nil {
		state.Collections = &model.Collections{Kinds: kinds}
	}
	if size, ok := valueOf(counters, "Native code size"); ok {
		state.Code = []model.CodeSpace{{Name: "compiled methods", Used: size}}
	}
	state.Counters, state.Spaces = counters, s.heapSpaces()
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

// counters lists those that are wanted, but for those that a function would have to work out.
func (s *stateReader) counters(wanted func(name string) bool) (counters []model.Counter, err error) {
	list, found := s.globals.Find(func(memory *mem.Memory, counter mem.Addr) bool {
		r := memory.Reader()
		return r.CString(r.Ptr(counter.Add(counterName)), maxCounterName) == firstCounter
	})
	if !found {
		return nil, s.loader.NotFound(model.Because("their list was not found among the runtime's variables", layout.FixUnknownBuild))
	}
	r, seen := s.loader.Memory.Metadata().Reader(), 0
	for link := list.Value; link != 0 && r.Err() == nil; link = r.Ptr(link.Add(counterNext)) {
		if seen++; seen > mostCounters {
			return counters, model.Because("their list has no end", model.FixOverLimit)
		}
		counter := model.Counter{Name: strings.TrimSpace(r.CString(r.Ptr(link.Add(counterName)), maxCounterName))}
		if !wanted(counter.Name) {
			continue
		}
		kind, addr := r.U32(link.Add(counterType)), r.Ptr(link.Add(counterValue))
		counter.Unit = map[uint32]string{1: "bytes", 2: "ticks of 100 ns"}[kind>>counterUnitShift&0xf]
		switch kind & (counterKindMask | counterCallback) {
		case counterInt:
			counter.Value = new(r.Int(addr, 4))
		case counterUint:
			counter.Value = new(int64(r.U32(addr)))
		case counterWord, counterLong, counterUlong:
			counter.Value = new(r.I64(addr))
		case counterInterval:
			counter.Value, counter.Unit = new(r.I64(addr)), "microseconds"
		case counterDouble:
			if ratio := math.Float64frombits(r.U64(addr)); !math.IsNaN(ratio) && !math.IsInf(ratio, 0) {
				counter.Ratio = &ratio
			}
		}
		if r.Err() == nil && (counter.Value != nil || counter.Ratio != nil) {
			counters = append(counters, counter)
		}
	}
	return counters, r.Err()
}
