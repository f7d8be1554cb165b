package counters

import (
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/prefix"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
)

// Tally is the collections of one kind, and the time for which they have stopped the program. Mono counts the
// concurrent part of a collection apart, and adds its time only when it ends.
type Tally struct {
	Count  int64
	Paused time.Duration
}

// Since returns what has been added to an earlier tally.
func (t Tally) Since(earlier Tally) Tally {
	return Tally{t.Count - earlier.Count, t.Paused - earlier.Paused}
}

// Collections leads to the collector's counters.
type Collections struct{ values map[string]mem.Addr }

// FindCollections looks them up by name.
func FindCollections(l *loader.Loader, globals *layout.Globals) (Collections, error) {
	found := Collections{map[string]mem.Addr{}}
	return found, each(l, globals, func(r *mem.Reader, name string, link mem.Addr) {
		if prefix.Any(name, "Minor GC ", "Major GC ") {
			found.values[name] = r.Ptr(link.Add(counterValue))
		}
	})
}

// Read returns the tallies that memory has now.
func (c Collections) Read(memory *mem.Memory) (minor, major Tally, ok bool) {
	const tick = 100 * time.Nanosecond
	r := memory.Reader()
	tally := func(kind string) Tally {
		return Tally{int64(r.U32(c.values[kind+" GC collections"])), time.Duration(r.I64(c.values[kind+" GC time"])) * tick}
	}
	minor, major = tally("Minor"), tally("Major")
	return minor, major, r.Err() == nil
}
