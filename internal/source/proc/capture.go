package proc

import (
	"context"
	"os"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/live"
	"corewalk/internal/vm"
)

// Capture writes a core of a running process into an empty file. It waits for a collection to end, so that
// the core's heap can be read.
func (s *Source) Capture(ctx context.Context, file *os.File) (captured live.Captured, err error) {
	var collection vm.Collection
	err = s.betweenCollections(ctx, func(acceptable vm.Collection) (err error) {
		captured, err = live.Capture(ctx, s.process, file, s.progress, func(threads []process.Thread) error {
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
