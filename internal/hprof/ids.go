package hprof

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"

	"corewalk/internal/mem"
)

var errNoAddresses = errors.New("is an HPROF heap dump whose ids are too scattered")

// checkIDs makes sure that the ids are distinct addresses which lie close together, and prepares for finding them.
func (r *reader) checkIDs(ctx context.Context) error {
	// Damage makes only a few strays, since it soon breaks off the records.
	const objectsForAStray, fewStrays = 1000, 2
	var objects int64
	for counted := range r.tally.all() {
		objects += counted.count
	}
	if int64(r.strays-fewStrays)*objectsForAStray > objects || r.strays > 0 && int64(r.strays) >= objects {
		return errNoAddresses
	}
	if r.strays > 0 {
		r.lose(counted(r.strays, "object"), "their ids are damaged")
	}
	var classes []mem.Addr
	for _, class := range r.Classes {
		if class.ID != 0 {
			classes = append(classes, class.ID)
		}
	}
	slices.Sort(classes)
	ids, covered := newIDSet(len(r.data)), []mem.Range(nil)
	if err := r.findRepeated(ctx, ids, classes, r.suspects(classes)); err != nil {
		return err
	}
	if r.shuffled {
		f := r.File
		r.index = sync.OnceValue(func() *index { return f.newIndex(ids) })
	} else {
		r.runs = r.ascending
	}
	for _, run := range r.runs {
		covered = append(covered, mem.Range{Start: run.first, End: run.last + alignment})
	}
	for start := range ids.pages {
		covered = append(covered, mem.Span(start, pageSpan))
	}
	return r.setRanges(covered)
}

// suspects returns the stretches in which an id may be repeated. Runs that don't overlap can clash only with classes.
func (r *reader) suspects(classes []mem.Addr) (spans []span) {
	slices.SortFunc(r.ascending, func(a, b run) int { return cmp.Compare(a.first, b.first) })
	for i, run := range r.ascending {
		r.shuffled = r.shuffled || i > 0 && run.first <= r.ascending[i-1].last
		if next, _ := slices.BinarySearch(classes, run.first); next < len(classes) && classes[next] <= run.last {
			spans = append(spans, run.span)
		}
	}
	if r.shuffled {
		return r.whole
	}
	return spans
}

// findRepeated adds ids to a set. Of several objects with one id, it has all but the first left out. A class counts before all.
func (r *reader) findRepeated(ctx context.Context, ids *idSet, classes []mem.Addr, spans []span) error {
	own := ids.newView()
	for _, id := range classes {
		if own.add(id); own.full {
			return errNoAddresses
		}
	}
	var mutex sync.Mutex
	taken := map[mem.Addr]bool{}
	err := r.share(ctx, "Checking the dump's ids", spans, func(indexes iter.Seq[int]) error {
		own := ids.newView()
		for i := range indexes {
			for h := range r.headers(spans[i]) {
				if isAddress(h.id) && !own.add(h.id) {
					if own.full {
						return errNoAddresses
					}
					mutex.Lock()
					taken[h.id] = r.ClassWithID(h.id) != nil
					mutex.Unlock()
				}
			}
		}
		return nil
	})
	if err != nil || len(taken) == 0 {
		return err
	}
	r.repeated = map[int]bool{}
	for _, s := range spans {
		for h, record := range r.headers(s) {
			if isTaken, repeats := taken[h.id]; isTaken {
				r.repeated[record.start] = true
			} else if repeats {
				taken[h.id] = true
			}
		}
	}
	r.lose(counted(len(r.repeated), "object"), "others have the same ids, such as "+slices.Min(slices.Collect(maps.Keys(taken))).String())
	return nil
}

// setRanges joins ranges that are near each other. It fails if a bitmap of them would be out of proportion to the file.
func (r *reader) setRanges(covered []mem.Range) error {
	const near, anyFile, forEachByte = 4<<20 + 1<<10, 8 << 30, 32
	slices.SortFunc(covered, func(a, b mem.Range) int { return cmp.Compare(a.Start, b.Start) })
	var total mem.Offset
	for _, next := range covered {
		next = mem.Range{Start: next.Start.AlignDown(pageSpan), End: next.End.AlignUp(pageSpan)}
		last := len(r.Ranges) - 1
		if last < 0 || next.Start > r.Ranges[last].End+near {
			r.Ranges, total = append(r.Ranges, next), total+next.Size()
		} else if next.End > r.Ranges[last].End {
			r.Ranges[last].End, total = next.End, total+next.End.Sub(r.Ranges[last].End)
		}
	}
	if total > anyFile+forEachByte*mem.Offset(len(r.data)) {
		return errNoAddresses
	}
	return nil
}
