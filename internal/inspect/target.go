// Package inspect answers questions about a target. Each is a method of Target: it asks the source,
// runs the analyses, and fills in a report.
package inspect

import (
	"context"
	"fmt"
	"sync"

	"corewalk/internal/model"
	"corewalk/internal/process/input"
	"corewalk/internal/report"
	"corewalk/internal/source"
	"corewalk/internal/source/crashlog"
	"corewalk/internal/source/dump"
	"corewalk/internal/source/proc"
	"corewalk/internal/spill"
)

// formats lists the kinds of file. A core can hold the text of a log, and so comes first.
func formats() []source.Format {
	return []source.Format{
		proc.Format(),
		dump.Format(),
		crashlog.Format(),
	}
}

// Target is an open piece of evidence.
type Target struct {
	source   source.Source
	spec     source.Spec
	progress model.Progress
	// space holds the graphs of the heap.
	space *spill.Space
	// pauseLog may be nil.
	pauseLog *PauseLog
	// earlierPauses is set for the copy of a process that was read before it was copied.
	earlierPauses *model.Pauses
}

// Open opens a target. It does not pause a running process.
func Open(ctx context.Context, spec source.Spec) (*Target, error) {
	space := spill.New(spec.Memory) // first, since opening may read all of a file
	open := openSource
	if spec.Path == "" && spec.Still {
		open = func(ctx context.Context, spec source.Spec) (source.Source, error) {
			return openCaptured(ctx, spec, space)
		}
	}
	from, err := open(ctx, spec)
	if err != nil {
		space.Close()
		return nil, err
	}
	target := newTarget(ctx, from, noteTemporaryFiles(spec.Progress, space))
	target.spec, target.space = spec, space
	return target, nil
}

func noteTemporaryFiles(progress model.Progress, space *spill.Space) model.Progress {
	if progress == nil {
		return nil
	}
	return func(step string, done, total int64) {
		if space.UsesFiles() {
			step += " (in temporary files, to save memory)"
		}
		progress(step, done, total)
	}
}

func openSource(ctx context.Context, spec source.Spec) (source.Source, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if spec.Path == "" {
		return proc.Attach(spec)
	}
	file, err := input.Open(spec.Path, func(head []byte) (int64, error) {
		_, most, err := formatOf(head)
		return most, err
	}, spec.Progress)
	if err != nil {
		return nil, err
	}
	format, _, _ := formatOf(file.Head()) // the format states any error again
	return format.Open(ctx, spec, file)
}

// formatOf returns the first format that knows a file, and the answer of its Limit.
func formatOf(head []byte) (format source.Format, most int64, err error) {
	for _, format = range formats() {
		if most, err = format.Limit(head); most > 0 || err != nil {
			break
		}
	}
	return format, most, err
}

func newTarget(ctx context.Context, from source.Source, progress model.Progress) *Target {
	log, _ := ctx.Value(pauseLogKey{}).(*PauseLog)
	return &Target{source: from, progress: progress, space: spill.New(0), pauseLog: log}
}

// Finish adds to an answer what holds for all the reading of the target so far.
func (t *Target) Finish(answer report.Answer) {
	header := answer.Head()
	header.Warnings = append(header.Warnings, t.source.Target().Warnings...)
	if info := t.info(); info.Runtime != nil && info.Runtime.NewerThanTested {
		header.Warnings = append(header.Warnings, info.Title()+" is newer than any release that corewalk was tested on. "+
			"It was read by what it says of its own structures, which may not show all that has changed.")
	}
	if t.earlierPauses != nil {
		header.AddPauses(*t.earlierPauses)
	}
	if pauses, gaps := t.source.Paused(); pauses != nil {
		header.AddPauses(*pauses)
		header.AddGaps(gaps)
	}
}

// Close releases the target. Answers stay valid.
func (t *Target) Close() error {
	_, isCopy := t.source.(capturedSource) // the capture has logged its own
	if pauses, _ := t.source.Paused(); pauses != nil && t.pauseLog != nil && !isCopy {
		t.pauseLog.add(*pauses)
	}
	t.space.Close()
	return t.source.Close()
}

func (t *Target) info() report.Target { return report.NewTarget(t.source.Target()) }

// withFix adds to the text of a source's error what would have prevented it.
func withFix(err error) error {
	if fix, known := model.FixOf(err); known {
		return fmt.Errorf("%w; %s", err, fix)
	}
	return err
}

// PauseLog sums up the pauses of targets as they are closed, for a command that ends with no answer to hold them.
type PauseLog struct {
	mutex  sync.Mutex
	header report.Header
}

type pauseLogKey struct{}

// WithPauseLog returns a log of the targets that are opened with the returned context.
func WithPauseLog(ctx context.Context) (context.Context, *PauseLog) {
	log := &PauseLog{}
	return context.WithValue(ctx, pauseLogKey{}, log), log
}

// Header returns a header that has only the pauses so far.
func (l *PauseLog) Header() report.Header {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.header
}

func (l *PauseLog) add(pauses model.Pauses) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.header.AddPauses(pauses)
}
