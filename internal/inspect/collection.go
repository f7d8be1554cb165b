package inspect

import (
	"context"
	"errors"
	"time"

	"corewalk/internal/report"
	"corewalk/internal/vm"
)

// A live process in a collection is let go, and looked at again, this often and this much later.
const (
	collectionTries = 40
	collectionWait  = 100 * time.Millisecond
)

var errCollecting = errors.New("a collection is under way")

// settled returns errCollecting while a collection has the heap in disorder.
func settled(snapshot vm.Snapshot) error {
	if reader, ok := snapshot.(vm.HeapReader); ok && reader.Collecting() {
		return errCollecting
	}
	return nil
}

// betweenCollections repeats try while it returns errCollecting, which it may do only if it is told to be patient.
func (t *Target) betweenCollections(ctx context.Context, try func(patient bool) error) error {
	runs := t.process.Kind == report.TargetProcess && !t.process.Stopped
	for tries := 1; ; tries++ {
		if err := try(runs && tries < collectionTries); !errors.Is(err, errCollecting) {
			return err
		}
		t.progress.Update("Waiting for a collection to end", 0, 0)
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(collectionWait):
		}
	}
}
