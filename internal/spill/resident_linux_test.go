package spill

import (
	"testing"
	"time"
)

func TestPagesStayMappedUntilTheProcessHasRun(t *testing.T) {
	var ran time.Duration
	trims := 0
	trim := paced(func() { trims, ran = trims+1, ran+interval }, func() time.Duration { return ran })
	for range 100 { // as on a machine that gives it a tenth of a CPU
		ran += interval / 10
		trim()
	}
	if trims != 10 {
		t.Errorf("%d trims in ten intervals of work", trims)
	}
}
