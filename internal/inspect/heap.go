package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/heap"
	"corewalk/internal/model"
	"corewalk/internal/outfile"
	"corewalk/internal/process/unpack"
	"corewalk/internal/report"
)

// HeapCensus is the answer of heap classes, with the counts that DiffHeaps compares.
type HeapCensus struct {
	*report.HeapClasses
	census *heapgraph.Census
}

// HeapClasses counts the objects and bytes of each class.
func (t *Target) HeapClasses(ctx context.Context) (*HeapCensus, error) {
	var census *heapgraph.Census
	gaps, err := t.source.Heap(ctx, true, func(h heap.Heap) (err error) {
		census, err = heapgraph.Count(ctx, h, t.progress)
		return err
	})
	if err != nil {
		return nil, withFix(err)
	}
	if !census.Summary.Traced {
		gaps.Roots = nil
	}
	return &HeapCensus{&report.HeapClasses{
		Header: report.NewHeader(census.Lost.Gaps(), gaps.Objects, gaps.Roots), Target: t.info(),
		Heap: reportSummary(census.Summary), Classes: report.Each(census.Classes, reportClassCount),
	}, census}, nil
}

// readGraph copies the objects' references, for analysis after the pause. More is read of the heap in the same pause.
func (t *Target) readGraph(ctx context.Context, more ...func(heap.Heap) error) (graph *heapgraph.Graph, _ []model.Gap, err error) {
	gaps, err := t.source.Heap(ctx, false, func(h heap.Heap) (err error) {
		graph, err = heapgraph.Build(ctx, h, t.space, t.progress)
		for i := 0; i < len(more) && err == nil; i++ {
			err = more[i](h)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	releaseWalk()
	return graph, slices.Concat(graph.Lost.Gaps(), gaps.Objects, gaps.Roots), nil
}

// HeapLeaks finds up to limit suspects, which retain most of the heap.
func (t *Target) HeapLeaks(ctx context.Context, limit int) (*report.HeapLeaks, error) {
	graph, leaks, err := t.findLeaks(ctx, limit)
	if err != nil {
		return nil, withFix(err)
	}
	answer := t.reportLeaks(graph, leaks)
	answer.OutsideHeap = outsideHeap(t.source.Footprint())
	return answer, nil
}

// findLeaks adds the gaps of the graph to those of the leaks.
func (t *Target) findLeaks(ctx context.Context, limit int) (*heapgraph.Graph, *heapgraph.Leaks, error) {
	graph, gaps, err := t.readGraph(ctx)
	if err != nil {
		return nil, nil, err
	}
	leaks, err := graph.Leaks(ctx, limit, t.progress)
	if err == nil {
		leaks.Gaps = append(gaps, leaks.Gaps...)
	}
	return graph, leaks, err
}

var reportedConclusions = [...]report.HeapConclusion{
	heapgraph.SuspectStandsOut: report.SuspectStandsOut, heapgraph.NothingStandsOut: report.NothingStandsOut,
	heapgraph.HeapIsFull: report.HeapIsFull, heapgraph.TooMuchIsLost: report.TooMuchIsLost,
}

func (t *Target) reportLeaks(graph *heapgraph.Graph, leaks *heapgraph.Leaks) *report.HeapLeaks {
	return &report.HeapLeaks{
		Header: report.NewHeader(leaks.Gaps), Target: t.info(), Heap: reportSummary(graph.Summary),
		Reachable: report.Amount(leaks.Reachable), Suspects: report.Each(leaks.Suspects, reportSuspect), NotStrong: reportNotStrong(leaks.NotStrong),
		Conclusion: reportedConclusions[leaks.Conclusion(graph.Summary)],
	}
}

// DiffHeaps says which classes grew between two counts.
func DiffHeaps(before, after *HeapSide) *report.HeapDiff {
	changes := heapgraph.Diff(before.census.Classes, after.census.Classes, before.Target.PID != 0 && before.Target.PID == after.Target.PID)
	return &report.HeapDiff{
		Header: headerOfBoth(before.Header, after.Header), Classes: report.Each(changes, reportClassChange), OutsideHeap: growthOutsideHeap(before, after),
		Before: report.HeapSide{Target: before.Target, Heap: before.Heap}, After: report.HeapSide{Target: after.Target, Heap: after.Heap},
	}
}

func reportSummary(s heap.Summary) report.HeapSummary {
	if s.Collector == "" {
		s.Used = s.Bytes
	}
	return report.HeapSummary(s)
}

func reportClassCount(c heapgraph.ClassCount) report.ClassCount {
	return report.ClassCount{Name: c.Name, Display: c.Display, Count: c.Count, Bytes: c.Bytes}
}

func reportClassChange(c heapgraph.ClassChange) report.ClassChange {
	return report.ClassChange{ClassCount: reportClassCount(c.ClassCount), CountChange: c.Change.Count, BytesChange: c.Change.Bytes}
}

func reportSuspect(s heapgraph.Suspect) report.Suspect {
	path, display := reportPath(s.Path)
	return report.Suspect{
		Class: s.Class.Name, Display: s.Class.Display, Address: s.Address, Count: s.Count,
		Retained: s.Retained.Bytes, Objects: s.Retained.Count, Dominant: s.Dominant,
		Path: path, DisplayPath: display, Contents: report.Each(s.Contents, reportClassCount), Loaders: report.Each(s.Loaders, reportClassCount),
		Outliers: reportOutliers(s.Outliers),
	}
}

func reportOutliers(few *heapgraph.Outliers) *report.Outliers {
	if few == nil {
		return nil
	}
	return &report.Outliers{
		Class: few.Class.Name, Display: few.Class.Display, Count: few.Count, Of: few.Of, Retained: int64(few.Retained),
		Largest: report.Each(few.Largest, func(o heapgraph.Outlier) report.Outlier {
			return report.Outlier{Address: o.Address, Retained: int64(o.Retained)}
		}),
	}
}

func reportPathGroup(g heapgraph.PathGroup) report.Holding {
	path, display := reportPath(g.Path)
	return report.Holding{Class: g.Class.Name, Display: g.Class.Display, Address: g.Address, Amount: report.Amount(g.Amount), Path: path, DisplayPath: display, Roots: g.Roots}
}

// reportPath spells a path's steps as the runtime does, and for display.
func reportPath(path heapgraph.Path) (names, display []string) {
	names, display = []string{path.Root.Name}, []string{path.Root.Display}
	for _, step := range path.Steps {
		var times string
		if step.Repeats > 1 {
			times = fmt.Sprintf(" (%d times)", step.Repeats)
		}
		names, display = append(names, step.Name+times), append(display, step.Display+times)
		if step.Omitted > 0 {
			more := fmt.Sprintf("(%d more references)", step.Omitted)
			names, display = append(names, more), append(display, more)
		}
	}
	return names, display
}

// HeapDump writes the heap in the HPROF format to out, which will be the file called name. It is
// compressed if that ends in .gz.
func (t *Target) HeapDump(ctx context.Context, out *os.File, name string) (*report.HeapDump, error) {
	write := t.dumpHeap
	if strings.EqualFold(filepath.Ext(name), ".gz") {
		write = t.dumpCompressed
	}
	answer, err := write(ctx, out)
	if err != nil {
		return nil, err
	}
	answer.File = name
	answer.FileBytes, err = out.Seek(0, io.SeekCurrent)
	return answer, err
}

func (t *Target) dumpHeap(ctx context.Context, out io.Writer) (*report.HeapDump, error) {
	dump, err := t.source.DumpHeap(ctx, out)
	if err != nil {
		return nil, withFix(err)
	}
	return &report.HeapDump{Header: report.NewHeader(dump.Lost.Gaps(), dump.Gaps), Target: t.info(), Heap: reportSummary(dump.Summary)}, nil
}

// dumpCompressed does not keep a live process paused for the compression: its dump waits in a scratch file.
func (t *Target) dumpCompressed(ctx context.Context, out io.Writer) (answer *report.HeapDump, err error) {
	compressor := outfile.NewGzip(out)
	defer func() { err = cmp.Or(err, compressor.Close()) }()
	if t.source.Target().Kind != model.TargetProcess {
		return t.dumpHeap(ctx, compressor)
	}
	scratch, err := unpack.NewScratch()
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	if answer, err = t.dumpHeap(ctx, scratch); err != nil {
		if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == scratch.Name() {
			err = fmt.Errorf("cannot write the plain dump to %s, where it waits to be compressed: %w; set TMPDIR to a folder with more room", unpack.ScratchFolder(), failure.Err)
		}
		return nil, err
	}
	const step = 4 << 20
	size, err := scratch.Seek(0, io.SeekCurrent)
	for done := int64(0); done < size && err == nil; done += step {
		t.progress.Update("Compressing", done, size)
		_, err = io.Copy(compressor, io.NewSectionReader(scratch, done, step))
		err = cmp.Or(err, context.Cause(ctx))
	}
	return answer, err
}
