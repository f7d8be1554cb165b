// Package inspect answers questions about a target. Each is a method of Target: it asks the source,
// runs the analyses, and fills in a report.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
	"corewalk/internal/source/proc"
)

// sources lists the kinds of evidence. The last takes whatever the others leave.
func sources() []source.Opener {
	return []source.Opener{
		proc.Open,
	}
}

// Target is an open piece of evidence.
type Target struct {
	source   source.Source
	progress model.Progress
	// pauseLog may be nil.
	pauseLog *PauseLog
}

// Open opens a target. It does not pause a running process.
func Open(ctx context.Context, spec source.Spec) (_ *Target, err error) {
	for _, open := range sources() {
		var from source.Source
		if from, err = open(ctx, spec); err == nil {
			return newTarget(ctx, from, spec.Progress), nil
		} else if !errors.Is(err, source.ErrOtherKind) {
			break
		}
	}
	return nil, err
}

func newTarget(ctx context.Context, from source.Source, progress model.Progress) *Target {
	log, _ := ctx.Value(pauseLogKey{}).(*PauseLog)
	return &Target{source: from, progress: progress, pauseLog: log}
}

// Finish adds to an answer what holds for all the reading of the target so far.
func (t *Target) Finish(answer report.Answer) {
	header := answer.Head()
	header.Warnings = append(header.Warnings, t.source.Target().Warnings...)
	if info := t.info(); info.Runtime != nil && info.Runtime.NewerThanTested {
		header.Warnings = append(header.Warnings, info.Title()+" is newer than any release that corewalk was tested on. "+
			"It was read by what it says of its own structures, which may not show all that has changed.")
	}
	if pauses, gaps := t.source.Paused(); pauses != nil {
		header.AddPauses(*pauses)
		header.AddGaps(gaps)
	}
}

// Close releases the target. Answers stay valid.
func (t *Target) Close() error {
	if pauses, _ := t.source.Paused(); pauses != nil && t.pauseLog != nil {
		t.pauseLog.add(*pauses)
	}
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
