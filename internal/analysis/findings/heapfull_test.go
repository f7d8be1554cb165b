package findings

import (
	"testing"

	"corewalk/internal/model"
)

func TestHeapFull(t *testing.T) {
	for _, full := range []bool{true, false} {
		snapshot := &model.Snapshot{Crash: &model.Crash{Cause: model.CauseOutOfMemory, HeapFull: full}}
		found := Find(Gather(snapshot))
		if got := len(found) == 1 && found[0].Kind == "heap_full"; got != full || len(found) > 1 {
			t.Errorf("with HeapFull %v, the findings are %+v", full, found)
		}
	}
}
