package heap

import (
	"cmp"
	"context"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Census is a count of a heap's objects.
type Census struct {
	Summary Summary
	// Classes is sorted by bytes, the largest first.
	Classes []ClassCount
	Lost    Loss
}

type amount struct{ count, bytes int64 }

// tally holds an amount for each ClassID.
type tally []amount

func (t *tally) add(class ClassID, more amount) {
	if int(class) >= len(*t) {
		t.grow(class)
	}
	sum := &(*t)[class]
	sum.count += more.count
	sum.bytes += more.bytes
}

func (t *tally) grow(class ClassID) { *t = append(*t, make(tally, int(class)+1-len(*t))...) }

func (t *tally) begin(int) {}

func (t *tally) consume(objects []object, _ []reference) {
	sums := *t
	for i := range objects {
		o := &objects[i]
		if int(o.class) >= len(sums) {
			t.grow(o.class)
			sums = *t
		}
		sum := &sums[o.class]
		sum.count++
		sum.bytes += int64(o.size)
	}
}

func (t *tally) merge(other tally) {
	for class, more := range other {
		t.add(ClassID(class), more)
	}
}

// rows lists the classes that have objects, the largest first.
func (t tally) rows(classes []Class) []ClassCount {
	rows := []ClassCount{}
	for class, sum := range t {
		if sum.count > 0 {
			rows = append(rows, ClassCount{Name: classes[class].Name, Count: sum.count, Bytes: sum.bytes})
		}
	}
	slices.SortFunc(rows, func(a, b ClassCount) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Name, b.Name), cmp.Compare(b.Count, a.Count))
	})
	return rows
}

// Count counts the objects and bytes of each class.
func Count(ctx context.Context, h Heap, progress model.Progress) (*Census, error) {
	tallies, lost, err := run(ctx, h, pass{step: "Counting objects", progress: progress}, func() *tally { return &tally{} })
	if err != nil {
		return nil, err
	}
	var total tally
	for _, own := range tallies {
		total.merge(*own)
	}
	return newCensus(h, total, lost), nil
}

func newCensus(h Heap, total tally, lost Loss) *Census {
	census := &Census{Summary: h.Summary(), Classes: total.rows(h.Classes()), Lost: lost}
	census.Summary.NotWalked += int64(lost.Bytes)
	for _, row := range census.Classes {
		census.Summary.Objects += row.Count
		census.Summary.Bytes += row.Bytes
	}
	return census
}

// finder gathers the objects of some classes.
type finder struct {
	wanted func(ClassID) bool
	// answers holds, for each ClassID, zero or what wanted said, plus one.
	answers []uint8
	found   []mem.Addr
}

func (f *finder) begin(int) {}

func (f *finder) consume(objects []object, _ []reference) {
	const unasked, no, yes = 0, 1, 2
	for i := range objects {
		class := objects[i].class
		if int(class) >= len(f.answers) {
			f.answers = append(f.answers, make([]uint8, int(class)+1-len(f.answers))...)
		}
		if f.answers[class] == unasked {
			if f.answers[class] = no; f.wanted(class) {
				f.answers[class] = yes
			}
		}
		if f.answers[class] == yes {
			f.found = append(f.found, objects[i].addr)
		}
	}
}

// Find returns, in ascending order, the objects whose class is wanted. It calls wanted concurrently.
func Find(ctx context.Context, h Heap, progress model.Progress, wanted func(ClassID) bool) ([]mem.Addr, Loss, error) {
	finders, lost, err := run(ctx, h, pass{step: "Searching the heap", progress: progress}, func() *finder { return &finder{wanted: wanted} })
	var found []mem.Addr
	for _, own := range finders {
		found = append(found, own.found...)
	}
	slices.Sort(found)
	return found, lost, err
}

// Diff lists the classes whose objects changed between two counts, the most grown first. Classes of one name are added up.
func Diff(before, after []ClassCount) []ClassChange {
	byName := map[string]ClassChange{}
	for _, row := range before {
		change := byName[row.Name]
		change.CountChange, change.BytesChange = change.CountChange-row.Count, change.BytesChange-row.Bytes
		byName[row.Name] = change
	}
	for _, row := range after {
		change := byName[row.Name]
		change.Count, change.Bytes = change.Count+row.Count, change.Bytes+row.Bytes
		change.CountChange, change.BytesChange = change.CountChange+row.Count, change.BytesChange+row.Bytes
		byName[row.Name] = change
	}
	changes := []ClassChange{}
	for name, change := range byName {
		if change.Name = name; change.CountChange != 0 || change.BytesChange != 0 {
			changes = append(changes, change)
		}
	}
	slices.SortFunc(changes, func(a, b ClassChange) int {
		return cmp.Or(cmp.Compare(b.BytesChange, a.BytesChange), cmp.Compare(a.Name, b.Name))
	})
	return changes
}
