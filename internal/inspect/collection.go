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

func collectionOf(snapshot vm.Snapshot) vm.Collection {
	if reader, ok := snapshot.(vm.HeapReader); ok {
		return reader.Collection()
	}
	return vm.NotCollecting
}

// betweenCollections repeats try while it returns errCollecting, which it must do if it finds the collector in
// a later state than the one that is acceptable. The longer that takes, the more is acceptable.
func (t *Target) betweenCollections(ctx context.Context, try func(acceptable vm.Collection) error) error {
	runs := t.process.Kind == report.TargetProcess && !t.process.Stopped
	for tries := 1; ; tries++ {
		acceptable := vm.NotCollecting
		if !runs || tries == collectionTries {
			acceptable = vm.Moving
		} else if tries > collectionTries/4 {
			acceptable = vm.Marking
		}
		if err := try(acceptable); !errors.Is(err, errCollecting) {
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
