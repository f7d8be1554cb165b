package inspect

import (
	"context"
	"os"

	"corewalk/internal/process"
	"corewalk/internal/process/live"
	"corewalk/internal/report"
)

// Capture writes a core of a running process into an empty file, which will be called name. It waits
// for a collection to end, so that the core's heap can be read.
func Capture(ctx context.Context, pid int, file *os.File, name string, progress report.Progress) (*report.Capture, error) {
	t, err := Open(ctx, Source{PID: pid, Progress: progress})
	if err != nil {
		return nil, err
	}
	defer t.Close()
	var captured live.Captured
	err = t.betweenCollections(ctx, func(patient bool) (err error) {
		captured, err = live.Capture(ctx, t.process, file, progress, func(threads []process.Thread) error {
			if t.runtime == nil || !patient {
				return nil
			}
			return settled(t.runtime.Snapshot(threads))
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	return &report.Capture{
		Header: report.NewHeader(captured.Gaps), File: name, PID: pid, Threads: captured.Threads,
		Bytes: captured.Size, Copied: captured.Copied, PausedSeconds: captured.Paused.Seconds(),
	}, nil
}
