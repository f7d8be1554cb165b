package inspect

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"corewalk/internal/analysis/findings"
	"corewalk/internal/analysis/verdict"
	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

// member is one file of those to be grouped, with what was read of it.
type member struct {
	listedFile
	kind model.TargetKind
	pid  int
	// runtime is zero for a native process.
	runtime report.GroupRuntime
	conclusion
	// pcs has that of the fault, and then those of the crashed thread's frames.
	pcs []mem.Addr
	// err says why it is not known whether the file shows a crash.
	err error
}

// conclusion has no signature for a file that shows no crash.
type conclusion struct {
	signature, summary string
	placeless          bool
	// gaps has those that may have changed the signature.
	gaps     []model.Gap
	warnings []string
	// bare says that libraries were not looked for, though they might name more of the summary.
	bare bool
}

// memberReader is safe for concurrent use.
type memberReader struct {
	files locate.Options
	// weighing keeps all but one heap's graph out of memory.
	weighing sync.Mutex
	mutex    sync.Mutex
	// named has a reading with libraries for each distinct stack that logs have. That takes a hundred times as long as one without.
	named map[string]func() (conclusion, error)
}

func (r *memberReader) read(ctx context.Context, m *member) error {
	from, err := openSource(ctx, source.Spec{Path: m.path, Files: r.files})
	if err != nil {
		return err
	}
	defer from.Close()
	snapshot, err := from.Snapshot(ctx, source.Request{OnlyCrash: true})
	if err != nil {
		return err
	}
	m.kind, m.pid = snapshot.Target.Kind, snapshot.Target.PID
	if ran := snapshot.Target.Runtime; ran != nil { // a part of a log's text would keep all of it in memory
		m.runtime = report.GroupRuntime{Name: ran.Name, Version: strings.Clone(ran.Version), Title: ran.Title}
	}
	if m.conclusion, err = r.concludeWithHeap(ctx, from, snapshot); err != nil || m.signature == "" || snapshot.Crash.Thread == nil {
		return err
	}
	const enough = 64
	frames := snapshot.Crash.Thread.Frames
	frames = frames[:min(len(frames), enough)]
	m.pcs = append([]mem.Addr{snapshot.Crash.Site.PC}, report.Each(frames, func(f *model.Frame) mem.Addr { return f.PC })...)
	if m.kind != model.TargetLog {
		return nil
	}
	if m.bare = true; verdict.LacksNames(snapshot.Crash) {
		m.conclusion, err = r.once(logKey(m.conclusion, frames), func() (conclusion, error) { return concludeInFull(ctx, from) })
	}
	return err
}

// logKey is equal for logs that have the same frames in the same builds.
func logKey(bare conclusion, frames []*model.Frame) string {
	key := fmt.Append(nil, bare.signature, bare.summary, len(bare.gaps), bare.warnings)
	for _, frame := range frames {
		if frame.Kind == model.FrameNative {
			key = fmt.Append(key, frame.Module, frame.ModuleOffset)
		}
	}
	return string(key)
}

func (r *memberReader) once(key string, read func() (conclusion, error)) (conclusion, error) {
	r.mutex.Lock()
	if r.named[key] == nil {
		r.named[key] = sync.OnceValues(read)
	}
	read = r.named[key]
	r.mutex.Unlock()
	return read()
}

// fullSummary returns the summary that triage gives a log, or else the one that it has.
func (r *memberReader) fullSummary(ctx context.Context, m *member) string {
	if !m.bare || !strings.Contains(m.summary, "+0x") {
		return m.summary
	}
	from, err := openSource(ctx, source.Spec{Path: m.path, Files: r.files})
	if err != nil { // as for stdin, which is used up
		return m.summary
	}
	defer from.Close()
	full, _ := concludeInFull(ctx, from)
	return cmp.Or(full.summary, m.summary)
}

func concludeInFull(ctx context.Context, from source.Source) (conclusion, error) {
	snapshot, err := from.Snapshot(ctx, source.Request{})
	if err != nil {
		return conclusion{}, err
	}
	return conclude(from, findings.Gather(snapshot))
}

// concludeWithHeap weighs the heap of a dump that was written for a lack of memory, since its signature depends on that.
func (r *memberReader) concludeWithHeap(ctx context.Context, from source.Source, snapshot *model.Snapshot) (conclusion, error) {
	evidence := findings.Gather(snapshot)
	if snapshot.Dumped != nil {
		r.weighing.Lock()
		defer r.weighing.Unlock()
		target := newTarget(ctx, from, nil)
		defer target.space.Close() // the source is the caller's to close
		if _, err := target.weighHeap(ctx, evidence); err != nil {
			return conclusion{}, err
		}
	}
	return conclude(from, evidence)
}

func conclude(from source.Source, evidence *findings.Evidence) (conclusion, error) {
	snapshot, v := evidence.Snapshot, verdict.Of(evidence)
	if v.Kind != model.VerdictCrash && verdict.MayHideCrash(snapshot) {
		return conclusion{}, model.Because(v.Summary, "run corewalk on that file alone, and close the gaps that it lists")
	}
	found := conclusion{signature: v.Signature, summary: v.Summary, placeless: v.Placeless, warnings: from.Target().Warnings}
	if v.Kind == model.VerdictCrash && (verdict.IsPlaceUnsure(snapshot.Crash) || snapshot.Dumped != nil && !snapshot.Crash.HeapFull) {
		found.gaps = snapshot.Gaps
	}
	return found, nil
}
