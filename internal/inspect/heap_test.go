package inspect

import (
	"testing"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/heap"
	"corewalk/internal/report"
)

func TestLambdasOfTwoProcessesAreCompared(t *testing.T) {
	heapOf := func(pid int, lambda string, count int64) *HeapCensus {
		class := heap.Class{ClassName: heap.ClassName{Name: lambda}, Stable: heap.ClassName{Name: "Shop$$Lambda"}}
		counts := []heapgraph.ClassCount{{Class: class, Amount: heap.Amount{Count: count, Bytes: 16 * count}}}
		return &HeapCensus{&report.HeapClasses{Target: report.Target{PID: pid}}, counts}
	}
	got := DiffHeaps(heapOf(1, "Shop$$Lambda/0x00007f10", 2), heapOf(2, "Shop$$Lambda/0x00007e28", 5)).Classes
	if len(got) != 1 || got[0].Name != "Shop$$Lambda" || got[0].CountChange != 3 {
		t.Errorf("got %+v", got)
	}
}
