package inspect

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/analysis/loaders"
	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/report"
)

// Loaders says what has loaded the classes, and why old copies of them stay. Limit bounds the paths of each leak
// and kind, and the list of duplicates.
func (e *Explorer) Loaders(ctx context.Context, limit int) (*report.HeapLoaders, error) {
	loading, ok := e.heap.Heap.(heap.Loading)
	if !ok {
		return nil, withFix(model.Unsupported("this heap does not tell what has loaded its classes", "use `corewalk heap classes`"))
	}
	loaded, err := loading.Loaded(ctx, e.target.progress)
	if err != nil {
		return nil, withFix(err)
	}
	r := &loadersReport{Loaded: loaded, limit: limit, answer: &report.HeapLoaders{Target: e.target.info(), Leaks: []report.LoaderLeak{}}}
	if errors.Is(loaded.MetadataErr, heap.ErrNoMetadata) {
		r.answer.Notes = append(r.answer.Notes, "Metadata is not shown: "+loaded.MetadataErr.Error()+".")
	} else {
		r.gaps.Add("the bytes of metadata", loaded.MetadataErr)
	}
	if len(loaded.Domains) > 0 {
		r.addDomains()
	} else if err := e.addLoaders(ctx, r); err != nil {
		return nil, err
	}
	r.answer.Header = e.header(r.gaps.List())
	r.summarize()
	return r.answer, nil
}

// loadersReport fills in the answer of heap loaders.
type loadersReport struct {
	*heap.Loaded
	census *heapgraph.LoaderCensus
	limit  int
	gaps   model.Gaps
	answer *report.HeapLoaders
}

func (e *Explorer) addLoaders(ctx context.Context, r *loadersReport) error {
	graph, err := e.graph(ctx)
	if err != nil {
		return err
	}
	e.target.progress.Update("Finding what keeps the loaders", 0, 0)
	if r.census, err = graph.Loaders(ctx, r.Loaded); err != nil {
		return err
	}
	defer r.census.Free()
	r.gaps.Merge(r.census.Gaps...)
	var unread error
	found := loaders.Find(r.census.Loaders, func(loader mem.Addr) model.LoaderUse {
		use, err := r.UseOf(e.values, loader)
		unread = cmp.Or(unread, err)
		return use
	})
	r.gaps.Add("whether some class loaders were stopped", unread)
	for _, leak := range found.Leaks {
		r.answer.Leaks = append(r.answer.Leaks, r.leak(leak))
	}
	r.answer.Kinds = report.Each(found.Kinds, r.kind)
	r.addDuplicates(found.Duplicates)
	return nil
}

func (r *loadersReport) addDuplicates(all []loaders.Duplicate) {
	r.answer.DuplicateCount = len(all)
	r.answer.Duplicates = report.Each(all[:min(len(all), r.limit)], func(d loaders.Duplicate) report.Duplicate { return report.Duplicate(d) })
}

// metadata returns nil where the bytes are not known.
func (r *loadersReport) metadata(bytes int64) *int64 {
	if r.MetadataErr != nil {
		return nil
	}
	return &bytes
}

func (r *loadersReport) totals(of []*loaders.Loader) report.LoaderTotals {
	totals := report.LoaderTotals{Count: len(of)}
	var retained, metadata int64
	for _, loader := range of {
		for _, class := range loader.Classes {
			if class.Array {
				continue
			}
			if totals.Classes++; class.Generated {
				totals.Generated++
			}
		}
		(*heap.Amount)(&totals.Instances).Add(loader.Instances)
		retained, metadata = retained+loader.Retained, metadata+loader.Metadata
	}
	if totals.Metadata = r.metadata(metadata); len(of) == 0 || !of[0].Permanent {
		totals.Retained = &retained
	}
	return totals
}

func (r *loadersReport) kind(kind *loaders.Kind) report.LoaderKind {
	described := report.LoaderKind{
		Class: kind.Class, LoaderTotals: r.totals(kind.Alive), Leaked: len(kind.Alive) - len(kind.Sound), Unreachable: kind.SoftlyHeld + kind.Garbage,
	}
	if r.answer.Target.Kind != model.TargetHPROF {
		described.SoftlyHeld, described.Garbage = kind.SoftlyHeld, kind.Garbage
	}
	described.Permanent = described.Retained == nil
	described.HeldBy = report.Each(loaders.Holdings(kind.Sound, r.limit, false), r.holding)
	return described
}

func (r *loadersReport) holding(holding loaders.Holding) report.LoaderHolding {
	through := r.census.Explain(holding.Entry)
	path, _ := reportPath(through.Path)
	return report.LoaderHolding{Loaders: holding.Loaders, Path: path, Class: through.Class.Display, Address: through.Address}
}

func (r *loadersReport) leak(leak loaders.Leak) report.LoaderLeak {
	first, holdings := leak.Loaders[0], loaders.Holdings(leak.Loaders, r.limit, true)
	described := report.LoaderLeak{
		Name: leak.Name, Class: first.Class, Address: first.Address, Origin: first.Origin, LoaderTotals: r.totals(leak.Loaders),
		Stopped: leak.Evidence == loaders.Stopped, InUse: report.Each(leak.InUse, func(l *loaders.Loader) mem.Addr { return l.Address }),
		Summary: leakedLoaders(leak), HeldBy: report.Each(holdings, r.holding),
	}
	if len(holdings) == 0 {
		return described
	}
	through, cause := r.census.Explain(holdings[0].Entry), r.CauseOf(described.HeldBy[0].Path)
	holder := through.Holder.Display
	if through.Class.Kind != heap.Scope {
		holder = through.Class.Display + " in " + holder
	}
	if cause.What != "" {
		holder = cause.What + " (" + holder + ")"
	}
	if described.Summary += ", "; holdings[0].Loaders < len(leak.Loaders) {
		described.Summary += model.Count(holdings[0].Loaders) + " of them "
	}
	described.Summary, described.Next = described.Summary+"kept by "+holder, cause.Fix
	return described
}

func leakedLoaders(leak loaders.Leak) string {
	count, name := model.Count(len(leak.Loaders)), cmp.Or(leak.Name, "an application")
	switch {
	case leak.Evidence == loaders.Stopped && len(leak.Loaders) == 1 && len(leak.InUse) == 0 && leak.Loaders[0].State == model.LoaderClosed:
		return "1 closed class loader of " + name + " stays" // some programs close a loader, and go on using its classes
	case leak.Evidence == loaders.Stopped && len(leak.Loaders) == 1:
		return "1 old copy of " + name + " stays"
	case leak.Evidence == loaders.Stopped:
		return count + " old copies of " + name + " stay"
	case leak.Evidence == loaders.Repeated:
		return count + " class loaders each have a copy of " + name
	case leak.Name == "":
		return count + " class loaders have no classes"
	default:
		return count + " class loaders each have a class " + name
	}
}

// summarize words the first line.
func (r *loadersReport) summarize() {
	const mostNamed = 2
	answer := r.answer
	var parts []string
	for _, leak := range answer.Leaks[:min(len(answer.Leaks), mostNamed)] {
		parts = append(parts, leak.Summary)
	}
	if more := len(answer.Leaks) - len(parts); more > 0 {
		parts = append(parts, "and "+model.Counted(more, "more leak"))
	}
	switch answer.Summary = strings.Join(parts, "; "); {
	case len(parts) > 0:
	case len(answer.Gaps) > 0:
		answer.Summary = "No old copies of code were found in what could be read"
	case len(answer.Domains) > 0:
		answer.Summary = "No old copies of code stay: no assembly is loaded over and over, and no domains pile up"
	default:
		answer.Summary = "No old copies of code stay: no stopped class loader is strongly held, and none pile up"
	}
}
