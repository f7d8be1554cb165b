package proc

import (
	"context"
	"os"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/live"
	"corewalk/internal/source"
	"corewalk/internal/vm"
)

// Capture writes a core of a running process into an empty file. It waits for a collection to end, so that
// the core's heap can be read.
func Capture(ctx context.Context, pid int, file *os.File, progress model.Progress) (captured live.Captured, err error) {
	s, err := open(ctx, source.Spec{PID: pid, Progress: progress})
	if err != nil {
		return captured, err
	}
	defer s.Close()
	var collection vm.Collection
	err = s.betweenCollections(ctx, func(acceptable vm.Collection) (err error) {
		captured, err = live.Capture(ctx, s.process, file, progress, func(threads []process.Thread) error {
			if collection = s.runtime.Snapshot(threads, &model.Gaps{}).Collection(); collection > acceptable {
				return errCollecting
			}
			return nil
		})
		return err
	})
	if collection == vm.Moving {
		why := model.Because("the process was collecting its garbage whenever it was paused", model.FixOtherInstant)
		captured.Gaps = append(captured.Gaps, model.Gap{What: "a heap that can be read exactly", Why: why})
	}
	return captured, err
}
