package inspect

import (
	"context"
	"sync"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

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
