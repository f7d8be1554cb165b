package dump

import (
	"context"

	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/source"
	"corewalk/internal/vm/hotspot/dumpread"
)

const noteNoNames = "A heap dump has the objects that each frame refers to, but not the names of variables, nor those that hold numbers; a core has both."

// addLocals shows the objects in the frames of the chosen threads. The threads are those of the snapshot.
func (s *Source) addLocals(ctx context.Context, snapshot *model.Snapshot, threads []*dumpread.Thread) error {
	values, chosen := s.dump.Values(), map[*model.Thread]bool{}
	for _, thread := range snapshot.Chosen {
		chosen[thread] = true
	}
	for _, thread := range threads {
		if !chosen[thread.Thread] || ctx.Err() != nil {
			continue
		}
		for _, variables := range thread.FrameObjects() {
			thread.Locals = append(thread.Locals, values.ShowAll(variables, model.View{}))
		}
	}
	snapshot.Notes, snapshot.Gaps = append(snapshot.Notes, noteNoNames), append(snapshot.Gaps, values.Gaps.List()...)
	return context.Cause(ctx)
}

// Browse implements source.Source.
func (s *Source) Browse(ctx context.Context, request source.Request) (*model.Snapshot, source.Browser, error) {
	snapshot, threads, err := s.snapshot(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	return snapshot, &browser{s.dump.Values(), threads, map[int][][]model.Variable{}}, nil
}

// browser is a source.Browser.
type browser struct {
	values  *dumpread.Values
	threads []*dumpread.Thread
	locals  map[int][][]model.Variable // by thread
}

func (b *browser) Locals(thread, call int) ([]model.Variable, []string, error) {
	return memo.Get(b.locals, thread, b.threads[thread].FrameObjects)[call], []string{noteNoNames}, nil
}

func (b *browser) Values() *lang.Expander { return b.values.Expander }

// Places implements source.Source.
func (s *Source) Places(ctx context.Context, locations []source.Location, options source.PlaceOptions) ([]model.Place, []model.Gap, error) {
	values := s.dump.Values()
	asked, gaps, err := source.Resolve(locations, nil, values.Expander, options.View)
	if err != nil {
		return nil, nil, err
	}
	if options.AllRaw && options.Bytes > 0 {
		gaps = append(gaps, model.Gap{What: "the raw bytes", Why: lacks("memory as it was laid out")})
	}
	var addrs []mem.Addr
	for _, place := range asked {
		if place.Kind != model.PlaceValue {
			addrs = append(addrs, place.Address)
		}
	}
	found, err := values.Places(ctx, addrs, options.View)
	if err != nil {
		return nil, nil, err
	}
	for i, place := range asked {
		if place.Kind != model.PlaceValue {
			asked[i], found = source.Answer(place, found[0]), found[1:]
		}
	}
	return asked, s.gapsWith(append(gaps, values.Gaps.List()...)), nil
}
