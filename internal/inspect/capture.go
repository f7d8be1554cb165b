package inspect

import (
	"context"
	"os"

	"corewalk/internal/process"
	"corewalk/internal/process/live"
	"corewalk/internal/report"
	"corewalk/internal/vm"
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
	var collection vm.Collection
	err = t.betweenCollections(ctx, func(acceptable vm.Collection) (err error) {
		captured, err = live.Capture(ctx, t.process, file, progress, func(threads []process.Thread) error {
			if t.runtime != nil {
				collection = collectionOf(t.runtime.Snapshot(threads))
			}
			if collection > acceptable {
				return errCollecting
			}
			return nil
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	if collection == vm.Moving {
		captured.Gaps = append(captured.Gaps, report.Gap{What: "a heap that can be read exactly", Why: "the process was collecting its garbage whenever it was paused"})
	}
	answer := &report.Capture{
		Header: report.NewHeader(captured.Gaps), File: name, PID: pid, Threads: captured.Threads,
		Bytes: captured.Size, Copied: captured.Copied, PausedSeconds: captured.Pauses.Last.Seconds(),
	}
	answer.AddPauses(captured.Pauses.Count, captured.Pauses.Total)
	return answer, nil
}
