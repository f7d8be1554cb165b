package heap

import (
	"context"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// finder gathers the objects of some classes.
type finder struct {
	wanted func(ClassID) bool
	// answers caches wanted by ClassID.
	answers []answer
	found   []mem.Addr
}

type answer struct{ known, wanted bool }

func (f *finder) Begin(int) {}

func (f *finder) Consume(objects []Object, _ []Reference) {
	for i := range objects {
		class := objects[i].Class
		if int(class) >= len(f.answers) {
			f.answers = append(f.answers, make([]answer, int(class)+1-len(f.answers))...)
		}
		if !f.answers[class].known {
			f.answers[class] = answer{known: true, wanted: f.wanted(class)}
		}
		if f.answers[class].wanted {
			f.found = append(f.found, objects[i].Addr)
		}
	}
}

// Find returns, in ascending order, the objects whose class is wanted. It calls wanted concurrently.
func Find(ctx context.Context, h Heap, progress model.Progress, wanted func(ClassID) bool) ([]mem.Addr, Loss, error) {
	finders, lost, err := Walk(ctx, h, Pass{Step: "Searching the heap", Progress: progress}, func() *finder { return &finder{wanted: wanted} })
	var found []mem.Addr
	for _, own := range finders {
		found = append(found, own.found...)
	}
	slices.Sort(found)
	return found, lost, err
}
